"""How good one engine's outputs are, given the labels."""

from dataclasses import dataclass, field

import numpy as np

from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.heads import CLASS_SUMMARY
from tinyde_hls.ir.model import Task
from tinyde_hls.reporting import metrics
from tinyde_hls.reporting.condensing import Outputs

_CLASS_FIGURES = ("nll", "brier", "calibration_error")
# Each task's first figure is its main one, which plots and default limits use.
FIGURES: dict[Task, tuple[str, ...]] = {
    "classification": ("accuracy", *_CLASS_FIGURES),
    "multilabel": ("accuracy", *_CLASS_FIGURES),
    "segmentation": ("miou", "pixel_accuracy", *_CLASS_FIGURES),
    "reconstruction": ("rmse",),
    "regression": ("rmse", "nll", "coverage_95"),
}

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Quality:
    figures: dict[str, float | None]
    disagreement: dict[str, float | None] = field(default_factory=dict)
    accepted_risk: float | None = None
    reliability: Points = field(default_factory=list)
    risk_coverage: Points = field(default_factory=list)


def measure_quality(task: Task, outputs: Outputs, y: Array | None) -> Quality:
    """``outputs`` are condensed."""
    if task == "reconstruction":
        return _of_reconstructions(outputs)
    if y is not None and task == "regression":
        return _of_values(outputs, y.reshape(outputs["mean"].shape))
    if y is not None and (counts := ~np.isnan(outputs["likelihood"])).any():
        return _of_labels(task, outputs, y, counts)
    return Quality(dict.fromkeys(FIGURES[task]))


def _of_reconstructions(outputs: Outputs) -> Quality:
    errors = outputs["reconstruction_error"]
    accepted = errors[~outputs.get("reject", np.ones(len(errors), bool))]
    risk = metrics.finite(np.sqrt(accepted.mean())) if accepted.size else None
    return Quality({"rmse": metrics.finite(np.sqrt(errors.mean()))}, accepted_risk=risk)


def _of_values(outputs: Outputs, y: Array) -> Quality:
    mean, accepted = outputs["mean"], ~outputs.get("reject", np.ones(len(y), bool))
    risk = metrics.rmse(mean[accepted], y[accepted]) if accepted.any() else None
    if (variance := outputs.get("variance")) is None:
        undefined: dict[str, float | None] = dict.fromkeys(FIGURES["regression"])
        return Quality(undefined | {"rmse": metrics.rmse(mean, y)}, accepted_risk=risk)
    figures = {
        "rmse": metrics.rmse(mean, y),
        "nll": metrics.gaussian_nll(mean, variance, y),
        "coverage_95": metrics.coverage(mean, variance, y, 0.95),
    }
    covered = ((p, metrics.coverage(mean, variance, y, p)) for p in metrics.INTERVAL_LEVELS)
    risks = metrics.risks(variance.mean(axis=1), np.square(mean - y).mean(axis=1))
    return Quality(
        figures,
        accepted_risk=risk,
        reliability=[(level, share) for level, share in covered if share is not None],
        risk_coverage=_points(metrics.COVERAGES, np.sqrt(risks)),
    )


def _of_labels(task: Task, outputs: Outputs, y: Array, counts: Array) -> Quality:
    labels, truth, confidence = outputs["label"][counts], y[counts], outputs["confidence"][counts]
    is_right = labels == truth
    figures = {
        "miou": metrics.mean_iou(labels, truth) if task == "segmentation" else None,
        **dict.fromkeys(("accuracy", "pixel_accuracy"), metrics.average(is_right)),
        "nll": metrics.class_nll(outputs["likelihood"][counts]),
        "brier": metrics.average(outputs["brier"][counts]),
        "calibration_error": metrics.calibration_error(confidence, is_right),
    }
    # A row's scores hold for each of its labels.
    built = (name for name in CLASS_SUMMARY[1:] if name in outputs)
    scores = {name: np.broadcast_to(outputs[name].T, y.T.shape).T[counts] for name in built}
    disagreement, risks = {}, []
    if (gaps := scores.get("max_disagreement")) is not None:
        disagreement["right"] = metrics.average(gaps[is_right])
        disagreement["wrong"] = metrics.average(gaps[~is_right])
    if scores:
        risks = _points(metrics.COVERAGES, metrics.risks(next(iter(scores.values())), ~is_right))
    accepted = ~outputs.get("reject", np.ones(len(y), bool))
    return Quality(
        {name: figures[name] for name in FIGURES[task]},
        disagreement,
        metrics.average((outputs["label"] != y)[accepted][counts[accepted]]),
        _points(*metrics.reliability(confidence, is_right)[:2]),
        risks,
    )


def _points(x: Array | tuple[float, ...], y: Array) -> Points:
    return [(float(a), float(b)) for a, b in zip(x, y, strict=True) if np.isfinite(b)]
