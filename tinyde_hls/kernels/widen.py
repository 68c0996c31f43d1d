"""Joins several words into one, lane by lane."""

from tinyde_hls.kernels.common.unit import Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Widen(Steady, Tableless):
    lanes: int
    lane_bits: int
    ratio: int
    latency = 1
    handshake = Handshake.PIPELINE

    def area(self, model: AreaModel) -> Area:
        return Area(ff=self.lanes * self.lane_bits * self.ratio)
