"""Splits each word into several, lane by lane."""

from tinyde_hls.kernels.common.unit import Buffering, Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Narrow(Steady, Tableless):
    lanes: int
    lane_bits: int
    ratio: int
    latency = 1
    handshake = Handshake.PIPELINE

    @property
    def burst(self) -> int:
        return self.ratio

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=1 / words)

    def area(self, model: AreaModel) -> Area:
        return model.gates(self.ratio - 1, self.ratio) * (self.lanes * self.lane_bits)
