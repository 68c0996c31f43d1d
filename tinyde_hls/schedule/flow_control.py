"""Decides what stands between the stages: valves, FIFOs and register slices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tinyde_hls.kernels.common.timing import memory_depth
from tinyde_hls.kernels.common.unit import Valved
from tinyde_hls.kernels.fifo import Fifo
from tinyde_hls.kernels.slice import Slice
from tinyde_hls.kernels.slots import Slots
from tinyde_hls.kernels.window import LineBuffer
from tinyde_hls.schedule.fifos import branch_depths, burst_depths
from tinyde_hls.schedule.records import Run, Stage
from tinyde_hls.schedule.runs import find_chains
from tinyde_hls.schedule.slices import place_slices

_SHALLOW_WORDS = 32  # a deeper FIFO may well be in block RAM


@dataclass(frozen=True)
class FlowControl:
    stages: tuple[Stage, ...]  # with the valves and the slack that their line buffers need
    runs: tuple[Run, ...]
    fifos: dict[str, Fifo]
    slices: dict[str, Slice]


def control_flow(stages: Sequence[Stage], *, falls_through: bool, deep: bool) -> FlowControl:
    """With ``falls_through``, the FIFO after a head takes no cycles, for a longer logic delay."""
    readers = {stream.name: stage for stage in stages for stream in stage.inputs.values()}
    chains = list(find_chains(stages))
    free = {name for chain in chains for name in chain.run.streams}
    ends = {chain.end.name for chain in chains}
    depths = burst_depths(stages, free)
    queued = {*depths, *(n for n in ends if not isinstance(readers[n].kernel, LineBuffer))}
    delays = {
        n: s.latency for n, s in place_slices(stages, free=free, queued=queued, deep=deep).items()
    }
    slowest = Fifo(1, 2, distant=deep)
    depths.update(branch_depths(stages, queued, delays, fifo_cycles=slowest.latency))

    kernels = {stage.name: stage.kernel for stage in stages}
    interval, slacks, quick = max(stage.cycles for stage in stages), {}, set()
    for chain in chains:
        first, end, reader = chain.stages[0].name, chain.end.name, readers[chain.end.name].name
        if isinstance(source := kernels[first], Valved):
            kernels[first] = replace(source, group=chain.valve.group, period=chain.valve.period)
        slack, headroom = chain.slack(delays), chain.headroom(delays, interval)
        if isinstance(ring := kernels[reader], LineBuffer):
            kernels[reader] = ring.with_room(headroom, slack=slack)
        else:
            depths[end] += headroom + slack
            slacks[end] = slack
            if falls_through and isinstance(ring, Slots) and chain.stages[-1].kernel.latency:
                quick.add(end)
    fifos = {
        stream.name: Fifo(
            stream.flow.bits,
            memory_depth(depths[stream.name]),
            slack=slacks.get(stream.name, 0),
            falls_through=stream.name in quick,
            distant=deep and depths[stream.name] > _SHALLOW_WORDS,
        )
        for stage in stages
        for stream in stage.outputs.values()
        if stream.name in depths
    }
    return FlowControl(
        stages=tuple(replace(stage, kernel=kernels[stage.name]) for stage in stages),
        runs=tuple(chain.run for chain in chains),
        fifos=fifos,
        slices=place_slices(stages, free=free, queued=fifos, deep=deep),
    )
