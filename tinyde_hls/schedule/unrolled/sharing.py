"""Finds the subexpressions that the outputs of a constant matrix share, with alkaid's solver."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.kernels.adders import Term

SOLVER_WEIGHTS = 4096  # at a time, as the solver's time grows with their square
EXTRA_DEPTH = 2  # adders by which sharing may lengthen the shortest possible path


@dataclass(frozen=True)
class Sharing:
    """Values are the inputs, numbered from 0, and ``sums``, each of which is used several times
    or is an output."""

    inputs: int
    sums: dict[int, list[Term]]  # in an order in which they can be computed
    outputs: list[Term | None]  # None for 0


def share_subexpressions(
    weight: Codes, input_bits: int, solved: Callable[[int], None] = lambda weights: None
) -> Sharing:
    """For a ``weight`` of [outputs, inputs]. ``solved`` is told the weights of each part done."""
    from alkaid.cmvm import cmvm_solve  # only the unrolled style needs it

    inputs = weight.shape[1]
    sharing = Sharing(inputs, {}, [])
    for rows in np.array_split(weight, min(len(weight), ceil(weight.size / SOLVER_WEIGHTS))):
        terms: list[Term | None] = [Term(value) for value in range(inputs)]
        for factor in cmvm_solve(
            np.ascontiguousarray(rows.T, np.float32),
            hard_dc=EXTRA_DEPTH,
            qintervals=[(0, 2**input_bits - 1, 1)] * inputs,
        ):
            terms = _append_factor(sharing, factor, terms)
        sharing.outputs.extend(terms)
        solved(rows.size)
    _open_private_sums(sharing)
    return sharing


def _append_factor(sharing: Sharing, factor: Any, inputs: list[Term | None]) -> list[Term | None]:
    """The solver splits a matrix into two factors, each a list of operations."""

    def scaled(term: Term | None, exponent: int, negative: bool) -> Term | None:
        return term and term.scaled(exponent, negative)

    terms: list[Term | None] = []
    for op in factor.ops:
        if not op.addr:
            terms.append(scaled(inputs[op.data[0]], factor.inp_shifts[op.data[0]], False))
            continue
        first, second = terms[op.addr[0]], scaled(terms[op.addr[1]], op.data[0], op.opcode == 1)
        if first and second:
            value = sharing.inputs + len(sharing.sums)
            sharing.sums[value] = [first, second]
            first = Term(value)
        terms.append(first or second)
    outputs = zip(factor.out_idxs, factor.out_shifts, factor.out_negs, strict=True)
    return [scaled(terms[at], shift, flip) if at >= 0 else None for at, shift, flip in outputs]


def _open_private_sums(sharing: Sharing) -> None:
    """Leaves the order of the additions open wherever nothing else reads their results."""
    sums = sharing.sums
    uses = Counter(term.value for terms in sums.values() for term in terms)
    uses.update({term.value: 2 for term in sharing.outputs if term})
    for value in [*sums]:
        opened = []
        for term in sums[value]:
            is_private = term.value in sums and uses[term.value] == 1
            parts = sums.pop(term.value) if is_private else [Term(term.value)]
            opened += [part.scaled(term.exponent, term.negative) for part in parts]
        sums[value] = opened
