"""Estimates a program's cycles, by following its loads and steps through the memory model."""

from bisect import bisect_right
from dataclasses import dataclass

from tinyde_hls.schedule.tiled.array import BURST_WORDS, Memory
from tinyde_hls.schedule.tiled.engine import Engine
from tinyde_hls.schedule.tiled.image import pages
from tinyde_hls.schedule.tiled.instructions import LOAD_BYTES, PAGE_LOADS, Step, Target
from tinyde_hls.schedule.tiled.layout import Runs
from tinyde_hls.schedule.tiled.program import Program

# The cycles of the Verilog's own pipelines.
_ISSUE, _QUEUE, _STORE = 6, 8, 7


@dataclass
class Timing:
    """For each step."""

    retired: list[float]
    arithmetic: list[int]  # the array's cycles
    words: list[int]  # read for it, and written by it


class _Bus:
    """Writes go first, so a read gets what the steps' stores leave of each cycle.

    With two ``ports`` the memory is fast enough for both at once.
    """

    def __init__(self, ports: float) -> None:
        self._ports = ports
        self._ends: list[float] = []
        self._spans: list[tuple[float, float]] = []  # each one's start, and the share that is left

    def write(self, start: float, end: float, cycles: float) -> None:
        start = max(start, self._ends[-1] if self._ends else 0)
        self._ends.append(max(end, start + 1))
        left = self._ports - cycles / (self._ends[-1] - start)
        self._spans.append((start, min(max(left, 1e-9), 1)))

    def read(self, time: float, cycles: float) -> float:
        for number in range(bisect_right(self._ends, time), len(self._ends)):
            (start, share), end = self._spans[number], self._ends[number]
            if time + cycles <= start:
                break
            cycles, time = cycles - max(start - time, 0), max(start, time)
            if cycles <= (end - time) * share:
                return time + cycles / share
            cycles, time = cycles - (end - time) * share, end
        return time + cycles


def estimate(program: Program, engine: Engine, memory: Memory, *, ends: tuple[int, int]) -> Timing:
    """Times count from the frame's first word. ``ends`` are the input port's and the head's."""
    word_cycles, timing = memory.word_cycles(engine.bytes), Timing([], [], [])
    bus = _Bus(memory.bytes_per_cycle * word_cycles / engine.bytes)
    pipeline = engine.array_cycles + engine.finish_cycles

    def least_cycles(runs: Runs) -> float:
        bursts = runs.count * (1 + (runs.words - 1) / BURST_WORDS)
        return bursts * memory.burst_cycles if runs.words < BURST_WORDS // 2 else 0

    words = PAGE_LOADS * LOAD_BYTES // engine.bytes
    load_cycles = LOAD_BYTES // engine.bytes * word_cycles
    next_page = read = memory.latency + _ISSUE + _QUEUE + words * word_cycles
    free = sent = 0.0
    to_head = sum(_positions(step) for step in program.steps if step.store is None)
    for page in pages(program, engine.bytes):
        fetched = next_page - PAGE_LOADS * load_cycles
        for load in (load for load in page if load.runs.count):
            fetched += load_cycles  # it does not wait for the rest of its page
            due = max(fetched, timing.retired[load.after - 1] if load.after else 0)
            start, count = (
                max(read, due + _ISSUE + memory.latency),
                load.runs.words * load.runs.count,
            )
            read = max(bus.read(start, count * word_cycles), start + least_cycles(load.runs))
            words += count
            if load.target == Target.LOADS:
                next_page = read
            if load.target != Target.STEPS:
                continue

            step = program.steps[len(timing.retired)]
            stored = step.store.words * step.store.count if step.store else 0
            window, pace, cycles, gap = _arithmetic(step, engine)
            writing = max(stored * word_cycles, least_cycles(step.store) if step.store else 0)
            if step.work:
                start = max(free, read + _QUEUE + engine.lanes)
                free, first_word = start + max(cycles, writing), start + pipeline + window
                last_word = start + max(cycles - gap, writing) + pipeline + min(pace, window)
            else:  # a frame's words wait for the step that says where to store them
                start = first_word = read
                free = last_word = max(start + writing, ends[0])
            if step.store:
                bus.write(first_word, last_word, stored * word_cycles)
                burst = min(step.store.words, BURST_WORDS) / 2 * word_cycles
                retired = last_word + burst + _STORE + memory.latency
            else:
                codes = (ends[1] / to_head + pace / engine.lanes) * _positions(step)
                retired = sent = max(sent, start + pipeline + _STORE) + codes
            timing.retired.append(retired)
            timing.arithmetic.append(cycles)
            timing.words.append(words + stored)
            words = 0
    return timing


def _positions(step: Step) -> int:
    assert step.work
    return (step.work[2].last_position + 1) * (step.work[2].last_member + 1)


def _arithmetic(step: Step, engine: Engine) -> tuple[int, int, int, int]:
    """The cycles of a window, of a group's results, of the whole step, and of its idle end."""
    if step.work is None:
        return 0, 0, 0, 0
    taps, window = step.work[1], 1
    for last in taps[:5]:
        window *= last + 1
    groups = -(-_positions(step) // engine.lanes)
    group = max(window, taps.pace)
    gap = max(window + 1, taps.pace + engine.sum_bits // 8) - group
    return window, taps.pace, groups * group + gap, gap
