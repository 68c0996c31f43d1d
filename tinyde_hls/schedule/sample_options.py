"""The ways to fold a Bayesian layer's sampling: over its channels, and over lanes in turn."""

from collections.abc import Iterator
from dataclasses import replace

from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Sample, Tensor
from tinyde_hls.schedule.kernels import CombineUnit, CurveShape, SampleUnit
from tinyde_hls.schedule.member_steps import in_turns, to_passes
from tinyde_hls.schedule.options import Option, divisors, tensor_flow


def sample_options(
    op: Sample, mean: Tensor, variance: Tensor, y: Tensor, lanes: int
) -> Iterator[Option]:
    """Each mean and its variance first become one code, which one buffer can then repeat."""
    mean_bits, variance_bits = mean.range.bits, variance.range.bits
    both = replace(mean, range=Range.of_width(mean_bits + variance_bits, signed=mean.range.signed))
    for width in divisors(y.channels):
        means, variances, pairs, sends = (
            tensor_flow(tensor, lanes, width) for tensor in (mean, variance, both, y)
        )
        pairing = CombineUnit(
            *(pairs.items, mean_bits, mean.range.signed, variance_bits, False, both.range.bits),
            multiplies=False,
            first_shift=variance_bits,
        )
        before = [(pairing, pairs), *to_passes(pairs, both, sends)]
        for turns in divisors(sends.lanes) if width == 1 else (1,):
            kernel = SampleUnit(
                lanes=sends.lanes // turns,
                in_lanes=min(pairs.lanes, sends.lanes // turns),
                items=width,
                turns=turns,
                folds=y.channels // width,
                vectors=sends.words * width // y.channels,
                mean_bits=mean_bits,
                mean_signed=mean.range.signed,
                variance_bits=variance_bits,
                deviation_bits=Range.holding(op.root.knots).bits,
                shift=op.shift,
                out_bits=y.range.bits,
                key=op.key,
                root=CurveShape.of(op.root),
            )
            steps = (*before, *in_turns(kernel, pairs, both, sends, turns))
            yield Option(means, steps, reads_other=variances)
