"""Figures of merit. One that is undefined for its input is None, never NaN."""

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.formats import PROBABILITY_BITS

# Fixed point rounds smaller probabilities to 0. Both engines get the floor, to stay comparable.
PROBABILITY_FLOOR = 2.0**-PROBABILITY_BITS
_Z_95 = float(stats.norm.ppf(0.975))


def agreement(labels: Array, other: Array) -> float:
    return float(np.mean(labels == other))


def class_nll(likelihood: Array) -> float | None:
    """The mean negative logarithm of the true classes' probabilities, in nats."""
    return finite(-np.log(np.maximum(likelihood, PROBABILITY_FLOOR)).mean(dtype=np.float64))


def mean_iou(labels: Array, y: Array) -> float:
    """Intersection over union of all pixels together, averaged over the classes that occur."""
    classes = int(max(labels.max(), y.max())) + 1
    said, true, both = (
        np.bincount(each, minlength=classes) for each in (labels, y, y[labels == y])
    )
    either = said + true - both
    return float(np.mean(both[either > 0] / either[either > 0]))


def rmse(mean: Array, y: Array) -> float | None:
    return finite(np.sqrt(np.mean((mean - y) ** 2)))


def gaussian_nll(mean: Array, variance: Array, y: Array) -> float | None:
    """In nats for each target value. A variance of zero has no density."""
    if np.any(variance <= 0):
        return None
    return finite(np.mean(np.log(2 * np.pi * variance) + (y - mean) ** 2 / variance) / 2)


def coverage_95(mean: Array, variance: Array, y: Array) -> float | None:
    """The share of targets inside the central 95% interval of the predicted Gaussian."""
    if not np.any(variance > 0):
        return None
    return float(np.mean(np.abs(y - mean) <= _Z_95 * np.sqrt(variance)))


def rank_correlation(scores: Array, other: Array) -> float | None:
    """Spearman's coefficient."""
    if not (_has_order(scores) and _has_order(other)):
        return None
    return finite(stats.spearmanr(scores, other).statistic)


def auroc(familiar: Array, foreign: Array) -> float | None:
    """The chance that a foreign sample scores higher than a familiar one; ties count half."""
    scores = np.concatenate([familiar, foreign])
    if not _has_order(scores):
        return None
    return float(roc_auc_score(np.arange(len(scores)) >= len(familiar), scores))


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _has_order(scores: Array) -> bool:
    return bool(np.isfinite(scores).all() and scores.min() < scores.max())
