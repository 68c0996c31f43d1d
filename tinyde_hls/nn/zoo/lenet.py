"""Two unpadded convolutions, each pooled, then one hidden layer."""

from math import prod

from torch import nn

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.nn.zoo.parts import chain, check_image, scaled


def tiny_cnn(input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    return _lenet("tiny-cnn", input_shape, outputs, 3, [scaled(n, width) for n in (8, 16, 64)])


def lenet5(input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    return _lenet("lenet5", input_shape, outputs, 5, [scaled(n, width) for n in (20, 50, 500)])


def _lenet(name: str, shape: Shape, outputs: int, size: int, widths: list[int]) -> nn.Sequential:
    lost = size - 1
    check_image(name, shape, smallest=2 * (2 + lost) + lost)  # which leaves one position
    positions = prod(((side - lost) // 2 - lost) // 2 for side in shape[1:])
    first, second, hidden = widths
    return chain(
        conv1=nn.Conv2d(shape[0], first, size),
        norm1=nn.BatchNorm2d(first),
        relu1=nn.ReLU(),
        pool1=nn.MaxPool2d(2),
        conv2=nn.Conv2d(first, second, size),
        norm2=nn.BatchNorm2d(second),
        relu2=nn.ReLU(),
        pool2=nn.MaxPool2d(2),
        flatten=nn.Flatten(),
        fc1=nn.Linear(second * positions, hidden),
        norm3=nn.BatchNorm1d(hidden),
        relu3=nn.ReLU(),
        fc2=nn.Linear(hidden, outputs),
    )
