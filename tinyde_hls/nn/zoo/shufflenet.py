"""ShuffleNet-V2."""

import torch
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

_STAGES = ((58, 4), (116, 8), (232, 4))  # channels of each half, units


class _Unit(nn.Module):
    """Transforms half of the channels, and interleaves them with the other half."""

    def __init__(self, half: int) -> None:
        super().__init__()
        self.right = _branch(half, half, 1)

    def forward(self, x: Tensor) -> Tensor:
        left, right = x.chunk(2, dim=1)
        return _interleaved(left, self.right(right))


class _ShrinkingUnit(nn.Module):
    """Both branches read all channels, at stride 2."""

    def __init__(self, inputs: int, half: int) -> None:
        super().__init__()
        self.left = chain(depthwise=_depthwise(inputs, 2), mix=conv_norm(inputs, half, 1))
        self.right = _branch(inputs, half, 2)

    def forward(self, x: Tensor) -> Tensor:
        return _interleaved(self.left(x), self.right(x))


def shufflenet_v2(input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    check_image("shufflenet-v2", input_shape, 8)
    channels, last = scaled(24, width), scaled(1024, width)
    layers = {"stem": conv_norm(input_shape[0], channels, 3, 2 if is_large(input_shape) else 1)}
    if is_large(input_shape):
        layers["stem"].add_module("pool", nn.MaxPool2d(3, 2, 1))
    for number, (full, units) in enumerate(_STAGES, start=1):
        half = scaled(full, width)
        layers[f"stage{number}"] = nn.Sequential(
            _ShrinkingUnit(channels, half), *(_Unit(half) for _ in range(units - 1))
        )
        channels = 2 * half
    return chain(**layers, last=conv_norm(channels, last, 1), **pooled_classifier(last, outputs))


def _branch(inputs: int, half: int, stride: int) -> nn.Module:
    return chain(
        mix1=conv_norm(inputs, half, 1),
        depthwise=_depthwise(half, stride),
        mix2=conv_norm(half, half, 1),
    )


def _depthwise(channels: int, stride: int) -> nn.Module:
    return conv_norm(channels, channels, 3, stride, groups=channels, activation=None)


def _interleaved(left: Tensor, right: Tensor) -> Tensor:
    halves = torch.unflatten(torch.cat([left, right], dim=1), 1, (2, -1))
    return halves.transpose(1, 2).flatten(1, 2)
