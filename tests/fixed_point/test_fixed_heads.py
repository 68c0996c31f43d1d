"""The fixed-point heads against the definitions in floating point."""

import numpy as np
import pytest

from tinyde_hls.golden.head import softmax, summarize
from tinyde_hls.ir.formats import CERTAIN
from tinyde_hls.ir.model import Standardization
from tinyde_hls.quantize.heads import class_head, regression_head
from tinyde_hls.reporting.uncertainty import float_outputs

UNIT = Standardization(np.zeros(2), np.ones(2))


@pytest.mark.parametrize(("members", "outputs"), [(8, 10), (5, 3), (3, 100), (4, 1)])
def test_class_scores_track_their_definitions(members, outputs):
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (200, outputs)) + random.normal(0, 1, (members, 200, outputs))
    raw = np.rint(logits * 2**9).astype(np.int64)
    found = summarize(class_head("", 9, outputs, binary=outputs == 1), raw)
    expected = float_outputs(raw / 2**9, "binary" if outputs == 1 else "logits", None)
    assert (found.pop("label") == expected["label"]).all()
    for name, codes in found.items():
        assert np.abs(codes / CERTAIN - expected[name]).max() < 1e-3, name


@pytest.mark.parametrize("fraction_bits", [4, 9, 13])
def test_softmax_stays_a_distribution_in_the_logits_order(fraction_bits):
    gaps = np.arange(2**16)
    logits = np.stack([np.full(2**16, 32767), 32767 - gaps, np.maximum(32766 - gaps, -32768)], 1)
    logits = np.vstack([logits, [[7, 7, 7], [-32768] * 3]])
    p = softmax(class_head("", fraction_bits, 3, binary=False), logits)
    assert p.min() >= 0
    assert p.max() <= CERTAIN
    assert np.abs(p.sum(axis=1) / CERTAIN - 1).max() < 2e-4
    assert (np.diff(p, axis=1) <= 0).all()


def test_equal_members_have_no_epistemic_uncertainty():
    raw = np.random.default_rng(0).integers(-2000, 2000, (1, 50, 4)).repeat(5, axis=0)
    scores = summarize(class_head("", 9, 4, binary=False), raw)
    assert scores["entropy"].all()
    for name in ("mutual_information", "max_disagreement", "epistemic"):
        assert not scores[name].any()


@pytest.mark.parametrize("head", ["values", "mean-variance"])
def test_regression_scores_track_their_definitions(head):
    has_variance = head == "mean-variance"
    raw = np.random.default_rng(0).integers(-(2**15), 2**15, (5, 200, 2 + 2 * has_variance))
    found = summarize(regression_head("", 11, UNIT, has_variance=has_variance), raw)
    expected = float_outputs(raw / 2**11, head, UNIT)
    assert np.abs(found.pop("mean") / 2**11 - expected["mean"]).max() <= 2**-12
    for name, codes in found.items():
        assert np.abs(codes / 2**22 - expected[name]).max() < 2e-5, name


def test_a_predicted_variance_is_never_zero():
    raw = np.full((3, 1, 4), -(2**15))
    assert (summarize(regression_head("", 8, UNIT, has_variance=True), raw)["variance"] == 1).all()
