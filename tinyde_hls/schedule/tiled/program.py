"""Writes the loads and steps of all passes, and decides what each load must wait for."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from tinyde_hls.errors import Flag
from tinyde_hls.ir.arrays import Array
from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.tiled.datapath import Datapath
from tinyde_hls.schedule.tiled.instructions import (
    QUEUED_STEPS,
    STEP_BYTES,
    Finish,
    Load,
    Step,
    Target,
)
from tinyde_hls.schedule.tiled.layout import Box, Runs, Stored
from tinyde_hls.schedule.tiled.passes import Lowering, Pass
from tinyde_hls.schedule.tiled.tables import from_position, knot_words, table_rows
from tinyde_hls.schedule.tiled.tiling import Tiler, weight_groups
from tinyde_hls.schedule.tiled.walks import Walk

MOST_STEPS = 500_000
_KEPT_BYTES = 1 << 24  # up to here no tensor takes another's place, so `verify` can read them all


class _Ring:
    """A buffer that is filled in a circle. What is still there is not fetched again."""

    def __init__(self, rows: int) -> None:
        self._rows, self._end = rows, 0
        self._order: deque[Hashable] = deque()
        self._starts: dict[Hashable, int] = {}
        self._readers: dict[Hashable, int] = {}  # the last step that reads each

    def take(self, key: Hashable, rows: int, step: int) -> tuple[int, int | None]:
        """Its first row, and unless it is there, the steps that must retire to make room."""
        after = None
        if key not in self._starts:
            after, self._starts[key] = 0, self._end
            self._order.append(key)
            self._end += rows
            while self._starts[self._order[0]] < self._end - self._rows:
                del self._starts[self._order[0]]
                after = max(after, self._readers.pop(self._order.popleft()) + 1)
        self._readers[key] = step
        return self._starts[key] % self._rows, after


@dataclass
class Program:
    loads: list[Load] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)  # the count of steps after each pass
    constants: bytearray = field(default_factory=bytearray)
    addresses: dict[str, int] = field(default_factory=dict)  # of the tensors, in words
    tensor_words: int = 0
    keeps_tensors: bool = True


def write_program(lowering: Lowering, path: Datapath, tiler: Tiler) -> Program:
    writer = _Writer(lowering, path, tiler)
    for one in lowering.passes:
        writer.add(one)
    return writer.program


def _place_tensors(lowering: Lowering) -> Program:
    """Each at the lowest address that is free from its first pass to its last."""
    tensors = {lowering.input.name: (lowering.input.words, -1)}
    last_use = {lowering.input.name: -1}
    for number, one in enumerate(lowering.passes):
        for stored in filter(None, (one.source, one.skip, one.result)):
            tensors.setdefault(stored.name, (stored.words, number))
            last_use[stored.name] = number
    keeps = sum(words for words, _ in tensors.values()) * lowering.word_bytes <= _KEPT_BYTES
    program = Program(keeps_tensors=keeps)
    for name, (words, first_use) in tensors.items():
        live = (n for n in program.addresses if keeps or last_use[n] >= first_use)
        address = 0
        for start, size in sorted((program.addresses[n], tensors[n][0]) for n in live):
            if start < address + words:
                address = start + size
        program.addresses[name] = address
        program.tensor_words = max(program.tensor_words, address + words)
    return program


class _Writer:
    def __init__(self, lowering: Lowering, path: Datapath, tiler: Tiler) -> None:
        self.program, self._tiler, shape = _place_tensors(lowering), tiler, tiler.shape
        self._word_bytes, self._path = shape.word_bytes, path
        sizes = shape.input_words, shape.weight_rows, shape.table_rows, shape.skip_words, path.knots
        self._rings = dict(zip(Target, map(_Ring, sizes), strict=False))
        self._constants: dict[bytes, int] = {}
        # For each tensor, by plane, member and row: the steps that must retire before it is read.
        self._written: dict[str, Array] = {}
        self._add_step(Step(Runs(0, lowering.input.words), None), after=0)

    def add(self, one: Pass) -> None:
        knots = knot_words(one.job.curve, self._word_bytes) if one.job.curve else b""
        first_knot = self._fetch_constants(Target.KNOTS, knots, 1) if knots else 0
        tables = table_rows(one, self._path, self._word_bytes, first_knot)
        if y := one.result:
            self._written.setdefault(y.name, np.zeros((y.planes, y.members, y.size[0]), np.int64))
        # Steps must retire in order, and those for the head do not wait for the memory.
        after = 1 if y else len(self.program.steps)
        for piece in one.pieces:
            tile = self._tiler.choose(one, piece, tables.shape[2])
            members = [
                range(one.members)[n : n + tile.members]
                for n in range(0, one.members, tile.members)
            ]
            rows, columns = (
                [axis.part(n, size) for n in range(0, len(axis.outputs), size)]
                for axis, size in ((piece.rows, tile.rows), (piece.columns, tile.columns))
            )
            count = len(members) * len(rows) * len(columns) * len(piece.blocks)
            if len(self.program.steps) + count > MOST_STEPS:
                raise Unmet(
                    f"With {one.job.layers[0]!r} the program has more than {MOST_STEPS:,} steps, "
                    f"the limit of {Flag.STYLE} tiled."
                )
            for group in weight_groups(piece, self._tiler.shape):
                for some, down, across, block in product(members, rows, columns, group):
                    walk = Walk(one, block, some, down, across)
                    self._add_step(self._step(walk, tables[block.plane]), after)
        if knots:  # they stay until the pass's last step
            self._rings[Target.KNOTS].take((knots, 1), 0, len(self.program.steps) - 1)
        self.program.ends.append(len(self.program.steps))

    def _step(self, walk: Walk, table: Array) -> Step:
        one, members, outputs, y = walk.one, walk.members, walk.outputs, walk.one.result
        table = table[members.start : members.stop] if len(table) > 1 else table
        position = outputs[2].start * (y or one.source).size[1] + outputs[3].start
        table = from_position(one, table, self._path, position)

        first_weights = self._fetch_constants(Target.WEIGHTS, walk.block.weights, self._word_bytes)
        first_row = self._fetch_constants(Target.TABLES, table.tobytes(), table.shape[1])
        first_skip = self._fetch_box(Target.SKIPS, one.skip, outputs) if one.skip else 0
        positions = walk.positions(self._fetch_box(Target.INPUTS, one.source, walk.inputs))
        taps = walk.taps(first_weights, self._tiler.shape.lanes)
        finish = Finish(
            last_position=len(outputs[2]) * len(outputs[3]) - 1,
            last_member=len(members) - 1,
            first_row=first_row,
            row_step=len(table) > 1,
            first_skip=first_skip,
            skip_digits=one.skip.digits if one.skip else 0,
            skip_is_signed=bool(one.skip and one.skip.signed),
            last_digit=one.digits - 1,
            last_beat=one.beats - 1,
            to_head=y is None,
        )
        store = None
        if y:
            (store,) = self._in_memory(y, outputs)
            self._written[y.name][_slices(outputs)] = len(self.program.steps) + 1
        return Step(store, (positions, taps, finish))

    def _add_step(self, step: Step, after: int) -> None:
        number, words = len(self.program.steps), STEP_BYTES // self._word_bytes
        after = max(after, number + 1 - QUEUED_STEPS)
        self.program.loads.append(Load(Runs(number * words, words), Target.STEPS, 0, words, after))
        self.program.steps.append(step)

    def _fetch_constants(self, target: Target, content: bytes, parts: int) -> int:
        words, constants = len(content) // self._word_bytes, self.program.constants
        row, after = self._rings[target].take(
            (content, parts), words // parts, len(self.program.steps)
        )
        if after is not None:
            if content not in self._constants:
                self._constants[content] = len(constants) // self._word_bytes
                constants += content
            runs = Runs(self._constants[content], words)
            self.program.loads.append(Load(runs, target, row, parts, after))
        return row

    def _fetch_box(self, target: Target, x: Stored, box: Box) -> int:
        words = x.digits * len(box[0]) * len(box[1]) * len(box[2]) * len(box[3])
        first, after = self._rings[target].take(
            (x.name, x.size, box), words, len(self.program.steps)
        )
        if after is not None and words:
            written, row = self._written.get(x.name, np.ones(1)), first
            is_view = written.shape != (x.planes, x.members, x.size[0])
            after = max(after, int((written if is_view else written[_slices(box)]).max()))
            for runs in self._in_memory(x, box):
                self.program.loads.append(Load(runs, target, row, 1, after))
                row += runs.words * runs.count
        return first

    def _in_memory(self, x: Stored, box: Box) -> list[Runs]:
        return x.runs(box, self.program.addresses[x.name])


def _slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(span.start, span.stop, span.step) for span in box[:3])
