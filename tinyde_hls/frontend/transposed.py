"""A transposed convolution as a plain one, with no multiplies spent on inserted zeros.

With stride s, outputs s * q + r for one phase r all use the same taps on the inputs around q. So
each phase is an ordinary output channel, and interleaving the phases gives the result.
"""

from dataclasses import dataclass
from math import gcd

import numpy as np

from tinyde_hls.ir.arrays import Codes, Reals
from tinyde_hls.ir.window import Pair, Window


def phase_convolution(
    weight: Reals, window: Window, groups: int, size: Pair
) -> tuple[Reals, Window, Codes]:
    """The weight and window of the plain convolution, and the index that interleaves its result."""
    rows, columns = _Axis.of(window, 0, size[0]), _Axis.of(window, 1, size[1])
    inputs, outputs = len(weight) // groups, weight.shape[1] * groups
    plain = weight.reshape(groups, inputs, -1, *window.size).swapaxes(1, 2)
    plain = plain.reshape(outputs, inputs, *window.size)
    taps = np.zeros((outputs, *window.stride, inputs, rows.size, columns.size), weight.dtype)
    for row, column in np.ndindex(window.size):
        phases = rows.tap_phase[row], columns.tap_phase[column]
        place = rows.tap_place[row], columns.tap_place[column]
        taps[:, *phases, :, *place] = plain[:, :, row, column]
    phase_window = Window(
        size=(rows.size, columns.size),
        dilation=(rows.dilation, columns.dilation),
        pad_before=(rows.pad_before, columns.pad_before),
        pad_after=(rows.pad_after, columns.pad_after),
    )
    shape = (outputs, *window.stride, *phase_window.output_size(size))
    index = np.arange(np.prod(shape)).reshape(shape)
    index = index[:, rows.phase[:, None], columns.phase, rows.position[:, None], columns.position]
    return taps.reshape(-1, inputs, *phase_window.size), phase_window, index


@dataclass(frozen=True, eq=False)
class _Axis:
    """The plain window along one axis, and where each tap and each output is found in it."""

    size: int
    dilation: int
    pad_before: int
    pad_after: int
    tap_phase: Codes
    tap_place: Codes
    phase: Codes
    position: Codes

    @staticmethod
    def of(window: Window, axis: int, length: int) -> "_Axis":
        stride = window.stride[axis]
        # A tap adds input q - lag to output stride * q + phase of the uncut result.
        lag, tap_phase = np.divmod(np.arange(window.size[axis]) * window.dilation[axis], stride)
        longest, dilation = int(lag[-1]), gcd(*lag) or 1
        end = (length - 1) * stride + window.reach(axis) - window.pad_after[axis]
        q, phase = np.divmod(np.arange(window.pad_before[axis], end), stride)
        pad_before = max(0, longest - int(q[0]))
        return _Axis(
            size=longest // dilation + 1,
            dilation=dilation,
            pad_before=pad_before,
            pad_after=max(0, int(q[-1]) - (length - 1)),
            tap_phase=tap_phase,
            tap_place=(longest - lag) // dilation,
            phase=phase,
            position=q - longest + pad_before,
        )
