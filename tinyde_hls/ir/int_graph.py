"""The integer graph. It alone fixes the results: no schedule changes a bit.

Tensors are [members, samples, rows, columns, channels]. docs/numbers.md gives the arithmetic.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import assert_never

import numpy as np

from tinyde_hls.ir.arrays import Codes, Reals, Shape
from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.float_graph import map_size
from tinyde_hls.ir.formats import PROBABILITY_BITS, Range
from tinyde_hls.ir.model import Standardization
from tinyde_hls.ir.window import Pair, Window


@dataclass(frozen=True)
class Tensor:
    members: int  # 1 in the trunk
    size: Pair
    channels: int
    range: Range  # proven for every input

    @property
    def positions(self) -> int:
        return self.size[0] * self.size[1]


@dataclass(frozen=True, eq=False)
class Input:
    """The host computes ``code = round((x - offset) / scale)``, saturated to ``range``."""

    name: str
    shape: Shape  # as the user gives it
    flattened: bool  # the kernel reads it as a vector, in channel-major order
    scale: Reals  # one for each of shape[0]
    offset: Reals
    range: Range

    @property
    def tensor(self) -> Tensor:
        if self.flattened:
            return Tensor(1, (1, 1), int(np.prod(self.shape)), self.range)
        return Tensor(1, map_size(self.shape), self.shape[0], self.range)


@dataclass(frozen=True, eq=False)
class Operator:
    """``name`` is unique, starts from the user's name for the layer, and names the result."""

    name: str
    source: str


@dataclass(frozen=True, eq=False)
class Dot(Operator):
    """An exact convolution over zero padding. A Linear's window is its whole input."""

    weight: Codes  # [outputs, rows, columns, inputs / groups]
    window: Window
    groups: int


@dataclass(frozen=True, eq=False)
class Clamp(Operator):
    """A ReLU that comes before its norm, applied to the accumulator."""

    low: Codes  # [C]
    high: Codes


@dataclass(frozen=True, eq=False)
class Rescale(Operator):
    """``saturate(round((x * scale / 2**exponent + shift) / 2**GUARD_BITS))``: a folded norm."""

    scale: Codes  # [1 or M, C]
    shift: Codes
    exponent: Codes  # [C]
    result: Range
    fraction_bits: int | None  # None where each channel has a scale and an offset of its own


@dataclass(frozen=True, eq=False)
class Pool(Operator):
    """The largest code in each window. Padding is the lowest code of the input's width."""

    window: Window


@dataclass(frozen=True, eq=False)
class Unfold(Operator):
    """A map as one vector, position by position."""


Op = Dot | Clamp | Rescale | Pool | Unfold


@dataclass(frozen=True, eq=False)
class ClassHead:
    source: str
    fraction_bits: int  # of the logits
    binary: bool  # the one logit z stands for the two classes [0, z]
    exp: Curve  # exp(-x)
    reciprocal: Curve  # 1 / (1 + x)
    entropy: Curve  # -x ln x


@dataclass(frozen=True, eq=False)
class RegressionHead:
    source: str
    fraction_bits: int  # of the predictions; variances have twice as many
    softplus: Curve | None  # ln(1 + exp(-x)); None without a variance output
    targets: Standardization  # applied by the host


CLASS_SUMMARY = (
    "label",
    "entropy",
    "mutual_information",
    "max_disagreement",
    "aleatoric",
    "epistemic",
)
REGRESSION_OUTPUTS = ("mean", "variance", "aleatoric", "epistemic")


@dataclass(frozen=True, eq=False)
class IntGraph:
    members: int
    input: Input
    ops: tuple[Op, ...]  # in execution order
    head: ClassHead | RegressionHead

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        tensors = {self.input.name: self.input.tensor}
        for op in self.ops:
            tensors[op.name] = result_tensor(op, tensors[op.source])
        return tensors

    @property
    def multiply_adds(self) -> int:
        """By weights, for one input. The trunk counts once."""
        results = ((op, self.tensors[op.name]) for op in self.ops if isinstance(op, Dot))
        return sum(op.weight.size * y.members * y.positions for op, y in results)

    @property
    def fraction_bits(self) -> dict[str, int]:
        """Of each output, the members' raw ones included."""
        raw = self.head.fraction_bits
        if isinstance(self.head, RegressionHead):
            return dict.fromkeys(REGRESSION_OUTPUTS, 2 * raw) | {"mean": raw, "members": raw}
        scores = dict.fromkeys(("mean", *CLASS_SUMMARY), PROBABILITY_BITS)
        return scores | {"label": 0, "members": raw}


def result_tensor(op: Op, x: Tensor) -> Tensor:
    match op:
        case Dot():
            size = op.window.output_size(x.size)
            return Tensor(x.members, size, len(op.weight), _dot_range(op.weight, x.range))
        case Clamp():
            return replace(x, range=Range(int(op.low.min()), int(op.high.max())))
        case Rescale():
            return replace(x, members=max(x.members, len(op.scale)), range=op.result)
        case Pool():
            padded = Range(x.range.lowest_code, x.range.high) if op.window.is_padded else x.range
            return replace(x, size=op.window.output_size(x.size), range=padded)
        case Unfold():
            return replace(x, size=(1, 1), channels=x.positions * x.channels)
        case _:
            assert_never(op)


def _dot_range(weight: Codes, x: Range) -> Range:
    """Counts zero among the inputs, so that it also holds padded windows and partial sums."""
    low, high = min(x.low, 0), max(x.high, 0)
    rows = weight.reshape(len(weight), -1)
    # Python integers, as a range must be right even where it is too wide to compile.
    gains = np.maximum(rows, 0).sum(axis=1).tolist()
    losses = np.minimum(rows, 0).sum(axis=1).tolist()
    sums = list(zip(gains, losses, strict=True))
    return Range(
        min(gain * low + loss * high for gain, loss in sums),
        max(gain * high + loss * low for gain, loss in sums),
    )
