"""The multilayer perceptron."""

from math import prod

from torch import nn

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.nn.zoo.parts import chain, check_count, scaled


def mlp(input_shape: Shape, outputs: int, *, hidden: int = 50, width: float = 1) -> nn.Sequential:
    """Two hidden layers, each Linear, ReLU6, norm. Images and sequences are flattened."""
    check_count("mlp", "hidden units", hidden)
    hidden = hidden if width == 1 else scaled(hidden, width)
    # A unit that is almost never active has almost no variance; a large eps bounds its scale.
    eps = 1e-3
    return chain(
        flatten=nn.Flatten(),
        fc1=nn.Linear(prod(input_shape), hidden),
        relu1=nn.ReLU6(),
        norm1=nn.BatchNorm1d(hidden, eps=eps),
        fc2=nn.Linear(hidden, hidden),
        relu2=nn.ReLU6(),
        norm2=nn.BatchNorm1d(hidden, eps=eps),
        fc3=nn.Linear(hidden, outputs),
    )
