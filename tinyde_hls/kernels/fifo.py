"""Queues a stream. schedule/flow_control.py says which streams need it, and how deep."""

from tinyde_hls.kernels.common.unit import Steady, Stores, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Fifo(Stores, Steady, Tableless):
    width: int
    depth: int
    slack: int = 0  # of its depth, for the words that come after it has said that it is full
    falls_through: bool = False
    distant: bool = False  # one more output register, for block RAM at a fast clock

    @property
    def latency(self) -> int:
        return 0 if self.falls_through else 2 + self.distant

    def area(self, model: AreaModel) -> Area:
        words = model.ram(self.depth, self.width, self.in_block and not self.falls_through)
        bypass = Area(lut=self.width, ff=-self.width) * self.falls_through
        return words + bypass + Area(ff=self.width * self.distant) + model.counter(self.depth) * 2
