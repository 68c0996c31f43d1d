"""The stream modules that do a layer's arithmetic."""

from dataclasses import replace
from fractions import Fraction
from math import floor

import numpy as np
import pytest

from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.formats import Range
from tinyde_hls.kernels.clamp import ClampUnit
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.kernels.dot import DotUnit
from tinyde_hls.kernels.pool import PoolUnit
from tinyde_hls.kernels.rescale import HALF_STEP, RescaleUnit

FRAMES = 8

DOT = DotUnit(
    lanes=2,
    taps=2,
    items=3,
    outputs=2,
    steps=3,
    folds=2,
    in_bits=8,
    in_signed=False,
    weight_bits=8,
    product_bits=16,
    out_bits=21,
    pair_lanes=True,
    pair_outputs=False,
)
CHAINED = {"field_bits": 18, "wide_bits": 27}
DOTS = {
    "paired lanes": DOT,
    "paired outputs": replace(
        DOT, taps=1, in_signed=True, out_bits=19, pair_lanes=False, pair_outputs=True
    ),
    "four products to a multiplier": replace(
        DOT, in_bits=4, weight_bits=4, product_bits=8, out_bits=13, pair_outputs=True
    ),
    "in LUTs": replace(
        DOT,
        taps=1,
        pair_lanes=False,
        in_luts=True,
        in_block=True,
        distant=True,
        padded=True,
        lut_cycles=4,
    ),
    "chains of four, three and three": replace(
        DOT, items=5, out_bits=22, pair_lanes=False, pair_outputs=True, chain=4, **CHAINED
    ),
    "one chain, as slow as LUTs": replace(DOT, taps=1, chain=3, lut_cycles=4, **CHAINED),
    "one wide product": replace(
        DOT,
        **dict.fromkeys(("lanes", "taps", "items", "outputs", "steps"), 1),
        folds=5,
        in_bits=16,
        in_signed=True,
        weight_bits=16,
        product_bits=32,
        out_bits=32,
        pair_lanes=False,
    ),
}


@pytest.mark.module("tde_dot")
@pytest.mark.parametrize("kernel", DOTS.values(), ids=DOTS)
def test_dot(bench, generator, kernel):
    k = kernel
    codes = Range.of_width(k.in_bits, signed=k.in_signed)
    weights = Range.of_width(k.weight_bits, signed=True)
    w = draw(generator, weights, (k.folds, k.steps, k.outputs, k.taps, k.items))
    x = draw(generator, codes, (FRAMES, k.folds, k.steps, k.taps, k.lanes, k.items))
    # These meet in the sums of the largest magnitude.
    w[0, :, 0], w[1, :, -1] = weights.low, weights.high
    x[1], x[2] = codes.low, codes.high
    y = np.einsum("fsoti,nfstli->nflo", w, x)
    bench.streams(
        kernel,
        {"in_data": pack(x, k.in_bits, k.taps * k.lanes * k.items)},
        {"out_data": pack(y, k.out_bits, k.lanes * k.outputs)},
        tables=[Table("weights", w.reshape(k.folds * k.steps, -1), k.weight_bits, signed=True)],
        frames=FRAMES,
        first_needs=k.steps,
    )


@pytest.mark.module("tde_pool")
def test_pool(bench, generator):
    k = PoolUnit(taps=3, items=2, steps=3, folds=1, sums=False, bits=8, signed=True, out_bits=8)
    codes = Range.of_width(k.bits, signed=True)
    x = generator.integers(codes.low, codes.high, (FRAMES * 3, k.steps, k.taps, k.items))
    x[::4] = -1 - x[::4] % -codes.low  # windows in which zero would win
    x[1], x[2, -1, -1] = codes.low, codes.high
    bench.streams(
        k,
        {"in_data": pack(x, k.bits, k.taps * k.items)},
        {"out_data": pack(x.max(axis=(1, 2)), k.bits, k.items)},
        frames=FRAMES,
        first_needs=k.steps,
    )


