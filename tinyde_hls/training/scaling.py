"""Measuring the standardization of inputs and targets."""

import numpy as np

from tinyde_hls.ir.arrays import Array, as_reals
from tinyde_hls.ir.model import Standardization

_VALUES_PER_BLOCK = 1 << 22
_ROUNDING = 4 * float(np.finfo(np.float32).eps)
_WIDEST_RANGE = 16  # in deviations


def measure_scaling(x: Array) -> Standardization:
    """Mean and deviation for each index of axis 1."""
    axes = (0, *range(2, x.ndim))
    count = x.size // x.shape[1]
    blocks = np.array_split(x, min(len(x), 1 + x.size // _VALUES_PER_BLOCK))
    mean = np.sum([as_reals(block).sum(axes, keepdims=True) for block in blocks], axis=0) / count
    squares = [np.square(as_reals(block) - mean).sum(axes) for block in blocks]
    mean, std = mean.ravel(), np.sqrt(np.sum(squares, axis=0) / count)

    span = as_reals(x.max(axes)) - as_reals(x.min(axes))
    # A feature that is rarely non-zero has a small deviation, which would blow its values up.
    std = np.maximum(std, span / _WIDEST_RANGE)
    is_constant = span <= _ROUNDING * np.abs(mean)
    return Standardization(mean, np.where(is_constant, np.maximum(np.abs(mean), 1.0), std))
