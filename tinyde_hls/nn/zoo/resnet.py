"""Residual networks: the classifiers, and the blocks that segmentation backbones share."""

from torch import Tensor, nn

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.nn.zoo.parts import (
    chain,
    check_image,
    conv_norm,
    is_large,
    pooled_classifier,
    scaled,
)

_CHANNELS = (16, 32, 64)
_SMALLEST_IMAGE = 4


class Residual(nn.Module):
    """``relu(body(x) + shortcut(x))``."""

    def __init__(self, body: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.shortcut = shortcut
        self.relu = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.relu(self.body(x) + self.shortcut(x))
        return y


def resnet8(input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    """As in MLPerf Tiny: convolutions have biases, and shortcuts have no norm."""
    check_image("resnet8", input_shape, _SMALLEST_IMAGE)
    first, second, third = (scaled(n, width) for n in _CHANNELS)

    def block(inputs: int, channels: int, stride: int) -> Residual:
        body = _two_convolutions(inputs, channels, stride, bias=True)
        return Residual(body, nn.Conv2d(inputs, channels, 1, 2) if stride > 1 else nn.Identity())

    return chain(
        stem=conv_norm(input_shape[0], first, 3, bias=True),
        stage1=block(first, first, 1),
        stage2=block(first, second, 2),
        stage3=block(second, third, 2),
        **pooled_classifier(third, outputs),
    )


def cifar_resnet(
    depth: int, input_shape: Shape, outputs: int, *, width: float = 1
) -> nn.Sequential:
    check_image(f"resnet{depth}", input_shape, _SMALLEST_IMAGE)
    first, second, third = (scaled(n, width) for n in _CHANNELS)
    blocks = (depth - 2) // 6
    return chain(
        stem=conv_norm(input_shape[0], first, 3),
        stage1=basic_stage(first, first, 1, blocks),
        stage2=basic_stage(first, second, 2, blocks),
        stage3=basic_stage(second, third, 2, blocks),
        **pooled_classifier(third, outputs),
    )


def basic_stage(inputs: int, channels: int, stride: int, blocks: int) -> nn.Sequential:
    sizes = [(inputs, channels, stride), *[(channels, channels, 1)] * (blocks - 1)]
    return nn.Sequential(*(Residual(_two_convolutions(*s), projection(*s)) for s in sizes))


def projection(inputs: int, channels: int, stride: int) -> nn.Module:
    """A shortcut, which has weights only where the shape changes."""
    if (inputs, stride) == (channels, 1):
        return nn.Identity()
    return conv_norm(inputs, channels, 1, stride, activation=None)


def backbone_stem(input_shape: Shape, channels: int) -> nn.Sequential:
    """Shrinks a large image by 4, and a small one by 2."""
    stem = conv_norm(input_shape[0], channels, 7, 2)
    if is_large(input_shape):
        stem.add_module("pool", nn.MaxPool2d(3, 2, 1))
    return stem


def _two_convolutions(inputs: int, channels: int, stride: int, bias: bool = False) -> nn.Module:
    return nn.Sequential(
        conv_norm(inputs, channels, 3, stride, bias=bias),
        conv_norm(channels, channels, 3, bias=bias, activation=None),
    )
