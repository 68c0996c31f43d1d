"""The ways to fold each operator: how many channels, taps and outputs it handles in a cycle."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import gcd, lcm
from typing import assert_never

from tinyde_hls.ir.formats import GUARD_BITS, Range
from tinyde_hls.ir.int_graph import Clamp, Dot, Op, Pool, Rescale, Tensor, Unfold
from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.schedule.kernels import (
    ClampUnit,
    DotUnit,
    Kernel,
    Narrow,
    PoolUnit,
    Receive,
    RescaleUnit,
    Widen,
    ceil_log2,
)
from tinyde_hls.schedule.line_buffers import line_buffer
from tinyde_hls.schedule.records import MAX_WORD_ITEMS, Flow

DSP_WIDE_BITS, DSP_NARROW_BITS = 25, 18  # the signed ports of a DSP48E1
MAX_BEAT_BITS = 1024

Step = tuple[Kernel, Flow]  # a kernel and what it sends


@dataclass(frozen=True)
class Option:
    """A chain of kernels that computes an operator from a stream of ``reads``."""

    reads: Flow
    steps: tuple[Step, ...]

    @property
    def flows(self) -> list[Flow]:
        return [self.reads, *(flow for _, flow in self.steps)]

    @property
    def cycles(self) -> int:
        return max(flow.words for flow in self.flows)

    @property
    def is_buildable(self) -> bool:
        return all(flow.is_buildable for flow in self.flows)


def divisors(number: int) -> list[int]:
    """Those that a stream word can hold."""
    return [d for d in range(1, min(number, MAX_WORD_ITEMS) + 1) if number % d == 0]


def tensor_flow(tensor: Tensor, lanes: int, width: int) -> Flow:
    """A tensor by position, pass and channel. The trunk has one lane and one pass."""
    lanes = min(lanes, tensor.members)
    words = tensor.positions * (tensor.members // lanes) * (tensor.channels // width)
    return Flow(tensor.range, words, width, lanes)


def change_width(flow: Flow, width: int) -> tuple[Step, ...]:
    """The kernels, if any, that bring a stream to ``width`` channels a word."""

    def at(new_width: int) -> Flow:
        return replace(flow, width=new_width, words=flow.words * flow.width // new_width)

    # Going through the wider word costs no cycles.
    common = lcm(flow.width, width)
    widths = (flow.width, common if at(common).is_buildable else gcd(flow.width, width), width)
    steps: list[Step] = []
    for old, new in pairwise(widths):
        if old != new:
            kind = Widen if new > old else Narrow
            part_bits = min(old, new) * flow.range.bits
            steps.append((kind(flow.lanes, part_bits, max(old, new) // min(old, new)), at(new)))
    return tuple(steps)


def input_options(tensor: Tensor) -> Iterator[Option]:
    slot_bits = 1 << ceil_log2(max(8, tensor.range.bits))
    for width in divisors(tensor.channels):
        flow = tensor_flow(tensor, 1, width)
        beat_bits = 1 << ceil_log2(width * slot_bits)
        if beat_bits <= MAX_BEAT_BITS:
            kernel = Receive(beat_bits, slot_bits, width, tensor.range.bits, flow.words)
            beats = Flow(Range.of_width(beat_bits, signed=False), flow.words, 1)
            yield Option(beats, ((kernel, flow),))


def operator_options(op: Op, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    match op:
        case Dot():
            return _dot_options(op, x, y, lanes)
        case Pool():
            return _pool_options(op, x, y, lanes)
        case Rescale():
            return _rescale_options(op, x, y, lanes)
        case Clamp():
            return _clamp_options(x, y, lanes)
        case Unfold():
            return _unfold_options(x, lanes)
        case _:
            assert_never(op)


def _tiles(window: Window) -> Iterator[Pair]:
    return product(divisors(window.size[0]), divisors(window.size[1]))


def _dot_options(op: Dot, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    inputs, outputs = x.channels // op.groups, y.channels // op.groups
    weights = Range.holding(op.weight)
    weight_bits, product_bits = weights.signed_bits, (x.range * weights).signed_bits
    product_bits = max(product_bits, weight_bits, x.range.bits + 1)

    def packs(pair_bits: int, shared_bits: int) -> bool:
        return pair_bits + 1 + product_bits <= DSP_WIDE_BITS and shared_bits <= DSP_NARROW_BITS

    for width, tile, out_width in product(divisors(inputs), _tiles(op.window), divisors(outputs)):
        reads, taps = tensor_flow(x, lanes, width), tile[0] * tile[1]
        if out_width * taps * width > MAX_WORD_ITEMS:
            continue
        pair_lanes = reads.lanes % 2 == 0 and packs(x.range.bits, weight_bits)
        pair_outputs = out_width % 2 == 0 and packs(weight_bits, x.range.bits + 1)
        kernel = DotUnit(
            lanes=reads.lanes,
            taps=taps,
            items=width,
            outputs=out_width,
            steps=op.window.taps // taps * (inputs // width),
            folds=y.channels // out_width,
            in_bits=x.range.bits,
            in_signed=x.range.signed,
            weight_bits=weight_bits,
            product_bits=product_bits,
            out_bits=y.range.bits,
            pair_lanes=pair_lanes,
            pair_outputs=pair_outputs and not pair_lanes,
        )
        steps: list[Step] = [(kernel, tensor_flow(y, lanes, out_width))]
        if op.window != Window() or out_width < outputs:
            words, repeats = inputs // width, outputs // out_width
            buffer = line_buffer(reads, x.size, op.window, words=words, repeats=repeats, tile=tile)
            steps.insert(0, buffer)
        yield Option(reads, tuple(steps))


def _pool_options(op: Pool, x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    for width, tile in product(divisors(x.channels), _tiles(op.window)):
        reads = tensor_flow(x, lanes, width)
        signed = x.range.signed
        buffer, taps = line_buffer(reads, x.size, op.window, words=1, tile=tile, pad_lowest=signed)
        kernel = PoolUnit(buffer.taps, reads.items, buffer.steps, x.range.bits, signed)
        yield Option(reads, ((buffer, taps), (kernel, tensor_flow(y, lanes, width))))


def _clamp_options(x: Tensor, y: Tensor, lanes: int) -> Iterator[Option]:
    for width in divisors(x.channels):
        reads, folds = tensor_flow(x, lanes, width), x.channels // width
        kernel = ClampUnit(reads.lanes, width, folds, x.range.bits, x.range.signed, y.range.bits)
        yield Option(reads, ((kernel, tensor_flow(y, lanes, width)),))


def _unfold_options(x: Tensor, lanes: int) -> Iterator[Option]:
    for width in divisors(x.channels):
        reads = tensor_flow(x, lanes, width)
        buffer = line_buffer(reads, x.size, Window(x.size), words=x.channels // width)
        yield Option(reads, (buffer,))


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
