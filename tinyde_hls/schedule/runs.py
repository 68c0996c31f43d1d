"""Frees the pipelines of stalls.

A run is a chain of pipelines whose outputs are always ready, so synthesis removes their enables.
A valve at its start stops new words when the buffer at its end fills up, and that buffer has slack
for the words that are on their way. It is the next line buffer's ring, or else a FIFO.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, lcm

from tinyde_hls.kernels.common.unit import Handshake, Valved
from tinyde_hls.kernels.valve import CLOSING_CYCLES, OPENING_CYCLES, Valve
from tinyde_hls.schedule.records import Run, Stage, Stream


@dataclass(frozen=True)
class Chain:
    """A run, before its buffer is sized."""

    stages: Sequence[Stage]
    valve: Valve

    @property
    def end(self) -> Stream:
        return self.stages[-1].outputs["out"]

    @property
    def run(self) -> Run:
        first = self.stages[0]
        is_inside = isinstance(first.kernel, Valved)
        return Run(
            name=first.name,
            valve=None if is_inside else self.valve,
            start=next(iter(first.inputs.values())).name,
            streams=tuple(stage.outputs["out"].name for stage in self.stages),
        )

    def slack(self, delays: Mapping[str, int]) -> int:
        """The most words that reach the buffer after it has said that it is full."""
        cycles = CLOSING_CYCLES + sum(s.kernel.drain_cycles for s in self.stages)
        cycles += self._slice_cycles(delays)
        words = self.valve.most_words(cycles)
        for stage in self.stages:
            takes, sends = _ratio(stage)
            words = min(ceil(words / takes) * sends, cycles)
        return words

    def headroom(self, delays: Mapping[str, int], interval: int) -> int:
        """The words under way at an even pace. So many must not make the buffer say it is full."""
        after_valve = (stage for stage in self.stages if not isinstance(stage.kernel, Valved))
        lag = sum(stage.buffering.lag for stage in after_valve)
        cycles = OPENING_CYCLES + sum(s.kernel.latency for s in self.stages)
        cycles += self._slice_cycles(delays)
        return ceil((lag + cycles / interval) * self.end.flow.words) + 1

    def _slice_cycles(self, delays: Mapping[str, int]) -> int:
        return sum(delays.get(name, 0) for name in self.run.streams)


def find_chains(stages: Sequence[Stage]) -> Iterator[Chain]:
    readers = {stream.name: stage for stage in stages for stream in stage.inputs.values()}
    taken: set[Stage] = set()
    for stage in stages:
        is_pipeline = stage.kernel.handshake in (Handshake.PIPELINE, Handshake.JOINING)
        if stage not in taken and (is_pipeline or isinstance(stage.kernel, Valved)):
            chain = _longest_chain(stage, readers)
            taken.update(chain.stages)
            # A single register is cheaper to stall.
            if len(chain.stages) > 1 or stage.kernel.latency > 1:
                yield chain


def _longest_chain(first: Stage, readers: Mapping[str, Stage]) -> Chain:
    """A stage that sends more words than it takes joins only if its inputs can be spaced for it."""
    stages, valve = [first], Valve()
    # Each `group` words through the valve give `words` at the end of the chain.
    group, words = _ratio(first)
    word_cycles = ceil(words / group)  # the first stage can make the valve wait
    # A recurrent loop has no time to be paced, besides its own pauses.
    pauses = first.kernel.busy_cycles > 0 and not isinstance(first.kernel, Valved)
    while True:
        stage = readers[stages[-1].outputs["out"].name]
        if stage.kernel.handshake is not Handshake.PIPELINE:
            break
        takes, sends = _ratio(stage)
        if sends > takes and words > 1:
            break
        if sends > group * word_cycles * takes:
            if pauses or (valve != Valve() and valve.group != group):
                break
            valve = Valve(group, max(sends, valve.period))
        common = lcm(words, takes)
        group, words = group * common // words, sends * common // takes
        stages.append(stage)
    return Chain(stages, valve)


def _ratio(stage: Stage) -> tuple[int, int]:
    """The words that a burst takes, and those that it has. A valve inside a stage counts reads."""
    unit, sent = stage.kernel, stage.outputs["out"].flow.words
    taken = max(unit.busy_cycles, sent) if isinstance(unit, Valved) else stage.frame_words
    return taken * unit.burst // sent, unit.burst
