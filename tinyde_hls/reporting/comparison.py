"""Measures what fixed point costs, from the outputs of the float and the fixed-point engine."""

from collections.abc import Mapping

import numpy as np

from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.model import Task
from tinyde_hls.reporting import metrics
from tinyde_hls.reporting.report import Figure, ForeignSet, Report, Score

Outputs = Mapping[str, Array]

_SCORES = {
    "classification": (
        "entropy",
        "mutual_information",
        "max_disagreement",
        "aleatoric",
        "epistemic",
    ),
    "regression": ("variance", "aleatoric", "epistemic"),
}


def compare_engines(
    task: Task,
    float_out: Outputs,
    fixed_out: Outputs,
    y: Array | None,
    ood: Mapping[str, tuple[Outputs, Outputs]],
) -> Report:
    """``ood`` holds the float and fixed-point outputs for each foreign data set, by its name."""
    data = (float_out, fixed_out)
    float_quality, fixed_quality = (_quality(task, outputs, y) for outputs in data)
    has_labels = task == "classification"
    return Report(
        task=task,
        samples=len(float_out["mean"]),
        quality={name: Figure(float_quality[name], fixed_quality[name]) for name in float_quality},
        label_agreement=(
            metrics.agreement(float_out["label"], fixed_out["label"]) if has_labels else None
        ),
        scores={name: _score(name, data, list(ood.values())) for name in _SCORES[task]},
        foreign={source: _foreign_set(task, data, pair) for source, pair in ood.items()},
    )


def _quality(task: Task, outputs: Outputs, y: Array | None) -> dict[str, float | None]:
    mean = outputs["mean"]
    if task == "classification":
        if y is None:
            return dict.fromkeys(("accuracy", "nll"))
        accuracy = metrics.agreement(outputs["label"], y)
        return {"accuracy": accuracy, "nll": metrics.finite(metrics.class_nll(mean, y))}
    if y is None:
        return dict.fromkeys(("rmse", "nll", "coverage_95"))
    y = y.reshape(mean.shape)
    return {
        "rmse": metrics.rmse(mean, y),
        "nll": metrics.gaussian_nll(mean, outputs["variance"], y),
        "coverage_95": metrics.coverage_95(mean, outputs["variance"], y),
    }


def _score(
    name: str, data: tuple[Outputs, Outputs], foreign: list[tuple[Outputs, Outputs]]
) -> Score:
    floats, fixeds = _per_sample(name, data)
    together = np.concatenate([_per_sample(name, pair) for pair in (data, *foreign)], axis=1)
    return Score(
        mean=Figure(metrics.finite(floats.mean()), metrics.finite(fixeds.mean())),
        rank_correlation=metrics.rank_correlation(floats, fixeds),
        rank_correlation_with_foreign=metrics.rank_correlation(*together) if foreign else None,
    )


def _foreign_set(
    task: Task, data: tuple[Outputs, Outputs], foreign: tuple[Outputs, Outputs]
) -> ForeignSet:
    auroc = {
        name: Figure(*map(metrics.auroc, _per_sample(name, data), _per_sample(name, foreign)))
        for name in _SCORES[task]
    }
    return ForeignSet(len(foreign[0]["mean"]), auroc)


def _per_sample(name: str, engines: tuple[Outputs, Outputs]) -> Array:
    """A score as [engine, sample]. With several regression targets it is their mean."""
    return np.stack([out[name].reshape(len(out[name]), -1).mean(axis=1) for out in engines])
