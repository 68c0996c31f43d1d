"""Estimates of area on AMD 7-series parts, with no synthesis. The folding search minimizes them."""

from dataclasses import dataclass
from math import ceil
from typing import assert_never

from tinyde_hls.schedule import kernels as k
from tinyde_hls.schedule.options import DSP_NARROW_BITS, DSP_WIDE_BITS
from tinyde_hls.schedule.records import Schedule

# A device has about this many LUTs for each DSP and each BRAM18.
LUTS_PER_BLOCK = 200
BRAM18_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))


@dataclass(frozen=True)
class Area:
    lut: float = 0
    ff: float = 0
    dsp: float = 0
    bram18: float = 0

    def __add__(self, other: "Area") -> "Area":
        return Area(
            self.lut + other.lut,
            self.ff + other.ff,
            self.dsp + other.dsp,
            self.bram18 + other.bram18,
        )

    def __mul__(self, copies: float) -> "Area":
        return Area(self.lut * copies, self.ff * copies, self.dsp * copies, self.bram18 * copies)

    @property
    def cost(self) -> float:
        return self.lut + self.ff / 2 + (self.dsp + self.bram18) * LUTS_PER_BLOCK


CONTROL = Area(lut=15, ff=15)


def design_area(schedule: Schedule) -> Area:
    fifos = (
        _ram(1 << k.ceil_log2(schedule.fifos[stream.name]), stream.flow.bits) + CONTROL
        for stream in schedule.streams
        if stream.name in schedule.fifos
    )
    return sum((kernel_area(stage.kernel) for stage in schedule.stages), sum(fifos, Area()))


def kernel_area(kernel: k.Kernel) -> Area:
    return CONTROL + _datapath(kernel)


def _datapath(kernel: k.Kernel) -> Area:
    match kernel:
        case k.LstmUnit():
            cell = _curve(kernel.sigmoid) * 5 + Area(dsp=3) + _logic(400)
            states = _ram(kernel.passes * kernel.folds, kernel.lanes * (24 + 2 * kernel.in_bits))
            return _dot(kernel) + cell * kernel.lanes + states
        case k.GatherUnit():
            item = _logic(kernel.out_bits) + Area(dsp=bool(kernel.weight_bits))
            ring = _ram(1 << kernel.ring_bits, kernel.items * kernel.bits)
            return item * kernel.items + ring + _logic(10 * kernel.entry_bits)
        case k.LookupUnit():
            plain = _rom(kernel.curve.segments, kernel.out_bits)
            return (_curve(kernel.curve) if kernel.curve.share_bits else plain) * kernel.items
        case k.CombineUnit():
            product = _multiplier(kernel.first_bits + 1, kernel.second_bits + 1)
            return (product if kernel.multiplies else _logic(kernel.out_bits)) * kernel.items
        case k.DotUnit():
            return _dot(kernel)
        case k.RescaleUnit():
            return _rescale(kernel)
        case k.LineBuffer():
            copy = _ram(1 << kernel.ring_bits, kernel.items * kernel.bits) + Area(lut=30, ff=12)
            return copy * kernel.taps + Area(lut=70, ff=60)
        case k.PoolUnit():
            sums = _ram(kernel.folds, kernel.items * kernel.out_bits) * (kernel.folds > 1)
            return _logic(kernel.items * (kernel.out_bits * kernel.taps + 4)) + sums
        case k.ClampUnit():
            bounds = _rom(kernel.folds, 2 * kernel.items * kernel.in_bits)
            return _logic(2 * kernel.lanes * kernel.items * kernel.in_bits) + bounds
        case k.Widen():
            return Area(ff=kernel.lanes * kernel.lane_bits * kernel.ratio)
        case k.Narrow():
            return _logic(kernel.lanes * kernel.lane_bits * kernel.ratio)
        case k.Select():
            return Area(lut=kernel.part_bits * kernel.parts / 3, ff=kernel.part_bits)
        case k.Softmax():
            item = _curve(kernel.exp) + _multiplier(25, 25) + _logic(120)
            return (item * kernel.items + _curve(kernel.reciprocal) + _logic(150)) * kernel.lanes
        case k.ClassScores():
            members = kernel.lanes * kernel.passes
            spread = _curve(kernel.entropy) + _multiplier(25, 25) + _logic(170)
            item = spread * (kernel.lanes + 1) + _divider(27, members) + _logic(300)
            return item * kernel.items + _divider(30, members) * 2 + _logic(300)
        case k.RegressionScores():
            return _regression(kernel)
        case k.Receive():
            return _logic(kernel.items * kernel.bits)
        case k.Binary():
            return Area(ff=kernel.lanes * kernel.bits)
        case k.Slots():
            return Area(lut=(kernel.items + kernel.tail) * kernel.bits / 3)
        case k.Append():
            return Area(lut=kernel.items * kernel.out_bits)
        case k.Send():
            return _logic(kernel.beat_bits)
        case k.Fork():
            return Area()
        case _:
            assert_never(kernel)


