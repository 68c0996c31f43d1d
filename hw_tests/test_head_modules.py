"""The uncertainty heads and their parts, on the compiler's curves, against the golden model."""

from dataclasses import replace

import numpy as np
import pytest

from tinyde_hls.golden import head as golden
from tinyde_hls.golden.arithmetic import evaluate
from tinyde_hls.hw_tests.words import corners, draw, pack
from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.formats import CERTAIN, PROBABILITY_BITS, Range
from tinyde_hls.ir.model import Standardization
from tinyde_hls.kernels.class_head import class_step
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.options import Flow
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.kernels.regression_head import regression_step
from tinyde_hls.kernels.softmax import softmax_step
from tinyde_hls.quantize.heads import class_head, regression_head

FRAMES = 10
P_BITS = PROBABILITY_BITS + 1
ITEMS, FOLDS = 2, 3
CLASSES = ITEMS * FOLDS
LOGITS = Range.of_width(12, signed=True)
HEAD = class_head("logits", fraction_bits=5, outputs=CLASSES, binary=False)


def curve_parameters(curve):
    return {name.upper(): value for name, value in vars(CurveShape.of(curve)).items()}


def curve_tables(curve, bits):
    rises = np.diff(curve.knots)[:, None]
    return [
        Table("bases", curve.knots[:-1, None], bits, signed=False),
        Table("rises", rises, CurveShape.of(curve).rise_bits, signed=True),
    ]


def logits(generator, members):
    """[members, FRAMES, CLASSES]"""
    z = generator.integers(-100, 100, (members, FRAMES, CLASSES))
    z[:, 1] = LOGITS.low  # all classes tie
    z[:, 2] = LOGITS.high - np.arange(CLASSES)[::-1]  # one step apart
    z[:, 3] = np.where(np.eye(members, CLASSES), LOGITS.high, LOGITS.low)  # certain, and at odds
    z[:, 4] = z[0, 4]  # the members agree
    z[:, 5, 3:5] = 150  # two classes tie across two words
    z[:, 6] = draw(generator, LOGITS, (members, CLASSES))
    return z


@pytest.mark.module("tde_curve")
@pytest.mark.parametrize("cycles", [6, 10])
def test_curve_at_every_input(bench, generator, cycles):
    y_bits = 11
    codes = Range.of_width(y_bits, signed=False)
    curve = Curve.through(lambda x: draw(generator, codes, x.shape), 9, segment_bits=2, step_bits=1)
    x = generator.permutation([*range(2**9 + 3), 2**10, 2**11 - 1])
    bench.pipeline(
        {"X_BITS": 11, "Y_BITS": y_bits, "CYCLES": cycles, **curve_parameters(curve)},
        {"x": pack(x, 11)},
        {"y": pack(evaluate(curve, x), y_bits)},
        tables=curve_tables(curve, y_bits),
        latency=cycles,
    )


