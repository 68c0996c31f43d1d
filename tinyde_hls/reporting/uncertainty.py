"""The uncertainty head in float64: the reference that the fixed-point head is measured against."""

import numpy as np

from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.model import Head, Standardization
from tinyde_hls.ir.units import members_in_user_units


def float_outputs(members: Array, head: Head, targets: Standardization | None) -> dict[str, Array]:
    """The kernel's outputs, and ``members``, from the members' raw outputs [M, N, K]."""
    raw = np.asarray(members, dtype=np.float64)
    if head == "logits":
        scores = _class_scores(raw)
    elif head == "binary":
        scores = _class_scores(np.concatenate([np.zeros_like(raw), raw], axis=-1))
    else:
        scores = _regression_scores(raw, head, targets)
    return {"members": members_in_user_units(raw, head, targets), **scores}


def _class_scores(logits: Array) -> dict[str, Array]:
    """A confident member's p rounds to 1, so q = 1 - p is carried beside it, unrounded."""
    p, q = _softmax_and_complement(logits)
    mean, mean_q = _member_mean(p), _member_mean(q)
    entropy = _entropy(mean, mean_q)
    deviation = np.where(mean > 0.5, mean_q - q, p - mean)
    return {
        "mean": mean,
        "label": mean.argmax(axis=-1),
        "entropy": entropy,
        "mutual_information": np.maximum(entropy - _member_mean(_entropy(p, q)), 0.0),
        "max_disagreement": np.ptp(deviation, axis=0).max(axis=-1),
        "aleatoric": (p * q).sum(axis=-1).mean(axis=0),
        "epistemic": (deviation**2).sum(axis=-1).mean(axis=0),
    }


def _softmax_and_complement(logits: Array) -> tuple[Array, Array]:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    is_top = np.arange(logits.shape[-1]) == logits.argmax(axis=-1, keepdims=True)
    others = np.where(is_top, 0.0, powers).sum(axis=-1, keepdims=True)
    p = powers / (1 + others)
    return p, np.where(is_top, others / (1 + others), 1 - p)


def _entropy(p: Array, q: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = -p * np.where(p > 0.5, np.log1p(-q), np.log(p))
    return np.asarray(np.where(p == 0, 0.0, terms).sum(axis=-1))


def _member_mean(values: Array) -> Array:
    """Exact when the members are equal, so that their disagreement is 0 and not rounding noise."""
    return np.asarray(values[0] + (values - values[0]).mean(axis=0))


def _regression_scores(raw: Array, head: Head, targets: Standardization | None) -> dict[str, Array]:
    values, variances = raw, np.zeros_like(raw)
    if head == "mean-variance":
        values, variance_logits = np.split(raw, 2, axis=-1)
        variances = np.logaddexp(0.0, variance_logits)
    mean = _member_mean(values)
    scale = 1.0 if targets is None else np.square(targets.std, dtype=np.float64)
    aleatoric = variances.mean(axis=0) * scale
    epistemic = ((values - mean) ** 2).mean(axis=0) * scale
    return {
        "mean": members_in_user_units(mean, "values", targets),
        "variance": aleatoric + epistemic,
        "aleatoric": aleatoric,
        "epistemic": epistemic,
    }
