"""The golden model's arithmetic against fxpmath, and against Python's exact numbers."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given
from hypothesis import strategies as st

from tinyde_hls import InputError
from tinyde_hls.golden.arithmetic import evaluate, rescale, round_divide, round_shift
from tinyde_hls.golden.operators import apply
from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.formats import GUARD_BITS, Format, Range
from tinyde_hls.ir.int_graph import Dot, Rescale, Tensor, result_tensor
from tinyde_hls.ir.verifier import check_op
from tinyde_hls.ir.window import Window


def fixed(code, bits, fraction_bits, signed=True):
    return Fxp(np.asarray(code), signed, bits, fraction_bits, raw=True)


def narrowed(value, form):
    """Half up in fxpmath's terms: add half a step, round down, saturate."""
    half = fixed(1, 2, form.fraction_bits + 1)
    return Fxp(value + half, dtype=form.fxp, rounding="floor", overflow="saturate").val


def codes(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


@given(codes(24), st.integers(0, 16))
def test_round_shift_equals_fxpmath(x, bits):
    whole = Format(Range.of_width(26, signed=True), 0)
    assert round_shift(np.array(x), bits) == narrowed(fixed(x, 24, bits), whole)


@given(
    st.lists(codes(14), min_size=8, max_size=8),
    codes(12),
    codes(12),
    st.integers(0, 18),
    st.integers(2, 16),
    st.booleans(),
)
def test_rescale_equals_fxpmath(x, scale, shift, exponent, bits, signed):
    result = Range.of_width(bits, signed=signed)
    exact = fixed(x, 14, 0) * fixed(scale, 12, exponent + GUARD_BITS) + fixed(shift, 12, GUARD_BITS)
    found = rescale(np.array(x), np.array(scale), np.array(shift), np.array(exponent), result)
    assert found.tolist() == narrowed(exact, Format(result, 0)).tolist()


@given(st.lists(st.tuples(st.integers(0, 255), codes(8)), min_size=1, max_size=40))
def test_dot_equals_fxpmath(pairs):
    x, weight = np.array(pairs).T
    exact = (fixed(x, 8, 0, signed=False) * fixed(weight, 8, 0)).sum()
    assert dot(weight, x, Range(0, 255))[0] == exact.val


def test_ties_round_toward_plus_infinity():
    quarters = np.array([-10, -5, 10])  # -2.5, -1.25 and 2.5
    assert round_shift(quarters, 2).tolist() == [-2, -1, 3]
    assert round_divide(quarters, 4).tolist() == [-2, -1, 3]
    one, zero = np.array(1 << GUARD_BITS), np.array(0)
    assert rescale(quarters, one, zero, np.array(2), Range(-8, 7)).tolist() == [-2, -1, 3]


@given(codes(50), st.integers(1, 256))
def test_round_divide_is_the_nearest_quotient(x, divisor):
    assert round_divide(np.array(x), divisor) == floor(Fraction(x, divisor) + Fraction(1, 2))


@given(st.integers(0, 5000))
def test_a_curve_interpolates_between_its_knots(x):
    starts = Curve.through(lambda at: at, 12, 3, 2).knots
    curve = Curve.through(lambda at: 3000 * np.cos(at / 500), 12, 3, 2)
    exact = np.interp(min(x, 4095), starts, curve.knots)
    assert evaluate(curve, np.array(x)) == floor(exact + 0.5)


def dot(weight, x, codes):
    op = Dot("dot", "x", np.reshape(weight, (1, 1, 1, -1)), Window(), 1)
    source = Tensor(1, (1, 1), len(x), codes)
    result = result_tensor(op, source)
    return apply(op, [np.reshape(x, (1, 1, 1, 1, -1))], source, result).item(), result.range


def test_an_accumulator_holds_the_product_of_two_lowest_codes():
    total, sums = dot([-4] * 4, [-8] * 4, Range(-8, 7))
    assert (total, sums.high, sums.bits) == (128, 128, 9)


@pytest.mark.parametrize(("bits", "count"), [(8, 1041), (16, 999), (26, 999)])
def test_long_sums_are_exact_past_24_and_53_bits(bits, count):
    top = 2 ** (bits - 1) - 1
    total, sums = dot([top] * count, [top] * count, Range(0, top))
    assert total == sums.high == top * top * count


def test_arithmetic_past_62_bits_is_refused():
    table = np.array([[2**17 - 1]])
    op = Rescale("wide", "x", table, table, np.array([40]), Range(0, 255), 0)
    source = Tensor(1, (1, 1), 1, Range(-(2**46), 2**46))
    with pytest.raises(InputError, match=r"'wide' needs 64-bit arithmetic.*Lower --bits"):
        check_op(op, [source], result_tensor(op, source), 1)


@pytest.mark.parametrize(
    ("low", "high", "bits"), [(0, 0, 1), (0, 255, 8), (0, 256, 9), (-128, 127, 8), (-1, 128, 9)]
)
def test_widths_follow_from_ranges(low, high, bits):
    assert Range(low, high).bits == bits
