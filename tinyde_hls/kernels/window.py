"""The line buffer: slides a window over a map. Its ring is large enough to keep the interval."""

from collections.abc import Iterator
from dataclasses import field, replace
from functools import lru_cache
from itertools import product

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.kernels.common.options import Flow, divisors
from tinyde_hls.kernels.common.timing import Pace, paced, ring_words, steady_pace
from tinyde_hls.kernels.common.unit import Buffering, Stores, Tableless, Valved
from tinyde_hls.kernels.valve import Valve
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2

_MOST_TIMED_WORDS = 1 << 22  # of a frame; more are timed in runs, to save memory


class LineBuffer(Stores, Valved, Tableless, kw_only=True):
    items: int
    bits: int
    rows: int
    columns: int
    slices: int
    words: int
    out_rows: int
    out_columns: int
    repeats: int
    kernel_rows: int
    kernel_columns: int
    tile_rows: int
    tile_columns: int
    row_stride: int
    column_stride: int
    row_gap: int
    column_gap: int
    pad_top: int
    pad_left: int
    pad_lowest: bool
    ring_words: int
    slack: int = 0  # of the ring, for the words that come after it has said that it is full
    window: Window = field(compare=False)  # from which the parameters above were taken
    latency = 4
    busy_cycles = 0

    @property
    def taps(self) -> int:
        return self.tile_rows * self.tile_columns

    @property
    def steps(self) -> int:
        """Words in one repeat of one slice of a window."""
        return self.window.taps // self.taps * self.words

    def with_room(self, headroom: int, *, slack: int) -> "LineBuffer":
        """As the end of a run, with a ring that also holds the words on their way to it."""
        backlog = _pace((self.rows, self.columns), self.window).backlog * self.slices * self.words
        return replace(self, ring_words=ring_words(backlog + headroom + slack), slack=slack)

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        """The end of each repeat, or of each word where the buffer only repeats its input."""
        newest = _newest_positions((self.rows, self.columns), self.window)
        slices = arrivals[0].reshape(-1, self.slices, 1, self.words)[newest]
        if self.window.taps == 1 and words < _MOST_TIMED_WORDS:
            return paced(np.repeat(slices, self.repeats, axis=2).ravel())
        ends = np.repeat(slices[..., -1], self.repeats, axis=2).ravel()
        ends[0] = max(ends[0], arrivals[0][0] + self.steps - 1)
        return paced(ends, self.steps)

    def buffering(self, words: int) -> Buffering:
        lag = _pace((self.rows, self.columns), self.window).lag
        return Buffering(lag=lag, cpp_backlog=self.ring_words)

    def area(self, model: AreaModel) -> Area:
        width, slot_bits, fit = self.items * self.bits, ceil_log2(self.ring_words), model.fit
        frame = self.rows * self.columns * self.slices * self.words
        address_bits = ceil_log2(2 * frame + self.ring_words) + 1
        tiles = self.kernel_rows // self.tile_rows, self.kernel_columns // self.tile_columns
        loops = (*tiles, self.words, self.repeats, self.slices, self.out_rows, self.out_columns)
        tap_luts = fit.window_luts_per_padded_tap * (self.pad_top + self.pad_left > 0)
        tap_luts += fit.window_luts_per_wrapped_tap * (self.ring_words.bit_count() > 1)
        tap = model.ram(self.ring_words, width, self.in_block)
        tap += model.gates(tap_luts, width + 2 * slot_bits)
        luts = fit.window_luts + fit.window_luts_per_address_bit * address_bits
        luts += fit.window_luts_per_loop * sum(count > 1 for count in loops)
        ffs = fit.window_ffs + fit.window_ffs_per_address_bit * address_bits
        control = model.gates(luts + slot_bits * (self.taps - 1), ffs)
        return tap * self.taps + control + Valve(self.group, self.period).area(model)


def tiles(window: Window) -> Iterator[Pair]:
    """The rows and columns of taps that one word can hold."""
    return product(divisors(window.size[0]), divisors(window.size[1]))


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
    unit = LineBuffer(
        items=flow.items,
        bits=flow.range.bits,
        rows=size[0],
        columns=size[1],
        slices=position_words // words,
        words=words,
        out_rows=out_rows,
        out_columns=out_columns,
        repeats=repeats,
        kernel_rows=window.size[0],
        kernel_columns=window.size[1],
        tile_rows=tile[0],
        tile_columns=tile[1],
        row_stride=window.stride[0],
        column_stride=window.stride[1],
        row_gap=window.dilation[0],
        column_gap=window.dilation[1],
        pad_top=window.pad_before[0],
        pad_left=window.pad_before[1],
        pad_lowest=pad_lowest,
        ring_words=ring_words(_pace(size, window).backlog * position_words),
        window=window,
    )
    sent = out_rows * out_columns * unit.slices * repeats * unit.steps
    return unit, replace(flow, words=sent, taps=unit.taps)


def _newest_positions(size: Pair, window: Window) -> Codes:
    """For each window in turn, the last input position that it reads; 0 if all is padding."""
    newest = []
    for axis in range(2):
        taps = _corners(size, window, axis)[:, None]
        taps = taps + np.arange(window.size[axis]) * window.dilation[axis]
        newest.append(np.where(taps < size[axis], taps, -1).max(axis=1))
    rows, columns = newest[0][:, None], newest[1]
    return np.where((rows >= 0) & (columns >= 0), rows * size[1] + columns, 0).ravel()


@lru_cache(maxsize=256)
def _pace(size: Pair, window: Window) -> Pace:
    # As in tde_window: once a window's top left corner is in the map, all words before it are free.
    rows, columns = _corners(size, window, 0)[:, None], _corners(size, window, 1)
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
    oldest = np.maximum.accumulate(np.where(inside, rows * size[1] + columns, 0).ravel())
    return steady_pace(size[0] * size[1], _newest_positions(size, window), oldest)


def _corners(size: Pair, window: Window, axis: int) -> Codes:
    return np.arange(window.output_size(size)[axis]) * window.stride[axis] - window.pad_before[axis]
