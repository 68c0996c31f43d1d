"""Lowers norms. Batch statistics fold into tables; the others are measured by the kernel."""

from dataclasses import replace
from functools import reduce

import numpy as np

from tinyde_hls.ir.arrays import Reals
from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.float_graph import Norm, NormKind, norm_line
from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.int_graph import Combine, Dot, Lookup
from tinyde_hls.ir.window import Window
from tinyde_hls.quantize.builder import Builder
from tinyde_hls.quantize.elementwise import add
from tinyde_hls.quantize.gathers import rearrange, repeat_over, total
from tinyde_hls.quantize.value import Pending, Value

EXTRA_STATISTICS_BITS = 4  # a sample of small spread is magnified, and its rounding with it
ROUNDING_VARIANCE = 1 / 12  # of a code: no variance can be told from less than this


def lower_norm(builder: Builder, norm: Norm, x: Value) -> Value:
    kinds = [*dict.fromkeys(norm.kinds)]
    if kinds != ["batch"]:
        x = builder.activation(x, min(builder.bits + EXTRA_STATISTICS_BITS, 16))
    elif x.pending:
        x = builder.activation(x)
    elif x.rectified:
        clamps = len(x.gain) == 1 and (x.gain > 0).all()
        x = builder.clamp(x) if clamps else builder.activation(x)

    parts = []
    for kind in kinds:
        name = norm.name if len(kinds) == 1 else f"{norm.name} ({kind})"
        y = x if kind == "batch" else _standardized(builder, name, norm, kind, x)
        reloads = builder.reloadable and len(norm.kinds) == builder.members
        pending = Pending(norm.name, kind, y.gain[0], y.offset[0]) if reloads else None
        y = y.scaled(*norm_line(norm, kind))
        parts.append(replace(y, layer=name, normed=True, pending=pending))
    return reduce(lambda a, b: add(builder, norm.name, a, b), parts)


def _standardized(builder: Builder, name: str, norm: Norm, kind: NormKind, x: Value) -> Value:
    tensor, step = x.tensor, x.gain[0, 0]
    groups = {"layer": 1, "instance": tensor.channels, "group": norm.groups}[kind]
    over_positions = kind == "instance" or not norm.per_position
    count = tensor.channels // groups * (tensor.positions if over_positions else 1)

    def group_sums(label: str, values: Value) -> Value:
        if over_positions and tensor.positions > 1:
            values = total(builder, f"{name} ({label})", values)
        if groups == tensor.channels:
            return values
        ones = np.ones((groups, 1, 1, tensor.channels // groups), np.int64)
        op = Dot(f"{name} (group {label})", values.name, ones, Window(), groups)
        return builder.compute(op, values.gain[0, 0], values, wide=True)

    def combined(label: str, a: Value, statistic: Value, gain: float, *, multiplies: bool) -> Value:
        channels = np.arange(tensor.channels) * groups // tensor.channels
        places = np.arange(statistic.tensor.positions).reshape(statistic.tensor.size)
        by_channel = channels[:, None, None] * places.size + places
        b = rearrange(builder, f"{name} ({label} by channel)", statistic, by_channel)
        b = repeat_over(builder, f"{name} ({label})", b, tensor.size)
        op = Combine(f"{name} ({label} applied)", a.name, b.name, multiplies)
        return builder.compute(op, gain, a, b, wide=True)

    negated = Format(Range(-tensor.range.high, -tensor.range.low), -round(np.log2(step)))
    sums = replace(group_sums("sum", x), layer=f"{name} (mean)")
    mean = builder.rescale(sums.scaled(-1 / count), negated)
    centred = combined("mean", x, mean, step, multiplies=False)
    square = Combine(f"{name} (square)", centred.name, centred.name, multiplies=True)
    squares = group_sums("squares", builder.compute(square, step**2, centred, centred, wide=True))
    inverse = _inverse_deviation(builder, f"{name} (deviation)", squares, count, norm.eps)
    return combined("deviation", centred, inverse, step * inverse.gain[0, 0], multiplies=True)


def _inverse_deviation(
    builder: Builder, name: str, squares: Value, count: int, eps: float
) -> Value:
    unit = squares.gain[0, 0]
    least = max(eps, unit * ROUNDING_VARIANCE)
    step = least**-0.5 / (2.0 ** min(builder.bits + 16, 26) - 1)

    def knot(at: Reals) -> Reals:
        inverse: Reals = np.maximum(at * unit / count + eps, least) ** -0.5 / step
        return inverse

    curve = Curve.through(knot, max(squares.tensor.range.bits, 7), segment_bits=5, step_bits=0)
    return builder.compute(Lookup(name, squares.name, curve), step, squares, wide=False)
