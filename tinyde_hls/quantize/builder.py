"""Appends integer operators, running each on the calibration codes as it goes.

Formats and roundings are so chosen on what the hardware will really see.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tinyde_hls.golden.operators import apply, windows
from tinyde_hls.ir.arrays import Codes, Reals
from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.int_graph import Clamp, Dot, Op, Rescale, Tensor, result_tensor
from tinyde_hls.ir.verifier import check_op
from tinyde_hls.ir.window import Window
from tinyde_hls.quantize.calibration import choose_activation, choose_spans
from tinyde_hls.quantize.tables import fold_tables
from tinyde_hls.quantize.weights import choose_steps, round_weights

SAMPLED_ELEMENTS = 1 << 21  # enough of a tensor to choose its format or round its weights


@dataclass(frozen=True, eq=False)
class Value:
    """A float layer's result: ``gain * code + offset`` of an integer tensor, maybe rectified.

    Biases, norms and activations gather here, and cost one Rescale when codes are next needed.
    """

    name: str
    tensor: Tensor
    codes: Codes  # on the calibration inputs
    gain: Reals  # [1 or M, C]
    offset: Reals
    layer: str  # names that Rescale
    wide: bool = False  # the codes are an accumulator's
    normed: bool = False  # the gain is a norm's, so its Rescale has multipliers anyway
    rectified: bool = False
    ceiling: float = math.inf
    order: Codes | None = None  # after an Unfold: the float graph's index of each channel

    @property
    def is_operand(self) -> bool:
        """Whether the codes are narrow already, and the next weights can absorb the rest."""
        return len(self.gain) == 1 and not (self.wide or self.rectified)

    def sample(self) -> Reals:
        """Real values on the calibration inputs, from at most SAMPLED_ELEMENTS codes."""
        codes = self.codes.reshape(len(self.codes), -1, self.tensor.channels)
        codes = codes[:, _some_rows(codes.shape[1], len(self.gain) * codes[:, 0].size)]
        values: Reals = codes * self.gain[:, None] + self.offset[:, None]
        return np.clip(values, 0, self.ceiling) if self.rectified else values


class Builder:
    def __init__(self, members: int, bits: int, input_name: str) -> None:
        self.members = members
        self.bits = bits
        self.ops: list[Op] = []
        self._names = {input_name}

    def append(self, op: Op, x: Value) -> Value:
        """``x`` with its integer tensor replaced by the result of ``op``."""
        while op.name in self._names:
            op = replace(op, name=op.name + "'")
        self._names.add(op.name)
        tensor = result_tensor(op, x.tensor)
        check_op(op, x.tensor, tensor, self.members)
        self.ops.append(op)
        return replace(x, name=op.name, tensor=tensor, codes=apply(op, x.codes, x.tensor, tensor))

    def activation(self, x: Value) -> Value:
        """``x`` as narrow codes with one power-of-two scale."""
        return self.rescale(x, choose_activation(x.sample(), self.bits, signed=not x.rectified))

    def fitted_activation(self, x: Value) -> Value:
        """``x`` as narrow codes that span each channel's own values.

        A norm after its ReLU gives lopsided channels of uneven size. One format for them all would
        waste about two bits, and its noise would drown the differences between members.
        """
        codes = Range.of_width(self.bits, signed=False)
        low, high = choose_spans(x.sample())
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
        y = self.append(Rescale(x.layer, x.name, *tables, codes, fraction_bits), x)
        return Value(y.name, y.tensor, y.codes, step[None], origin[None], y.layer, order=y.order)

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
        gain, offset = (
            np.repeat(row.reshape(groups, 1, 1, -1), outputs // groups, axis=0)
            for row in (x.gain, x.offset)
        )
        constant = (weight * offset).sum(axis=(1, 2, 3)) + (0 if bias is None else bias)
        rows = (weight * gain).reshape(outputs, -1)
        steps = choose_steps(rows, self.bits, power_of_two=not norm_follows)
        taps = windows(x.codes, window)
        chosen = _some_rows(math.prod(taps.shape[:4]), math.prod(taps.shape[4:]))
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
        y = self.append(Dot(name, x.name, codes.reshape(weight.shape), window, groups), x)
        layer = f"{name} (rescale)"
        return Value(y.name, y.tensor, y.codes, steps[None], constant[None], layer, wide=True)


def _some_rows(count: int, row_size: int) -> Codes:
    """All of ``count`` rows, or a repeatable random choice that is small enough."""
    limit = max(1024, SAMPLED_ELEMENTS // row_size)
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))
