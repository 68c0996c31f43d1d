"""The ways to fold a norm: over its channels, and then with lanes that share a multiplier."""

from collections.abc import Iterator
from dataclasses import replace

from tinyde_hls.ir.formats import GUARD_BITS, Range
from tinyde_hls.ir.int_graph import Rescale, Tensor
from tinyde_hls.schedule.kernels import RescaleUnit
from tinyde_hls.schedule.member_steps import in_turns, to_passes
from tinyde_hls.schedule.options import Datapath, Option, divisors, tensor_flow
from tinyde_hls.schedule.unrolling import BoundedRescale

HALF_STEP = 1 << GUARD_BITS - 1  # the stored shifts include it


def rescale_options(op: Rescale, x: Tensor, y: Tensor, path: Datapath) -> Iterator[Option]:
    whole = _unit(op, x, y, path)
    for width in divisors(x.channels):
        reads, sends = tensor_flow(x, path.lanes, width), tensor_flow(y, path.lanes, width)
        folds = x.channels // width
        rows = whole.table_rows * folds
        kernel = replace(whole, items=width, folds=folds, table_rows=rows)
        if rows > 1:
            kernel = replace(kernel, product_cycles=max(1, kernel.product_cycles))
        before = to_passes(reads, x, sends)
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
            yield Option(reads, (*before, *in_turns(shared, reads, x, sends, turns)))


def _unit(op: Rescale, x: Tensor, y: Tensor, path: Datapath) -> RescaleUnit:
    """With all channels in one word."""
    scales, shifts = Range.holding(op.scale), Range.holding(op.shift + HALF_STEP)
    exponents = Range.holding(op.exponent)
    largest_scales, reload = Range.holding(op.scale >> op.exponent - exponents.low), op.reload
    if reload:
        scales = largest_scales = Range.of_width(reload.scale_bits, signed=True)
        shifts, exponents = Range.of_width(reload.shift_bits, signed=True), reload.exponents
    is_power = scales.low == scales.high and scales.low > 0 and scales.low.bit_count() == 1
    is_bounded = isinstance(op, BoundedRescale)  # the C++ takes its bounds after its scales
    is_fixed = is_power and scales.signed_bits < 32 and not is_bounded
    products = x.range * largest_scales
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
        reloadable=reload is not None,
        counts_low=reload is not None and reload.clips_low,
        counts_high=reload is not None and reload.clips_high,
    )