def _logic(bits: float) -> Area:
    """Registered adders or multiplexers."""
    return Area(lut=bits, ff=bits)


def _multiplier(a_bits: int, b_bits: int) -> Area:
    def pieces(bits: int, port: int) -> int:
        return 1 + ceil(max(0, bits - port) / (DSP_NARROW_BITS - 1))

    wide, narrow = max(a_bits, b_bits), min(a_bits, b_bits)
    return Area(dsp=pieces(wide, DSP_WIDE_BITS) * pieces(narrow, DSP_NARROW_BITS))


def _divider(bits: int, divisor: int) -> Area:
    return _logic(bits) + _multiplier(bits + 2, bits + 3) * (divisor.bit_count() > 1)


def _smaller(in_luts: Area, depth: int, width: int) -> Area:
    blocks = min(ceil(depth / rows) * ceil(width / bits) for rows, bits in BRAM18_SHAPES)
    return min(in_luts, Area(bram18=blocks), key=lambda area: area.cost)


def _rom(depth: int, width: int) -> Area:
    return _smaller(Area(lut=width * ceil(depth / 64), ff=width), depth, width)


def _ram(depth: int, width: int) -> Area:
    luts = 4 * ceil(width / 6) if depth <= 32 else 4 * ceil(width / 3) * ceil(depth / 64)
    return _smaller(Area(lut=luts, ff=width), depth, width)


def _curve(shape: k.CurveShape) -> Area:
    rows = _rom(shape.segments, 24) + _rom(shape.segments, shape.rise_bits)
    return rows + _multiplier(shape.rise_bits, shape.share_bits + 1) + _logic(5 * shape.input_bits)


def _dot(unit: k.DotUnit) -> Area:
    inputs, sums = unit.taps * unit.items, unit.lanes * unit.outputs
    alone = _multiplier(unit.in_bits + 1, unit.weight_bits)
    multipliers = (Area(dsp=0.5) if unit.is_paired else alone) * (inputs * sums)
    adders = _logic(((inputs - 1) * (unit.product_bits + 2) + unit.out_bits) * sums)
    weights = _rom(unit.folds * unit.steps, unit.outputs * inputs * unit.weight_bits)
    return multipliers + adders + weights + Area(ff=unit.lanes * inputs * unit.in_bits)


def _rescale(unit: k.RescaleUnit) -> Area:
    multiplies = not unit.fixed_scale
    item = _multiplier(unit.in_bits + (not unit.in_signed), unit.scale_bits) * multiplies
    item += _logic(2 * unit.sum_bits + unit.out_bits) + Area(lut=unit.sum_bits * unit.exponent_bits)
    entry_bits = unit.shift_bits + unit.scale_bits * multiplies
    tables = _rom(unit.table_rows, unit.table_lanes * unit.items * entry_bits)
    return item * (unit.lanes * unit.items) + tables


def _regression(unit: k.RegressionScores) -> Area:
    members = unit.lanes * unit.passes
    total_bits = unit.in_bits + k.ceil_log2(members)
    member = _multiplier(unit.in_bits + 1, unit.in_bits + 1) + _logic(3 * unit.out_bits)
    if unit.softplus:
        member += _curve(unit.softplus) + _logic(2 * unit.out_bits)
    item = member * unit.lanes + _multiplier(total_bits + 1, total_bits + 1)
    for bits in (total_bits, 2 * total_bits, unit.out_bits):
        item += _divider(bits, members)
    return (item + _logic(4 * unit.out_bits)) * unit.items
