"""The built-in architectures, as plain single networks."""

from collections import OrderedDict
from collections.abc import Callable
from math import prod

from torch import nn

from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Shape

_SMALLEST_IMAGE = 10  # two rounds of a 3x3 convolution and a 2x2 pool leave one position


def mlp(input_shape: Shape, outputs: int, *, hidden: int = 50) -> nn.Sequential:
    """Two hidden layers, each Linear, ReLU6, norm. Images and sequences are flattened."""
    if not isinstance(hidden, int) or hidden < 1:
        raise InputError(f"mlp cannot have {hidden!r} hidden units; give a whole number from 1.")
    # A unit that is almost never active has almost no variance; a large eps bounds its scale.
    eps = 1e-3
    return _chain(
        flatten=nn.Flatten(),
        fc1=nn.Linear(prod(input_shape), hidden),
        relu1=nn.ReLU6(),
        norm1=nn.BatchNorm1d(hidden, eps=eps),
        fc2=nn.Linear(hidden, hidden),
        relu2=nn.ReLU6(),
        norm2=nn.BatchNorm1d(hidden, eps=eps),
        fc3=nn.Linear(hidden, outputs),
    )


def tiny_cnn(input_shape: Shape, outputs: int) -> nn.Sequential:
    """Unpadded 3x3 convolutions of 8 and 16 channels, each pooled, then a hidden layer of 64."""
    if len(input_shape) != 3 or min(input_shape[1:]) < _SMALLEST_IMAGE:
        raise InputError(
            f"tiny-cnn needs images (channels, rows, columns) of at least {_SMALLEST_IMAGE}x"
            f"{_SMALLEST_IMAGE} but the input has shape {tuple(input_shape)}; use --arch mlp, "
            "or --input-shape if the rows are flattened images."
        )
    positions = prod(((size - 2) // 2 - 2) // 2 for size in input_shape[1:])
    return _chain(
        conv1=nn.Conv2d(input_shape[0], 8, 3),
        norm1=nn.BatchNorm2d(8),
        relu1=nn.ReLU(),
        pool1=nn.MaxPool2d(2),
        conv2=nn.Conv2d(8, 16, 3),
        norm2=nn.BatchNorm2d(16),
        relu2=nn.ReLU(),
        pool2=nn.MaxPool2d(2),
        flatten=nn.Flatten(),
        fc1=nn.Linear(16 * positions, 64),
        norm3=nn.BatchNorm1d(64),
        relu3=nn.ReLU(),
        fc2=nn.Linear(64, outputs),
    )


def _chain(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


ZOO: dict[str, Callable[..., nn.Module]] = {"mlp": mlp, "tiny-cnn": tiny_cnn}
