"""From the members' predictions to their mean and its variances."""

from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.heads import RegressionHead
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.depth import curve_cycles, delay_area, product_cycles
from tinyde_hls.kernels.common.options import Flow, Step
from tinyde_hls.kernels.common.scores import Scores
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2
from tinyde_hls.targets.families import XC7


class RegressionScores(Scores, kw_only=True):
    in_bits: int
    in_signed: bool
    out_bits: int
    has_variance: bool
    fraction_bits: int
    softplus: CurveShape | None  # None if no variance that is built needs it
    with_variance: bool = True

    @property
    def latency(self) -> int:
        total = self.reducing(self.lanes, self.passes, in_a_row=2) + 1 + self.dividing
        is_wide = self.in_bits + ceil_log2(self.members) >= XC7.dsp_wide_bits
        square = product_cycles(self.deep) if self.deep or is_wide else 2
        aleatoric = (2 + curve_cycles(self.deep) + total) * (self.softplus is not None)
        epistemic = (square + total + self.dividing) * self._has_squares
        return max(total, max(aleatoric, epistemic) + (self.has_variance and self.with_variance))

    @property
    def _has_squares(self) -> bool:
        return self.with_variance or self.with_epistemic

    def area(self, model: AreaModel) -> Area:
        members, bits, fit = self.members, self.in_bits, model.fit
        sum_bits = summed = bits + ceil_log2(members)
        member = model.logic(bits)
        item = model.divider(sum_bits, members) + delay_area(bits, self.latency - 2, model)
        if self._has_squares:
            member += model.multiplier(bits + 1, bits + 1)
            member += model.logic((fit.regression_logic_per_input_bit - 2) * bits)
            item += model.multiplier(sum_bits + 1, sum_bits + 1)
            item += model.gates(2, fit.regression_ffs_per_sum_bit) * sum_bits
            item += model.divider(2 * sum_bits, members)
            if members.bit_count() > 1:
                item += model.multiplier(bits + sum_bits + 1, members.bit_length() + 1)
            summed += bits + sum_bits
        if self.softplus:
            softplus = self.softplus.area(model, 2 * self.fraction_bits, curve_cycles(self.deep))
            member += softplus + model.logic(3 * self.out_bits)
            item += model.divider(self.out_bits + ceil_log2(members), members)
        partial = model.partial_sums(self.folds, summed) * (self.passes > 1)
        return (item + member * self.lanes + partial) * self.items

    def tables(self, head: RegressionHead) -> list[Table]:
        if self.softplus is None or head.softplus is None:
            return []
        return self.softplus.tables("softplus", head.softplus, 2 * self.fraction_bits)


def regression_step(
    head: RegressionHead, raw: Flow, *, passes: int, folds: int, deep: bool
) -> Step:
    codes = raw.range
    largest = max(codes.magnitude, (codes.high - codes.low) ** 2 // 4 + 1)
    if head.softplus:
        largest += (codes.high << head.fraction_bits) + int(head.softplus.knots.max())
    scores = Range(-largest, largest)
    # An autoencoder's error is the mean, so its only variance is `epistemic`.
    built = [name for name in head.scores if name != "reconstruction_error"]
    softplus = head.softplus if {"variance", "aleatoric"} & {*built} else None
    unit = RegressionScores(
        lanes=raw.lanes,
        passes=passes,
        items=raw.width // 2 if head.softplus else raw.width,
        folds=folds,
        in_bits=codes.bits,
        in_signed=codes.signed,
        out_bits=scores.bits,
        has_variance=head.softplus is not None,
        fraction_bits=head.fraction_bits,
        softplus=CurveShape.of(softplus) if softplus else None,
        with_variance="variance" in built,
        with_aleatoric="aleatoric" in built,
        with_epistemic="epistemic" in built,
        deep=deep,
    )
    return unit, Flow(scores, folds, (1 + len(built)) * unit.items)
