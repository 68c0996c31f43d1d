"""The built-in architectures, as plain single networks.

``ZOO[name](input_shape, outputs, width=1.0)`` builds one. ``width`` scales every hidden layer.
"""

from collections.abc import Callable
from functools import partial

from torch import nn

from tinyde_hls.nn.zoo.alexnet import alexnet
from tinyde_hls.nn.zoo.fcn import Fcn
from tinyde_hls.nn.zoo.fpn import Fpn
from tinyde_hls.nn.zoo.lenet import lenet5, tiny_cnn
from tinyde_hls.nn.zoo.lstm import Forecaster
from tinyde_hls.nn.zoo.mobilenet import mobilenet_v2
from tinyde_hls.nn.zoo.perceptron import mlp
from tinyde_hls.nn.zoo.repvgg import repvgg_a1
from tinyde_hls.nn.zoo.resnet import cifar_resnet, resnet8
from tinyde_hls.nn.zoo.shufflenet import shufflenet_v2
from tinyde_hls.nn.zoo.unet import NestedUNet, UNet
from tinyde_hls.nn.zoo.vgg import vgg

__all__ = ["INPUT_RANKS", "SEGMENTERS", "ZOO", "mlp", "tiny_cnn"]

_Factories = dict[str, Callable[..., nn.Module]]

_IMAGE_NETWORKS: _Factories = {
    "tiny-cnn": tiny_cnn,
    "lenet5": lenet5,
    "alexnet": alexnet,
    "vgg16": partial(vgg, 16),
    "vgg19": partial(vgg, 19),
    "resnet8": resnet8,
    "resnet20": partial(cifar_resnet, 20),
    "resnet32": partial(cifar_resnet, 32),
    "resnet56": partial(cifar_resnet, 56),
    "mobilenet-v2": mobilenet_v2,
    "shufflenet-v2": shufflenet_v2,
    "repvgg-a1": repvgg_a1,
}
# These give a map of logits of the input's size, and all others a vector.
SEGMENTERS: _Factories = {"unet": UNet, "unet++": NestedUNet, "fpn": Fpn, "fcn": Fcn}
ZOO: _Factories = {"mlp": mlp, **_IMAGE_NETWORKS, "lstm": Forecaster, **SEGMENTERS}

# Axes of one sample, with the channels. mlp takes any number.
INPUT_RANKS = dict.fromkeys(_IMAGE_NETWORKS | SEGMENTERS, 3) | {"lstm": 2}
