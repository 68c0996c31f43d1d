"""Sizes the ring of a line buffer, so that it never costs the design its interval."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.schedule.kernels import LineBuffer, Repeat, ceil_log2
from tinyde_hls.schedule.records import Flow

TURNAROUND_WORDS = 8  # cycles from a write to its read, and from a read to its slot's release


@dataclass(frozen=True)
class Pace:
    """How a buffer runs when both its sides spread a frame evenly, as fifos.py explains."""

    lag: float  # of the output behind the input, in frames
    backlog: float  # the most that it holds


def steady_pace(inputs: int, newest: Codes, oldest: Codes) -> Pace:
    """For outputs that each read up to a ``newest`` input, and keep all from an ``oldest`` on."""
    spacing = inputs / len(newest)
    starts = np.arange(len(newest)) * spacing
    lag = float((newest + 1 - starts).max())
    return Pace(lag / inputs, float((starts + lag + spacing - oldest).max()))


def memory_depth(words: int) -> int:
    """Rounded up where that is free, as LUTs hold 64 words each."""
    return 1 << ceil_log2(max(2, words)) if words <= 64 else -(-words // 64) * 64


def ring_words(backlog_words: float) -> int:
    return memory_depth(ceil(backlog_words) + TURNAROUND_WORDS)


def repeat_step(
    flow: Flow, size: Pair, *, words: int, times: int
) -> tuple[LineBuffer | Repeat, Flow]:
    """Sends each run of ``words`` so many times."""
    if words == 1:
        return Repeat(flow.bits, times), replace(flow, words=flow.words * times)
    return line_buffer(flow, size, Window(), words=words, repeats=times)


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
    backlog = _window_pace(size, window, (out_rows, out_columns)).backlog * position_words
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
        ring_words(backlog),
    )
    sent = out_rows * out_columns * kernel.slices * repeats * kernel.steps
    return kernel, replace(flow, words=sent, taps=kernel.taps)


def geometry(kernel: LineBuffer) -> tuple[Pair, Window, Pair]:
    """The map's size, the window, and the output's size, which implies the padding after it."""
    window = Window(
        (kernel.kernel_rows, kernel.kernel_columns),
        (kernel.row_stride, kernel.column_stride),
        (kernel.row_gap, kernel.column_gap),
        (kernel.pad_top, kernel.pad_left),
    )
    return (kernel.rows, kernel.columns), window, (kernel.out_rows, kernel.out_columns)


def kernel_pace(kernel: LineBuffer) -> Pace:
    return _window_pace(*geometry(kernel))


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
def _window_pace(size: Pair, window: Window, out_size: Pair) -> Pace:
    # As in tde_window: a corner inside the map frees all that came before it.
    rows, columns = _corners(window, out_size, 0)[:, None], _corners(window, out_size, 1)
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
    oldest = np.maximum.accumulate(np.where(inside, rows * size[1] + columns, 0).ravel())
    return steady_pace(size[0] * size[1], newest_positions(size, window, out_size), oldest)


def _corners(window: Window, out_size: Pair, axis: int) -> Codes:
    return np.arange(out_size[axis]) * window.stride[axis] - window.pad_before[axis]
