"""The ways to fold the uncertainty heads and the output port, which sends their results in turn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.outputs import output_of, qualified
from tinyde_hls.kernels.common.options import MAX_BEAT_BITS, Flow, Option
from tinyde_hls.schedule.branches import Branch, foldings, in_slots, result_slots
from tinyde_hls.schedule.records import OutputPort

_AIMS: tuple[Callable[[Branch], tuple[int, int]], ...] = (
    lambda branch: (-branch.scored_words, branch.beats),  # the least arithmetic
    lambda branch: (branch.beats, -branch.scored_words),  # the shortest result
)


@dataclass(frozen=True, eq=False)
class HeadOption(Option):
    """A branch for each output, all with the same port. ``steps`` has those of all."""

    branches: dict[str, Branch]
    shares_status: bool = False  # the status word is in the last slot of the only beat

    @staticmethod
    def of(branches: dict[str, Branch]) -> "HeadOption":
        steps = tuple(step for branch in branches.values() for step in branch.steps)
        return HeadOption(next(iter(branches.values())).reads, steps, branches)

    @property
    def inputs(self) -> list[Flow]:
        return [branch.reads for branch in self.branches.values()]

    @property
    def beats(self) -> int:
        """Of one result, with its status word."""
        return sum(branch.beats for branch in self.branches.values()) + (not self.shares_status)

    @property
    def has_a_spare_slot(self) -> bool:
        """Whether all results and the status word would fit one beat."""
        scores = next(iter(self.branches.values())).score_slots
        return self.beats == 2 and scores.items + scores.tail < scores.slots

    @cached_property
    def cycles(self) -> int:
        return max(self.beats, *(flow.words for flow in self.flows))

    @property
    def delay(self) -> int:
        return max(branch.scored_words for branch in self.branches.values()) + self.beats


def head_options(
    graph: IntGraph, lanes: int, *, all_outputs: bool, deep: bool
) -> Iterator[HeadOption]:
    heads, judged = graph.heads, graph.reject and output_of(graph.reject.score)
    positions = graph.tensors[graph.raw_tensors[0]].positions
    ways = {
        name: [
            *foldings(head, graph.tensors[head.source], lanes, rejects=name == judged, deep=deep)
        ]
        for name, head in heads.items()
    }
    widest = max(own[0].flows[-1].range.signed_bits for own in ways.values())
    slot_bits = 32 if widest <= 32 else 64
    ports = [1 << power for power in range((MAX_BEAT_BITS // slot_bits).bit_length())]

    def branch(name: str, way: Option, slots: int) -> Branch:
        return in_slots(
            heads[name], way, positions, slots=slots, slot_bits=slot_bits, all_outputs=all_outputs
        )

    if len(heads) == 1:
        for way, slots in product(ways[""], ports):
            yield HeadOption.of({"": branch("", way, slots)})
        return
    for slots in ports:
        found = {name: [branch(name, way, slots) for way in own] for name, own in ways.items()}
        yield from _combinations(found)


def output_port(graph: IntGraph, option: HeadOption) -> OutputPort:
    slots: dict[str, Codes] = {}
    first = 0
    for output, branch in option.branches.items():
        for name, places in result_slots(graph.heads[output], branch, graph.members).items():
            slots[qualified(output, name)] = np.asarray(first + places)
        first += branch.beats * branch.score_slots.slots
    scores = branch.score_slots
    beat_bits = scores.slots * scores.slot_bits
    return OutputPort(beat_bits, scores.slot_bits, option.beats, branch.positions, slots)


def _combinations(found: dict[str, list[Branch]]) -> Iterator[HeadOption]:
    """All would be too many. For each limit on the cycles, every output follows the same aim."""
    found = {name: [b for b in own if b.is_buildable] or own for name, own in found.items()}
    limits = {max(one.cycles, one.beats) for own in found.values() for one in own}
    for limit, aim in product(sorted(limits), _AIMS):
        within = {
            name: [one for one in own if max(one.cycles, one.beats) <= limit]
            for name, own in found.items()
        }
        if all(within.values()):
            yield HeadOption.of({name: min(own, key=aim) for name, own in within.items()})
