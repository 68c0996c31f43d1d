"""The uncertainty head, from the members' raw codes [members, ..., outputs]."""

import numpy as np

from tinyde_hls.golden.arithmetic import evaluate, round_divide, round_shift
from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import CERTAIN, PROBABILITY_BITS
from tinyde_hls.ir.heads import ClassHead, ErrorHead, LabelHead, RegressionHead


def summarize(head: ClassHead | RegressionHead, raw: Codes) -> dict[str, Codes]:
    left_out = set(head.all_scores) - set(head.scores)
    return {name: codes for name, codes in _results(head, raw).items() if name not in left_out}


def _results(head: ClassHead | RegressionHead, raw: Codes) -> dict[str, Codes]:
    if isinstance(head, ErrorHead):
        scores = regression_scores(head, raw[..., 0])
        return {"reconstruction_error": scores["mean"], "epistemic": scores["variance"]}
    if isinstance(head, RegressionHead):
        return regression_scores(head, raw)
    if isinstance(head, LabelHead):
        return label_scores(head, raw)
    if head.binary:
        raw = np.concatenate([np.zeros_like(raw), raw], axis=-1)
    return class_scores(head, softmax(head, raw))


def softmax(head: ClassHead, logits: Codes) -> Codes:
    powers = evaluate(head.exp, logits.max(axis=-1, keepdims=True) - logits)
    reciprocal = evaluate(head.reciprocal, powers.sum(axis=-1, keepdims=True) - CERTAIN)
    return round_shift(powers * reciprocal, PROBABILITY_BITS)


def class_scores(head: ClassHead, p: Codes) -> dict[str, Codes]:
    """The members and their mean pass the same functions, so equal members score exactly 0."""
    members = len(p)
    mean = round_divide(p.sum(axis=0), members)
    entropy = evaluate(head.entropy, mean).sum(axis=-1)
    member_entropy = round_divide(evaluate(head.entropy, p).sum(axis=(0, -1)), members)
    aleatoric = round_divide(_bernoulli_variance(p).sum(axis=(0, -1)), members)
    return {
        "mean": mean,
        "label": mean.argmax(axis=-1),
        "entropy": entropy,
        "mutual_information": np.maximum(entropy - member_entropy, 0),
        "max_disagreement": np.ptp(p, axis=0).max(axis=-1),
        "aleatoric": aleatoric,
        "epistemic": np.maximum(_bernoulli_variance(mean).sum(axis=-1) - aleatoric, 0),
    }


def label_scores(head: LabelHead, logits: Codes) -> dict[str, Codes]:
    """Each label is two classes, "no" and "yes". The scores run over all of those."""
    pairs = softmax(head, np.stack([np.zeros_like(logits), logits], axis=-1))
    scores = class_scores(head, pairs.reshape(*logits.shape[:-1], -1))
    return {"mean": scores["mean"][..., 1::2], **{name: scores[name] for name in head.scores}}


def regression_scores(head: RegressionHead, raw: Codes) -> dict[str, Codes]:
    members = len(raw)
    values, variances = raw, np.zeros_like(raw)
    if head.softplus is not None:
        values, z = np.split(raw, 2, axis=-1)
        softplus = (np.maximum(z, 0) << head.fraction_bits) + evaluate(head.softplus, np.abs(z))
        variances = np.maximum(softplus, 1)
    total = values.sum(axis=0)
    aleatoric = round_divide(variances.sum(axis=0), members)
    epistemic = round_divide(members * (values**2).sum(axis=0) - total**2, members**2)
    return {
        "mean": round_divide(total, members),
        "variance": aleatoric + epistemic,
        "aleatoric": aleatoric,
        "epistemic": epistemic,
    }


def _bernoulli_variance(p: Codes) -> Codes:
    return round_shift(p * (CERTAIN - p), PROBABILITY_BITS)
