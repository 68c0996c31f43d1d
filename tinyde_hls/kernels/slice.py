"""Cuts the combinational paths along a stream. schedule/slices.py says which streams need it."""

from tinyde_hls.kernels.common.unit import Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Slice(Steady, Tableless, kw_only=True):
    width: int
    backward: bool
    forward: bool

    @property
    def latency(self) -> int:
        return int(self.forward)

    def area(self, model: AreaModel) -> Area:
        return Area(lut=self.backward, ff=self.backward + self.forward) * self.width
