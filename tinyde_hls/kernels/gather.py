"""Resamples and rearranges a map: a ring buffer that is read at addresses from tables."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from math import gcd

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Gather, Taps
from tinyde_hls.kernels.common.options import Layer, Option, divisors
from tinyde_hls.kernels.common.timing import Pace, paced, ring_words, steady_pace
from tinyde_hls.kernels.common.unit import Buffering, Stores, Table, Valved
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2

OFFSET, FLOOR, WEIGHT = range(3)  # the entries of a row's or a column's tap


class GatherUnit(Stores, Valved, kw_only=True):
    items: int
    bits: int
    signed: bool
    in_words: int
    passes: int
    pass_words: int
    out_rows: int
    out_columns: int
    out_words: int
    row_taps: int
    column_taps: int
    entry_bits: int
    weight_bits: int
    out_bits: int
    ring_bits: int = 0
    deep: bool = False  # a register after each memory, for a fast clock
    entries: Mapping[str, Codes] = field(compare=False)  # its tables, on which its timing depends

    @property
    def taps(self) -> int:
        return self.row_taps * self.column_taps

    @property
    def latency(self) -> int:
        return (6 if self.weight_bits else 4) + self.deep

    @property
    def busy_cycles(self) -> int:
        return self.out_rows * self.out_columns * self.passes * self.out_words * self.taps

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        passes = np.arange(self.passes)[:, None] * self.pass_words
        places = self._by_position(OFFSET)[:, None, None] + passes + self.entries["words"].ravel()
        return paced(arrivals[0][places.ravel()], self.taps)

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=self.pace().lag, cpp_backlog=1 << self.ring_bits)

    def area(self, model: AreaModel) -> Area:
        product = model.multiplier(self.bits + 1, self.weight_bits) * (self.weight_bits > 0)
        item = product + model.gates(self.out_bits * (self.taps > 1), self.out_bits)
        entries = (3 if self.weight_bits else 2) * self.entry_bits
        tables = model.table(self.out_words, self.entry_bits // 2)
        for outputs, taps in ((self.out_rows, self.row_taps), (self.out_columns, self.column_taps)):
            tables += model.table(outputs << ceil_log2(taps), entries // 2)
        ring = model.ram(1 << self.ring_bits, self.items * self.bits, self.in_block)
        weigh = Area(dsp=self.weight_bits >= 9 and min(self.row_taps, self.column_taps) > 1)
        control = model.fit.gather_logic_per_entry_bit * self.entry_bits
        control -= model.fit.gather_logic_saved
        item += Area(ff=self.bits * self.deep)
        ahead = model.gates(self.entry_bits, (6 + 6 * self.deep) * self.entry_bits)
        return item * self.items + ring + tables + weigh + model.logic(control) + ahead

    def tables(self, op: Gather) -> list[Table]:
        return [Table(name, t, self.entry_bits, signed=True) for name, t in self.entries.items()]

    def pace(self) -> Pace:
        last_word = self.entries["words"].max() + (self.passes - 1) * self.pass_words
        newest = self._by_position(OFFSET) + last_word
        return steady_pace(self.in_words, newest, self._by_position(FLOOR))

    def _by_position(self, entry: int) -> Codes:
        """For each output position, the largest sum of its row's and its column's ``entry``."""
        rows = self.entries["rows"][:, entry].reshape(self.out_rows, -1).max(axis=1)
        columns = self.entries["columns"][:, entry].reshape(self.out_columns, -1).max(axis=1)
        return np.ravel(np.add.outer(rows, columns))


def options(op: Gather, layer: Layer) -> Iterator[Option]:
    x, y = layer.x, layer.y
    weights = Range.holding(op.rows.weights) * Range.holding(op.columns.weights)
    for width in divisors(gcd(x.channels, y.channels)):
        if not _moves_whole_words(op, width):
            continue
        reads, sends = layer.flows(width)
        entries = _entries(op, width, reads.words // x.positions)
        unit = GatherUnit(
            items=reads.items,
            bits=x.range.bits,
            signed=x.range.signed,
            in_words=reads.words,
            passes=x.members // reads.lanes,
            pass_words=x.channels // width,
            out_rows=y.size[0],
            out_columns=y.size[1],
            out_words=y.channels // width,
            row_taps=op.rows.weights.shape[1],
            column_taps=op.columns.weights.shape[1],
            entry_bits=max(Range.holding(table).signed_bits for table in entries.values()),
            weight_bits=0 if weights == Range(1, 1) else weights.signed_bits,
            out_bits=y.range.bits,
            deep=layer.family.is_deep,
            entries=entries,
        )
        unit = replace(unit, ring_bits=ceil_log2(ring_words(unit.pace().backlog)))
        yield Option(reads, ((unit, sends),))


def _moves_whole_words(op: Gather, width: int) -> bool:
    words = op.channels.reshape(-1, width, 2)
    shifts = (words[:, 0], op.rows.offsets, op.columns.offsets)
    in_order = (words - words[:, :1] == np.outer(np.arange(width), [0, 1])).all()
    return bool(in_order) and not any((offsets[..., 1] % width).any() for offsets in shifts)


def _entries(op: Gather, width: int, position_words: int) -> dict[str, Codes]:
    """Turns the operator's offsets into word addresses in the stream.

    No later output reads below its row's floor plus its column's, so the ring frees those words.
    """

    def addresses(offsets: Codes) -> Codes:
        return offsets[..., 0] * position_words + offsets[..., 1] // width

    def floors(taps: Taps) -> Codes:
        return np.minimum.accumulate(addresses(taps.offsets).min(axis=1)[::-1])[::-1]

    def table(taps: Taps, floor: Codes) -> Codes:
        entries = np.broadcast_arrays(addresses(taps.offsets), floor[:, None], taps.weights)
        # Padded to a power of two, so that the output's bits and the tap's bits form the address.
        count = taps.weights.shape[1]
        spare = [(0, 0), (0, (1 << ceil_log2(count)) - count), (0, 0)]
        return np.pad(np.stack(entries, axis=-1), spare, mode="edge").reshape(-1, 3)

    words = addresses(op.channels[::width])[:, None]
    rows, columns = floors(op.rows) + words.min(), floors(op.columns)
    if (np.diff(rows) < columns[-1] - columns[0]).any():  # the next row reads these words again
        columns = np.full_like(columns, columns[0])
    return {"rows": table(op.rows, rows), "columns": table(op.columns, columns), "words": words}
