"""Sizes the FIFOs, so that no design deadlocks or misses its interval.

Suppose that every stream spreads its frame evenly over the interval, with some lag behind its
stage's input. Every stage can keep that pace. Working back from the output gives the latest time at
which each stream may run, and a FIFO after each fork holds what one branch needs later than the
other. Running early never delays a dataflow design, so these FIFOs also allow the interval.
"""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from tinyde_hls.kernels.common.timing import memory_depth
from tinyde_hls.kernels.common.unit import SPARE_WORDS
from tinyde_hls.kernels.fifo import Fifo
from tinyde_hls.kernels.slots import Slots
from tinyde_hls.schedule.records import Stage
from tinyde_hls.targets.families import Family


def size_fifos(stages: Sequence[Stage], family: Family) -> dict[str, Fifo]:
    """For each stream that needs one, by its name."""
    depths = Counter[str]()
    for stage in stages:
        ports = stage.inputs | stage.outputs
        depths.update({ports[port].name: depth for port, depth in stage.buffering.bursts.items()})
        # An ECP5 is too slow to stall several large stages at once, and a FIFO registers its ready.
        if family.is_ecp5 and stage.buffering.slow_to_stall:
            depths.update({stream.name: SPARE_WORDS for stream in stage.outputs.values()})
    slots = stages[-2]
    if isinstance(slots.kernel, Slots) and slots.kernel.total_beats == 1:
        del depths[slots.inputs["in"].name]  # the port sends a one-beat result without a pause
    interval = max(stage.cycles for stage in stages)
    # A stalled pipeline's registers may be empty, so the depths must also suffice without them.
    branches = _branch_depths(stages, set(), 0)
    # Each new FIFO delays its own branch, which the other may then have to wait for.
    queued = None
    while queued != (queued := {*depths, *branches}):
        branches |= _branch_depths(stages, queued, 1 / interval)
    depths.update(branches)
    streams = (stream for stage in stages for stream in stage.outputs.values())
    return {
        stream.name: Fifo(stream.flow.bits, memory_depth(depths[stream.name]))
        for stream in streams
        if stream.name in depths
    }


def _branch_depths(stages: Sequence[Stage], queued: set[str], cycle: float) -> Counter[str]:
    """Times are in intervals before the output, and ``cycle`` is one cycle's share of one."""
    depths = Counter[str]()
    due = {"y": 0.0}
    for stage in reversed(stages):
        earliest = max(due[stream.name] for stream in stage.outputs.values())
        for stream in stage.outputs.values() if len(stage.outputs) > 1 else ():
            if wait := earliest - due[stream.name]:
                depths[stream.name] = ceil(wait * stream.flow.words) + SPARE_WORDS
        start = earliest + stage.buffering.lag + stage.kernel.latency * cycle
        for stream in stage.inputs.values():
            due[stream.name] = start + Fifo.latency * cycle * (stream.name in queued)
    return depths
