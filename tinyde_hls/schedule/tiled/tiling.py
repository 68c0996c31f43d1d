"""Chooses each piece's tiles, by a rough count of its cycles.

The loops are over groups of weights, tiles, and the group's planes. So each weight is fetched
once for all members, and it is the inputs that are fetched again if they do not fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.tiled.array import Memory, Shape
from tinyde_hls.schedule.tiled.instructions import LOAD_BYTES, STEP_BYTES
from tinyde_hls.schedule.tiled.passes import Pass
from tinyde_hls.schedule.tiled.pieces import Block, Piece

_MOST_POSITIONS = 1 << 15
_STEP_CYCLES = 5  # between two steps
_LOADS_PER_STEP = 3
_UNHIDDEN = 0.15  # of the shorter of arithmetic and traffic, which never overlap fully


@dataclass(frozen=True)
class Tile:
    members: int
    rows: int
    columns: int


def weight_groups(piece: Piece, shape: Shape) -> list[list[Block]]:
    """Each takes at most half of the buffer, while the next is fetched into the other."""
    groups: list[list[Block]] = []
    room = 0
    for block in piece.blocks:
        rows = len(block.weights) // shape.word_bytes**2
        if rows > room or not groups:
            groups.append([])
            room = shape.weight_rows // 2
        groups[-1].append(block)
        room -= rows
    return groups


def window_cycles(one: Pass, piece: Piece, block: Block) -> int:
    taps = piece.rows.taps * piece.columns.taps
    return taps * len(block.inputs) * one.source.digits * block.digits


class Tiler:
    def __init__(self, shape: Shape, memory: Memory) -> None:
        self.shape, self.memory = shape, memory

    def choose(self, one: Pass, piece: Piece, table_words: int) -> Tile:
        """``table_words`` is the length of a row of the pass's tables."""
        shape, name = self.shape, one.job.layers[0]
        rows = max(len(block.weights) for block in piece.blocks) // shape.word_bytes**2
        if rows > shape.weight_rows:
            raise Unmet(
                f"{name!r} has {rows * shape.word_bytes:,} bytes of weights for one output, and "
                f"the weight buffer holds {shape.weight_rows * shape.word_bytes:,}."
            )
        costs = _Costs(one, piece, self, table_words)
        if not (tiles := [*self.candidates(one, piece)]):
            need = _input_words(one, piece, Tile(1, 1, 1)) * shape.word_bytes
            raise Unmet(
                f"{name!r} reads {need:,} bytes for one output, and the input buffer holds "
                f"{shape.input_words * shape.word_bytes:,}."
            )
        return min(tiles, key=costs.cycles)

    def candidates(self, one: Pass, piece: Piece) -> Iterator[Tile]:
        """Whole members, whole rows of one, or a part of a row."""
        rows, columns = len(piece.rows.outputs), len(piece.columns.outputs)
        members = min(one.members, self.shape.table_rows // 2)
        tiles = [Tile(n, rows, columns) for n in range(members, 0, -1)]
        tiles += [Tile(1, n, columns) for n in _sizes(rows)]
        tiles += [Tile(1, 1, n) for n in _sizes(columns)]
        return (tile for tile in tiles if self._fits(one, piece, tile))

    def _fits(self, one: Pass, piece: Piece, tile: Tile) -> bool:
        positions = tile.members * tile.rows * tile.columns
        outputs = piece.rows.outputs[: tile.rows], piece.columns.outputs[: tile.columns]
        reach = max(piece.rows.reach(tile.rows), piece.columns.reach(tile.columns))
        return (
            max(positions, reach) < _MOST_POSITIONS
            and _input_words(one, piece, tile) <= self.shape.input_words
            and not (one.skip and positions * one.skip.digits > self.shape.skip_words // 2)
            and not (one.result and one.result.loops((range(1), range(tile.members), *outputs))[2:])
        )


def _sizes(count: int) -> list[int]:
    """Below ``count``: the even splits, and all small ones."""
    even = {-(-count // parts) for parts in range(2, min(count, 64) + 1)}
    return sorted(even | {*range(1, min(count, 32))} | {n for n in (96, 384) if n < count})[::-1]


def _input_words(one: Pass, piece: Piece, tile: Tile) -> int:
    x, planes = one.source, max(len(block.inputs) for block in piece.blocks)
    rows = min(piece.rows.reach(tile.rows), x.size[0])
    columns = min(piece.columns.reach(tile.columns), x.size[1])
    return planes * min(tile.members, x.members) * rows * columns * x.digits


class _Costs:
    def __init__(self, one: Pass, piece: Piece, tiler: Tiler, table_words: int) -> None:
        self._pass, self._piece, self._tiler, self._table_words = one, piece, tiler, table_words
        shape, groups = tiler.shape, weight_groups(piece, tiler.shape)
        pace = shape.lanes * one.beats
        self._group_cycles = sum(max(window_cycles(one, piece, b), pace) for b in piece.blocks)
        self._weight_words = sum(len(block.weights) for block in piece.blocks) // shape.word_bytes
        self._reads = sum(len({block.inputs for block in group}) for group in groups)
        self._distinct_reads = len({block.inputs for block in piece.blocks})

    def cycles(self, tile: Tile) -> float:
        one, piece, shape, memory = self._pass, self._piece, self._tiler.shape, self._tiler.memory
        counts = (one.members, len(piece.rows.outputs), len(piece.columns.outputs))
        splits = [
            [(size, count // size), (count % size, 1)][: 1 + (count % size > 0)]
            for count, size in zip(counts, vars(tile).values(), strict=True)
        ]
        tiles = groups = positions = 0
        for (members, a), (rows, b), (columns, c) in product(*splits):
            tiles += a * b * c
            groups += a * b * c * -(-members * rows * columns // shape.lanes)
            positions += a * b * c * members * rows * columns
        steps, tile_words = tiles * len(piece.blocks), _input_words(one, piece, tile)
        arithmetic = groups * self._group_cycles + steps * _STEP_CYCLES

        stays = tiles * tile_words * self._distinct_reads <= shape.input_words
        planes = max(len(block.inputs) for block in piece.blocks)
        runs = 1 if tiles == 1 else planes * (piece.rows.taps if tile.columns < counts[2] else 1)
        fetch = max(tile_words, runs * memory.burst_cycles)
        program = (STEP_BYTES + _LOADS_PER_STEP * LOAD_BYTES) / shape.word_bytes
        words = self._weight_words + tiles * fetch * (
            self._distinct_reads if stays else self._reads
        )
        words += positions * len(piece.blocks) * (one.digits + (one.skip.digits if one.skip else 0))
        words += steps * (program + tile.members * self._table_words)
        traffic = max(
            words * memory.word_cycles(shape.word_bytes),
            steps * _LOADS_PER_STEP * memory.burst_cycles,
        )
        if not stays and 2 * tile_words > shape.input_words:  # the next tile finds no room
            return arithmetic + traffic
        # The first tile comes before any arithmetic; with several, during the layer before.
        filling = fetch * memory.word_cycles(shape.word_bytes) / (1 if tiles < 3 else 3)
        return max(arithmetic, traffic) + _UNHIDDEN * min(arithmetic, traffic) + filling
