"""Checks an integer graph: its operators fit their inputs, and its arithmetic fits 64 bits."""

from typing import assert_never

from tinyde_hls.errors import InputError
from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Clamp, Dot, IntGraph, Op, Pool, Rescale, Tensor, Unfold

MAX_BITS = 62  # leaves room in an int64 for a shift and a rounding constant
MAX_MEMBERS = 256  # keeps M times the sum of squared predictions within MAX_BITS


def check_graph(graph: IntGraph) -> None:
    if not 1 <= graph.members <= MAX_MEMBERS:
        raise InputError(f"M is {graph.members}; it must be from 1 to {MAX_MEMBERS}.")
    for op in graph.ops:
        check_op(op, graph.tensors[op.source], graph.tensors[op.name], graph.members)
    raw = graph.tensors[graph.head.source]
    if raw.positions != 1 or raw.members != graph.members:
        raise InputError(f"The head needs one vector for each member, but reads {raw}.")


def check_op(op: Op, x: Tensor, result: Tensor, members: int) -> None:
    widest = result.range
    match op:
        case Dot():
            fits = op.weight.shape[1:] == (*op.window.size, x.channels // op.groups)
        case Clamp():
            fits = op.low.shape == op.high.shape == (x.channels,) and all(op.low <= op.high)
        case Rescale():
            tables = {op.scale.shape, op.shift.shape}
            fits = tables in ({(1, x.channels)}, {(members, x.channels)})
            fits = fits and op.exponent.shape == (x.channels,) and op.exponent.min() >= 0
            widest = x.range * Range.holding(op.scale)
        case Pool() | Unfold():
            fits = True
        case _:
            assert_never(op)
    if not fits or min(result.size) < 1:
        raise InputError(f"Layer {op.name!r} does not fit its input, {x}.")
    if widest.signed_bits > MAX_BITS:
        raise InputError(
            f"Layer {op.name!r} needs {widest.signed_bits}-bit arithmetic; the limit is "
            f"{MAX_BITS}. Lower --bits, or give the layer fewer inputs."
        )
