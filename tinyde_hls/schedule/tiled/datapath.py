"""What a model needs of the array's arithmetic. Only that is built."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tinyde_hls.ir import int_graph as ops
from tinyde_hls.ir.formats import GUARD_BITS, Range
from tinyde_hls.ir.int_graph import Tensor
from tinyde_hls.schedule.tiled.fusing import Job, code_bytes
from tinyde_hls.schedule.tiled.passes import Lowering
from tinyde_hls.targets.area import ceil_log2
from tinyde_hls.targets.families import DSP_NARROW_BITS

HALF_STEP = 1 << GUARD_BITS - 1


@dataclass(frozen=True, kw_only=True)
class Datapath:
    """Widths are rounded up, so that they are likely to suit the model after retraining too."""

    sum_bits: int
    scale_bits: int
    shift_bits: int
    skip_bytes: int  # 0 where nothing needs it, as are curve_bits and factor_bits
    clamps: bool
    maxima: bool
    lifts: bool
    curve_bits: int
    fraction_bits: int
    knot_bits: int
    knots: int
    factor_bits: int
    draws: bool

    @staticmethod
    def of(lowering: Lowering) -> "Datapath":
        passes, tensors = lowering.passes, lowering.tensors
        jobs = [one.job for one in passes]
        mains = [job.rescale for job in jobs if job.rescale]
        rescales = mains + [op for job in jobs for op in (job.term, job.total) if op]
        terms = [codes for job in jobs for codes in _terms(job, tensors)]
        skip_bytes = max(2, *map(code_bytes, terms)) if terms else 0
        curves = [job.curve for job in jobs if job.curve]
        factors = [codes for job in jobs for codes in _factors(job, tensors)]
        names = (name for job in jobs for name in (*job.layers, job.result))
        ranges = [one.sums for one in passes] + [tensors[name].range for name in names]
        ranges += [op.result for op in mains]
        blocks = (block for one in passes for piece in one.pieces for block in piece.blocks)
        scale_bits = _widest((Range.holding(op.scale) for op in mains), 16)
        knots = (Range.holding(np.r_[curve.knots, np.diff(curve.knots)]) for curve in curves)
        shifts = (Range.holding(op.shift + HALF_STEP) for op in rescales)
        curve_bits = max((curve.input_bits for curve in curves), default=0)
        return Datapath(
            sum_bits=_whole_bytes(_widest(ranges, max(32, 8 * skip_bytes + 2, curve_bits))),
            scale_bits=scale_bits if scale_bits == 16 else max(scale_bits, DSP_NARROW_BITS),
            shift_bits=_whole_bytes(_widest(shifts, 24)),
            skip_bytes=skip_bytes,
            clamps=any(job.clamp for job in jobs),
            maxima=any(one.takes_maximum for one in passes),
            lifts=any(block.digits > 1 for block in blocks),
            curve_bits=curve_bits,
            fraction_bits=max([1, *(c.input_bits - c.segment_bits - 1 for c in curves)]),
            knot_bits=_widest(knots, DSP_NARROW_BITS),
            knots=1 << ceil_log2(max([1024, *(len(c.knots) for c in curves)])) if curves else 2,
            factor_bits=_widest(factors, DSP_NARROW_BITS) if factors else 0,
            draws=any(isinstance(job.join, ops.Sample) for job in jobs),
        )


def _terms(job: Job, tensors: dict[str, Tensor]) -> list[Range]:
    """What goes the way of a skip, or is added to one."""
    if isinstance(job.join, ops.Sample):
        mean = tensors[job.join.source].range
        reach = tensors[job.join.name].range.high - mean.high
        return [mean, Range(-reach, reach)]
    if job.join and job.skip:
        skip = job.term.name if job.term else job.skip
        return [tensors[name].range for name in ([skip] if job.multiplies else job.join.sources)]
    return []


def _factors(job: Job, tensors: dict[str, Tensor]) -> list[Range]:
    """What is multiplied by a skip or by noise."""
    if isinstance(job.join, ops.Sample):
        return [Range.holding(job.join.root.knots)]
    if job.join and job.multiplies:
        first, second = job.join.sources
        return [
            tensors[second if first == (job.term.name if job.term else job.skip) else first].range
        ]
    return []


def _widest(ranges: Iterable[Range], least: int) -> int:
    return max([least, *(codes.signed_bits for codes in ranges)])


def _whole_bytes(bits: int) -> int:
    return -(-bits // 8) * 8
