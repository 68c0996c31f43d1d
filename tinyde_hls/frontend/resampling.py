"""The matrices of a Resample, one axis at a time: [outputs, inputs]."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from tinyde_hls.ir.arrays import Reals


def padding_matrix(length: int, before: int, after: int) -> Reals:
    """Zeros at both ends. A negative count crops."""
    return np.eye(before + length + after, length, -before, np.float32)


def mean_matrix(length: int) -> Reals:
    return np.full((1, length), 1 / length, np.float32)


def matrix_of(operation: Callable[[Tensor], Tensor], length: int) -> Reals:
    """The matrix of a linear torch operation on sequences ``[1, C, length]``."""
    responses = operation(torch.eye(length)[None])
    return np.ascontiguousarray(responses[0].T.numpy())
