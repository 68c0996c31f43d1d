"""The parts of a constant multiplier."""

from itertools import product

import numpy as np
import pytest

from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.formats import Range
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.kernels.digits import Digits
from tinyde_hls.kernels.horner import Horner

FRAMES = 6


@pytest.mark.module("tde_add")
@pytest.mark.parametrize("shifts", [(0, 2), (3, 0)], ids=str)
def test_add(bench, shifts):
    base, operand = np.array([*product(range(16), range(8))]).T << np.array(shifts)[:, None]
    bench.logic(
        {"BITS": 8, "START": max(shifts)},
        {"base": base.tolist(), "operand": operand.tolist()},
        {"sum": (base + operand + 2 ** max(shifts)).tolist()},
    )


@pytest.mark.module("tde_add4")
def test_add4(bench, generator):
    terms = draw(generator, Range(0, 63), (4, 200)) << np.array([[1], [0], [2], [3]])
    bench.logic(
        {"BITS": 10, "START": 1, "CARRY_START": 3},
        dict(zip(("base", "a", "b", "c"), terms.tolist(), strict=True)),
        {"sum": (terms.sum(axis=0) + 2 + 8).tolist()},
    )


@pytest.mark.module("tde_digits")
@pytest.mark.parametrize("deep", [False, True])
def test_digits(bench, generator, deep):
    x = draw(generator, Range.of_width(8, signed=True), (FRAMES * 3, 1, 2))
    digits = (x + 128 >> np.array([[6], [3], [0]])) % 8
    bench.streams(
        Digits(items=2, bits=8, signed=True, digits=3, digit_bits=3, deep=deep),
        {"in_data": pack(x, 8, 2)},
        {"out_data": pack(digits, 3, 2)},
        frames=FRAMES,
    )


@pytest.mark.module("tde_horner")
@pytest.mark.parametrize(("digits", "registered"), [(1, False), (3, False), (3, True)])
def test_horner(bench, generator, digits, registered):
    k = Horner(
        lanes=2, items=2, in_bits=9, bits=14, digits=digits, digit_bits=3, registered=registered
    )
    x = draw(generator, Range(0, 511), (FRAMES * 3, digits, k.lanes, k.items))
    offsets = np.array([[0b10_101_011_110_001, 0b01_110_001_101_010]])
    sums = np.einsum("ndli,d->nli", x, 8 ** np.arange(digits)[::-1]) + offsets
    bench.streams(
        k,
        {"in_data": pack(x, k.in_bits, 4)},
        {"out_data": pack(sums % 2**k.bits, k.bits, 4)},
        tables=[Table("offsets", offsets, k.bits, signed=False)],
        frames=FRAMES,
        first_needs=digits,
    )
