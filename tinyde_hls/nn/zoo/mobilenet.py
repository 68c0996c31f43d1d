"""MobileNet-V2."""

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


class _InvertedResidual(nn.Module):
    """Widens, filters each channel alone, and narrows without an activation."""

    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int, adds: bool) -> None:
        super().__init__()
        wide = inputs * expansion
        self.expand = (
            conv_norm(inputs, wide, 1, activation=nn.ReLU6) if expansion > 1 else nn.Identity()
        )
        self.depthwise = conv_norm(wide, wide, 3, stride, groups=wide, activation=nn.ReLU6)
        self.project = conv_norm(wide, outputs, 1, activation=None)
        self.adds = adds

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.project(self.depthwise(self.expand(x)))
        return x + y if self.adds else y


def mobilenet_v2(input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    check_image("mobilenet-v2", input_shape, 8)
    early_stride = 2 if is_large(input_shape) else 1
    stages = (  # expansion, channels, blocks, stride
        (1, 16, 1, 1),
        (6, 24, 2, early_stride),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    )
    channels, last = scaled(32, width), scaled(1280, width)
    layers = {"stem": conv_norm(input_shape[0], channels, 3, early_stride, activation=nn.ReLU6)}
    for number, (expansion, full, blocks, stride) in enumerate(stages, start=1):
        inputs, channels = channels, scaled(full, width)
        stage = nn.Sequential(_InvertedResidual(inputs, channels, stride, expansion, adds=False))
        for _ in range(blocks - 1):
            stage.append(_InvertedResidual(channels, channels, 1, expansion, adds=True))
        layers[f"stage{number}"] = stage
    return chain(
        **layers,
        last=conv_norm(channels, last, 1, activation=nn.ReLU6),
        **pooled_classifier(last, outputs),
    )
