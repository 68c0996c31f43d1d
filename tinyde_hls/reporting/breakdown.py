"""The figures with their confidence intervals: of the whole, and of each class or output.

A mean over all rows hides a rare class that is lost, and one over all outputs a small one.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from tinyde_hls.data import Signature
from tinyde_hls.ir.arrays import Array
from tinyde_hls.reporting import metrics
from tinyde_hls.reporting.condensing import Outputs, Pair, row_count
from tinyde_hls.reporting.intervals import (
    CONFIDENCE,
    DEVIATIONS,
    Bootstrap,
    Draws,
    Estimate,
    estimate,
    quotient,
    share_of,
)
from tinyde_hls.reporting.quality import FIGURES
from tinyde_hls.reporting.report import ClassFigures, OutputFigures

Figures = dict[str, Draws]


@dataclass(frozen=True)
class Breakdown:
    intervals: dict[str, Estimate]
    classes: list[ClassFigures] = field(default_factory=list)
    outputs: list[OutputFigures] = field(default_factory=list)


def break_down(signature: Signature, engines: Pair, y: Array | None) -> Breakdown:
    """``y`` is as ``read_data_for`` gives it."""
    bootstrap = Bootstrap(row_count(engines[0]), is_series=signature.window is not None)
    if signature.task == "reconstruction":
        found = _of_reconstructions(signature, bootstrap, engines)
    else:
        measure = _of_values if signature.task == "regression" else _of_labels
        found = measure(signature, bootstrap, engines, y)
    if "reject" in engines[1]:
        rows = bootstrap.total(np.ones(len(engines[1]["reject"])))
        accepted = (share_of(bootstrap.total(~out["reject"]), rows) for out in engines)
        found.intervals["accepted_share"] = estimate(*accepted)
    return found


def figure_draws(signature: Signature, outputs: Outputs, y: Array) -> Figures:
    """The task's figures from one engine. Those of any two on the same rows can be subtracted."""
    bootstrap = Bootstrap(len(y), is_series=signature.window is not None)
    if signature.task == "regression":
        return _value_figures(bootstrap, outputs, y.reshape(outputs["mean"].shape))[0]
    by_class = _class_figures(bootstrap, outputs["label"], y, signature.outputs)
    return _label_figures(bootstrap, outputs, y, by_class["iou"])


def _of_labels(
    signature: Signature, bootstrap: Bootstrap, engines: Pair, y: Array | None
) -> Breakdown:
    count, labels = signature.outputs, engines[0]["label"]
    # Without labels, float's answers stand in, which still shows a class that fixed point loses.
    truth = labels if y is None else y
    counts = truth < count  # false at ignored pixels
    if signature.task == "multilabel":
        by_class = [_yes_figures(bootstrap, out["label"], truth) for out in engines]
        sizes = truth.sum(axis=0)
    else:
        by_class = [_class_figures(bootstrap, out["label"], truth, count) for out in engines]
        sizes = np.bincount(truth[counts], minlength=count)
    names = ("recall", "precision", *(["iou"] if signature.task == "segmentation" else []))
    classes = [
        ClassFigures(
            name=name,
            samples=int(samples),
            figures={n: estimate(by_class[0][n][at], by_class[1][n][at]) for n in names},
        )
        for at, (name, samples) in enumerate(
            zip(signature.class_names or map(str, range(count)), sizes, strict=True)
        )
    ]
    values = bootstrap.total(np.ones(labels.shape, bool))
    agreements = (share_of(bootstrap.total(out["label"] == labels), values) for out in engines)
    intervals = {"label_agreement": estimate(*agreements)}
    if y is not None and counts.any():
        floats, fixeds = (
            _label_figures(bootstrap, out, y, own["iou"])
            for out, own in zip(engines, by_class, strict=True)
        )
        intervals |= _estimates(signature, floats, fixeds)
    return Breakdown(intervals, classes=classes)


def _class_figures(bootstrap: Bootstrap, labels: Array, truth: Array, count: int) -> Figures:
    counts = truth < count
    true, said = (bootstrap.by_bin(each, count, counts) for each in (truth, labels))
    return _shares(bootstrap.by_bin(labels, count, labels == truth), true=true, said=said)


def _yes_figures(bootstrap: Bootstrap, labels: Array, truth: Array) -> Figures:
    """Of each label of a multi-label head."""
    both, true, said = map(bootstrap.totals, (labels * truth, truth, labels))
    return _shares(both, true=true, said=said)


def _shares(both: Array, *, true: Array, said: Array) -> Figures:
    return {
        "recall": share_of(both, true),
        "precision": share_of(both, said),
        "iou": share_of(both, true + said - both),
    }


def _defined_mean(values: Array) -> Array:
    return quotient(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1))