@pytest.mark.module("tde_clamp")
def test_clamp(bench, generator):
    k = ClampUnit(lanes=2, items=2, folds=3, in_bits=10, in_signed=True, out_bits=9)
    low = np.array([[-256, 0], [17, -90], [-256, 100]])
    high = np.array([[255, 255], [17, -3], [0, 201]])
    x = draw(generator, Range.of_width(k.in_bits, signed=True), (2 * FRAMES, k.folds, k.lanes, 2))
    for frame, near_a_bound in enumerate([low - 1, low + 1, high - 1, high + 1]):
        x[frame, :, frame % k.lanes] = near_a_bound
    y = np.minimum(np.maximum(x, low[:, None]), high[:, None])
    bench.streams(
        k,
        {"in_data": pack(x, k.in_bits, k.lanes * k.items)},
        {"out_data": pack(y, k.out_bits, k.lanes * k.items)},
        tables=[Table("bounds", np.hstack([low, high]), k.in_bits + 1, signed=True)],
        frames=2 * FRAMES,
    )


RESCALE = RescaleUnit(
    lanes=2,
    in_lanes=1,
    table_lanes=2,
    items=2,
    folds=3,
    table_rows=6,
    in_bits=12,
    in_signed=True,
    scale_bits=10,
    fixed_scale=0,
    shift_bits=11,
    exponent_bits=2,
    min_exponent=7,
    sum_bits=15,
    out_bits=8,
    low=-128,
    high=127,
    product_cycles=3,
)
RESCALES = {
    "where the trunk ends": RESCALE,
    "shared tables and a fixed scale": replace(
        RESCALE,
        in_lanes=2,
        table_lanes=1,
        table_rows=3,
        in_signed=False,
        fixed_scale=256,
        low=3,
        high=200,
        product_cycles=1,
    ),
    "unrolled, with bounds": replace(
        RESCALE, items=4, folds=1, table_rows=3, product_cycles=2, bounded=True, short=True
    ),
    "for a fast clock, with a split product": replace(
        RESCALE, in_bits=20, scale_bits=19, min_exponent=24, product_cycles=4, distant=True
    ),
}


@pytest.mark.module("tde_rescale")
@pytest.mark.parametrize("kernel", RESCALES.values(), ids=RESCALES)
def test_rescale(bench, generator, kernel):
    k = kernel
    passes = k.table_rows // k.folds
    entries = (passes, k.folds, k.table_lanes, k.items)
    scales = draw(generator, Range.of_width(k.scale_bits, signed=True), entries)
    shifts = draw(generator, Range(-(2 ** (k.shift_bits - 1)), 1000), entries)
    exponents = generator.permutation(k.folds * k.items).reshape(k.folds, -1) % 2**k.exponent_bits
    codes = Range.of_width(k.in_bits, signed=k.in_signed)
    x = draw(generator, codes, (2 * FRAMES, passes, k.folds, k.in_lanes, k.items))
    # With an input of zero, these shifts are ties on both sides of zero.
    shifts[0, 0, 0, :2] = np.array([11, -11]) << k.guard_bits - 1
    x[0] = 0

    @np.vectorize
    def equation(x, scale, exponent, shift):
        exact = (Fraction(int(x * scale), 2 ** int(exponent)) + int(shift)) / 2**k.guard_bits
        return min(max(floor(exact + Fraction(1, 2)), k.low), k.high)

    y = equation(x, k.fixed_scale or scales, k.min_exponent + exponents[:, None], shifts)
    assert {k.low, k.high} < set(y.flat)
    bounds = np.sort(draw(generator, Range(k.low, k.high), (2, *entries)), axis=0)
    if k.bounded:
        y = np.clip(y, *bounds)
    tables = [
        Table("scales", scales.reshape(k.table_rows, -1), k.scale_bits, signed=True),
        Table("shifts", shifts.reshape(k.table_rows, -1) + HALF_STEP, k.shift_bits, signed=True),
        Table("bounds", np.hstack(bounds.reshape(2, k.table_rows, -1)), k.out_bits, signed=True),
        Table("exponents", exponents, k.exponent_bits, signed=False),
    ]
    bench.streams(
        kernel,
        {"in_data": pack(x, k.in_bits, k.in_lanes * k.items)},
        {"out_data": pack(y, k.out_bits, k.lanes * k.items)},
        tables=tables,
        frames=2 * FRAMES,
    )
