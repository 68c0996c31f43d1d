"""What the two heads share: they add up the passes, and send their scores during the last one."""

from dataclasses import KW_ONLY

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.kernels.common.depth import reduce_cycles
from tinyde_hls.kernels.common.timing import divide_cycles
from tinyde_hls.kernels.common.unit import Buffering, Vectors


class Scores(Vectors):
    lanes: int
    passes: int
    items: int
    folds: int
    _: KW_ONLY
    with_aleatoric: bool = True
    with_epistemic: bool = True
    deep: bool = False

    @property
    def burst(self) -> int:
        return self.folds

    @property
    def members(self) -> int:
        return self.lanes * self.passes

    @property
    def dividing(self) -> int:
        """The cycles of a division by the member count, without the one that rounds."""
        return divide_cycles(self.members, self.deep) - 1

    def reducing(self, ways: int, steps: int, *, in_a_row: int) -> int:
        return reduce_cycles(ways, steps, in_a_row=1 if self.deep else in_a_row)

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return arrivals[0].reshape(-1, self.passes, self.folds)[:, -1].ravel()

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=self.passes * self.folds / words, bursts={"out": self.folds + 1})
