"""What the two heads share: they add up the passes, and send their scores during the last one."""

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.kernels.common.unit import Buffering, Handshake, Unit


class Scores(Unit):
    lanes: int
    passes: int
    items: int
    folds: int
    busy_cycles = 0
    handshake = Handshake.PIPELINE

    @property
    def burst(self) -> int:
        return self.folds

    @property
    def members(self) -> int:
        return self.lanes * self.passes

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return arrivals[0].reshape(-1, self.passes, self.folds)[:, -1].ravel()

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=self.passes * self.folds / words, bursts={"out": self.folds + 1})
