"""From each member's logits to its probabilities."""

from dataclasses import replace

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import CERTAIN, PROBABILITY_BITS, Range
from tinyde_hls.ir.heads import ClassHead
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.options import Flow, Step
from tinyde_hls.kernels.common.timing import paced
from tinyde_hls.kernels.common.unit import Buffering, Handshake, Table, Unit
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2


class Softmax(Unit, kw_only=True):
    lanes: int
    items: int
    folds: int
    in_bits: int
    in_signed: bool
    exp: CurveShape
    reciprocal: CurveShape
    fraction_bits: int = PROBABILITY_BITS
    busy_cycles = 0
    handshake = Handshake.PIPELINE

    @property
    def burst(self) -> int:
        return self.folds

    @property
    def latency(self) -> int:
        return 2 * ceil_log2(self.items) + self.folds + 22

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return paced(np.repeat(arrivals[0][self.folds - 1 :: self.folds], self.folds))

    def buffering(self, words: int) -> Buffering:
        """It waits for a whole vector twice: for its largest logit, and for its sum."""
        return Buffering(lag=2 * self.folds / words)

    def area(self, model: AreaModel) -> Area:
        bits = self.fraction_bits + 1
        item = self.exp.area(model, bits) + model.multiplier(bits + 1, bits + 1)
        item += model.logic(2 * (self.in_bits + bits))
        lane = item * self.items + self.reciprocal.area(model, bits)
        lane += model.logic(model.fit.softmax_logic_per_lane)
        depth = 2 ** ceil_log2(self.folds + ceil_log2(self.items) + 4)
        queues = (model.ram(depth, self.lanes * self.items * n) for n in (self.in_bits, bits))
        return sum(queues, lane * self.lanes + model.logic(model.fit.softmax_logic))

    def tables(self, head: ClassHead) -> list[Table]:
        exp = self.exp.tables("exp", head.exp, self.fraction_bits + 1)
        return exp + self.reciprocal.tables("reciprocal", head.reciprocal, self.fraction_bits + 1)


def softmax_step(head: ClassHead, logits: Flow, *, folds: int) -> Step:
    unit = Softmax(
        lanes=logits.lanes,
        items=logits.width,
        folds=folds,
        in_bits=logits.range.bits,
        in_signed=logits.range.signed,
        exp=CurveShape.of(head.exp),
        reciprocal=CurveShape.of(head.reciprocal),
    )
    return unit, replace(logits, range=Range(0, CERTAIN))
