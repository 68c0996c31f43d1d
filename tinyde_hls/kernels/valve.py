"""Lets words into a run of pipelines that never stall. See schedule/runs.py."""

from tinyde_hls.kernels.common.unit import Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel

CLOSING_CYCLES = 2  # in which words still pass, once the buffer has seen itself full
OPENING_CYCLES = 5  # from a word's arrival in the buffer until the valve knows that it has left


class Valve(Steady, Tableless):
    """The ends of groups of ``group`` words are at least ``period`` cycles apart."""

    group: int = 1
    period: int = 1
    latency = 0

    def most_words(self, cycles: int) -> int:
        """That it lets pass in so many cycles."""
        return min(cycles, (-(-cycles // self.period) + 1) * self.group - 1)

    def area(self, model: AreaModel) -> Area:
        return (model.counter(self.group) + model.counter(self.period)) * (self.period > 1)
