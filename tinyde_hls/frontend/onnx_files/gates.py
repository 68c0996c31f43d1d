"""The order of an LSTM's gates: i, f, g, o in the float graph, and i, o, f, c (= g) in ONNX."""

import numpy as np

from tinyde_hls.ir.arrays import Reals

_ONNX_ORDER = [0, 3, 1, 2]


def gates_to_onnx(values: Reals) -> Reals:
    return np.stack(np.split(values, 4))[_ONNX_ORDER].reshape(values.shape)


def gates_from_onnx(values: Reals) -> Reals:
    return np.stack(np.split(values, 4))[np.argsort(_ONNX_ORDER)].reshape(values.shape)
