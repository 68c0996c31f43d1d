"""RepVGG-A1, in the form in which it is trained."""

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


class _Block(nn.Module):
    """The branches stay apart: merging them would fold each member's norms into the weights."""

    def __init__(self, inputs: int, outputs: int, stride: int, *, repeats: bool) -> None:
        super().__init__()
        self.wide = conv_norm(inputs, outputs, 3, stride, activation=None)
        self.point = conv_norm(inputs, outputs, 1, stride, activation=None)
        self.identity = nn.BatchNorm2d(inputs) if repeats else None
        self.relu = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        total = self.wide(x) + self.point(x)
        y: Tensor = self.relu(total if self.identity is None else total + self.identity(x))
        return y


def repvgg_a1(input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    check_image("repvgg-a1", input_shape, 8)
    early_stride = 2 if is_large(input_shape) else 1
    # Channels, blocks and stride of each stage.
    stages = ((64, 1, early_stride), (64, 2, early_stride), (128, 4, 2), (256, 14, 2), (1280, 1, 2))
    layers = {}
    channels = input_shape[0]
    for number, (full, blocks, stride) in enumerate(stages):
        inputs, channels = channels, scaled(full, width)
        layers[f"stage{number}"] = nn.Sequential(
            _Block(inputs, channels, stride, repeats=False),
            *(_Block(channels, channels, 1, repeats=True) for _ in range(blocks - 1)),
        )
    return chain(**layers, **pooled_classifier(channels, outputs))