def _label_figures(bootstrap: Bootstrap, outputs: Outputs, y: Array, iou: Draws) -> Figures:
    counts, is_right = ~np.isnan(outputs["likelihood"]), outputs["label"] == y
    labelled = bootstrap.total(counts)

    def mean(values: Array) -> Draws:
        return Draws(quotient(bootstrap.total(np.where(counts, values, 0)), labelled))

    accuracy = share_of(bootstrap.total(is_right), labelled)
    figures = {
        "accuracy": accuracy,
        "pixel_accuracy": accuracy,
        "miou": Draws(_defined_mean(iou.values)),
        "nll": mean(-np.log(np.maximum(outputs["likelihood"], metrics.PROBABILITY_FLOOR))),
        "brier": mean(outputs["brier"]),
    }
    bins, excess = metrics.confidence_bins(outputs["confidence"]), outputs["confidence"] - is_right
    gaps = bootstrap.by_bin(bins, metrics.CONFIDENCE_BINS, counts * excess)
    gaps = quotient(gaps, labelled[:, None])
    # Noise in any bin adds to this error, so its resamplings lie above it. The error can move no
    # further than all the bins' gaps do together, which gives the interval.
    margin = float(np.nanquantile(np.abs(gaps - gaps[0]).sum(axis=1), CONFIDENCE))
    figures["calibration_error"] = Draws(np.abs(gaps).sum(axis=1), margin=margin)
    if "reject" in outputs:
        accepted = counts & ~outputs["reject"].reshape(-1, *[1] * (y.ndim - 1))
        figures["accepted_risk"] = share_of(*map(bootstrap.total, (accepted & ~is_right, accepted)))
    return figures


def _of_reconstructions(signature: Signature, bootstrap: Bootstrap, engines: Pair) -> Breakdown:
    """The error is the one output, and its root the RMSE."""
    name = "reconstruction_error"

    def rmse(outputs: Outputs, rows: Array) -> Draws:
        return Draws(np.sqrt(quotient(*map(bootstrap.total, (outputs[name] * rows, rows)))))

    floats, fixeds = ({"mean": outputs[name][:, None]} for outputs in engines)
    found = _of_values(replace(signature, target_name=name), bootstrap, (floats, fixeds), None)
    found.intervals["rmse"] = estimate(*(rmse(out, np.ones(len(out[name]))) for out in engines))
    if "reject" in engines[1]:
        found.intervals["accepted_risk"] = estimate(*(rmse(out, ~out["reject"]) for out in engines))
    return found


def _of_values(
    signature: Signature, bootstrap: Bootstrap, engines: Pair, y: Array | None
) -> Breakdown:
    exact, fixed = (out["mean"] for out in engines)
    wholes: list[Figures] = [{}, {}]
    parts: list[Figures] = [{}, {}]
    if y is not None:
        found = [_value_figures(bootstrap, out, y.reshape(exact.shape)) for out in engines]
        wholes, parts = map(list, zip(*found, strict=True))
    errors, spans = np.abs(fixed - exact), np.ptp(exact, axis=0)
    rms = quotient(np.sqrt(np.square(errors).mean(axis=0)), exact.std(axis=0) * (spans > 0))
    worst = quotient(errors.max(axis=0), spans)
    is_constant = (np.ptp(fixed, axis=0) == 0) & (spans > 0)
    outputs = [
        OutputFigures(
            name=(signature.outputs == 1 and signature.target_name) or str(at),
            error=metrics.finite(rms[at]),
            worst_error=metrics.finite(worst[at]),
            is_constant=bool(is_constant[at]),
            figures={n: estimate(parts[0][n][at], parts[1][n][at]) for n in parts[0]},
        )
        for at in range(signature.outputs)
    ]
    return Breakdown(_estimates(signature, *wholes), outputs=outputs)


def _value_figures(bootstrap: Bootstrap, outputs: Outputs, y: Array) -> tuple[Figures, Figures]:
    """Of all outputs together, and of each."""
    squares = np.square(outputs["mean"] - y)
    variance, rows = outputs.get("variance", np.zeros(y.shape)), bootstrap.totals(np.ones(y.shape))
    inside = bootstrap.totals(squares <= DEVIATIONS**2 * variance)
    judged = rows * (variance > 0).any()  # a model with no variance at all claims no interval
    positive = np.where(variance > 0, variance, np.nan)
    nll = bootstrap.total(np.log(2 * np.pi * positive) + squares / positive) / 2
    each = bootstrap.totals(squares) / rows
    whole = {
        "rmse": Draws(np.sqrt(each.mean(axis=1))),
        "nll": Draws(nll / rows.sum(axis=1)),
        "coverage_95": share_of(inside.sum(axis=1), judged.sum(axis=1)),
    }
    if "reject" in outputs:
        accepted = ~outputs["reject"]
        sums = map(bootstrap.total, (accepted * squares.mean(axis=1), accepted))
        whole["accepted_risk"] = Draws(np.sqrt(quotient(*sums)))
    return whole, {"rmse": Draws(np.sqrt(each)), "coverage_95": share_of(inside, judged)}


def _estimates(signature: Signature, floats: Figures, fixeds: Figures) -> dict[str, Estimate]:
    names = (*FIGURES[signature.task], "accepted_risk")
    return {n: estimate(floats[n], fixeds[n]) for n in names if n in floats and n in fixeds}
