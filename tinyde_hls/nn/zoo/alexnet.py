"""AlexNet in its one-tower form, with a batch norm after each hidden layer."""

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


def alexnet(input_shape: Shape, outputs: int, *, width: float = 1) -> nn.Sequential:
    check_image("alexnet", input_shape, 16)
    first, second, third, last, hidden = (scaled(n, width) for n in (64, 192, 384, 256, 4096))
    size, stride, padding, pool_padding = (11, 4, 2, 0) if is_large(input_shape) else (3, 2, 1, 1)

    def final_side(side: int) -> int:
        side = (side + 2 * padding - size) // stride + 1
        for _ in range(3):
            side = (side + 2 * pool_padding - 3) // 2 + 1
        return side

    return chain(
        block1=chain(
            conv=nn.Conv2d(input_shape[0], first, size, stride, padding),
            norm=nn.BatchNorm2d(first),
            relu=nn.ReLU(),
        ),
        pool1=nn.MaxPool2d(3, 2, pool_padding),
        block2=conv_norm(first, second, 5, bias=True),
        pool2=nn.MaxPool2d(3, 2, pool_padding),
        block3=conv_norm(second, third, 3, bias=True),
        block4=conv_norm(third, last, 3, bias=True),
        block5=conv_norm(last, last, 3, bias=True),
        pool3=nn.MaxPool2d(3, 2, pool_padding),
        classifier=dense_classifier(last * prod(map(final_side, input_shape[1:])), hidden, outputs),
    )
