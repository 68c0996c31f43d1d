"""A folded norm: scales and shifts each channel by its member's tables, rounds and saturates."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import GUARD_BITS, Range
from tinyde_hls.ir.int_graph import Clamp, Rescale
from tinyde_hls.kernels.common.members import in_turns, to_passes
from tinyde_hls.kernels.common.options import Layer, Option, divisors
from tinyde_hls.kernels.common.unit import Handshake, Reloads, Steady, Table
from tinyde_hls.targets.area import DEEPEST_LUT_TABLE, Area, AreaModel
from tinyde_hls.targets.families import XC7

HALF_STEP = 1 << GUARD_BITS - 1  # the stored shifts include it, so that truncating rounds


@dataclass(frozen=True)
class Layout:
    """The order in which the unit reads its tables."""

    folds: int
    items: int
    lanes: int

    def rows(self, table: Codes) -> Codes:
        """Of a norm's table [1 or M, C]."""
        turns = self.folds * self.items // table.shape[1]  # of lanes that share a multiplier
        lanes = min(self.lanes, len(table))
        each_turn = table if len(table) > 1 else np.repeat(table, turns, axis=0)
        split = each_turn.reshape(-1, turns, lanes, self.folds // turns, self.items)
        return split.transpose(0, 3, 1, 2, 4).reshape(-1, lanes * self.items)


class RescaleUnit(Reloads, Steady, kw_only=True):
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
    wide_bits: int = XC7.dsp_wide_bits
    short: bool = False  # adds the shift and saturates in one cycle
    distant: bool = False  # one more register after the tables
    bounded: bool = False
    guard_bits: int = GUARD_BITS
    ties_to_even: bool = False
    counts_low: bool = False
    counts_high: bool = False
    clamp: Clamp | None = field(default=None, compare=False)  # that the bounds stand in for
    side_ports = ("load", "saturations")
    handshake = Handshake.PIPELINE

    @property
    def layout(self) -> Layout:
        return Layout(self.folds, self.items, self.table_lanes)

    @property
    def latency(self) -> int:
        return self.product_cycles + 2 + (self.product_cycles > 2 or self.folds > 1) - self.short

    def area(self, model: AreaModel) -> Area:
        entries, multiplies, fit = self.table_lanes * self.items, not self.fixed_scale, model.fit
        if not multiplies and self.shift_bits <= self.guard_bits + 1:  # it only shifts its input
            stages = self.exponent_bits if self.folds > 1 else 1
            item = model.gates(self.out_bits * stages / 2, 3 * self.out_bits)
            return item * (self.lanes * self.items)
        shifter = self.sum_bits * (self.exponent_bits + 1) / 2 * (self.folds > 1)
        limit = (
            fit.rescale_luts_per_bounded_bit if self.bounded else fit.rescale_luts_per_output_bit
        )
        luts = shifter + self.sum_bits / (1 if self.table_rows > 1 else 2) + limit * self.out_bits
        item = model.gates(luts, (2 - self.short) * self.sum_bits + self.out_bits)
        product = model.multiplier(self.in_bits + 1 - self.in_signed, self.scale_bits)
        item += (model.logic(self.in_bits + 2) if self.scale_bits == 2 else product) * multiplies
        table = partial(_loaded_table, model) if self.reloadable else model.table
        tables = table(self.folds, self.items * self.exponent_bits)
        tables += table(self.table_rows, entries * self.shift_bits)
        tables += table(self.table_rows, entries * self.scale_bits) * multiplies
        if self.reloadable:
            item += model.gates(self.sum_bits * (1 + (self.folds == 1) * self.exponent_bits / 2), 1)
        return item * (self.lanes * self.items) + tables + model.logic(32) * self.reloadable

    def tables(self, op: Rescale) -> list[Table]:
        rows, exponents = self.layout.rows, op.exponent[None] - self.min_exponent
        shifts = _stored_shifts(op)
        tables = [
            Table("shifts", rows(shifts), self.shift_bits, signed=True),
            Table("exponents", rows(exponents), self.exponent_bits, signed=False),
        ]
        if not self.fixed_scale:
            tables.append(Table("scales", rows(op.scale), self.scale_bits, signed=True))
        if self.clamp:
            # The norm is monotone, so clamping its result equals clamping its input.
            ends = np.stack([self.clamp.low, self.clamp.high])[:, None].astype(object)
            ends = (ends * op.scale >> op.exponent) + shifts >> op.guard_bits
            low, high = np.sort(np.clip(ends, self.low, self.high).astype(np.int64), axis=0)
            bounds = np.hstack([rows(low), rows(high)])
            tables.append(Table("bounds", bounds, self.out_bits, signed=op.result.signed))
        return tables


def _stored_shifts(op: Rescale) -> Codes:
    return op.shift + (1 << op.guard_bits - 1)


def _loaded_table(model: AreaModel, depth: int, width: int) -> Area:
    rows = model.ram(depth, width) + model.counter(depth) * 3
    return model.gates(model.fit.loaded_table_luts, width) + rows * (depth > 1)


def options(
    op: Rescale, layer: Layer, *, clamp: Clamp | None = None, low_latency: bool = False
) -> Iterator[Option]:
    """Over its channels, and then with lanes that share a multiplier.

    A ``clamp`` of the input is applied to the narrower result instead.
    """
    x, whole = layer.x, _unfolded(op, layer, clamp)
    is_deep = layer.family.is_deep
    if is_deep and not whole.fixed_scale:
        whole = replace(whole, product_cycles=4)
    elif low_latency and not is_deep:
        whole = replace(whole, product_cycles=whole.product_cycles - 1, short=True)
    for width in divisors(x.channels):
        (reads, sends), folds = layer.flows(width), x.channels // width
        for turns in divisors(sends.lanes) if width == 1 else (1,):
            lanes, rows = sends.lanes // turns, whole.table_rows * folds * turns
            distant = is_deep and rows > DEEPEST_LUT_TABLE
            unit = replace(
                whole,
                lanes=lanes,
                in_lanes=min(lanes, reads.lanes),
                table_lanes=min(lanes, whole.table_lanes),
                items=width,
                folds=folds * turns,
                table_rows=rows,
                product_cycles=max((rows > 1) + distant, whole.product_cycles),  # to read a row
                distant=distant,
            )
            steps = *to_passes(reads, x, sends), *in_turns(unit, reads, sends, turns=turns)
            yield Option(reads, steps)


def _unfolded(op: Rescale, layer: Layer, clamp: Clamp | None) -> RescaleUnit:
    """With all channels in one word."""
    x, y, reload = layer.x, layer.y, op.reload
    scales, shifts = Range.holding(op.scale), Range.holding(_stored_shifts(op))
    exponents = Range.holding(op.exponent)
    largest_scales = Range.holding(op.scale >> op.exponent - exponents.low)
    if reload:
        scales = largest_scales = Range.of_width(reload.scale_bits, signed=True)
        shifts, exponents = Range.of_width(reload.shift_bits, signed=True), reload.exponents
    is_power = scales.low == scales.high and scales.low > 0 and scales.low.bit_count() == 1
    # The C++ function that takes a table of bounds also takes one of scales.
    is_fixed = is_power and scales.signed_bits < 32 and not clamp
    # ``largest_scales`` were rounded down, so each may be one too small.
    scaled = ((x.range * largest_scales).magnitude + x.range.magnitude >> exponents.low) + 1
    largest_sum = max(scaled + shifts.magnitude + (1 << op.guard_bits), y.range.magnitude)
    table_lanes = min(layer.lanes, len(op.scale))
    return RescaleUnit(
        lanes=min(layer.lanes, y.members),
        in_lanes=min(layer.lanes, x.members),
        table_lanes=table_lanes,
        items=x.channels,
        folds=1,
        table_rows=len(op.scale) // table_lanes,
        in_bits=x.range.bits,
        in_signed=x.range.signed,
        scale_bits=scales.signed_bits,
        fixed_scale=scales.low if is_fixed else 0,
        shift_bits=shifts.signed_bits,
        exponent_bits=Range(0, exponents.high - exponents.low).bits,
        min_exponent=exponents.low,
        sum_bits=Range(-largest_sum, largest_sum).bits,
        out_bits=y.range.bits,
        low=y.range.low,
        high=y.range.high,
        product_cycles=1 if is_fixed else 3,
        wide_bits=layer.family.dsp_wide_bits,
        bounded=clamp is not None,
        guard_bits=op.guard_bits,
        ties_to_even=op.ties_to_even,
        clamp=clamp,
        reloadable=reload is not None,
        counts_low=reload is not None and reload.clips_low,
        counts_high=reload is not None and reload.clips_high,
    )
