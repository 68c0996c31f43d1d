"""Keeps of an engine's outputs only what the report reads, a batch at a time.

The members' logits and the probabilities of every class at every pixel run to gigabytes.
"""

from collections.abc import Callable, Iterable, Mapping
from math import prod

import numpy as np

from tinyde_hls.data import Signature
from tinyde_hls.ir.arrays import Array, batches
from tinyde_hls.ir.model import NUMERIC_TASKS, Task
from tinyde_hls.ir.outputs import results_of

Outputs = Mapping[str, Array]
Pair = tuple[Outputs, Outputs]  # condensed: the float engine's, then the fixed-point one's

_OUTPUTS_PER_BATCH = 1 << 22


def row_count(outputs: Outputs) -> int:
    return len(next(values for name, values in outputs.items() if name != "members"))


def run_for(output: str, run: Callable[[Array, int], Outputs]) -> Callable[[Array, int], Outputs]:
    """The engine, as if that were the model's only output."""
    return lambda x, first: results_of(output, run(x, first))


def condensed_run(
    run: Callable[[Array, int], Outputs],
    signature: Signature,
    members: int,
    x: Array,
    y: Array | None,
) -> Outputs:
    """In batches, so that the members' outputs at every pixel are never all in memory."""
    outputs = members * signature.outputs * prod(signature.map_shape)
    parts = batches(len(x), max(1, _OUTPUTS_PER_BATCH // outputs))
    return condensed(signature.task, (run(x[part], part.start) for part in parts), y)


def condensed(task: Task, runs: Iterable[Outputs], y: Array | None) -> Outputs:
    """Joins the batches' outputs, without the members' own.

    Three arrays replace the class probabilities: ``confidence``, the largest; ``likelihood``, the
    true class's, which is NaN where the label is ignored; and ``brier``, the Brier score.
    """
    parts: list[dict[str, Array]] = []
    start = 0
    for outputs in runs:
        part = {name: values for name, values in outputs.items() if name != "members"}
        stop = start + row_count(part)
        if task == "multilabel":
            part |= _of_each_label(part.pop("mean"), None if y is None else y[start:stop])
        elif task not in NUMERIC_TASKS:
            probabilities = part.pop("mean")
            part["label"] = part["label"].astype(np.min_scalar_type(probabilities.shape[1]))
            if y is not None:
                part["likelihood"] = _likelihood(probabilities, y[start:stop])
                part["confidence"] = probabilities.max(axis=1)
                part["brier"] = np.square(probabilities).sum(axis=1) - 2 * part["likelihood"] + 1
        if task == "segmentation":
            part |= {n: v.astype(np.float32) for n, v in part.items() if v.dtype.kind == "f"}
        parts.append(part)
        start = stop
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _of_each_label(probabilities: Array, y: Array | None) -> dict[str, Array]:
    if y is None:
        return {}
    likelihood = np.where(y == 1, probabilities, 1 - probabilities)
    return {
        "likelihood": likelihood,
        "confidence": np.maximum(probabilities, 1 - probabilities),
        "brier": 2 * np.square(1 - likelihood),  # over both classes, as for a binary head
    }


def _likelihood(probabilities: Array, y: Array) -> Array:
    counts = y < probabilities.shape[1]
    picked = np.take_along_axis(probabilities, np.where(counts, y, 0)[:, None], axis=1)
    return np.where(counts, picked[:, 0], np.nan)
