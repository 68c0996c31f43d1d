"""The ways to fold each operator: how many channels, taps and outputs it handles in a cycle."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from math import gcd
from typing import assert_never

from tinyde_hls.ir import int_graph as ops
from tinyde_hls.ir.formats import GUARD_BITS, Range
from tinyde_hls.ir.int_graph import Dot, Gather, Op, Pool, Recurrence, Rescale, Tensor, dot_range
from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.schedule.gathers import gather_pace, gather_tables, moves_whole_words
from tinyde_hls.schedule.kernels import (
    ClampUnit,
    CombineUnit,
    CurveShape,
    DotUnit,
    GatherUnit,
    LookupUnit,
    LstmUnit,
    PoolUnit,
    Receive,
    RescaleUnit,
    ceil_log2,
)
from tinyde_hls.schedule.line_buffers import line_buffer, ring_bits
from tinyde_hls.schedule.options import (
    DSP_NARROW_BITS,
    DSP_WIDE_BITS,
    MAX_BEAT_BITS,
    Option,
    Step,
    append_step,
    divisors,
    tensor_flow,
)
from tinyde_hls.schedule.records import MAX_WORD_ITEMS, Flow


def input_options(tensor: Tensor) -> Iterator[Option]:
    slot_bits = 1 << ceil_log2(max(8, tensor.range.bits))
    for width in divisors(tensor.channels):
        flow = tensor_flow(tensor, 1, width)
        beat_bits = 1 << ceil_log2(width * slot_bits)
        if beat_bits <= MAX_BEAT_BITS:
            kernel = Receive(beat_bits, slot_bits, width, tensor.range.bits, flow.words)
            beats = Flow(Range.of_width(beat_bits, signed=False), flow.words, 1)
            yield Option(beats, ((kernel, flow),))


def operator_options(op: Op, inputs: list[Tensor], y: Tensor, lanes: int) -> Iterator[Option]:
    x, other = inputs[0], inputs[-1]
    match op:
        case ops.Dot():
            return _dot_options(op, x, y, lanes)
        case ops.Pool():
            return _pool_options(op, x, y, lanes)
        case ops.Rescale():
            return _rescale_options(op, x, y, lanes)
        case ops.Gather():
            return _gather_options(op, x, y, lanes)
        case ops.Recurrence():
            return _lstm_options(op, x, y, lanes)
        case ops.Clamp() | ops.Total() | ops.Lookup():
            return (_channel_option(op, x, y, lanes, width) for width in divisors(x.channels))
        case ops.Combine() | ops.Append():
            widths = divisors(gcd(x.channels, other.channels))
            return (_join_option(op, x, other, y, lanes, width) for width in widths)
        case _:
            assert_never(op)


def _tiles(window: Window) -> Iterator[Pair]:
    return product(divisors(window.size[0]), divisors(window.size[1]))


def _dot_unit(
    weights: Range, reads: Flow, sums: Range, outputs: int, steps: int, folds: int
) -> DotUnit:
    x, weight_bits = reads.range, weights.signed_bits
    product_bits = max((x * weights).signed_bits, weight_bits, x.bits + 1)

    def packs(pair_bits: int, shared_bits: int) -> bool:
        return pair_bits + 1 + product_bits <= DSP_WIDE_BITS and shared_bits <= DSP_NARROW_BITS

    pair_lanes = reads.lanes % 2 == 0 and packs(x.bits, weight_bits)
    return DotUnit(
        lanes=reads.lanes,
        taps=reads.taps,
        items=reads.width,
        outputs=outputs,
        steps=steps,
        folds=folds,
        in_bits=x.bits,
        in_signed=x.signed,
        weight_bits=weight_bits,
        product_bits=product_bits,
        out_bits=sums.bits,
        pair_lanes=pair_lanes,
        pair_outputs=not pair_lanes and outputs % 2 == 0 and packs(weight_bits, x.bits + 1),
    )


def _dot_options(op: Dot, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    inputs, outputs = x.channels // op.groups, y.channels // op.groups
    weights = Range.holding(op.weight)
    for width, tile, out_width in product(divisors(inputs), _tiles(op.window), divisors(outputs)):
        reads, taps = tensor_flow(x, lanes, width), tile[0] * tile[1]
        if out_width * taps * width > MAX_WORD_ITEMS:
            continue
        count, folds = op.window.taps // taps * (inputs // width), y.channels // out_width
        kernel = _dot_unit(weights, replace(reads, taps=taps), y.range, out_width, count, folds)
        steps: list[Step] = [(kernel, tensor_flow(y, lanes, out_width))]
        if op.window != Window() or out_width < outputs:
            words, repeats = inputs // width, outputs // out_width
            buffer = line_buffer(reads, x.size, op.window, words=words, repeats=repeats, tile=tile)
            steps.insert(0, buffer)
        yield Option(reads, tuple(steps))


def _pool_options(op: Pool, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    for width, tile in product(divisors(x.channels), _tiles(op.window)):
        reads = tensor_flow(x, lanes, width)
        bits, signed = x.range.bits, x.range.signed
        buffer, taps = line_buffer(reads, x.size, op.window, words=1, tile=tile, pad_lowest=signed)
        kernel = PoolUnit(buffer.taps, reads.items, buffer.steps, 1, False, bits, signed, bits)
        yield Option(reads, ((buffer, taps), (kernel, tensor_flow(y, lanes, width))))


def _channel_option(
    op: ops.Clamp | ops.Total | ops.Lookup, x: Tensor, y: Tensor, lanes: int, width: int
) -> Option:
    reads, sends = tensor_flow(x, lanes, width), tensor_flow(y, lanes, width)
    widths = (x.range.bits, x.range.signed, y.range.bits)
    kernel: ClampUnit | PoolUnit | LookupUnit
    if isinstance(op, ops.Clamp):
        kernel = ClampUnit(reads.lanes, width, x.channels // width, *widths)
    elif isinstance(op, ops.Total):
        kernel = PoolUnit(1, reads.items, x.positions, sends.words, True, *widths)
    else:
        kernel = LookupUnit(reads.items, *widths, CurveShape.of(op.curve))
    return Option(reads, ((kernel, sends),))


def _join_option(
    op: ops.Combine | ops.Append, x: Tensor, other: Tensor, y: Tensor, lanes: int, width: int
) -> Option:
    first, second, sends = (tensor_flow(tensor, lanes, width) for tensor in (x, other, y))
    step = append_step(first, second, first.words * width // x.channels)
    if isinstance(op, ops.Combine):
        widths = (x.range.bits, x.range.signed, other.range.bits, other.range.signed, y.range.bits)
        step = CombineUnit(first.items, *widths, op.multiplies), sends
    return Option(first, (step,), reads_other=second)


def _gather_options(op: Gather, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    weights = Range.holding(op.rows.weights) * Range.holding(op.columns.weights)
    for width in divisors(gcd(x.channels, y.channels)):
        if not moves_whole_words(op, width):
            continue
        reads = tensor_flow(x, lanes, width)
        tables = gather_tables(op, width, reads.words // x.positions)
        kernel = GatherUnit(
            items=reads.items,
            bits=x.range.bits,
            signed=x.range.signed,
            in_words=reads.words,
            passes=x.members // reads.lanes,
            pass_words=x.channels // width,
            out_rows=y.size[0],
            out_columns=y.size[1],
            out_words=y.channels // width,
            row_taps=op.rows.weights.shape[1],
            column_taps=op.columns.weights.shape[1],
            entry_bits=max(Range.holding(table).signed_bits for table in tables.values()),
            weight_bits=0 if weights == Range(1, 1) else weights.signed_bits,
            out_bits=y.range.bits,
            ring_bits=0,
        )
        kernel = replace(kernel, ring_bits=ring_bits(gather_pace(kernel, tables).backlog))
        yield Option(reads, ((kernel, tensor_flow(y, lanes, width)),))


def _lstm_options(op: Recurrence, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    reads, hidden, weights = tensor_flow(x, lanes, 4), y.channels, Range.holding(op.weight)
    sums = dot_range(op.weight.reshape(-1, hidden), y.range) | Range(-1, 0)
    for width in divisors(hidden):
        states = tensor_flow(y, lanes, width)
        if states.is_buildable and 4 * width <= MAX_WORD_ITEMS:
            kernel = LstmUnit(
                **asdict(_dot_unit(weights, states, sums, 4, hidden // width, hidden)),
                passes=x.members // reads.lanes,
                length=x.positions,
                term_bits=x.range.bits,
                gate_shift=op.gate_shift,
                sigmoid=CurveShape.of(op.sigmoid),
            )
            yield Option(reads, ((kernel, tensor_flow(y, lanes, 1)),))


def _rescale_options(op: Rescale, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    scales, shifts = Range.holding(op.scale), Range.holding(op.shift)
    exponents = Range.holding(op.exponent)
    is_fixed = scales.low == scales.high and scales.low > 0 and scales.low.bit_count() == 1
    products = x.range * Range.holding(op.scale >> op.exponent - exponents.low)
    # The floor in the line above can hide one step of each scale.
    scaled = (products.magnitude + x.range.magnitude >> exponents.low) + 1
    largest_sum = max(scaled + shifts.magnitude + (1 << GUARD_BITS), y.range.magnitude)
    table_lanes = min(lanes, len(op.scale))
    for width in divisors(x.channels):
        reads, sends = tensor_flow(x, lanes, width), tensor_flow(y, lanes, width)
        folds = x.channels // width
        kernel = RescaleUnit(
            lanes=sends.lanes,
            in_lanes=reads.lanes,
            table_lanes=table_lanes,
            items=width,
            folds=folds,
            table_rows=len(op.scale) // table_lanes * folds,
            in_bits=x.range.bits,
            in_signed=x.range.signed,
            scale_bits=scales.signed_bits,
            fixed_scale=scales.low if is_fixed and scales.signed_bits < 32 else 0,
            shift_bits=shifts.signed_bits,
            exponent_bits=Range(0, exponents.high - exponents.low).bits,
            min_exponent=exponents.low,
            sum_bits=Range(-largest_sum, largest_sum).bits,
            out_bits=y.range.bits,
            low=y.range.low,
            high=y.range.high,
        )
        steps: list[Step] = [(kernel, sends)]
        if sends.words > reads.words:  # the trunk ends, and each pass needs the position again
            passes = sends.words // reads.words
            steps.insert(0, line_buffer(reads, x.size, Window(), words=folds, repeats=passes))
        yield Option(reads, tuple(steps))
