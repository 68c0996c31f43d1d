"""Chooses the scores of uncertainty that a kernel builds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.heads import NamedHeads
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.outputs import qualified

Wanted = Mapping[str, tuple[str, ...]]  # scores, by the name of their output


def wanted_scores(names: Iterable[str], offered: Mapping[str, Sequence[str]]) -> Wanted:
    """A name without its output's is for every output that has such a score."""
    names = [names] if isinstance(names, str) else [*names]
    known = [qualified(output, score) for output, own in offered.items() for score in own]
    if not names:
        raise InputError(f"{Flag.SCORES} names no score. Use one or more of {', '.join(known)}.")
    for name in names:
        if name not in known and not any(name in own for own in offered.values()):
            raise InputError(
                f"This model has no score {name!r} for {Flag.SCORES}. Use one or more of "
                f"{', '.join(known)}. The mean and the label are always built."
            )
    return {
        output: tuple(score for score in own if {score, qualified(output, score)} & {*names})
        for output, own in offered.items()
    }


def with_scores(graph: IntGraph, wanted: Wanted | None) -> IntGraph:
    if wanted is None:
        return graph
    heads = tuple(replace(head, wanted=wanted[name]) for name, head in graph.heads.items())
    if isinstance(graph.head, NamedHeads):
        return replace(graph, head=replace(graph.head, heads=heads))
    return replace(graph, head=heads[0])


def left_out(graph: IntGraph) -> set[str]:
    """The scores that the model has, and its kernel does not build."""
    every = {qualified(name, s) for name, head in graph.heads.items() for s in head.all_scores}
    return every - set(graph.scores)
