"""Draws a Bayesian layer's outputs from their means and variances."""

from collections.abc import Iterator
from dataclasses import replace

from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Sample
from tinyde_hls.ir.noise import NOISE, QUANTILES
from tinyde_hls.kernels.combine import combine_step
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.members import in_turns, to_passes
from tinyde_hls.kernels.common.options import Layer, Option, divisors
from tinyde_hls.kernels.common.unit import Handshake, Steady, Table
from tinyde_hls.targets.area import Area, AreaModel

QUANTILES_TABLE = Table("quantiles", QUANTILES[:, None], NOISE.range.bits - 1, signed=False)


class SampleUnit(Steady, kw_only=True):
    lanes: int
    in_lanes: int
    items: int
    turns: int
    folds: int
    vectors: int
    mean_bits: int
    mean_signed: bool
    variance_bits: int
    deviation_bits: int
    shift: int
    out_bits: int
    key: int
    root: CurveShape
    deep: bool = False  # more registers, for a fast clock
    handshake = Handshake.PIPELINE

    @property
    def latency(self) -> int:
        return 13 if self.deep else 11

    def area(self, model: AreaModel) -> Area:
        mean = self.root.area(model, self.deviation_bits, 10 if self.deep else 6)
        mean += model.gates(self.mean_bits, self.mean_bits + 2 * self.deviation_bits)
        draw = model.gates(model.fit.sample_generator_luts, model.fit.sample_generator_ffs)
        draw += model.rom(len(QUANTILES), QUANTILES_TABLE.bits)
        draw += model.multiplier(self.deviation_bits + 1, NOISE.range.bits)
        draw += model.logic(self.out_bits)
        control = model.logic(model.fit.sample_logic)
        return (mean * self.in_lanes + draw * self.lanes) * self.items + control

    def tables(self, op: Sample) -> list[Table]:
        return [*self.root.tables("root", op.root, self.deviation_bits), QUANTILES_TABLE]


def options(op: Sample, layer: Layer) -> Iterator[Option]:
    """Each mean and its variance first become one code, which one buffer can then repeat."""
    mean, variance_bits, y = layer.x.range, layer.other.range.bits, layer.y
    both = Range.of_width(mean.bits + variance_bits, signed=mean.signed)
    for width in divisors(y.channels):
        (means, sends), variances = layer.flows(width), layer.flow(layer.other, width)
        pairs = replace(means, range=both)
        pairing = combine_step(means, variances, pairs, first_shift=variance_bits)
        before = [pairing, *to_passes(pairs, layer.x, sends)]
        for turns in divisors(sends.lanes) if width == 1 else (1,):
            unit = SampleUnit(
                lanes=sends.lanes // turns,
                in_lanes=min(pairs.lanes, sends.lanes // turns),
                items=width,
                turns=turns,
                folds=y.channels // width,
                vectors=sends.words * width // y.channels,
                mean_bits=mean.bits,
                mean_signed=mean.signed,
                variance_bits=variance_bits,
                deviation_bits=Range.holding(op.root.knots).bits,
                shift=op.shift,
                out_bits=y.range.bits,
                key=op.key,
                root=CurveShape.of(op.root),
                deep=layer.family.is_deep,
            )
            steps = *before, *in_turns(unit, pairs, sends, turns=turns)
            yield Option(means, steps, reads_other=variances)
