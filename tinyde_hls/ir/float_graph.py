"""The float graph: one member's network, with a table row per member in each ensembled norm.

Shapes omit the batch and put channels first, as torch does: (C,), (C, L) or (C, H, W).
"""

from dataclasses import dataclass
from math import prod
from typing import Literal, assert_never

from tinyde_hls.ir.arrays import Reals, Shape
from tinyde_hls.ir.window import Pair, Window

NormKind = Literal["batch", "layer", "instance", "group"]


@dataclass(frozen=True, eq=False)
class Layer:
    """``name`` is the user's name for the layer, unique in its graph, and names its result."""

    name: str
    source: str


@dataclass(frozen=True, eq=False)
class Linear(Layer):
    weight: Reals  # [outputs, inputs]
    bias: Reals | None


@dataclass(frozen=True, eq=False)
class Conv(Layer):
    weight: Reals  # [outputs, inputs / groups, rows, columns]; one row for Conv1d
    bias: Reals | None
    window: Window
    groups: int = 1


@dataclass(frozen=True, eq=False)
class Norm(Layer):
    """A statistics step, then ``gamma * x + beta``.

    Tables have a row per member, or a single row if all members share the layer.
    """

    kinds: tuple[NormKind, ...]  # per row
    gamma: Reals  # [rows, C]
    beta: Reals
    mean: Reals  # [rows, C]: running statistics, used by the batch kind
    variance: Reals
    eps: float
    groups: int = 1  # used by the group kind


@dataclass(frozen=True, eq=False)
class Relu(Layer):
    ceiling: float | None = None  # 6 for ReLU6


@dataclass(frozen=True, eq=False)
class MaxPool(Layer):
    window: Window


@dataclass(frozen=True, eq=False)
class Flatten(Layer):
    """To a vector, in channel-major order."""


Node = Linear | Conv | Norm | Relu | MaxPool | Flatten


@dataclass(frozen=True, eq=False)
class FloatGraph:
    """Nodes in execution order; the last one is the output."""

    input_name: str
    input_shape: Shape
    nodes: tuple[Node, ...]
    members: int

    def shapes(self) -> dict[str, Shape]:
        """The shape of the input and of every node's result, by name."""
        shapes = {self.input_name: self.input_shape}
        for node in self.nodes:
            shapes[node.name] = _result_shape(node, shapes[node.source])
        return shapes

    @property
    def output_shape(self) -> Shape:
        return self.shapes()[self.nodes[-1].name]


def map_size(shape: Shape) -> Pair:
    """Rows and columns of a shape: a sequence is one row, and a vector one position."""
    rows, columns = (1, 1, *shape[1:])[-2:]
    return rows, columns


def _result_shape(node: Node, shape: Shape) -> Shape:
    match node:
        case Linear():
            return (len(node.weight),)
        case Conv() | MaxPool():
            channels = len(node.weight) if isinstance(node, Conv) else shape[0]
            return (channels, *node.window.output_size(map_size(shape))[3 - len(shape) :])
        case Norm() | Relu():
            return shape
        case Flatten():
            return (prod(shape),)
        case _:
            assert_never(node)
