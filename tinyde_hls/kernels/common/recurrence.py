"""tde_recurrence, the loop of an LSTM or a GRU. Its tde_dot weighs the last state, unit by unit."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import fields
from math import ceil
from typing import Any

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import CELL_FRACTION_BITS, GATE, Range
from tinyde_hls.ir.int_graph import Loop, dot_range
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.options import MAX_WORD_ITEMS, Flow, Layer, Option, divisors
from tinyde_hls.kernels.common.timing import memory_depth, paced
from tinyde_hls.kernels.common.unit import SPARE_WORDS, Buffering, Handshake, Table
from tinyde_hls.kernels.dot import Products, dot_unit
from tinyde_hls.kernels.fifo import Fifo
from tinyde_hls.kernels.valve import CLOSING_CYCLES, OPENING_CYCLES
from tinyde_hls.targets.area import Area, AreaModel


class LoopUnit(Products, kw_only=True):
    passes: int
    length: int
    term_bits: int
    gate_shift: int
    sigmoid: CurveShape
    gate_bits: int = GATE.range.bits
    sums_depth: int
    sums_slack: int
    deep: bool  # more registers, for a fast clock
    handshake = Handshake.JOINING

    @property
    @abstractmethod
    def cell_cycles(self) -> int:
        """From a unit's terms to its state."""

    @property
    def drain_cycles(self) -> int:
        return self.cell_cycles

    @property
    def curve_cycles(self) -> int:
        return 10 if self.deep else 6

    @property
    def _sums(self) -> Fifo:
        bits = self.lanes * self.outputs * self.out_bits
        return Fifo(bits, self.sums_depth, slack=self.sums_slack, falls_through=not self.deep)

    @property
    def loop_cycles(self) -> int:
        """From a pass's last read of its state until the next state can be read."""
        return super().latency + self._sums.latency + self.cell_cycles + 2

    @property
    def latency(self) -> int:
        return 2 * self.loop_cycles

    @property
    def busy_cycles(self) -> int:
        work = self.folds * self.steps
        return self.length * max(self.passes * work, work + self.loop_cycles)

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        """Each vector waits for the one before it, and for its pass's state from the last step."""
        vectors = arrivals[0].reshape(-1, self.folds) + self.cell_cycles
        for i, vector in enumerate(vectors):
            if i > 0:
                vector[0] = max(vector[0], vectors[i - 1, -1] + self.steps)
            if i >= self.passes:
                state = vectors[i - self.passes, -1] + self.loop_cycles
                vector[0] = max(vector[0], state + self.steps)
            vector[:] = paced(vector, self.steps)
        return vectors.ravel() - self.latency

    def buffering(self, words: int) -> Buffering:
        pause = ceil(self.loop_cycles / self.steps) + SPARE_WORDS
        return Buffering(bursts={"in": pause, "out": pause})

    def area_with(self, model: AreaModel, cell: Area, cell_bits: int) -> Area:
        """Of the loop with a ``cell`` for each lane."""
        states = model.ram(self.passes * self.steps, self.lanes * self.items * self.in_bits, False)
        cells = model.ram(self.passes * self.folds, self.lanes * cell_bits, False)
        control = model.logic(model.fit.recurrence_logic) + self._sums.area(model)
        return super().area(model) + cell * self.lanes + states + cells + control

    def loop_tables(self, op: Loop) -> list[Table]:
        weight = np.pad(op.weight, [(0, 0), (0, self.outputs - op.gates), (0, 0)])
        by_step = weight.reshape(self.folds, self.outputs, self.steps, -1).swapaxes(1, 2)
        rows = by_step.reshape(self.folds * self.steps, -1)
        sigmoid = self.sigmoid.tables("sigmoid", op.sigmoid, CELL_FRACTION_BITS + 1)
        return [Table("weights", rows, self.weight_bits, signed=True), *sigmoid]


def loop_options(
    kind: type[LoopUnit], op: Loop, layer: Layer, *, outputs: int, **own: Any
) -> Iterator[Option]:
    """Over the states that a cycle weighs. The dot has ``outputs`` sums, the gates' ones first."""
    x, y, family = layer.x, layer.y, layer.family
    reads, hidden, weights = layer.flow(x, op.gates), y.channels, Range.holding(op.weight)
    sums = Flow(dot_range(op.weight.reshape(-1, hidden), y.range) | Range(-1, 0), hidden, outputs)
    for width in divisors(hidden):
        states, steps = layer.flow(y, width), hidden // width
        if states.is_buildable and outputs * width <= MAX_WORD_ITEMS:
            dot = dot_unit(
                states, weights, sums, family=family, steps=steps, folds=hidden, tile=(1, 1)
            )
            cycles = 1 + dot.latency  # from the valve to the FIFO
            slack = ceil((cycles + CLOSING_CYCLES) / steps)
            under_way = ceil((cycles + OPENING_CYCLES) / steps) + 1
            unit = kind(
                **{one.name: getattr(dot, one.name) for one in fields(Products)},
                passes=x.members // reads.lanes,
                length=x.positions,
                term_bits=x.range.bits,
                gate_shift=op.gate_shift,
                sigmoid=CurveShape.of(op.sigmoid),
                sums_depth=memory_depth(under_way + slack),
                sums_slack=slack,
                deep=family.is_deep and not family.has_short_loops,
                **own,
            )
            yield Option(reads, ((unit, layer.flow(y, 1)),))
