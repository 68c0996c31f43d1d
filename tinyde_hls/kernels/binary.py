"""Turns a binary classifier's one logit z into the two classes [0, z]."""

from tinyde_hls.kernels.common.unit import Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Binary(Steady, Tableless):
    lanes: int
    bits: int
    latency = 1
    handshake = Handshake.PIPELINE

    def area(self, model: AreaModel) -> Area:
        return Area(ff=self.lanes * self.bits)
