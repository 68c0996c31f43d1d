"""The integer graph's operators, on [members, samples, rows, columns, channels] arrays."""

from functools import reduce
from typing import assert_never

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tinyde_hls.golden.arithmetic import rescale
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Clamp, Dot, Op, Pool, Rescale, Tensor, Unfold
from tinyde_hls.ir.window import Window


def apply(op: Op, x: Codes, source: Tensor, result: Tensor) -> Codes:
    match op:
        case Dot():
            return _dot(op, x, result.range)
        case Clamp():
            return np.clip(x, op.low, op.high)
        case Rescale():
            scale, shift = (table[:, None, None, None] for table in (op.scale, op.shift))
            return rescale(x, scale, shift, op.exponent, result.range)
        case Pool():
            taps = windows(x, op.window, source.range.lowest_code)
            return reduce(np.maximum, (taps[..., i, j, :] for i, j in np.ndindex(op.window.size)))
        case Unfold():
            return x.reshape(*x.shape[:2], 1, 1, -1)
        case _:
            assert_never(op)


def windows(x: Array, window: Window, padding: int = 0) -> Array:
    """A view of [members, samples, rows, columns, tap row, tap column, channels]."""
    if window.is_padded:
        margins = [(0, 0), (0, 0), *zip(window.pad_before, window.pad_after, strict=True), (0, 0)]
        x = np.pad(x, margins, constant_values=padding)
    view = sliding_window_view(x, (window.reach(0), window.reach(1)), axis=(2, 3))
    (stride_y, stride_x), (gap_y, gap_x) = window.stride, window.dilation
    return np.moveaxis(view[:, :, ::stride_y, ::stride_x, :, ::gap_y, ::gap_x], 4, -1)


def _dot(op: Dot, x: Codes, sums: Range) -> Codes:
    # The range holds every partial sum, so BLAS is exact in any order if the range is.
    magnitude = sums.magnitude
    exact = np.float32 if magnitude <= 1 << 24 else np.float64 if magnitude <= 1 << 53 else np.int64
    taps = windows(x.astype(exact), op.window)
    parts = [
        inputs.reshape(-1, weight[0].size) @ weight.reshape(len(weight), -1).astype(exact).T
        for inputs, weight in zip(
            np.split(taps, op.groups, axis=-1), np.split(op.weight, op.groups), strict=True
        )
    ]
    y: Codes = np.concatenate(parts, axis=1, dtype=np.int64, casting="unsafe")
    return y.reshape(*taps.shape[:4], -1)
