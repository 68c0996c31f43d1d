"""Measures what fixed point costs, from the outputs of the float and the fixed-point engine."""

from collections.abc import Mapping

import numpy as np

from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.heads import RECONSTRUCTION_SCORES
from tinyde_hls.ir.model import NUMERIC_TASKS, Task
from tinyde_hls.reporting import metrics
from tinyde_hls.reporting.condensing import Outputs, Pair, row_count
from tinyde_hls.reporting.intervals import wilson
from tinyde_hls.reporting.quality import Points, measure_quality
from tinyde_hls.reporting.report import Curves, Figure, Flagged, ForeignSet, Report, Score

_CLASS_SCORES = ("entropy", "mutual_information", "max_disagreement", "aleatoric", "epistemic")
# Each task's first score is its total uncertainty.
SCORES: dict[Task, tuple[str, ...]] = {
    "classification": _CLASS_SCORES,
    "segmentation": _CLASS_SCORES,
    "multilabel": _CLASS_SCORES,
    "reconstruction": RECONSTRUCTION_SCORES,
    "regression": ("variance", "aleatoric", "epistemic"),
}
_RANKED_PIXELS = 100_000  # a rank correlation takes this many of each set, as millions are slow


def compare_engines(
    task: Task, data: Pair, y: Array | None, foreign: Mapping[str, Pair], shifts: Mapping[str, Pair]
) -> Report:
    """``y`` is as ``read_data_for`` gives it."""
    floats, fixeds = data
    exact, fixed = (measure_quality(task, outputs, y) for outputs in data)
    accepted, names = {}, _built(task, fixeds)
    if "reject" in fixeds:
        accepted["share"] = Figure(*(metrics.average(~out["reject"]) for out in data))
        accepted["risk"] = Figure(exact.accepted_risk, fixed.accepted_risk)
    return Report(
        task=task,
        samples=row_count(floats),
        quality=_paired(exact.figures, fixed.figures),
        label_agreement=(
            None if task in NUMERIC_TASKS else metrics.agreement(floats["label"], fixeds["label"])
        ),
        scores={name: _score(task, name, data, list(foreign.values())) for name in names},
        foreign={source: _foreign_set(task, data, pair) for source, pair in foreign.items()},
        shifts={source: _foreign_set(task, data, pair) for source, pair in shifts.items()},
        disagreement=_paired(exact.disagreement, fixed.disagreement),
        accepted=accepted,
        reliability=_curves(exact.reliability, fixed.reliability),
        risk_coverage=_curves(exact.risk_coverage, fixed.risk_coverage),
        out_of_range=_out_of_range(fixeds),
    )


def telling_score(task: Task, members: int) -> str:
    """The score by whose AUROC a model is judged: its members' disagreement, if it has several.

    An autoencoder's is its error.
    """
    if members == 1 or task == "reconstruction":
        return SCORES[task][0]
    return "epistemic" if task == "regression" else "mutual_information"


def per_sample(name: str, outputs: Outputs) -> Array:
    """One value of a score for each sample: the mean over its targets or pixels."""
    scores = outputs[name]
    return np.asarray(scores.reshape(len(scores), -1).mean(axis=1, dtype=np.float64))


def _built(task: Task, outputs: Outputs) -> list[str]:
    return [name for name in SCORES[task] if name in outputs]


def _paired(
    floats: Mapping[str, float | None], fixeds: Mapping[str, float | None]
) -> dict[str, Figure]:
    return {name: Figure(floats[name], fixeds[name]) for name in floats}


def _curves(floats: Points, fixeds: Points) -> Curves | None:
    return Curves(floats, fixeds) if floats and fixeds else None


def _score(task: Task, name: str, data: Pair, foreign: list[Pair]) -> Score:
    values = _some_pixels if task == "segmentation" else _samples
    ranked = [values(name, pair) for pair in (data, *foreign)]
    together = np.concatenate(ranked, axis=1)
    return Score(
        mean=Figure(*map(metrics.average, _samples(name, data))),
        rank_correlation=metrics.rank_correlation(*ranked[0]),
        rank_correlation_with_foreign=metrics.rank_correlation(*together) if foreign else None,
    )


def _foreign_set(task: Task, data: Pair, foreign: Pair) -> ForeignSet:
    auroc = {
        name: Figure(*map(metrics.auroc, _samples(name, data), _samples(name, foreign)))
        for name in _built(task, data[1])
    }
    change = Figure(None, None)
    if first := next(iter(auroc), None):
        both = _samples(first, data), _samples(first, foreign)
        change = Figure(*map(metrics.relative_change, *both))
    rows, rejected = row_count(foreign[0]), None
    # An AUROC varies no more than a share of as many trials as the smaller set has rows.
    trials = min(rows, row_count(data[0]))
    intervals = {name: wilson(figure.fixed_point, trials) for name, figure in auroc.items()}
    if "reject" in foreign[1]:
        rejected = Figure(*(metrics.average(out["reject"]) for out in foreign))
        intervals["rejected"] = wilson(rejected.fixed_point, rows)
    return ForeignSet(
        samples=rows,
        auroc=auroc,
        relative_change=change,
        rejected=rejected,
        intervals=intervals,
        out_of_range=_out_of_range(foreign[1]),
    )


def _out_of_range(fixeds: Outputs) -> Flagged | None:
    if "out_of_range" not in fixeds:
        return None
    flags = fixeds["out_of_range"]
    return Flagged(float(flags.mean()), wilson(float(flags.mean()), len(flags)))


def _samples(name: str, engines: Pair) -> Array:
    """A score as [engine, sample]."""
    return np.stack([per_sample(name, out) for out in engines])


def _some_pixels(name: str, engines: Pair) -> Array:
    """A score as [engine, pixel], at the same random pixels for both."""
    count = engines[0][name].size
    picks = np.random.default_rng(0).choice(count, min(count, _RANKED_PIXELS), replace=False)
    return np.stack([out[name].ravel()[picks] for out in engines])
