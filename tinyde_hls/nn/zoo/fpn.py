"""A feature pyramid network for segmentation, on a ResNet-18."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import interpolate

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.nn.zoo.parts import check_image, conv_norm, scaled
from tinyde_hls.nn.zoo.resnet import backbone_stem, basic_stage


class _Branch(nn.ModuleList):
    """Takes one level of the pyramid to the finest, with a convolution before each doubling."""

    def __init__(self, inputs: int, channels: int, level: int) -> None:
        widths = [inputs, *[channels] * max(level, 1)]
        super().__init__(conv_norm(*pair, 3) for pair in pairwise(widths))

    def forward(self, x: Tensor, sizes: list[Shape]) -> Tensor:
        for step, block in enumerate(self):
            x = block(x)
            if sizes:
                x = interpolate(x, sizes[step], mode="bilinear")
        return x


class Fpn(nn.Module):
    def __init__(self, input_shape: Shape, outputs: int, *, width: float = 1) -> None:
        super().__init__()
        check_image("fpn", input_shape, 16)
        widths = [scaled(n, width) for n in (64, 128, 256, 512)]
        pyramid, head = scaled(256, width), scaled(128, width)
        self.stem = backbone_stem(input_shape, widths[0])
        self.stages = nn.ModuleList([basic_stage(widths[0], widths[0], 1, blocks=2)])
        self.stages.extend(basic_stage(*pair, 2, blocks=2) for pair in pairwise(widths))
        self.laterals = nn.ModuleList(nn.Conv2d(channels, pyramid, 1) for channels in widths)
        self.branches = nn.ModuleList(_Branch(pyramid, head, level) for level in range(len(widths)))
        self.classify = nn.Conv2d(head, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        levels: list[Tensor] = []
        features = self.stem(x)
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            features = stage(features)
            levels.append(lateral(features))
        sizes = [tuple(level.shape[2:]) for level in levels]
        for level in reversed(range(len(levels) - 1)):
            levels[level] = levels[level] + interpolate(levels[level + 1], sizes[level])

        total = self.branches[0](levels[0], [])
        for level in range(1, len(levels)):
            total = total + self.branches[level](levels[level], sizes[:level][::-1])
        logits: Tensor = interpolate(self.classify(total), x.shape[2:], mode="bilinear")
        return logits
