"""Lays out the constants of an operator in the order that its kernel reads them."""

from functools import partial

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.int_graph import (
    Clamp,
    ClassHead,
    Dot,
    Gather,
    Lookup,
    Op,
    Recurrence,
    RegressionHead,
    Rescale,
    Sample,
)
from tinyde_hls.ir.noise import NOISE, QUANTILES
from tinyde_hls.schedule.gathers import gather_tables
from tinyde_hls.schedule.kernels import (
    Adders,
    ClampUnit,
    ClassScores,
    CurveShape,
    DotUnit,
    GatherUnit,
    Horner,
    Kernel,
    LineBuffer,
    LookupUnit,
    LstmUnit,
    RegressionScores,
    RescaleUnit,
    SampleUnit,
    Softmax,
)
from tinyde_hls.schedule.records import Table
from tinyde_hls.schedule.registers import Layout
from tinyde_hls.schedule.rescale_options import HALF_STEP
from tinyde_hls.schedule.unrolling import BoundedRescale, horner_offsets


def kernel_tables(
    op: Op | ClassHead | RegressionHead, kernel: Kernel, previous: Kernel | None
) -> list[Table]:
    """Named after the kernel's parameters. ``previous`` is the operator's kernel before it."""
    match op, kernel:
        case Dot(), DotUnit():
            rows = _weight_rows(op, kernel, previous)
            return [Table("weights", rows, kernel.weight_bits, signed=True)]
        case Dot(), Horner():
            assert isinstance(previous, Adders)
            offsets = horner_offsets(op, kernel, previous)
            return [Table("offsets", offsets[None], kernel.bits, signed=False)]
        case Recurrence(), LstmUnit():
            by_step = op.weight.reshape(kernel.folds, 4, kernel.steps, -1).swapaxes(1, 2)
            rows = by_step.reshape(kernel.folds * kernel.steps, -1)
            return [
                Table("weights", rows, kernel.weight_bits, signed=True),
                *_curve_tables("sigmoid", op.sigmoid, kernel.sigmoid, kernel.fraction_bits + 1),
            ]
        case Gather(), GatherUnit():
            width = len(op.channels) // kernel.out_words
            tables = gather_tables(op, width, kernel.passes * kernel.pass_words)
            return [Table(name, t, kernel.entry_bits, signed=True) for name, t in tables.items()]
        case Lookup(), LookupUnit():
            tables_used = 2 if kernel.curve.share_bits else 1  # a plain table has no rises
            return _curve_tables("curve", op.curve, kernel.curve, kernel.out_bits)[:tables_used]
        case Sample(), SampleUnit():
            return [
                *_curve_tables("root", op.root, kernel.root, kernel.deviation_bits),
                Table("quantiles", QUANTILES[:, None], NOISE.range.bits - 1, signed=False),
            ]
        case Clamp(), ClampUnit():
            rows = np.hstack([bound.reshape(kernel.folds, -1) for bound in (op.low, op.high)])
            return [Table("bounds", rows, kernel.in_bits + 1, signed=True)]
        case Rescale(), RescaleUnit():
            return _rescale_tables(op, kernel)
        case ClassHead(), Softmax():
            bits = kernel.fraction_bits + 1
            return [
                *_curve_tables("exp", op.exp, kernel.exp, bits),
                *_curve_tables("reciprocal", op.reciprocal, kernel.reciprocal, bits),
            ]
        case ClassHead(), ClassScores():
            return _curve_tables("entropy", op.entropy, kernel.entropy, kernel.fraction_bits + 1)
        case RegressionHead(softplus=Curve() as curve), RegressionScores(
            softplus=CurveShape() as shape
        ):
            return _curve_tables("softplus", curve, shape, 2 * op.fraction_bits)
        case _:
            return []


def _weight_rows(op: Dot, kernel: DotUnit, previous: Kernel | None) -> Codes:
    tile = (
        (previous.tile_rows, previous.tile_columns) if isinstance(previous, LineBuffer) else (1, 1)
    )
    rows, columns = op.window.size
    split = op.weight.reshape(
        *(kernel.folds, kernel.outputs),
        *(rows // tile[0], tile[0]),
        *(columns // tile[1], tile[1]),
        *(-1, kernel.items),
    )
    # Of each pair of axes above, the first runs in time and the second within a row.
    return split.transpose(0, 2, 4, 6, 1, 3, 5, 7).reshape(kernel.folds * kernel.steps, -1)


def by_pass(table: Codes, layout: Layout) -> Codes:
    """A norm's table [1 or M, C] as its kernel's rows."""
    turns = layout.folds * layout.items // table.shape[1]  # of lanes that share a multiplier
    lanes = min(layout.lanes, len(table))
    each_turn = table if len(table) > 1 else np.repeat(table, turns, axis=0)
    split = each_turn.reshape(-1, turns, lanes, layout.folds // turns, layout.items)
    return split.transpose(0, 3, 1, 2, 4).reshape(-1, lanes * layout.items)


def _rescale_tables(op: Rescale, kernel: RescaleUnit) -> list[Table]:
    rows = partial(by_pass, layout=Layout(kernel.folds, kernel.items, kernel.table_lanes))
    exponents = rows(op.exponent[None] - kernel.min_exponent)
    tables = [
        Table("shifts", rows(op.shift + HALF_STEP), kernel.shift_bits, signed=True),
        Table("exponents", exponents, kernel.exponent_bits, signed=False),
    ]
    if not kernel.fixed_scale:
        tables.append(Table("scales", rows(op.scale), kernel.scale_bits, signed=True))
    if isinstance(op, BoundedRescale):
        bounds = np.hstack([rows(op.low), rows(op.high)])
        tables.append(Table("bounds", bounds, kernel.out_bits, signed=op.result.signed))
    return tables


def _curve_tables(name: str, curve: Curve, shape: CurveShape, bits: int) -> list[Table]:
    return [
        Table(f"{name}_bases", curve.knots[:-1, None], bits, signed=bool(curve.knots.min() < 0)),
        Table(f"{name}_rises", np.diff(curve.knots)[:, None], shape.rise_bits, signed=True),
    ]
