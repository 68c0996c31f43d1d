"""U-Net and UNet++, with padded convolutions and batch norms."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.nn.zoo.parts import check_count, check_image, conv_norm, scaled


class _Encoder(nn.ModuleList):
    """Gives the map of every level, the largest first."""

    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__(_two_convolutions(*pair) for pair in pairwise([inputs, *widths]))

    def forward(self, x: Tensor) -> list[Tensor]:
        maps: list[Tensor] = []
        for block in self:
            maps.append(block(nn.functional.max_pool2d(maps[-1], 2) if maps else x))
        return maps


class _Merge(nn.Module):
    """Enlarges the map of the level below, and joins it to ``skips`` maps of this level."""

    def __init__(self, shape: Shape, widths: list[int], level: int, skips: int) -> None:
        super().__init__()
        rows, columns = (side >> level for side in shape[1:])
        dropped = rows % 2, columns % 2  # by the pool
        channels = widths[level]
        self.enlarge = nn.ConvTranspose2d(widths[level + 1], channels, 2, 2, output_padding=dropped)
        self.block = _two_convolutions((skips + 1) * channels, channels)

    def forward(self, skips: list[Tensor], below: Tensor) -> Tensor:
        y: Tensor = self.block(torch.cat([*skips, self.enlarge(below)], dim=1))
        return y


class UNet(nn.Module):
    """``depth`` is the number of pools."""

    def __init__(
        self, input_shape: Shape, outputs: int, *, width: float = 1, depth: int = 4
    ) -> None:
        super().__init__()
        widths = _level_widths("unet", input_shape, 64, width, depth)
        self.down = _Encoder(input_shape[0], widths)
        self.up = nn.ModuleList(_Merge(input_shape, widths, level, 1) for level in range(depth))
        self.classify = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        *skips, y = self.down(x)
        for level in reversed(range(len(skips))):
            y = self.up[level]([skips[level]], y)
        logits: Tensor = self.classify(y)
        return logits


class NestedUNet(nn.Module):
    """UNet++: every merge reads all earlier maps of its level. Only the last one is supervised."""

    def __init__(
        self, input_shape: Shape, outputs: int, *, width: float = 1, depth: int = 4
    ) -> None:
        super().__init__()
        widths = _level_widths("unet++", input_shape, 32, width, depth)
        self.down = _Encoder(input_shape[0], widths)
        self.up = nn.ModuleDict(
            {
                f"x{level}_{column}": _Merge(input_shape, widths, level, column)
                for column in range(1, depth + 1)
                for level in range(depth + 1 - column)
            }
        )
        self.classify = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        levels = [[first] for first in self.down(x)]
        for column in range(1, len(levels)):
            for level in range(len(levels) - column):
                merge = self.up[f"x{level}_{column}"]
                levels[level].append(merge(levels[level], levels[level + 1][-1]))
        logits: Tensor = self.classify(levels[0][-1])
        return logits


def _level_widths(name: str, shape: Shape, first: int, width: float, depth: int) -> list[int]:
    check_count(name, "pools as its depth", depth)
    check_image(f"{name} of depth {depth}", shape, 1 << depth)
    return [scaled(first << level, width) for level in range(depth + 1)]


def _two_convolutions(inputs: int, channels: int) -> nn.Module:
    return nn.Sequential(conv_norm(inputs, channels, 3), conv_norm(channels, channels, 3))
