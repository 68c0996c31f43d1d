"""Outputs and figures for every pixel."""

import tracemalloc

import numpy as np
import pytest
from engine_outputs import compared
from sklearn.metrics import jaccard_score, log_loss

from tinyde_hls.reporting.uncertainty import float_outputs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("head", "channels"), [("logits", 4), ("binary", 1)])
def test_each_pixel_is_scored_as_a_sample_would_be(head, channels):
    maps = np.random.default_rng(0).normal(size=(3, 2, channels, 5, 6))
    outputs = float_outputs(maps, head, None)
    assert outputs["mean"].shape == (2, max(channels, 2), 5, 6)
    for row, column in np.ndindex(5, 6):
        for name, expected in float_outputs(maps[..., row, column], head, None).items():
            np.testing.assert_allclose(outputs[name][..., row, column], expected, rtol=1e-12)


def test_figures_leave_ignored_pixels_out_and_do_not_depend_on_batches():
    random = np.random.default_rng(0)
    maps = random.normal(size=(3, 5, 4, 6, 7))
    maps[:, :, 2] -= 9  # a class that is neither predicted nor true has no IoU
    y = random.choice(np.uint8([0, 1, 3, 4]), (5, 6, 7))
    outputs = float_outputs(maps, "logits", None)
    batches = (float_outputs(part, "logits", None) for part in np.split(maps, [2], axis=1))
    report = compared("segmentation", outputs, batches, y, {"far": (outputs, outputs)})

    truth, labels = y[y < 4], outputs["label"][y < 4]
    expected = {
        "pixel_accuracy": np.mean(labels == truth),
        "miou": jaccard_score(truth, labels, average="macro"),
        "nll": log_loss(truth, np.moveaxis(outputs["mean"], 1, -1)[y < 4], labels=range(4)),
    }
    assert {name: report.quality[name].float_point for name in expected} == pytest.approx(expected)
    assert all(one.float_point == one.fixed_point for one in report.quality.values())
    assert (report.samples, report.label_agreement) == (5, 1)
    assert report.scores["entropy"].mean.fixed_point == pytest.approx(outputs["entropy"].mean())
    assert report.scores["entropy"].rank_correlation == pytest.approx(1)
    assert report.foreign["far"].auroc["entropy"].fixed_point == pytest.approx(0.5)


@pytest.mark.parametrize("y", [None, np.full((2, 3, 3), 2, np.uint8)])
def test_without_a_labelled_pixel_there_is_no_quality(y):
    outputs = float_outputs(np.random.default_rng(0).normal(size=(2, 2, 2, 3, 3)), "logits", None)
    report = compared("segmentation", outputs, outputs, y, {})
    assert [one.fixed_point for one in report.quality.values()] == [None] * 5


def test_batches_are_not_kept():
    batch = float_outputs(np.random.default_rng(0).normal(size=(4, 1, 20, 16, 16)), "logits", None)
    floats, fixeds = (
        ({name: batch[name].copy() for name in batch} for _ in range(100)) for _ in "ab"
    )
    tracemalloc.start()
    compared("segmentation", floats, fixeds, np.zeros((100, 16, 16), np.uint8), {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 100 * batch["mean"].nbytes
