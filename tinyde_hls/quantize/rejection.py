"""Calibrates the threshold above which the kernel rejects an input."""

import logging
from dataclasses import replace
from math import ceil

import numpy as np

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.golden import model as golden
from tinyde_hls.ir.arrays import Array, Codes, batches
from tinyde_hls.ir.host import encode
from tinyde_hls.ir.int_graph import IntGraph, Reject
from tinyde_hls.ir.scores import left_out

_log = logging.getLogger("tinyde_hls")

MOST_ROWS = 10_000
_ROUNDING = 1e-9  # 0.9 * 10 must not round up to 10


def check_coverage(coverage: float | None, score: str | None) -> None:
    if coverage is None and score is not None:
        raise InputError(f"{Flag.REJECT_ON} needs a threshold; add {Flag.COVERAGE}, such as 0.95.")
    if coverage is not None and not 0 < coverage < 1:
        raise InputError(
            f"{Flag.COVERAGE} is {coverage}; give the share of inputs to accept, between 0 and 1, "
            "such as 0.95."
        )


def with_reject(graph: IntGraph, x: Array, coverage: float, score: str | None) -> IntGraph:
    """The graph with a threshold that accepts, on average, ``coverage`` of inputs like ``x``."""
    score = score or graph.scores[0]
    if score in left_out(graph):
        raise InputError(
            f"{Flag.REJECT_ON} {score} needs a score that is not built. Add it to {Flag.SCORES}, "
            f"or reject on {' or '.join(graph.scores)}."
        )
    if score not in graph.scores:
        raise InputError(
            f"This model has no score {score!r} for {Flag.REJECT_ON}. Use one of "
            f"{', '.join(graph.scores)}."
        )
    rows = np.sort(np.random.default_rng(0).permutation(len(x))[:MOST_ROWS])
    # A new input is as likely to fall in any of the n + 1 gaps between n scores.
    rank = ceil((len(rows) + 1) * coverage - _ROUNDING)
    if rank > len(rows):
        needed = ceil(coverage / (1 - coverage) - _ROUNDING)
        remedy = f"Give more with {Flag.DATA}, or lower" if needed <= MOST_ROWS else "Lower"
        raise InputError(
            f"{Flag.COVERAGE} {coverage} needs {needed:,} inputs to find its threshold, and has "
            f"{len(rows):,}. {remedy} the coverage."
        )
    totals = _totals_in_range(graph, x, rows, score)
    if len(totals) < rank:  # the others are rejected whatever their score
        _log.warning(
            f"{len(rows) - len(totals):,} of the {len(rows):,} inputs for the threshold are out of "
            f"range, so the kernel will accept less than {Flag.COVERAGE} {coverage}. Generate the "
            f"design with inputs like them in {Flag.DATA}"
        )
    if not len(totals):
        raise InputError(
            f"Every input is out of the design's range. Check the scale of {Flag.DATA}."
        )
    if totals[0] == totals[-1]:
        raise InputError(
            f"The score {score!r} is the same for every input, so it cannot tell which to reject. "
            f"Choose another with {Flag.REJECT_ON}, or use more members."
        )
    return replace(graph, reject=Reject(score, int(totals[:rank][-1]), coverage))


def _totals_in_range(graph: IntGraph, x: Array, rows: Codes, score: str) -> Codes:
    """The sorted scores of those ``rows`` that do not set ``out_of_range``."""
    totals = []
    for part in batches(len(rows), golden.batch_size(graph)):
        outputs = golden.run(graph, encode(graph.input, x[rows[part]]), part.start)
        sums = outputs[score].reshape(len(outputs[score]), -1).sum(axis=1)
        totals.append(sums[outputs.get("out_of_range", 0 * sums) == 0])
    return np.sort(np.concatenate(totals))
