"""The modules for joins, resampling, activations and recurrence, as the schedule sets them up."""

from dataclasses import replace

import numpy as np
import pytest

from tinyde_hls.golden import noise
from tinyde_hls.golden.arithmetic import evaluate, round_shift
from tinyde_hls.golden.operators import apply
from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.formats import CELL_FRACTION_BITS, GATE, Range
from tinyde_hls.ir.int_graph import (
    Combine,
    Gather,
    GruRecurrence,
    Lookup,
    Recurrence,
    Sample,
    Taps,
    Tensor,
    Total,
    result_tensor,
)
from tinyde_hls.ir.noise import QUANTILES
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.options import Layer
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.kernels.operators import operator_options
from tinyde_hls.kernels.sample import SampleUnit
from tinyde_hls.targets.families import XC7

FRAMES, MEMBERS, LANES = 4, 4, 2
FAST = replace(XC7, clock_mhz=200)  # for the deep forms
SIGMOID = Curve.evenly_through(
    lambda at: 2**CELL_FRACTION_BITS / (1 + np.exp(-(at + GATE.range.low) / 2**GATE.fraction_bits)),
    GATE.range.bits,
)
RISE_BITS = CurveShape.of(SIGMOID).rise_bits
SIGMOID_TABLES = [
    Table("bases", SIGMOID.knots[:-1, None], CELL_FRACTION_BITS + 1, signed=False),
    Table("rises", np.diff(SIGMOID.knots)[:, None], RISE_BITS, signed=True),
]


def words(codes, flow):
    """[members, frames, rows, columns, channels] in the order of a stream."""
    split = codes.reshape(
        -1, flow.lanes, codes[0, ..., 0].size, codes.shape[-1] // flow.width, flow.width
    )
    return pack(split.transpose(2, 0, 3, 1, 4), flow.range.bits, flow.items)


def check(bench, generator, op, tensors, choice, *, family=XC7, **timing):
    """Runs the schedule's option number ``choice`` for ``op`` against the golden model."""
    result = result_tensor(op, *tensors)
    option = [*operator_options(op, Layer(tensors[0], tensors[-1], result, LANES, family))][choice]
    ((kernel, sends),) = option.steps
    inputs = [draw(generator, t.range, (MEMBERS, FRAMES, *t.size, t.channels)) for t in tensors]
    ports = ["first_data", "second_data"] if inputs[1:] else ["in_data"]
    bench.streams(
        kernel,
        dict(zip(ports, map(words, inputs, option.inputs), strict=True)),
        {"out_data": words(apply(op, inputs, tensors[0], result), sends)},
        frames=FRAMES,
        tables=kernel.tables(op),
        interval=option.cycles,
        **timing,
    )


@pytest.mark.module("tde_combine")
@pytest.mark.parametrize("multiplies", [False, True])
def test_combine(bench, generator, multiplies):
    tensors = [Tensor(MEMBERS, (1, 2), 4, codes) for codes in (Range(0, 255), Range(-512, 511))]
    check(bench, generator, Combine("", "a", "b", multiplies), tensors, 1)


@pytest.mark.module("tde_combine")
def test_combine_multiplies_in_pieces(bench, generator):
    codes = Range.of_width(20, signed=False), Range.of_width(20, signed=True)
    tensors = [Tensor(MEMBERS, (1, 2), 1, one) for one in codes]
    check(bench, generator, Combine("", "a", "b", True), tensors, 0, family=FAST, latency=5)


@pytest.mark.module("tde_pool")
def test_total(bench, generator):
    check(
        bench,
        generator,
        Total("", ""),
        [Tensor(MEMBERS, (2, 3), 4, Range(0, 255))],
        1,
        first_needs=21,
    )


@pytest.mark.module("tde_lookup")
@pytest.mark.parametrize(("bits", "family"), [(5, XC7), (12, XC7), (5, FAST), (12, FAST)])
def test_lookup(bench, generator, bits, family):
    curve = Curve.evenly_through(lambda at: draw(generator, Range(-100, 100), at.shape), bits)
    tensor = Tensor(MEMBERS, (2, 4), 2, Range.of_width(bits, signed=True))
    check(bench, generator, Lookup("", "", curve), [tensor], 1, family=family)


