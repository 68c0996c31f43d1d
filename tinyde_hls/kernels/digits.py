"""Makes an unrolled layer's inputs unsigned, and sends them a digit at a time."""

from tinyde_hls.kernels.common.unit import Buffering, Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Digits(Steady, Tableless):
    items: int
    bits: int
    signed: bool
    digits: int
    digit_bits: int
    deep: bool = False
    handshake = Handshake.PIPELINE

    @property
    def burst(self) -> int:
        return self.digits

    @property
    def latency(self) -> int:
        return int(self.deep and self.digits > 1)

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=1 / words)

    def area(self, model: AreaModel) -> Area:
        return model.logic(self.items * self.bits) * (self.digits > 1)
