"""The parameters of each library kernel, named as in its Verilog module and its C++ function.

templates/verilog/lib explains them. ``latency`` is in cycles, from the last word that a result
needs.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.formats import CELL_FRACTION_BITS, GATE, GUARD_BITS, PROBABILITY_BITS, Range
from tinyde_hls.schedule.adder_networks import AdderNetwork

LSTM_CELL_CYCLES = 21


def ceil_log2(count: int) -> int:
    return (count - 1).bit_length()


def divide_cycles(divisor: int) -> int:
    return 1 if divisor.bit_count() == 1 else 3


@dataclass(frozen=True)
class Stores:
    """A kernel with one large memory, which is in block RAM or in LUTs."""

    in_block: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Reloads:
    """A kernel whose tables may come from the control stage's image."""

    reloadable: bool = field(default=False, kw_only=True)
    first_piece: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class Control:
    module: ClassVar = "control"
    latency: ClassVar = 0
    width: int
    words: int
    # These are known once all other stages are.
    design_id: int = 0
    pieces: int = 0
    counters: int = 0
    counters_offset: int = 0
    tables_offset: int = 0
    address_bits: int = 0


@dataclass(frozen=True)
class Fifo(Stores):
    module: ClassVar = "fifo"
    latency: ClassVar = 2
    width: int
    depth: int


@dataclass(frozen=True)
class CurveShape:
    input_bits: int
    segment_bits: int
    step_bits: int
    rise_bits: int

    @staticmethod
    def of(curve: Curve) -> "CurveShape":
        rise_bits = Range.holding(np.diff(curve.knots)).signed_bits
        return CurveShape(curve.input_bits, curve.segment_bits, curve.step_bits, rise_bits)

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
class Repeat:
    module: ClassVar = "repeat"
    latency: ClassVar = 1
    width: int
    times: int


@dataclass(frozen=True)
class LineBuffer(Stores):
    module: ClassVar = "window"
    latency: ClassVar = 4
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
    ring_words: int

    @property
    def taps(self) -> int:
        return self.tile_rows * self.tile_columns

    @property
    def steps(self) -> int:
        """Words in one repeat of one slice of a window."""
        return self.kernel_rows * self.kernel_columns // self.taps * self.words


@dataclass(frozen=True)
class DotUnit(Stores):
    module: ClassVar[str] = "dot"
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
    in_luts: bool = field(default=False, kw_only=True)
    distant: bool = field(default=False, kw_only=True)

    @property
    def is_paired(self) -> bool:
        return self.pair_lanes or self.pair_outputs

    @property
    def latency(self) -> int:
        return ceil_log2(self.taps * self.items) + 4 + self.is_paired + self.distant


@dataclass(frozen=True)
class Digits:
    module: ClassVar = "digits"
    items: int
    bits: int
    signed: bool
    digits: int
    digit_bits: int

    @property
    def latency(self) -> int:
        return int(self.digits > 1)


@dataclass(frozen=True)
class Adders:
    """Has a generated module of its own, in place of a library one."""

    module: ClassVar = "adders"
    lanes: int
    taps: int
    items: int
    outputs: int
    in_bits: int
    out_bits: int
    lowest_code: int  # which tde_digits took off the inputs
    network: AdderNetwork

    @property
    def latency(self) -> int:
        return self.network.cycles


@dataclass(frozen=True)
class Horner:
    module: ClassVar = "horner"
    latency: ClassVar = 0
    lanes: int
    items: int
    in_bits: int
    bits: int
    digits: int
    digit_bits: int


@dataclass(frozen=True)
class PoolUnit:
    module: ClassVar = "pool"
    taps: int
    items: int
    steps: int
    folds: int
    sums: bool
    bits: int
    signed: bool
    out_bits: int

    @property
    def latency(self) -> int:
        return ceil_log2(self.taps) + 1


