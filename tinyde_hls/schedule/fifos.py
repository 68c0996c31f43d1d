"""Sizes the FIFOs, so that no design deadlocks or misses its interval.

Suppose that every stream spreads its frame evenly over the interval, with some lag behind its
stage's input. Every stage can keep that pace. Working back from the output gives the latest time at
which each stream may run, and a FIFO after each fork holds what one branch needs later than the
other. Running early never delays a dataflow design, so these FIFOs also allow the interval.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import ceil

from tinyde_hls.kernels.common.unit import SPARE_WORDS
from tinyde_hls.schedule.records import Stage


def burst_depths(stages: Sequence[Stage], free: Collection[str]) -> Counter[str]:
    """By stream. A burst on a ``free`` one goes on to the buffer that ends its run."""
    depths = Counter[str]()
    for stage in stages:
        for port, depth in stage.buffering.bursts.items():
            if port in stage.inputs:
                depths[stage.inputs[port].name] += depth
            elif stage.outputs[port].name not in free:
                depths[stage.outputs[port].name] += depth
    return depths


def branch_depths(
    stages: Sequence[Stage], queued: Collection[str], delays: Mapping[str, int], *, fifo_cycles: int
) -> Counter[str]:
    """The ``queued`` streams have a FIFO already, and others the ``delays`` of their slices."""
    interval = max(stage.cycles for stage in stages)
    # A stalled pipeline's registers may be empty, so the depths must also suffice without them.
    branches = _branch_depths(stages, {}, 0)
    # Each new FIFO delays its own branch, which the other may then have to wait for.
    with_fifo = None
    while with_fifo != (with_fifo := {*queued, *branches}):
        cycles = {**delays, **dict.fromkeys(with_fifo, fifo_cycles)}
        branches |= _branch_depths(stages, cycles, 1 / interval)
    return branches


def _branch_depths(
    stages: Sequence[Stage], delays: Mapping[str, int], cycle: float
) -> Counter[str]:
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
            due[stream.name] = start + delays.get(stream.name, 0) * cycle
    return depths
