"""Keeps another part of the lanes in each repeat of a vector, which turns lanes into passes."""

from tinyde_hls.kernels.common.unit import Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Select(Steady, Tableless):
    parts: int
    part_bits: int
    words: int
    latency = 1
    handshake = Handshake.PIPELINE

    def area(self, model: AreaModel) -> Area:
        return model.multiplexer(self.parts, self.part_bits) + Area(ff=self.part_bits)