@pytest.mark.module("tde_spread")
@pytest.mark.parametrize("variance", [False, True])
def test_spread(bench, generator, variance):
    in_every_octave = generator.integers(0, CERTAIN, 240) >> np.arange(240) % P_BITS
    p = np.array([*corners(Range(0, CERTAIN)), CERTAIN // 2, 2**11, *in_every_octave])
    p = np.column_stack([p, p[::-1]])
    variances = (p * (CERTAIN - p) + CERTAIN // 2) // CERTAIN
    terms = variances if variance else evaluate(HEAD.entropy, p)
    bench.pipeline(
        {"VARIANCE": variance, "WAYS": 2, "STEPS": 1, **curve_parameters(HEAD.entropy)},
        {"in_valid": [1] * len(p), "in_data": pack(p, P_BITS, 2)},
        {"total": terms.sum(axis=1).tolist()},
        tables=curve_tables(HEAD.entropy, P_BITS),
        latency=4,
    )


@pytest.mark.module("tde_with_total")
def test_with_total(bench, generator):
    # The most folds that this depth of the ring must cover at full rate.
    lanes, items, folds, bits, total_bits, tree_cycles = 2, 2, 5, 8, 12, 1
    x = draw(generator, Range(0, 255), (2 * FRAMES, folds, lanes, items))
    x[1], x[2] = 255, 0
    totals = x.sum(axis=(1, 3)).repeat(folds, axis=0)
    words = pack(x, bits, lanes * items)
    shape = {"LANES": lanes, "ITEMS": items, "FOLDS": folds, "TREE_CYCLES": tree_cycles}
    bench.pipeline(
        {**shape, "BITS": bits, "TOTAL_BITS": total_bits, "IN_BLOCK": True},
        {"in_valid": [1] * len(words), "in_data": words},
        {"out_data": words, "out_total": pack(totals, total_bits, lanes)},
        latency=folds - 1 + tree_cycles + 3,
        after_reset={"out_valid": 0},
    )


@pytest.mark.module("tde_softmax")
@pytest.mark.parametrize(("folds", "deep"), [(FOLDS, True), (1, False)])
def test_softmax(bench, generator, folds, deep):
    lanes, items = 1 + deep, CLASSES // folds
    kernel, _ = softmax_step(HEAD, Flow(LOGITS, folds, items, lanes), folds=folds, deep=deep)
    # More words than the module holds, so that stalls reach its input.
    z = np.hstack([logits(generator, lanes), logits(generator, lanes)])

    def words(codes, bits):
        by_word = codes.reshape(lanes, -1, items).swapaxes(0, 1)
        return pack(by_word, bits, lanes * items)

    bench.streams(
        kernel,
        {"in_data": words(z, LOGITS.bits)},
        {"out_data": words(golden.softmax(HEAD, z), P_BITS)},
        tables=kernel.tables(HEAD),
        frames=2 * FRAMES,
        first_needs=folds,
    )


@pytest.mark.module("tde_class_head")
@pytest.mark.parametrize(
    ("lanes", "passes", "wanted", "deep"),
    [
        (2, 3, None, False),
        (2, 3, None, True),
        (1, 2, ("max_disagreement", "aleatoric"), False),
        (4, 1, ("mutual_information",), False),
    ],
)
def test_class_head(bench, generator, lanes, passes, wanted, deep):
    head, reads = (
        replace(HEAD, wanted=wanted),
        Flow(Range(0, CERTAIN), passes * FOLDS, ITEMS, lanes),
    )
    k, _ = class_step(head, reads, passes=passes, folds=FOLDS, deep=deep)
    p = golden.softmax(HEAD, logits(generator, lanes * passes))
    scores = golden.class_scores(HEAD, p)
    summary = np.stack([scores[name] for name in head.summary], axis=-1)
    y = np.dstack([scores["mean"].reshape(FRAMES, FOLDS, ITEMS), summary[:, None].repeat(FOLDS, 1)])
    by_word = p.reshape(passes, lanes, FRAMES, FOLDS, ITEMS).transpose(2, 0, 3, 1, 4)
    width = y.shape[-1]
    means, everything = 2 ** (ITEMS * k.out_bits) - 1, 2 ** (width * k.out_bits) - 1
    bench.streams(
        k,
        {"in_data": pack(by_word, P_BITS, lanes * ITEMS)},
        {"out_data": pack(y, k.out_bits, width)},
        masks={"out_data": ([means] * (FOLDS - 1) + [everything]) * FRAMES},
        tables=k.tables(HEAD),
        frames=FRAMES,
        first_needs=(passes - 1) * FOLDS + 1,
    )


@pytest.mark.module("tde_regression_head")
@pytest.mark.parametrize(
    ("has_variance", "signed", "passes", "folds", "deep"),
    [
        (True, True, 3, 1, False),
        (True, True, 3, 1, True),
        (False, False, 2, 3, False),
    ],
    ids=["six members with variances", "deep", "four members, unsigned"],
)
def test_regression_head(bench, generator, *, has_variance, signed, passes, folds, deep):
    lanes, bits, fraction_bits = 2, 16, 5
    targets = Standardization(np.zeros(ITEMS * folds), np.ones(ITEMS * folds))
    head = regression_head("outputs", fraction_bits, targets, has_variance=has_variance)
    codes, kinds = Range.of_width(bits, signed=signed), 1 + has_variance
    reads = Flow(codes, passes * folds, kinds * ITEMS, lanes)
    kernel, sends = regression_step(head, reads, passes=passes, folds=folds, deep=deep)
    raw = draw(generator, codes, (lanes * passes, 2 * FRAMES, kinds * folds * ITEMS))
    raw[:, FRAMES:] >>= 8  # where softplus bends
    raw[:, 1], raw[:, 2] = codes.low, codes.high
    raw[::2, 3], raw[1::2, 3] = codes.low, codes.high  # the largest variance
    scores = golden.regression_scores(head, raw)
    y = np.stack([scores[name].reshape(-1, ITEMS) for name in ("mean", *head.scores)], axis=1)
    by_word = raw.reshape((passes, lanes, -1, kinds, folds, ITEMS)).transpose((2, 0, 4, 1, 3, 5))
    bench.streams(
        kernel,
        {"in_data": pack(by_word, bits, lanes * kinds * ITEMS)},
        {"out_data": pack(y, kernel.out_bits, sends.width)},
        tables=kernel.tables(head),
        frames=2 * FRAMES,
        first_needs=(passes - 1) * folds + 1,
    )


@pytest.mark.module("tde_tree")
@pytest.mark.parametrize(("operation", "cycles"), [("sum", 1), ("max", 3)])
def test_tree(bench, generator, operation, cycles):
    x = draw(generator, Range(-128, 127), (100, 7, 2))
    x[1], x[2] = -128, 127
    bench.pipeline(
        {"OPERATION": operation, "WAYS": 7, "CYCLES": cycles},
        {"in_data": pack(x, 8, 14)},
        {"out_data": pack(getattr(np, operation)(x, axis=1), 11, 2)},
        latency=cycles,
    )


@pytest.mark.module("tde_product")
@pytest.mark.parametrize(("a_bits", "b_bits", "cycles"), [(20, 25, 2), (50, 37, 5)])
def test_product(bench, generator, a_bits, b_bits, cycles):
    widths = a_bits, b_bits, 44
    a, b, c = (draw(generator, Range.of_width(n, signed=True), (200,)) for n in widths)
    a[:2], b[:2] = -(2 ** (a_bits - 1)), [-(2 ** (b_bits - 1)), 2 ** (b_bits - 1) - 1]
    a, b, c, y_bits = a.astype(object), b.astype(object), c.astype(object), a_bits + b_bits
    bench.pipeline(
        {"A_BITS": a_bits, "B_BITS": b_bits, "CYCLES": cycles},
        {"a": pack(a, a_bits), "b": pack(b, b_bits), "c": pack(c, y_bits)},
        {"y": pack(a * b + c, y_bits)},
        latency=cycles,
    )
