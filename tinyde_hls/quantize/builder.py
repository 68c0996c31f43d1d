"""Appends integer operators, running each on the calibration codes as it goes.

Formats and roundings are so chosen on what the hardware will really see.
"""

import math
from dataclasses import replace

import numpy as np

from tinyde_hls.golden.operators import apply, windows
from tinyde_hls.ir.arrays import Codes, Extent, Reals
from tinyde_hls.ir.float_graph import FloatGraph
from tinyde_hls.ir.int_graph import Clamp, Dot, Op, Reading, Rescale, result_tensor
from tinyde_hls.ir.verifier import check_op
from tinyde_hls.ir.window import Window
from tinyde_hls.quantize.calibration import Calibration
from tinyde_hls.quantize.degrees import degrees
from tinyde_hls.quantize.grids import UNCLIPPED_BITS, Grid, choose_grid
from tinyde_hls.quantize.reach import reach
from tinyde_hls.quantize.readers import Readers
from tinyde_hls.quantize.reloading import reload_of
from tinyde_hls.quantize.tables import fold_tables
from tinyde_hls.quantize.value import Value, some_rows
from tinyde_hls.quantize.weights import choose_steps, round_weights
from tinyde_hls.quantize.widths import Widths

_MOST_GENEROSITY = 4
_ROOMY_ROWS = 64  # the tails of so few rows leave much room already


