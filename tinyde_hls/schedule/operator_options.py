"""The ways to fold each operator: how many channels, taps and outputs it handles in a cycle."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from math import gcd
from typing import assert_never

from tinyde_hls.ir import int_graph as ops
from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Gather, Op, Pool, Recurrence, Tensor, dot_range
from tinyde_hls.schedule.dot_options import dot_options, dot_unit, tiles
from tinyde_hls.schedule.gathers import gather_pace, gather_tables, moves_whole_words
from tinyde_hls.schedule.kernels import (
    ClampUnit,
    CombineUnit,
    CurveShape,
    GatherUnit,
    LookupUnit,
    LstmUnit,
    PoolUnit,
    Receive,
    ceil_log2,
)
from tinyde_hls.schedule.line_buffers import line_buffer, ring_words
from tinyde_hls.schedule.options import (
    MAX_BEAT_BITS,
    Datapath,
    Option,
    append_step,
    divisors,
    tensor_flow,
)
from tinyde_hls.schedule.records import MAX_WORD_ITEMS, Flow
from tinyde_hls.schedule.rescale_options import rescale_options
from tinyde_hls.schedule.sample_options import sample_options
from tinyde_hls.schedule.unrolling import unrolled_options


def input_options(tensor: Tensor) -> Iterator[Option]:
    slot_bits = 1 << ceil_log2(max(8, tensor.range.bits))
    for width in divisors(tensor.channels):
        flow = tensor_flow(tensor, 1, width)
        beat_bits = 1 << ceil_log2(width * slot_bits)
        if beat_bits <= MAX_BEAT_BITS:
            kernel = Receive(beat_bits, slot_bits, width, tensor.range.bits, flow.words)
            beats = Flow(Range.of_width(beat_bits, signed=False), flow.words, 1)
            yield Option(beats, ((kernel, flow),))


def operator_options(op: Op, inputs: list[Tensor], y: Tensor, path: Datapath) -> Iterator[Option]:
    x, other, lanes = inputs[0], inputs[-1], path.lanes
    match op:
        case ops.Dot():
            return (
                unrolled_options(op, x, y, lanes) if path.unrolled else dot_options(op, x, y, path)
            )
        case ops.Pool():
            return _pool_options(op, x, y, lanes)
        case ops.Rescale():
            return rescale_options(op, x, y, path)
        case ops.Sample():
            return sample_options(op, x, other, y, lanes)
        case ops.Gather():
            return _gather_options(op, x, y, lanes)
        case ops.Recurrence():
            return _lstm_options(op, x, y, path)
        case ops.Clamp() | ops.Total() | ops.Lookup():
            return (_channel_option(op, x, y, lanes, width) for width in divisors(x.channels))
        case ops.Combine() | ops.Append():
            widths = divisors(gcd(x.channels, other.channels))
            return (_join_option(op, x, other, y, lanes, width) for width in widths)
        case _:
            assert_never(op)


def _pool_options(op: Pool, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    for width, tile in product(divisors(x.channels), tiles(op.window)):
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
        kernel = replace(
            kernel, ring_bits=ceil_log2(ring_words(gather_pace(kernel, tables).backlog))
        )
        yield Option(reads, ((kernel, tensor_flow(y, lanes, width)),))


def _lstm_options(op: Recurrence, x: Tensor, y: Tensor, path: Datapath) -> Iterator[Option]:
    lanes = path.lanes
    reads, hidden, weights = tensor_flow(x, lanes, 4), y.channels, Range.holding(op.weight)
    sums = dot_range(op.weight.reshape(-1, hidden), y.range) | Range(-1, 0)
    for width in divisors(hidden):
        states = tensor_flow(y, lanes, width)
        if states.is_buildable and 4 * width <= MAX_WORD_ITEMS:
            kernel = LstmUnit(
                **asdict(
                    dot_unit(weights, states, sums, (4, hidden // width, hidden), path.family)
                ),
                passes=x.members // reads.lanes,
                length=x.positions,
                term_bits=x.range.bits,
                gate_shift=op.gate_shift,
                sigmoid=CurveShape.of(op.sigmoid),
            )
            yield Option(reads, ((kernel, tensor_flow(y, lanes, 1)),))
