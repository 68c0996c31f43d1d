"""The report's figures, on outputs small enough to check by hand."""

import json

import numpy as np
import pytest
from rich.console import Console
from scipy.stats import norm

from tinyde_hls.reporting.comparison import compare_engines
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
    return compare_engines("classification", floats, fixeds, y, {"[red]odd[/x].npz": foreign})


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
    report = compare_engines("regression", floats, fixeds, np.float32([3, 14]), {})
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
    report = compare_engines(task, outputs, outputs, y, {"far": (outputs, outputs)})
    fields = json.loads(report.to_json())
    assert fields["scores"]["epistemic"]["rank_correlation"] is None
    assert fields["foreign"]["far"]["auroc"]["epistemic"]["fixed_point"] is None
    assert (report.quality["nll"].fixed_point is None) == (y is None or task == "regression")
    assert "Epistemic n/a" in shown(report)
