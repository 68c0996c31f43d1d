"""Sizes the ring of a line buffer, so that it never costs the design its interval."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.schedule.kernels import LineBuffer, ceil_log2
from tinyde_hls.schedule.records import Flow

TURNAROUND_WORDS = 4  # cycles from a write to its read, and from a read to its slot's release


def line_buffer(
    flow: Flow,
    size: Pair,
    window: Window,
    *,
    words: int,
    repeats: int = 1,
    tile: Pair = (1, 1),
    pad_lowest: bool = False,
) -> tuple[LineBuffer, Flow]:
    """A line buffer on a map of ``size`` whose slices have ``words`` each, and what it sends."""
    position_words = flow.words // (size[0] * size[1])
    out_rows, out_columns = window.output_size(size)
    ring_words = int(np.ceil(_backlog(size, window) * position_words)) + TURNAROUND_WORDS
    kernel = LineBuffer(
        flow.items,
        flow.range.bits,
        *size,
        position_words // words,
        words,
        out_rows,
        out_columns,
        repeats,
        *window.size,
        *tile,
        *window.stride,
        *window.dilation,
        *window.pad_before,
        pad_lowest,
        ceil_log2(ring_words),
    )
    sent = out_rows * out_columns * kernel.slices * repeats * kernel.steps
    return kernel, replace(flow, words=sent, taps=kernel.taps)


def window_of(kernel: LineBuffer) -> Window:
    """The kernel's window, but for the padding after the map, which its output size implies."""
    return Window(
        (kernel.kernel_rows, kernel.kernel_columns),
        (kernel.row_stride, kernel.column_stride),
        (kernel.row_gap, kernel.column_gap),
        (kernel.pad_top, kernel.pad_left),
    )


def newest_positions(size: Pair, window: Window, out_size: Pair) -> Codes:
    """For each window in turn, the last input position that it reads; 0 if all is padding."""
    newest = []
    for axis in range(2):
        taps = _corners(window, out_size, axis)[:, None]
        taps = taps + np.arange(window.size[axis]) * window.dilation[axis]
        newest.append(np.where(taps < size[axis], taps, -1).max(axis=1))
    rows, columns = newest[0][:, None], newest[1]
    return np.where((rows >= 0) & (columns >= 0), rows * size[1] + columns, 0).ravel()


@lru_cache(maxsize=256)
def _backlog(size: Pair, window: Window) -> float:
    """The most positions held when both sides spread a frame evenly over the interval.

    Every stage can keep that pace, and running early never delays a dataflow design, so a ring
    that allows this schedule allows the interval. Times below are in input positions.
    """
    out_size = window.output_size(size)
    newest = newest_positions(size, window, out_size)
    pace = size[0] * size[1] / len(newest)
    starts = np.arange(len(newest)) * pace
    starts += (newest + 1 - starts).max()
    # As in tde_window: a corner inside the map frees all that came before it.
    rows, columns = _corners(window, out_size, 0)[:, None], _corners(window, out_size, 1)
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
    oldest = np.maximum.accumulate(np.where(inside, rows * size[1] + columns, 0).ravel())
    return float((starts + pace - oldest).max())


def _corners(window: Window, out_size: Pair, axis: int) -> Codes:
    return np.arange(out_size[axis]) * window.stride[axis] - window.pad_before[axis]
