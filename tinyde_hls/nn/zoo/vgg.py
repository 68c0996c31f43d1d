"""VGG-16 and VGG-19, with batch norms."""

from math import prod

from torch import nn

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.nn.zoo.parts import (
    chain,
    check_image,
    conv_norm,
    dense_classifier,
    is_large,
    scaled,
)

_CHANNELS = (64, 128, 256, 512, 512)
_CONVOLUTIONS = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}
_SHRINKING = 2 ** len(_CHANNELS)


def vgg(depth: int, input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    check_image(f"vgg{depth}", input_shape, _SHRINKING)
    layers: dict[str, nn.Module] = {}
    channels = input_shape[0]
    for stage, (full, count) in enumerate(zip(_CHANNELS, _CONVOLUTIONS[depth], strict=True), 1):
        for index in range(1, count + 1):
            inputs, channels = channels, scaled(full, width)
            layers[f"block{stage}_{index}"] = conv_norm(inputs, channels, 3, bias=True)
        layers[f"pool{stage}"] = nn.MaxPool2d(2)
    features = channels * prod(side // _SHRINKING for side in input_shape[1:])
    hidden = scaled(4096 if is_large(input_shape) else 512, width)
    return chain(**layers, classifier=dense_classifier(features, hidden, outputs))
