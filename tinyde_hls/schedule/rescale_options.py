"""The ways to fold a norm: over its channels, and then with lanes that share a multiplier."""

from collections.abc import Iterator
from dataclasses import replace

from tinyde_hls.ir.formats import GUARD_BITS, Range
from tinyde_hls.ir.int_graph import Rescale, Tensor
from tinyde_hls.schedule.kernels import Narrow, RescaleUnit, Widen
from tinyde_hls.schedule.line_buffers import repeat_step
from tinyde_hls.schedule.options import Datapath, Option, Step, divisors, tensor_flow
from tinyde_hls.schedule.unrolling import BoundedRescale

HALF_STEP = 1 << GUARD_BITS - 1  # the stored shifts include it


def rescale_options(op: Rescale, x: Tensor, y: Tensor, path: Datapath) -> Iterator[Option]:
    whole = _unit(op, x, y, path)
    for width in divisors(x.channels):
        reads, sends = tensor_flow(x, path.lanes, width), tensor_flow(y, path.lanes, width)
        folds, passes = x.channels // width, sends.words // reads.words
        rows = whole.table_rows * folds
        kernel = replace(whole, items=width, folds=folds, table_rows=rows)
        if rows > 1:
            kernel = replace(kernel, product_cycles=max(1, kernel.product_cycles))
        # Where the trunk ends, each pass needs the position again.
        before: list[Step] = [repeat_step(reads, x.size, words=folds, times=passes)] * (passes > 1)
        yield Option(reads, (*before, (kernel, sends)))

        for turns in divisors(sends.lanes)[1:] if width == 1 else ():
            lanes = sends.lanes // turns
            shared = replace(
                kernel,
                lanes=lanes,
                in_lanes=min(lanes, reads.lanes),
                table_lanes=min(lanes, kernel.table_lanes),
                folds=folds * turns,
                table_rows=rows * turns,
                product_cycles=max(1, kernel.product_cycles),
            )
            turn = replace(sends, lanes=lanes, words=sends.words * turns)
            split: Step = Narrow(1, lanes * x.range.bits, turns), replace(turn, range=x.range)
            if reads.lanes == 1:
                split = repeat_step(replace(reads, words=sends.words), x.size, words=1, times=turns)
            rejoin = Widen(1, turn.bits, turns), sends
            yield Option(reads, (*before, split, (shared, turn), rejoin))


def _unit(op: Rescale, x: Tensor, y: Tensor, path: Datapath) -> RescaleUnit:
    """With all channels in one word."""
    scales, shifts = Range.holding(op.scale), Range.holding(op.shift + HALF_STEP)
    exponents = Range.holding(op.exponent)
    is_power = scales.low == scales.high and scales.low > 0 and scales.low.bit_count() == 1
    is_bounded = isinstance(op, BoundedRescale)  # the C++ takes its bounds after its scales
    is_fixed = is_power and scales.signed_bits < 32 and not is_bounded
    products = x.range * Range.holding(op.scale >> op.exponent - exponents.low)
    # The floor in the line above can hide one step of each scale.
    scaled = (products.magnitude + x.range.magnitude >> exponents.low) + 1
    largest_sum = max(scaled + shifts.magnitude + (1 << GUARD_BITS), y.range.magnitude)
    table_lanes = min(path.lanes, len(op.scale))
    return RescaleUnit(
        lanes=min(path.lanes, y.members),
        in_lanes=min(path.lanes, x.members),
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
        product_cycles=(1 if is_fixed else 3) - path.unrolled,
        bounded=is_bounded,
    )
