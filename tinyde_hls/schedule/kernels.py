"""The parameters of each library kernel, named as in its Verilog module and its C++ function.

templates/verilog/lib explains them. ``latency`` is in cycles, from the last word that a result
needs.
"""

from dataclasses import dataclass
from typing import ClassVar

from tinyde_hls.ir.formats import GUARD_BITS, PROBABILITY_BITS


def ceil_log2(count: int) -> int:
    return (count - 1).bit_length()


@dataclass(frozen=True)
class CurveShape:
    input_bits: int
    segment_bits: int
    step_bits: int
    rise_bits: int

    @property
    def share_bits(self) -> int:
        return self.input_bits - self.segment_bits - 1

    @property
    def segments(self) -> int:
        return (self.share_bits - self.step_bits + 2) << self.segment_bits


@dataclass(frozen=True)
class Receive:
    module: ClassVar = "receive"
    latency: ClassVar = 1
    beat_bits: int
    slot_bits: int
    items: int
    bits: int
    beats: int


@dataclass(frozen=True)
class Widen:
    module: ClassVar = "widen"
    latency: ClassVar = 1
    lanes: int
    lane_bits: int
    ratio: int


@dataclass(frozen=True)
class Narrow:
    module: ClassVar = "narrow"
    latency: ClassVar = 1
    lanes: int
    lane_bits: int
    ratio: int


@dataclass(frozen=True)
class LineBuffer:
    module: ClassVar = "window"
    latency: ClassVar = 2
    items: int
    bits: int
    rows: int
    columns: int
    slices: int
    words: int
    out_rows: int
    out_columns: int
    repeats: int
    kernel_rows: int
    kernel_columns: int
    tile_rows: int
    tile_columns: int
    row_stride: int
    column_stride: int
    row_gap: int
    column_gap: int
    pad_top: int
    pad_left: int
    pad_lowest: bool
    ring_bits: int

    @property
    def taps(self) -> int:
        return self.tile_rows * self.tile_columns

    @property
    def steps(self) -> int:
        """Words in one repeat of one slice of a window."""
        return self.kernel_rows * self.kernel_columns // self.taps * self.words


@dataclass(frozen=True)
class DotUnit:
    module: ClassVar = "dot"
    lanes: int
    taps: int
    items: int
    outputs: int
    steps: int
    folds: int
    in_bits: int
    in_signed: bool
    weight_bits: int
    product_bits: int
    out_bits: int
    pair_lanes: bool
    pair_outputs: bool

    @property
    def is_paired(self) -> bool:
        return self.pair_lanes or self.pair_outputs

    @property
    def latency(self) -> int:
        return ceil_log2(self.taps * self.items) + 4 + self.is_paired


@dataclass(frozen=True)
class PoolUnit:
    module: ClassVar = "pool"
    taps: int
    items: int
    steps: int
    bits: int
    signed: bool

    @property
    def latency(self) -> int:
        return ceil_log2(self.taps) + 1


@dataclass(frozen=True)
class ClampUnit:
    module: ClassVar = "clamp"
    latency: ClassVar = 2
    lanes: int
    items: int
    folds: int
    in_bits: int
    in_signed: bool
    out_bits: int


@dataclass(frozen=True)
class RescaleUnit:
    module: ClassVar = "rescale"
    latency: ClassVar = 6
    lanes: int
    in_lanes: int
    table_lanes: int
    items: int
    folds: int
    table_rows: int
    in_bits: int
    in_signed: bool
    scale_bits: int
    fixed_scale: int
    shift_bits: int
    exponent_bits: int
    min_exponent: int
    sum_bits: int
    out_bits: int
    low: int
    high: int
    guard_bits: int = GUARD_BITS


@dataclass(frozen=True)
class Select:
    module: ClassVar = "select"
    latency: ClassVar = 1
    parts: int
    part_bits: int
    words: int


@dataclass(frozen=True)
class Fork:
    module: ClassVar = "fork"
    latency: ClassVar = 0
    width: int


@dataclass(frozen=True)
class Binary:
    module: ClassVar = "binary"
    latency: ClassVar = 1
    lanes: int
    bits: int


@dataclass(frozen=True)
class Softmax:
    module: ClassVar = "softmax"
    lanes: int
    items: int
    folds: int
    in_bits: int
    in_signed: bool
    exp: CurveShape
    reciprocal: CurveShape
    fraction_bits: int = PROBABILITY_BITS

    @property
    def latency(self) -> int:
        return 2 * ceil_log2(self.items) + self.folds + 22


@dataclass(frozen=True)
class ClassScores:
    module: ClassVar = "class_head"
    lanes: int
    passes: int
    items: int
    folds: int
    out_bits: int
    entropy: CurveShape
    fraction_bits: int = PROBABILITY_BITS

    @property
    def latency(self) -> int:
        return ceil_log2(self.lanes) + ceil_log2(self.items) + 21


@dataclass(frozen=True)
class RegressionScores:
    module: ClassVar = "regression_head"
    lanes: int
    passes: int
    items: int
    folds: int
    in_bits: int
    in_signed: bool
    out_bits: int
    has_variance: bool
    fraction_bits: int
    softplus: CurveShape | None

    @property
    def latency(self) -> int:
        return ceil_log2(self.lanes) + 10 + 6 * self.has_variance


@dataclass(frozen=True)
class Slots:
    module: ClassVar = "slots"
    latency: ClassVar = 0
    items: int
    tail: int
    words: int
    bits: int
    signed: bool
    slots: int
    slot_bits: int

    def beats(self, items: int) -> int:
        return -(-items // self.slots)

    @property
    def total_beats(self) -> int:
        return (self.words - 1) * self.beats(self.items) + self.beats(self.items + self.tail)


@dataclass(frozen=True)
class Append:
    module: ClassVar = "append"
    latency: ClassVar = 0
    width: int
    first_words: int
    second_words: int


@dataclass(frozen=True)
class Send:
    module: ClassVar = "send"
    latency: ClassVar = 1
    beat_bits: int
    beats: int


Kernel = (
    Receive
    | Widen
    | Narrow
    | LineBuffer
    | DotUnit
    | PoolUnit
    | ClampUnit
    | RescaleUnit
    | Select
    | Fork
    | Binary
    | Softmax
    | ClassScores
    | RegressionScores
    | Slots
    | Append
    | Send
)
