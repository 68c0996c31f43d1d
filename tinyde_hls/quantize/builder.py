"""Appends integer operators, running each on the calibration codes as it goes.

Formats and roundings are so chosen on what the hardware will really see.
"""

import math
from dataclasses import replace

import numpy as np

from tinyde_hls.golden.operators import apply, windows
from tinyde_hls.ir.arrays import Reals
from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.int_graph import Clamp, Dot, Op, Reading, Rescale, result_tensor
from tinyde_hls.ir.verifier import check_op
from tinyde_hls.ir.window import Window
from tinyde_hls.quantize.calibration import choose_activation, choose_spans
from tinyde_hls.quantize.reloading import reload_of
from tinyde_hls.quantize.tables import fold_tables
from tinyde_hls.quantize.value import Value, some_rows
from tinyde_hls.quantize.weights import choose_steps, round_weights

RELOAD_ROOM = 1.5  # times the values of the first tables, for those of later ones


class Builder:
    def __init__(
        self, members: int, bits: int, input_name: str, seed: int, *, reloadable: bool
    ) -> None:
        self.members, self.seed, self.reloadable = members, seed, reloadable
        self.bits = bits  # of the layer that is being lowered
        self.ops: list[Op] = []
        self.readings: dict[str, Reading] = {}  # by float layer
        self.weight_steps: dict[str, Reals] = {}  # what code 1 stands for, in each float weight
        self._names = {input_name}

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

    def note(self, x: Value, node: str | None) -> Value:
        """Records that the narrow codes of ``x`` are the result of the float layer ``node``."""
        if node is not None:
            self.readings.setdefault(node, Reading(x.name, node, x.gain[0], x.offset[0]))
        return x

    def compute(self, op: Op, gain: Reals | float, *inputs: Value, wide: bool) -> Value:
        """The result of ``op``, whose codes stand for multiples of ``gain``."""
        y = self.append(op, *inputs)
        gains = np.full((1, y.tensor.channels), gain)
        return Value(y.name, y.tensor, y.codes, gains, 0 * gains, f"{op.name} (rescale)", wide=wide)

    def operand(self, x: Value, *, true_zero: bool) -> Value:
        """``x`` as narrow codes that a multiplier can read. With ``true_zero``, code 0 is 0."""
        if x.is_operand and not (true_zero and x.offset.any()):
            return x
        fits = x.normed and not (true_zero or x.rectified)
        return self.fitted_activation(x) if fits else self.activation(x)

    def activation(self, x: Value, bits: int | None = None) -> Value:
        """``x`` as narrow codes with one power-of-two scale."""
        values = x.sample() * (RELOAD_ROOM if x.pending else 1)
        form = choose_activation(
            np.minimum(values, x.ceiling), bits or self.bits, signed=x.may_be_negative
        )
        return self.rescale(x, form)

    def fitted_activation(self, x: Value) -> Value:
        """``x`` as narrow codes that span each channel's own values.

        A norm after its ReLU gives lopsided channels of uneven size. One format for them all would
        waste about two bits, and its noise would drown the differences between members.
        """
        codes = Range.of_width(self.bits, signed=False)
        low, high = choose_spans(x.sample())
        if x.pending:  # a channel that is idle now may wake up
            low, high = np.minimum(low, np.median(low)), np.maximum(high, np.median(high))
            room = (high - low) * (RELOAD_ROOM - 1) / 2
            low, high = low - room, high + room
        return self._rescale(x, (high - low) / codes.high, low, codes, None)

    def rescale(self, x: Value, form: Format) -> Value:
        step, codes = np.full(x.tensor.channels, 2.0**-form.fraction_bits), form.range
        if x.rectified:  # saturation applies the ReLU
            codes = Range(0, max(1, round(min(codes.high, x.ceiling / step[0]))))
        return self._rescale(x, step, 0 * step, codes, form.fraction_bits)

    def _rescale(
        self, x: Value, step: Reals, origin: Reals, codes: Range, fraction_bits: int | None
    ) -> Value:
        gain, offset = x.gain / step, (x.offset - origin) / step
        typical = x.codes.mean(axis=(0, 1, 2, 3))
        tables = fold_tables(x.layer, gain, offset, typical, x.tensor.range, self.bits)
        op = Rescale(x.layer, x.name, *tables, codes, fraction_bits)
        if x.pending:
            op = replace(op, reload=reload_of(x, op, step, origin, typical, self.bits))
        y = self.append(op, x)
        return self.note(
            Value(y.name, y.tensor, y.codes, step[None], origin[None], y.layer), x.node
        )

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
        bias: Reals | None,
        window: Window,
        groups: int,
        *,
        norm_follows: bool,
    ) -> Value:
        """A convolution with ``weight`` [outputs, rows, columns, inputs / groups].

        The gains and offsets of ``x`` (one row, not rectified) fold into weights and bias.
        """
        outputs = len(weight)
        gain, offset = (by_output(row, outputs, groups) for row in (x.gain, x.offset))
        constant = (weight * offset).sum(axis=(1, 2, 3)) + (0 if bias is None else bias)
        rows = (weight * gain).reshape(outputs, -1)
        steps = choose_steps(rows, self.bits, power_of_two=not norm_follows)
        taps = windows(x.codes, window)
        chosen = some_rows(math.prod(taps.shape[:4]), math.prod(taps.shape[4:]))
        patches = taps[np.unravel_index(chosen, taps.shape[:4])].astype(np.float64)
        codes = np.empty(rows.shape, np.int64)
        for group, inputs in zip(
            np.split(np.arange(outputs), groups), np.split(patches, groups, axis=-1), strict=True
        ):
            inputs = inputs.reshape(len(inputs), -1)
            codes[group] = round_weights(rows[group] / steps[group, None], inputs, self.bits)
            # The bias takes up what the rounding changes on average.
            lost = rows[group] - codes[group] * steps[group, None]
            constant[group] += lost @ inputs.mean(axis=0)
        with np.errstate(divide="ignore"):
            self.weight_steps[name] = steps[:, None, None, None] / np.abs(gain)
        op = Dot(name, x.name, codes.reshape(weight.shape), window, groups)
        return self.compute(op, steps, x, wide=True).scaled(1.0, constant)


def by_output(row: Reals, outputs: int, groups: int) -> Reals:
    """A value for each input channel, in the shape of a convolution's weights."""
    return np.repeat(row.reshape(groups, 1, 1, -1), outputs // groups, axis=0)
