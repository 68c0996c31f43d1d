"""The report's figures, on outputs small enough to check by hand."""

import json

import numpy as np
import pytest
from engine_outputs import compared
from rich.console import Console
from scipy.stats import norm

from tinyde_hls.reporting.metrics import PROBABILITY_FLOOR
from tinyde_hls.reporting.report import Figure
from tinyde_hls.reporting.uncertainty import float_outputs

pytestmark = pytest.mark.filterwarnings("error")


def classified(p_of_class_1, score):
    p = np.array(p_of_class_1)
    names = ("entropy", "mutual_information", "max_disagreement", "aleatoric", "epistemic")
    scores = dict.fromkeys(names, np.array(score, float))
    return {"mean": np.stack([1 - p, p], axis=1), "label": (p > 0.5).astype(int), **scores}


def regressed(mean, variance):
    mean, variance = np.array(mean, float)[:, None], np.array(variance, float)[:, None]
    return {"mean": mean, "variance": variance, "aleatoric": variance, "epistemic": 0 * variance}


def shown(report):
    console = Console(width=120, record=True)
    console.print(report.table())
    return " ".join(console.export_text().replace("│", "").split())


@pytest.fixture
def report():
    floats = classified([0.9, 0.8, 0.6, 0.2], [1, 2, 3, 4])
    fixeds = classified([0.9, 0.8, 0.0, 0.2], [1, 2, 4, 3])
    foreign = classified([0.5, 0.5], [5, 6]), classified([0.5, 0.5], [3.5, 6])
    y = np.array([1, 1, 1, 0])
    return compared("classification", floats, fixeds, y, {"[red]odd[/x].npz": foreign})


def test_classification_figures(report):
    assert report.quality["accuracy"] == Figure(1.0, 0.75)
    assert report.label_agreement == 0.75
    nll = report.quality["nll"]
    assert nll.float_point == pytest.approx(-np.log([0.9, 0.8, 0.6, 0.8]).mean())
    assert nll.fixed_point == pytest.approx(-np.log([0.9, 0.8, PROBABILITY_FLOOR, 0.8]).mean())
    entropy = report.scores["entropy"]
    assert entropy.mean == Figure(2.5, 2.5)
    assert entropy.rank_correlation == pytest.approx(1 - 6 * 2 / (4 * 15))
    assert entropy.rank_correlation_with_foreign == pytest.approx(1 - 6 * 6 / (6 * 35))
    assert report.foreign["[red]odd[/x].npz"].auroc["entropy"] == Figure(1.0, 7 / 8)


def test_calibration_figures(report):
    assert report.quality["brier"].float_point == pytest.approx(
        2 * np.mean([0.01, 0.04, 0.16, 0.04])
    )
    # The bins hold the confidences {0.8, 0.8}, {0.9} and {1.0}; only the last is wrong.
    assert report.quality["calibration_error"].fixed_point == pytest.approx((0.4 + 0.1 + 1) / 4)
    assert report.reliability.fixed_point == [(0.8, 1), (0.9, 1), (1, 0)]
    assert report.disagreement == {"right": Figure(2.5, 2), "wrong": Figure(None, 4)}
    change = report.foreign["[red]odd[/x].npz"].relative_change
    assert change == Figure(pytest.approx(5.5 / 2.5 - 1), pytest.approx(4.75 / 2.5 - 1))


def test_risk_falls_as_the_most_uncertain_are_rejected(report):
    risks = dict(report.risk_coverage.fixed_point)
    assert (risks[0.5], risks[0.75], risks[1]) == (0, 0, 0.25)


@pytest.mark.parametrize("y", [[0, 0, 1, 1], [1, 1, 0, 0]])
def test_the_order_of_equal_scores_does_not_move_the_risk(y):
    outputs = classified([0.9] * 4, [1] * 4)
    report = compared("classification", outputs, outputs, np.array(y), {})
    assert [risk for _, risk in report.risk_coverage.fixed_point] == pytest.approx([0.5] * 20)


def test_figures_of_the_reject_flag():
    outputs = classified([0.9, 0.8, 0.6, 0.6], [1, 2, 3, 4])
    floats, fixeds = (outputs | {"reject": outputs["entropy"] > limit} for limit in (2, 3))
    far = classified([0.5] * 2, [5, 6]) | {"reject": np.array([True, False])}
    report = compared("classification", floats, fixeds, np.array([1, 1, 0, 0]), {"far": (far, far)})
    assert report.accepted == {"share": Figure(0.5, 0.75), "risk": Figure(0, pytest.approx(1 / 3))}
    assert report.foreign["far"].rejected == Figure(0.5, 0.5)


def test_the_table_shows_file_names_as_they_are(report):
    text = shown(report)
    assert "Accuracy 100.00% 75.00%" in text
    assert "AUROC against [red]odd[/x].npz (2 samples) Entropy 1.0000 0.8750" in text


def test_the_json_is_versioned(report):
    fields = json.loads(report.to_json())
    assert (fields["format_version"], fields["samples"]) == (1, 4)
    assert fields["quality"]["accuracy"] == {"float_point": 1.0, "fixed_point": 0.75}


def test_regression_figures():
    floats, fixeds = regressed([0, 10], [4, 1]), regressed([3, 14], [0, 1])
    report = compared("regression", floats, fixeds, np.float32([3, 14]), {})
    assert report.quality["rmse"] == Figure(pytest.approx(12.5**0.5), 0)
    assert report.quality["coverage_95"] == Figure(0.5, 1.0)
    nll = -norm.logpdf([3, 14], [0, 10], [2, 1]).mean()
    assert report.quality["nll"] == Figure(pytest.approx(nll), None)
    assert report.label_agreement is None


@pytest.mark.parametrize(("task", "head"), [("classification", "logits"), ("regression", "values")])
@pytest.mark.parametrize("y", [None, np.zeros(5, int)])
def test_what_one_member_leaves_undefined_is_null(task, head, y):
    raw = np.random.default_rng(0).normal(size=(1, 5, 3 if head == "logits" else 1))
    outputs = float_outputs(raw, head, None)
    report = compared(task, outputs, outputs, y, {"far": (outputs, outputs)})
    fields = json.loads(report.to_json())
    assert fields["scores"]["epistemic"]["rank_correlation"] is None
    assert fields["foreign"]["far"]["auroc"]["epistemic"]["fixed_point"] is None
    assert (report.quality["nll"].fixed_point is None) == (y is None or task == "regression")
    assert "Epistemic n/a" in shown(report)
