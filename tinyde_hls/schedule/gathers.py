"""Turns a Gather's offsets into the word addresses of a stream, and sizes its ring."""

from collections.abc import Mapping

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.int_graph import Gather, Taps
from tinyde_hls.schedule.kernels import GatherUnit, ceil_log2
from tinyde_hls.schedule.line_buffers import Pace, steady_pace

OFFSET, FLOOR, WEIGHT = range(3)  # the entries of a row's or a column's tap


def moves_whole_words(op: Gather, width: int) -> bool:
    words = op.channels.reshape(-1, width, 2)
    shifts = (words[:, 0], op.rows.offsets, op.columns.offsets)
    in_order = (words - words[:, :1] == np.outer(np.arange(width), [0, 1])).all()
    return bool(in_order) and not any((offsets[..., 1] % width).any() for offsets in shifts)


def gather_tables(op: Gather, width: int, position_words: int) -> dict[str, Codes]:
    """The row's floor plus the column's is an address that no later output reads below."""

    def addresses(offsets: Codes) -> Codes:
        return offsets[..., 0] * position_words + offsets[..., 1] // width

    def floors(taps: Taps) -> Codes:
        return np.minimum.accumulate(addresses(taps.offsets).min(axis=1)[::-1])[::-1]

    def table(taps: Taps, floor: Codes) -> Codes:
        entries = np.broadcast_arrays(addresses(taps.offsets), floor[:, None], taps.weights)
        # Padded to a power of two, so that an output and a tap side by side are the address.
        count = taps.weights.shape[1]
        spare = [(0, 0), (0, (1 << ceil_log2(count)) - count), (0, 0)]
        return np.pad(np.stack(entries, axis=-1), spare, mode="edge").reshape(-1, 3)

    words = addresses(op.channels[::width])
    rows, columns = floors(op.rows) + words.min(), floors(op.columns)
    if (np.diff(rows) < columns[-1] - columns[0]).any():  # the next row reads this one's again
        columns = np.full_like(columns, columns[0])
    return {
        "rows": table(op.rows, rows),
        "columns": table(op.columns, columns),
        "words": words[:, None],
    }


def newest_addresses(kernel: GatherUnit, tables: Mapping[str, Codes]) -> Codes:
    """For each output position, its taps' largest address before the pass and word are added."""
    rows, columns = _by_output(kernel, tables, OFFSET)
    return np.add.outer(rows, columns).ravel()


def gather_pace(kernel: GatherUnit, tables: Mapping[str, Codes]) -> Pace:
    last_word = tables["words"].max() + (kernel.passes - 1) * kernel.pass_words
    oldest = np.add.outer(*_by_output(kernel, tables, FLOOR)).ravel()
    return steady_pace(kernel.in_words, newest_addresses(kernel, tables) + last_word, oldest)


def _by_output(kernel: GatherUnit, tables: Mapping[str, Codes], entry: int) -> tuple[Codes, Codes]:
    return (
        tables["rows"][:, entry].reshape(kernel.out_rows, -1).max(axis=1),
        tables["columns"][:, entry].reshape(kernel.out_columns, -1).max(axis=1),
    )
