"""The pipelines that multiply, divide and reduce."""

from itertools import product

import numpy as np
import pytest

from tinyde_hls.hw_tests.words import corners, draw, pack
from tinyde_hls.ir.formats import CERTAIN, PROBABILITY_BITS, Range
from tinyde_hls.kernels.common.timing import divide_cycles
from tinyde_hls.targets.area import ceil_log2


def operands(generator, *ranges):
    """One array for each range: all combinations of their corners, then random codes."""
    drawn = np.column_stack([draw(generator, codes, (200,)) for codes in ranges])
    return np.vstack([[*product(*map(corners, ranges))], drawn]).T


@pytest.mark.module("tde_multiply")
def test_multiply_past_64_bits(bench, generator):
    ranges = Range.of_width(37, signed=True), Range.of_width(30, signed=True)
    a, b = operands(generator, *ranges).astype(object)
    bench.pipeline(
        {"A_BITS": 37, "B_BITS": 30},
        {"a": pack(a, 37), "b": pack(b, 30)},
        {"product": pack(a * b, 67)},
        latency=2,
    )


@pytest.mark.module("tde_multiply_piece")
def test_multiply_piece(bench, generator):
    a, b = operands(generator, Range.of_width(9, signed=True), Range.of_width(8, signed=True))
    inputs = {"a": pack(a, 9), "b": pack(b, 8)}
    bench.pipeline({}, inputs, {"product": pack(a * b, 17)}, latency=2)


@pytest.mark.module("tde_multiply_packed")
@pytest.mark.parametrize(
    ("xs", "ws", "bits", "signed"),
    [(2, 1, 8, False), (1, 2, 8, True), (2, 2, 4, False), (2, 2, 4, True)],
)
def test_multiply_packed_keeps_the_products_apart(bench, generator, xs, ws, bits, signed):
    codes, weights = Range.of_width(bits, signed=signed), Range.of_width(bits, signed=True)
    drawn = operands(generator, *[codes] * xs, *[weights] * ws).T
    x, w = drawn[:, :xs], drawn[:, xs:]
    widths = {"X_BITS": bits, "X_SIGNED": signed, "W_BITS": bits, "PRODUCT_BITS": 2 * bits}
    bench.pipeline(
        {"XS": xs, "WS": ws, **widths},
        {"x": pack(x, bits, xs), "w": pack(w, bits, ws)},
        {"products": pack(w[:, :, None] * x[:, None], 2 * bits, ws * xs)},
        latency=3,
    )


@pytest.mark.module("tde_multiply_luts")
@pytest.mark.parametrize(("b_bits", "cycles"), [(2, 2), (7, 3)])
def test_multiply_luts(bench, generator, b_bits, cycles):
    a, b = operands(generator, *(Range.of_width(bits, signed=True) for bits in (9, b_bits)))
    bench.pipeline(
        {"A_BITS": 9, "B_BITS": b_bits, "CYCLES": cycles},
        {"a": pack(a, 9), "b": pack(b, b_bits)},
        {"product": pack(a * b, 9 + b_bits)},
        latency=cycles,
    )


@pytest.mark.module("tde_multiply_narrow")
@pytest.mark.parametrize(("x_bits", "signed", "w_bits"), [(5, True, 2), (2, False, 5)])
def test_multiply_narrow(bench, generator, x_bits, signed, w_bits):
    ranges = Range.of_width(x_bits, signed=signed), Range.of_width(w_bits, signed=True)
    x, w = operands(generator, *ranges)
    bench.pipeline(
        {"X_BITS": x_bits, "X_SIGNED": signed, "W_BITS": w_bits},
        {"x": pack(x, x_bits), "w": pack(w, w_bits)},
        {"product": pack(x * w, x_bits + w_bits)},
        latency=2,
    )


@pytest.mark.module("tde_saturate")
@pytest.mark.parametrize("signed", [False, True])
def test_saturate(bench, generator, signed):
    codes = Range.of_width(5, signed=signed)
    x, *bounds = operands(generator, Range(-70, 70), codes, codes)
    low, high = np.sort(bounds, axis=0)
    bench.pipeline(
        {"IN_BITS": 8, "OUT_BITS": 5, "SIGNED": signed},
        {"x": pack(x, 8), "low": pack(low, 5), "high": pack(high, 5)},
        {"y": pack(np.clip(x, low, high), 5)},
        latency=1,
    )


@pytest.mark.module("tde_fraction_product")
def test_fraction_product(bench, generator):
    bits = PROBABILITY_BITS + 1
    ties = [[1, 3, CERTAIN - 1, 1], [CERTAIN // 2] * 3 + [CERTAIN // 2 - 1]]  # and one just under
    a, b = np.hstack([operands(generator, Range(0, CERTAIN), Range(0, CERTAIN)), ties])
    bench.pipeline(
        {"FRACTION_BITS": PROBABILITY_BITS},
        {"a": pack(a, bits), "b": pack(b, bits)},
        {"y": pack((2 * a * b + CERTAIN) // (2 * CERTAIN), bits)},
        latency=3,
    )


@pytest.mark.module("tde_divide")
@pytest.mark.parametrize(("divisor", "bits"), [(7, 10), (100, 50), (8, 10)])
def test_divide(bench, divisor, bits):
    # All of a narrow input, and the ends of a wide one. A reciprocal errs most at the top.
    x = [*range(512), *range(2**bits - 512, 2**bits)]
    y = [(2 * code + divisor) // (2 * divisor) for code in x]
    bench.pipeline(
        {"DIVISOR": divisor, "X_BITS": bits, "Y_BITS": max(y).bit_length()},
        {"x": x},
        {"y": y},
        latency=divide_cycles(divisor),
    )


@pytest.mark.module("tde_reduce")
@pytest.mark.parametrize(
    ("operation", "ways", "steps", "folds", "signed", "out_bits"),
    [("sum", 5, 3, 3, True, 10), ("min", 1, 2, 1, False, 8), ("max", 1, 2, 259, True, 8)],
    ids=["a signed sum that wraps", "an unsigned minimum without a tree", "a long ring"],
)
def test_reduce(bench, generator, operation, ways, steps, folds, signed, out_bits):
    items, bits = 2, 8
    codes = Range.of_width(bits, signed=signed)
    x = draw(generator, codes, (12, steps, folds, ways, items))
    x[1], x[2] = codes.low, codes.high
    y = getattr(np, operation)(x, axis=(1, 3)) % 2**out_bits
    results = iter(pack(y, out_bits, items))
    inputs, outputs = {"in_valid": [], "in_data": []}, {"out_valid": [], "out_data": []}
    for number, word in enumerate(pack(x, bits, ways * items)):
        leaves = number // folds % steps == steps - 1
        gap = int(generator.choice([0, 0, 0, 1, 2]))
        inputs["in_valid"] += [1] + [0] * gap
        inputs["in_data"] += [word, *generator.integers(2 ** (ways * bits), size=gap).tolist()]
        outputs["out_valid"] += [int(leaves)] + [0] * gap
        outputs["out_data"] += [next(results) if leaves else None] + [None] * gap
    shape = {"WAYS": ways, "ITEMS": items, "STEPS": steps, "FOLDS": folds}
    bench.pipeline(
        {"OPERATION": operation, **shape, "SIGNED": signed, "IN_BITS": bits, "OUT_BITS": out_bits},
        inputs,
        outputs,
        latency=ceil_log2(ways) + 1,
        after_reset={"out_valid": 0},
    )
