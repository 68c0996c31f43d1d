"""When the words of a stream move, and how many a buffer must then hold."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.kernels.common.depth import product_cycles
from tinyde_hls.targets.area import ceil_log2

TURNAROUND_WORDS = 8  # cycles from a write to its read, and from a read to its slot's release


def paced(ready: Codes, cycles: int = 1) -> Codes:
    """The earliest times not before ``ready`` that are at least ``cycles`` apart."""
    ramp = np.arange(len(ready)) * cycles
    return np.maximum.accumulate(ready - ramp) + ramp


def evenly(arrivals: Codes, words: int) -> Codes:
    """The times of ``words`` that each need the input up to the same share of the frame."""
    return paced(arrivals[-(-np.arange(1, words + 1) * len(arrivals) // words) - 1])


@dataclass(frozen=True)
class Pace:
    """How a ring buffer runs when both its sides spread a frame evenly over the interval."""

    lag: float  # of the output behind the input, in frames
    backlog: float  # the most inputs that it holds


def steady_pace(inputs: int, newest: Codes, oldest: Codes) -> Pace:
    """For outputs that each read up to a ``newest`` input, and keep all from an ``oldest`` on."""
    spacing = inputs / len(newest)
    starts = np.arange(len(newest)) * spacing
    lag = float((newest + 1 - starts).max())
    return Pace(lag / inputs, float((starts + lag + spacing - oldest).max()))


def memory_depth(words: int) -> int:
    """Rounded up where that is free, as LUTs hold 64 words each."""
    return 1 << ceil_log2(max(2, words)) if words <= 64 else -(-words // 64) * 64


def ring_words(backlog_words: float) -> int:
    return memory_depth(ceil(backlog_words) + TURNAROUND_WORDS)


def divide_cycles(divisor: int, deep: bool = False) -> int:
    """The latency of a tde_divide that rounds. It only shifts for a power of two."""
    return 1 if divisor.bit_count() == 1 else 1 + product_cycles(deep)