class Builder:
    def __init__(
        self, graph: FloatGraph, calibration: Calibration, widths: Widths, *, reloadable: bool
    ) -> None:
        self.members, self.seed, self.reloadable = graph.members, graph.seed, reloadable
        self.readers, self.is_quantized = Readers(graph), graph.is_quantized
        self.ops: list[Op] = []
        self.readings: dict[str, Reading] = {}  # by float layer
        self.weight_steps: dict[str, Reals] = {}  # what code 1 stands for, in each float weight
        self._calibration, self._widths, self._names = calibration, widths, {graph.input_name}
        self.raw_format = widths.raw
        self._degrees = degrees(graph)
        self.unused_widths = set(widths.results) - {graph.input_name}
        self.enter(graph.input_name)

    def enter(self, layer: str) -> None:
        """Takes the widths of the float layer that is lowered next."""
        self.bits = self._widths.layers[layer]  # of the results that it reads
        self.inner_bits = self._widths.inner.get(layer, self.bits)  # of its weights or arithmetic
        self._layer = layer

    def width(self, x: Value, extra: int = 0) -> int:
        """To round ``x`` to, for a reader that wants ``extra`` bits more than usual."""
        # A norm and its ReLU are rounded as one, so either name sets that width.
        named = [name for name in (x.node, x.layer) if name in self._widths.results]
        own = next((self._widths.results[name] for name in named if name), 0)
        self.unused_widths -= {*named}
        if x.node is None or x.node in self.readings:  # a step inside the present layer
            return max(own, self.inner_bits + extra)
        return own or self.bits + extra

    def reach(self, x: Value, bits: int) -> Extent:
        """For codes of this width. Wide ones can afford more room for unfamiliar inputs."""
        surveyed, rows = self._calibration.extents.get(x.node or ""), len(self._calibration.rows)
        most = _MOST_GENEROSITY if x.pending else min(_MOST_GENEROSITY, rows / _ROOMY_ROWS)
        # A product's tail falls more slowly than the largest of its calibration values suggest.
        least = _MOST_GENEROSITY if self._degrees[x.node or self._layer] > 1 else 1.0
        generosity = max(least, min(2 ** ((bits - UNCLIPPED_BITS) / 2), most))
        return reach(x, surveyed, rows=rows, generosity=generosity)

    def append(self, op: Op, *inputs: Value) -> Value:
        """The first input, with its integer tensor replaced by the result of ``op``."""
        while op.name in self._names:
            op = replace(op, name=op.name + "'")
        self._names.add(op.name)
        tensors = [x.tensor for x in inputs]
        tensor = result_tensor(op, *tensors)
        check_op(op, tensors, tensor, self.members)
        self.ops.append(op)
        codes = apply(op, [x.codes for x in inputs], tensors[0], tensor)
        return replace(inputs[0], name=op.name, tensor=tensor, codes=codes, node=None)

    def note(self, x: Value) -> Value:
        """Records that the narrow codes of ``x`` are the result of its float layer."""
        if x.node is not None:
            self.readings.setdefault(x.node, Reading(x.name, x.node, x.gain[0], x.offset[0]))
        return x

    def compute(self, op: Op, gain: Reals | float, *inputs: Value, wide: bool) -> Value:
        """The result of ``op``, whose codes stand for multiples of ``gain``."""
        y = self.append(op, *inputs)
        gains = np.full((1, y.tensor.channels), gain)
        layer = f"{op.name} (rescale)"
        return Value(
            y.name, y.tensor, y.codes, gain=gains, offset=0 * gains, layer=layer, wide=wide
        )

    def operand(self, x: Value, *, true_zero: bool) -> Value:
        """``x`` as narrow codes that a multiplier can read. With ``true_zero``, code 0 is 0."""
        if x.is_operand and not (true_zero and x.offset.any()):
            return x
        return self.narrow(x, true_zero=true_zero)

    def narrow(
        self,
        x: Value,
        bits: int | None = None,
        *,
        true_zero: bool | None = None,
        groups: Codes | None = None,
    ) -> Value:
        """``x`` as narrow codes that span the values of each channel, or of each of its ``groups``.

        Whatever reads them absorbs the steps and origins, so a small channel costs no accuracy.
        """
        if true_zero is None:
            true_zero = x.node is not None and self.readers.need_true_zero(x.node)
        bits = bits or self.width(x)
        return self.rescale(
            x, choose_grid(x, self.reach(x, bits), bits, true_zero=true_zero, groups=groups)
        )

    def rescale(self, x: Value, grid: Grid) -> Value:
        """Saturation applies any ReLU, so the grid must lie within what that lets through."""
        gain, offset = x.gain / grid.step, (x.offset - grid.origin) / grid.step
        if x.rectified and not x.pending:
            # A channel that can never turn on has a vanishing step, and would need a vast shift.
            ends = (np.array([[end]]) for end in (x.tensor.range.low, x.tensor.range.high))
            is_dead = x.extent_between(*ends).high <= 0
            gain, offset = gain * ~is_dead, np.where(is_dead, -grid.origin / grid.step, offset)
        typical = x.codes.mean(axis=(0, 1, 2, 3))
        if self.is_quantized and not x.pending:  # its outputs often tie, and must still do so
            typical = np.full_like(typical, typical.mean())
        bits = max(self.bits, self.inner_bits)
        tables = fold_tables(x.layer, gain, offset, typical, codes=x.tensor.range, bits=bits)
        op = Rescale(x.layer, x.name, *tables, result=grid.codes, fraction_bits=grid.fraction_bits)
        if x.pending:
            op = replace(op, reload=reload_of(x, op, grid, typical=typical, bits=bits))
        y = self.append(op, x)
        steps, origins = grid.step[None], grid.origin[None]
        y = Value(y.name, y.tensor, y.codes, gain=steps, offset=origins, layer=y.layer, node=x.node)
        return self.note(y)

    def clamp(self, x: Value) -> Value:
        """Applies the ReLU of ``x`` to its codes. Needs one row of positive gains."""
        gain, codes = x.gain[0], x.tensor.range
        zero = np.rint(-x.offset[0] / gain)
        low, high = zero, np.rint(zero + x.ceiling / gain)
        # A channel that is always off or always at its ceiling clamps within the codes' range.
        bounds = (np.clip(bound, codes.low, codes.high) for bound in (low, high))
        inner_low, inner_high = (bound.astype(np.int64) for bound in bounds)
        offset = (np.clip(inner_low, low, high) - inner_low - zero) * gain
        y = self.append(Clamp(x.layer, x.name, inner_low, inner_high), x)
        return replace(y, offset=offset[None], rectified=False, ceiling=math.inf)

    def dot(
        self,
        name: str,
        x: Value,
        weight: Reals,
        *,
        bias: Reals | None,
        window: Window,
        groups: int,
        norm_follows: bool,
    ) -> Value:
        """A convolution with ``weight`` [outputs, rows, columns, inputs / groups].

        The gains and offsets of ``x`` (one row, not rectified) fold into weights and bias.
        """
        outputs = len(weight)
        gain, offset = (by_output(row, outputs, groups) for row in (x.gain, x.offset))
        constant = (weight * offset).sum(axis=(1, 2, 3)) + (0 if bias is None else bias)
        rows = (weight * gain).reshape(outputs, -1)
        steps = choose_steps(rows, self.inner_bits, power_of_two=not norm_follows)
        taps = windows(x.codes, window)
        chosen = some_rows(math.prod(taps.shape[:4]), math.prod(taps.shape[4:]))
        patches = taps[np.unravel_index(chosen, taps.shape[:4])].astype(np.float64)
        patches = patches.reshape(len(chosen), window.taps, groups, -1).transpose(2, 0, 1, 3)
        inputs = patches.reshape(groups, len(chosen), -1)
        wanted = (rows / steps[:, None]).reshape(groups, outputs // groups, -1)
        codes = round_weights(wanted, inputs, self.inner_bits)
        # The bias takes up what the rounding changes on average.
        constant += steps * ((wanted - codes) @ inputs.mean(axis=1)[..., None]).ravel()
        with np.errstate(divide="ignore"):
            self.weight_steps[name] = steps[:, None, None, None] / np.abs(gain)
        op = Dot(name, x.name, codes.reshape(weight.shape), window, groups)
        return self.compute(op, steps, x, wide=True).scaled(1.0, constant)


def by_output(row: Reals, outputs: int, groups: int) -> Reals:
    """A value for each input channel, in the shape of a convolution's weights."""
    return np.repeat(row.reshape(groups, 1, 1, -1), outputs // groups, axis=0)