@dataclass(frozen=True)
class LstmUnit(DotUnit):
    """The inherited fields are those of its tde_dot, for the four gates of one unit at a time."""

    module: ClassVar = "lstm"
    passes: int
    length: int
    term_bits: int
    gate_shift: int
    sigmoid: CurveShape
    gate_bits: int = GATE.range.bits
    gate_fraction_bits: int = GATE.fraction_bits
    fraction_bits: int = CELL_FRACTION_BITS

    @property
    def loop_cycles(self) -> int:
        """That a pass waits, after its last read of a state, for the state that it makes."""
        return super().latency + LSTM_CELL_CYCLES + 2

    @property
    def latency(self) -> int:
        return 2 * self.loop_cycles

    @property
    def frame_cycles(self) -> int:
        work = self.folds * self.steps
        return self.length * max(self.passes * work, work + self.loop_cycles)


@dataclass(frozen=True)
class GatherUnit(Stores):
    module: ClassVar = "gather"
    items: int
    bits: int
    signed: bool
    in_words: int
    passes: int
    pass_words: int
    out_rows: int
    out_columns: int
    out_words: int
    row_taps: int
    column_taps: int
    entry_bits: int
    weight_bits: int
    out_bits: int
    ring_bits: int

    @property
    def taps(self) -> int:
        return self.row_taps * self.column_taps

    @property
    def ring_words(self) -> int:
        return 1 << self.ring_bits

    @property
    def latency(self) -> int:
        return 5 if self.weight_bits else 3


@dataclass(frozen=True)
class LookupUnit:
    module: ClassVar = "lookup"
    items: int
    in_bits: int
    in_signed: bool
    out_bits: int
    curve: CurveShape

    @property
    def latency(self) -> int:
        return 6 if self.curve.share_bits else 1


@dataclass(frozen=True)
class CombineUnit:
    module: ClassVar = "combine"
    latency: ClassVar = 2
    items: int
    first_bits: int
    first_signed: bool
    second_bits: int
    second_signed: bool
    out_bits: int
    multiplies: bool
    first_shift: int = 0


@dataclass(frozen=True)
class SampleUnit:
    module: ClassVar = "sample"
    latency: ClassVar = 11
    lanes: int
    in_lanes: int
    items: int
    turns: int
    folds: int
    vectors: int
    mean_bits: int
    mean_signed: bool
    variance_bits: int
    deviation_bits: int
    shift: int
    out_bits: int
    key: int
    root: CurveShape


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
class RescaleUnit(Reloads):
    module: ClassVar = "rescale"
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
    product_cycles: int
    bounded: bool = False
    guard_bits: int = GUARD_BITS
    counts_low: bool = False
    counts_high: bool = False

    @property
    def latency(self) -> int:
        return self.product_cycles + 2 + (self.product_cycles == 3 or self.folds > 1)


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
        divisions = 2 * divide_cycles(self.lanes * self.passes)
        return ceil_log2(self.lanes) + ceil_log2(self.items) + divisions + 15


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
        division = divide_cycles(self.lanes * self.passes)
        return ceil_log2(self.lanes) + division + 6 + 3 * self.has_variance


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
    items: int
    first_words: int
    first_bits: int
    first_signed: bool
    second_words: int
    second_bits: int
    second_signed: bool
    out_bits: int


@dataclass(frozen=True)
class Send(Reloads):
    module: ClassVar = "send"
    latency: ClassVar = 1
    beat_bits: int
    beats: int
    # With no scores, nothing is rejected.
    slot_bits: int = 32
    position_beats: int = 1
    first_score: int = 0
    scores: int = 0
    sum_bits: int = 1


Kernel = (
    Receive
    | Control
    | Widen
    | Narrow
    | Fifo
    | Repeat
    | LineBuffer
    | DotUnit
    | Digits
    | Adders
    | Horner
    | PoolUnit
    | LstmUnit
    | GatherUnit
    | LookupUnit
    | CombineUnit
    | SampleUnit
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


def busy_cycles(kernel: Kernel) -> int:
    """What a frame takes inside a kernel that is slower than its streams; else 0."""
    match kernel:
        case LstmUnit():
            return kernel.frame_cycles
        case GatherUnit():
            words = kernel.out_rows * kernel.out_columns * kernel.passes * kernel.out_words
            return words * kernel.taps
        case _:
            return 0