@pytest.mark.module("tde_gaussian")
def test_gaussian(bench, generator):
    words = generator.integers(0, 1 << 32, 1 << 20, dtype=np.uint32)
    values = noise.draw(words)
    # Each value that a million words give, so the far tails too.
    rows = np.unique(values, return_index=True)[1]
    bench.pipeline(
        {},
        {"word": words[rows].tolist()},
        {"value": (values[rows] % 256).tolist()},
        latency=7,
        tables=[Table("quantiles", QUANTILES[:, None], 7, signed=False)],
    )


@pytest.mark.module("tde_sample")
@pytest.mark.parametrize(("width", "turns", "shift", "family"), [(2, 1, 3, XC7), (1, 2, -2, FAST)])
def test_sample(bench, generator, width, turns, shift, family):
    mean, variance = (Tensor(MEMBERS, (1, 2), 4, r) for r in (Range(-900, 900), Range(0, 4095)))
    root = Curve.through(lambda at: 4 * np.sqrt(at), 12, 3, 0)
    op = Sample("", "a", "b", root=root, shift=shift, key=77, members=MEMBERS)
    result = result_tensor(op, mean, variance)
    options = operator_options(op, Layer(mean, variance, result, LANES, family))
    kernel = next(
        kernel
        for option in options
        for kernel, _ in option.steps
        if isinstance(kernel, SampleUnit) and (kernel.items, kernel.turns) == (width, turns)
    )
    inputs = [draw(generator, t.range, (MEMBERS, FRAMES, 1, 2, 4)) for t in (mean, variance)]

    def in_turns(codes, bits):
        split = codes.reshape(-1, LANES, FRAMES * 2, 4 // width, width)
        return pack(split.transpose(2, 0, 3, 1, 4), bits, kernel.lanes * width)

    bench.streams(
        kernel,
        {"in_data": in_turns((inputs[0] << 12) + inputs[1], mean.range.bits + 12)},
        {"out_data": in_turns(apply(op, inputs, mean, result), result.range.bits)},
        frames=FRAMES,
        tables=kernel.tables(op),
        counts_frames=True,
    )


def taps(positions, weights):
    return Taps(np.stack([positions, np.zeros_like(positions)], axis=-1), np.array(weights))


@pytest.mark.module("tde_gather")
def test_gather_copies(bench, generator):
    """Doubles the rows, drops a column, and takes two channels in reverse."""
    rows, columns = taps([[0], [0], [3], [3]], [[1]] * 4), taps([[0], [2]], [[1]] * 2)
    op = Gather("", "", rows, columns, np.array([[0, 2], [0, 0]]))
    check(bench, generator, op, [Tensor(MEMBERS, (2, 3), 3, Range(-128, 127))], 0, first_needs=3)


@pytest.mark.module("tde_gather")
@pytest.mark.parametrize(("family", "latency"), [(XC7, 10), (FAST, 12)])
def test_gather_weighs(bench, generator, family, latency):
    rows = taps([[0, 0], [0, 3], [3, 3]], [[4, 0], [3, 1], [4, 0]])
    columns = taps([[0, 0, 1], [0, 1, 2]], [[0, 5, 2], [1, 7, 1]])
    op = Gather("", "", rows, columns, np.array([[0, 0], [0, 1]]))
    # After the reset the addresses take longer than the third input word. Six taps then follow.
    check(
        bench,
        generator,
        op,
        [Tensor(MEMBERS, (2, 3), 2, Range(0, 255))],
        1,
        family=family,
        first_needs=3,
        latency=latency,
    )


@pytest.mark.module("tde_taps")
def test_taps(bench, generator):
    rows = draw(generator, Range(0, 255), (5 * 4, 1))
    next_tap, next_output = generator.integers(2, size=(2, 300))
    tap, output = (np.cumsum(next_tap) - next_tap) % 3, (np.cumsum(next_output) - next_output) % 5
    bench.pipeline(
        {"WIDTH": 8, "OUTPUTS": 5, "TAPS": 3},
        {"next_tap": next_tap.tolist(), "next_output": next_output.tolist()},
        {"data": pack(rows[4 * output + tap], 8)},
        tables=[Table("file", rows, 8, signed=False)],
        latency=1,
    )


def sigmoid(z):
    return evaluate(SIGMOID, np.clip(z, GATE.range.low, GATE.range.high) - GATE.range.low)


@pytest.mark.module("tde_gate")
def test_gate(bench, generator):
    terms, sums = (draw(generator, Range.of_width(bits, signed=True), (200,)) for bits in (17, 18))
    bench.pipeline(
        {"RISE_BITS": RISE_BITS},
        {"term": pack(terms, 20), "sum": pack(sums, 18)},
        {"y": pack(sigmoid(terms + round_shift(sums, 2)), 17)},
        tables=SIGMOID_TABLES,
        latency=8,
    )


@pytest.mark.module("tde_lstm")
@pytest.mark.parametrize(("shift", "choice", "family"), [(2, 1, XC7), (-3, 2, FAST)])
def test_lstm(bench, generator, shift, choice, family):
    weight = draw(generator, Range(-127, 127) if shift > 0 else Range(-7, 7), (4, 4, 4))
    op = Recurrence("", "", weight, shift, SIGMOID, state_bits=8)
    # The first word, offered just after the reset, waits 7 cycles for its sums; the cell takes 21.
    # In the deep form they are 10 and 32.
    tensor = Tensor(MEMBERS, (1, 3), 16, Range.of_width(16, signed=True))
    check(
        bench, generator, op, [tensor], choice, family=family, latency=42 if family.is_deep else 28
    )


@pytest.mark.module("tde_lstm_cell")
def test_lstm_cell(bench, generator):
    steps, wait, one = 200, 8, 1 << CELL_FRACTION_BITS
    terms = draw(generator, Range.of_width(17, signed=True), (steps, 4))
    sums = draw(generator, Range.of_width(18, signed=True), (steps, 4))
    terms[-wait:, 1], sums[-wait:, 1] = -(2**16), 0  # the last steps forget their unknown old cells
    old_cells = generator.integers(-3 * one, 3 * one, steps)

    i, f, g, o = sigmoid(terms + round_shift(sums, 2)).T
    cells = round_shift(f * np.roll(old_cells, -wait) + i * (2 * g - one), CELL_FRACTION_BITS)
    states = round_shift(o * (2 * sigmoid(round_shift(cells, 3)) - one), 32 - 7)
    bench.pipeline(
        {"RISE_BITS": RISE_BITS},
        {"terms": pack(terms, 20, 4), "sums": pack(sums, 18, 4), "old_cell": pack(old_cells, 22)},
        {"state": pack(np.minimum(states, 127), 8)},
        tables=SIGMOID_TABLES,
        latency=21,
    )


@pytest.mark.module("tde_gru")
@pytest.mark.parametrize(("family", "latency"), [(XC7, 7 + 22), (FAST, 10 + 32)])
def test_gru(bench, generator, family, latency):
    """With a left shift and an idle fourth gate. Option 4 weighs two states a cycle."""
    weight, bias = draw(generator, Range(-7, 7), (4, 3, 4)), draw(generator, Range(-9000, 9000), 4)
    op = GruRecurrence("", "", weight, -3, SIGMOID, state_bits=8, bias=bias)
    # The first word, offered just after the reset, waits for its sums, and then for the cell.
    tensor = Tensor(MEMBERS, (1, 3), 12, Range.of_width(16, signed=True))
    check(bench, generator, op, [tensor], 4, family=family, latency=latency)


@pytest.mark.module("tde_gru_cell")
def test_gru_cell(bench, generator):
    steps, wait, one = 200, 18, 1 << CELL_FRACTION_BITS
    terms = draw(generator, Range.of_width(17, signed=True), (steps, 3))
    sums = draw(generator, Range.of_width(18, signed=True), (steps, 3))
    terms[-wait:, :2], sums[-wait:, :2] = -(2**16), 0  # the last steps forget what they lack
    biases = draw(generator, Range.of_width(14, signed=True), (steps,))
    old_cells = generator.integers(-one, one, steps, endpoint=True)
    aligned = round_shift(sums, 2)
    r, z = sigmoid(terms + aligned)[:, :2].T
    recalled = round_shift(r * (aligned[:, 2] + np.roll(biases, -1)), CELL_FRACTION_BITS)
    n = 2 * sigmoid(terms[:, 2] + recalled) - one
    cells = n + round_shift(z * (np.roll(old_cells, -wait) - n), CELL_FRACTION_BITS)
    bench.pipeline(
        {"RISE_BITS": RISE_BITS},
        {
            "terms": pack(terms, 20, 3),
            "sums": pack(sums, 18, 3),
            "bias": pack(biases, 14),
            "old_cell": pack(old_cells, 18),
        },
        {"state": pack(np.minimum(round_shift(cells, 16 - 7), 127), 8)},
        tables=SIGMOID_TABLES,
        latency=22,
    )
