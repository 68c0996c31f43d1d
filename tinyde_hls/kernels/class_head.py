"""From the members' probabilities to their mean, the label and the scores of uncertainty."""

from math import ceil, log

from tinyde_hls.ir.formats import CERTAIN, PROBABILITY_BITS, Range
from tinyde_hls.ir.heads import ClassHead, LabelHead
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.depth import curve_cycles, delay_area
from tinyde_hls.kernels.common.options import Flow, Step
from tinyde_hls.kernels.common.scores import Scores
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2

_ADDERS, _COMPARISONS = 3, 2  # in a row, in a cycle of the short form
_FEW_CLASSES = 5  # whose entropies can be summed in their curves' last cycle


class ClassScores(Scores):
    out_bits: int
    entropy: CurveShape
    fraction_bits: int = PROBABILITY_BITS
    with_entropy: bool = True
    with_mutual_information: bool = True
    with_max_disagreement: bool = True

    @property
    def latency(self) -> int:
        members, classes = (self.lanes, self.passes), (self.items, self.folds)
        every = self.lanes * self.items, self.passes * self.folds
        curve, has_excess = (
            curve_cycles(self.deep),
            self.with_mutual_information or self.with_epistemic,
        )
        is_lean = not (self.deep or has_excess or self.with_aleatoric)
        curve -= is_lean and self.folds == 1 and self.items <= _FEW_CLASSES
        mean = self.reducing(*members, in_a_row=_ADDERS) + self.dividing
        best = self.reducing(*classes, in_a_row=_COMPARISONS)
        disagreement = self.reducing(*members, in_a_row=_COMPARISONS) + 1 + best
        of_mean = mean + curve + self.reducing(*classes, in_a_row=_ADDERS)
        of_members = curve + self.reducing(*every, in_a_row=_ADDERS) + 1 + self.dividing
        spreads = max(
            of_mean * (has_excess or self.with_entropy),
            of_members * (has_excess or self.with_aleatoric),
        )
        return max(mean + best, disagreement * self.with_max_disagreement, spreads + has_excess)

    def area(self, model: AreaModel) -> Area:
        members, bits = self.members, self.fraction_bits + 1
        sum_bits, registers = bits + ceil_log2(members), 1 if self.deep else 0.5
        partial = model.partial_sums(self.folds, bits) * (self.passes > 1)
        item = model.logic(sum_bits) * (self.lanes - (self.passes == 1)) + partial
        item += model.divider(sum_bits, members) + model.gates(1.5 * bits, registers * bits)
        item += delay_area(bits, self.latency - 1 - self.dividing, model)
        if self.with_max_disagreement:
            item += (model.logic(bits) * (1.5 * self.lanes + 1) + partial) * 2

        entropy = self.entropy.area(model, bits, curve_cycles(self.deep))
        variance = model.multiplier(bits + 1, bits + 1) + model.logic(bits) * (1 + self.deep)
        information, epistemic = self.with_mutual_information, self.with_epistemic
        whole = model.gates(model.fit.class_head_luts, model.fit.class_head_ffs)
        for term, of_mean, of_members in (
            (entropy, information or self.with_entropy, information),
            (variance, epistemic, epistemic or self.with_aleatoric),
        ):
            item += (term + model.gates(bits, registers * bits)) * (
                of_mean + of_members * self.lanes
            )
            score = model.divider(self.out_bits + ceil_log2(members), members)
            whole += (score + model.logic(2 * self.out_bits)) * of_members
        return item * self.items + whole

    def tables(self, head: ClassHead) -> list[Table]:
        if not (self.with_entropy or self.with_mutual_information):
            return []
        return self.entropy.tables("entropy", head.entropy, self.fraction_bits + 1)


def class_step(head: ClassHead, reads: Flow, *, passes: int, folds: int, deep: bool) -> Step:
    # The entropy is at most the logarithm of the class count, give or take the curves' errors.
    # Each label of a multi-label head is two classes, and adds less than 1.
    classes = reads.width * folds
    most = classes // 2 if isinstance(head, LabelHead) else ceil(log(classes) + 1)
    scores = Range(0, most * CERTAIN)
    unit = ClassScores(
        lanes=reads.lanes,
        passes=passes,
        items=reads.width,
        folds=folds,
        out_bits=scores.bits,
        entropy=CurveShape.of(head.entropy),
        with_entropy="entropy" in head.scores,
        with_mutual_information="mutual_information" in head.scores,
        with_max_disagreement="max_disagreement" in head.scores,
        with_aleatoric="aleatoric" in head.scores,
        with_epistemic="epistemic" in head.scores,
        deep=deep,
    )
    return unit, Flow(scores, reads.words // passes, reads.width + 1 + len(head.scores))
