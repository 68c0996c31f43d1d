"""The output port: passes on a result's beats, and ends it with the status word."""

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.int_graph import Reject
from tinyde_hls.kernels.common.timing import paced
from tinyde_hls.kernels.common.unit import Reloads, Steady, Table
from tinyde_hls.targets.area import Area, AreaModel

STATUS_BITS = {"reject": 0, "bad_frame": 1, "out_of_range": 2}


class Send(Reloads, Steady):
    beat_bits: int
    beats: int
    slot_bits: int = 32
    position_beats: int = 1
    first_score: int = 0
    scores: int = (
        0  # slots whose sum is compared with the threshold; with none, nothing is rejected
    )
    sum_bits: int = 1
    one_beat: bool = False  # the status word is in the last slot of the only beat
    latency = 1
    side_ports = ("load",)

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return arrivals[0] if self.one_beat else paced(np.append(arrivals[0], 0))

    def area(self, model: AreaModel) -> Area:
        sums = model.gates((self.scores + 1) * self.sum_bits, self.sum_bits)
        return model.gates(model.fit.send_luts, self.beat_bits) + sums * (self.scores > 0)

    def tables(self, reject: Reject | None) -> list[Table]:
        if reject is None:
            return []
        return [Table("threshold", np.array([[reject.threshold]]), self.sum_bits, signed=False)]
