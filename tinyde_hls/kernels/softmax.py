"""From each member's logits to its probabilities."""

from dataclasses import replace

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import CERTAIN, PROBABILITY_BITS, Range
from tinyde_hls.ir.heads import ClassHead
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.depth import curve_cycles, delay_area, product_cycles
from tinyde_hls.kernels.common.options import Flow, Step
from tinyde_hls.kernels.common.timing import paced
from tinyde_hls.kernels.common.unit import Buffering, Table, Vectors
from tinyde_hls.targets.area import DEEPEST_LUT_TABLE, Area, AreaModel, ceil_log2


class Softmax(Vectors, kw_only=True):
    lanes: int
    items: int
    folds: int
    in_bits: int
    in_signed: bool
    exp: CurveShape
    reciprocal: CurveShape
    fraction_bits: int = PROBABILITY_BITS
    in_block: bool = False
    deep: bool = False

    @property
    def burst(self) -> int:
        return self.folds

    @property
    def latency(self) -> int:
        # Each of the two totals is followed by a subtraction and a curve. In the short form, the
        # reciprocal's last cycle is also the product's first.
        curves = 2 * (1 + curve_cycles(self.deep)) - (not self.deep)
        waits = (self.folds - 1 + 2 * (2 + self.in_block)) * (self.folds > 1)
        return sum(self._tree_cycles) + waits + curves + (product_cycles(True) if self.deep else 2)

    @property
    def _tree_cycles(self) -> tuple[int, int]:
        """Of the largest logit, and of the sum."""
        levels = ceil_log2(self.items)
        if self.deep:
            return levels, levels
        return levels // 2, max(0, levels - (self.folds == 1)) // 3

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return paced(np.repeat(arrivals[0][self.folds - 1 :: self.folds], self.folds))

    def buffering(self, words: int) -> Buffering:
        """It waits for a whole vector twice: for its largest logit, and for its sum."""
        return Buffering(lag=2 * self.folds / words)

    def area(self, model: AreaModel) -> Area:
        bits = self.fraction_bits + 1
        cycles = curve_cycles(self.deep)
        item = self.exp.area(model, bits, cycles) + model.multiplier(bits + 1, bits + 1)
        item += model.gates(2.5 * self.in_bits + bits, self.in_bits + (1 + 3 * self.deep) * bits)
        item += delay_area(bits, 1 + cycles, model)
        lane = item * self.items + self.reciprocal.area(model, bits, cycles)
        total = model.logic(model.fit.softmax_logic)
        for width, tree in zip((self.in_bits, bits), self._tree_cycles, strict=True):
            if self.folds == 1:
                lane += delay_area(width, tree, model) * self.items
            else:
                depth, word = 2 ** ceil_log2(self.folds + tree + 2), self.lanes * self.items * width
                total += model.ram(depth, word, self.in_block)
                lane += model.logic(model.fit.softmax_logic_per_lane / 2)
        return total + lane * self.lanes

    def tables(self, head: ClassHead) -> list[Table]:
        exp = self.exp.tables("exp", head.exp, self.fraction_bits + 1)
        return exp + self.reciprocal.tables("reciprocal", head.reciprocal, self.fraction_bits + 1)


def softmax_step(head: ClassHead, logits: Flow, *, folds: int, deep: bool = False) -> Step:
    unit = Softmax(
        lanes=logits.lanes,
        items=logits.width,
        folds=folds,
        in_bits=logits.range.bits,
        in_signed=logits.range.signed,
        exp=CurveShape.of(head.exp),
        reciprocal=CurveShape.of(head.reciprocal),
        in_block=folds > DEEPEST_LUT_TABLE,
        deep=deep,
    )
    return unit, replace(logits, range=Range(0, CERTAIN))
