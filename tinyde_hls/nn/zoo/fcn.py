"""A fully convolutional network on a ResNet-50, whose last two stages dilate and do not stride."""

from torch import Tensor, nn
from torch.nn.functional import interpolate

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.nn.zoo.parts import check_image, conv_norm, scaled
from tinyde_hls.nn.zoo.resnet import Residual, backbone_stem, projection

# Inner channels, blocks, stride and dilation.
_STAGES = ((64, 3, 1, 1), (128, 4, 2, 1), (256, 6, 1, 2), (512, 3, 1, 4))
_EXPANSION = 4


class Fcn(nn.Module):
    def __init__(self, input_shape: Shape, outputs: int, *, width: float = 1) -> None:
        super().__init__()
        check_image("fcn", input_shape, 8)
        channels, head = scaled(64, width), scaled(512, width)
        self.stem = backbone_stem(input_shape, channels)
        self.stages = nn.Sequential()
        incoming_dilation = 1
        for full, blocks, stride, dilation in _STAGES:
            inner = scaled(full, width)
            # The first block stands where the stride was, so it still sees the finer spacing.
            stage = nn.Sequential(_bottleneck(channels, inner, stride, incoming_dilation))
            channels, incoming_dilation = _EXPANSION * inner, dilation
            stage.extend(_bottleneck(channels, inner, 1, dilation) for _ in range(blocks - 1))
            self.stages.append(stage)
        self.head = conv_norm(channels, head, 3)
        self.classify = nn.Conv2d(head, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        coarse = self.classify(self.head(self.stages(self.stem(x))))
        logits: Tensor = interpolate(coarse, x.shape[2:], mode="bilinear")
        return logits


def _bottleneck(inputs: int, inner: int, stride: int, dilation: int) -> Residual:
    outputs = _EXPANSION * inner
    body = nn.Sequential(
        conv_norm(inputs, inner, 1),
        conv_norm(inner, inner, 3, stride, dilation=dilation),
        conv_norm(inner, outputs, 1, activation=None),
    )
    return Residual(body, projection(inputs, outputs, stride))
