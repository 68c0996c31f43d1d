"""Measures what fixed point costs, from the outputs of the float and the fixed-point engine."""

from collections.abc import Mapping

import numpy as np

from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.model import Task
from tinyde_hls.reporting import metrics
from tinyde_hls.reporting.condensing import Outputs, Results, condensed
from tinyde_hls.reporting.report import Figure, ForeignSet, Report, Score

__all__ = ["Outputs", "compare_engines"]

_CLASS_SCORES = ("entropy", "mutual_information", "max_disagreement", "aleatoric", "epistemic")
_SCORES: dict[Task, tuple[str, ...]] = {
    "classification": _CLASS_SCORES,
    "segmentation": _CLASS_SCORES,
    "regression": ("variance", "aleatoric", "epistemic"),
}
_RANKED_PIXELS = 100_000  # of each data set, as ranking millions is slow

_Pair = tuple[Outputs, Outputs]


def compare_engines(
    task: Task,
    float_out: Results,
    fixed_out: Results,
    y: Array | None,
    ood: Mapping[str, tuple[Results, Results]],
) -> Report:
    """``y`` is as ``read_data_for`` gives it. ``ood`` holds both results of each foreign set."""
    data = condensed(task, float_out, y), condensed(task, fixed_out, y)
    foreign = {
        source: (condensed(task, floats, None), condensed(task, fixeds, None))
        for source, (floats, fixeds) in ood.items()
    }
    floats, fixeds = data
    float_quality, fixed_quality = (_quality(task, outputs, y) for outputs in data)
    return Report(
        task=task,
        samples=len(floats["epistemic"]),
        quality={name: Figure(float_quality[name], fixed_quality[name]) for name in float_quality},
        label_agreement=(
            None if task == "regression" else metrics.agreement(floats["label"], fixeds["label"])
        ),
        scores={name: _score(task, name, data, list(foreign.values())) for name in _SCORES[task]},
        foreign={source: _foreign_set(task, data, pair) for source, pair in foreign.items()},
    )


def _quality(task: Task, outputs: Outputs, y: Array | None) -> dict[str, float | None]:
    if task == "segmentation":
        return _pixel_quality(outputs, y)
    if task == "classification":
        if y is None:
            return dict.fromkeys(("accuracy", "nll"))
        accuracy = metrics.agreement(outputs["label"], y)
        return {"accuracy": accuracy, "nll": metrics.class_nll(outputs["likelihood"])}
    if y is None:
        return dict.fromkeys(("rmse", "nll", "coverage_95"))
    mean = outputs["mean"]
    y = y.reshape(mean.shape)
    return {
        "rmse": metrics.rmse(mean, y),
        "nll": metrics.gaussian_nll(mean, outputs["variance"], y),
        "coverage_95": metrics.coverage_95(mean, outputs["variance"], y),
    }


def _pixel_quality(outputs: Outputs, y: Array | None) -> dict[str, float | None]:
    if y is None or not (counts := ~np.isnan(outputs["likelihood"])).any():
        return dict.fromkeys(("pixel_accuracy", "miou", "nll"))
    labels, truth = outputs["label"][counts], y[counts]
    return {
        "pixel_accuracy": metrics.agreement(labels, truth),
        "miou": metrics.mean_iou(labels, truth),
        "nll": metrics.class_nll(outputs["likelihood"][counts]),
    }


def _score(task: Task, name: str, data: _Pair, foreign: list[_Pair]) -> Score:
    values = _some_pixels if task == "segmentation" else _per_sample
    ranked = [values(name, pair) for pair in (data, *foreign)]
    together = np.concatenate(ranked, axis=1)
    return Score(
        mean=Figure(*(metrics.finite(scores.mean()) for scores in _per_sample(name, data))),
        rank_correlation=metrics.rank_correlation(*ranked[0]),
        rank_correlation_with_foreign=metrics.rank_correlation(*together) if foreign else None,
    )


def _foreign_set(task: Task, data: _Pair, foreign: _Pair) -> ForeignSet:
    auroc = {
        name: Figure(*map(metrics.auroc, _per_sample(name, data), _per_sample(name, foreign)))
        for name in _SCORES[task]
    }
    return ForeignSet(len(foreign[0]["epistemic"]), auroc)


def _per_sample(name: str, engines: _Pair) -> Array:
    """A score as [engine, sample]. With several regression targets or pixels it is their mean."""
    flat = (out[name].reshape(len(out[name]), -1) for out in engines)
    return np.stack([scores.mean(axis=1, dtype=np.float64) for scores in flat])


def _some_pixels(name: str, engines: _Pair) -> Array:
    """A score as [engine, pixel], at the same random pixels for both."""
    count = engines[0][name].size
    picks = np.random.default_rng(0).choice(count, min(count, _RANKED_PIXELS), replace=False)
    return np.stack([out[name].ravel()[picks] for out in engines])
