"""Translators of matrix products and of the LSTM."""

from collections.abc import Sequence

import numpy as np

from tinyde_hls.frontend.aten.refusal import UnsupportedError
from tinyde_hls.frontend.onnx_files.elementwise import affine
from tinyde_hls.frontend.onnx_files.gates import gates_from_onnx
from tinyde_hls.frontend.onnx_files.views import Site, View
from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.float_graph import Lstm

_LSTM_ACTIVATIONS = ("Sigmoid", "Tanh", "Tanh")


def matmul(site: Site, x: View, weight: Array) -> View:
    if weight.ndim > 2:
        raise UnsupportedError(f"has a weight of shape {weight.shape}; use one matrix")
    layout = site.graph.layout(x, -1)
    matrix = np.ascontiguousarray(weight.reshape(len(weight), -1).T)
    return site.output(site.graph.linear(site.name, site.read(x, layout), matrix, None), layout)


def gemm(
    site: Site,
    x: View,
    weight: Array,
    bias: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> View:
    y = matmul(site, x.moved(x.codes.T) if transA else x, alpha * (weight.T if transB else weight))
    return y if bias is None else affine(site, y, 1.0, beta * bias)


def lstm(
    site: Site,
    x: View,
    input_weight: Array,
    hidden_weight: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    first_hidden: Array | None = None,
    first_cell: Array | None = None,
    peepholes: Array | None = None,
    *,
    hidden_size: int = 0,  # the weights tell it too
    direction: str = "forward",
    activations: Sequence[str] = _LSTM_ACTIVATIONS,
    input_forget: int = 0,
    layout: int = 0,
) -> tuple[View, View]:
    """The hidden states of all steps, and of the last."""
    extras = {
        f"direction {direction!r}": direction != "forward",
        f"activations {', '.join(activations)}": tuple(activations) != _LSTM_ACTIVATIONS,
        "input_forget": input_forget,
        "layout 1": layout,
        "sequences of several lengths": lengths is not None and (lengths != len(x.codes)).any(),
        "a first state other than 0": any(np.any(state) for state in (first_hidden, first_cell)),
        "peepholes": np.any(peepholes),
    }
    if found := [extra for extra, is_used in extras.items() if is_used]:
        raise UnsupportedError(f"has {' and '.join(found)}; use a plain forward LSTM")
    gates = input_weight.shape[1]
    biases = np.zeros(gates, np.float32) if bias is None else bias[0, :gates] + bias[0, gates:]
    weights = map(gates_from_onnx, (input_weight[0], hidden_weight[0], biases))
    source = site.read(x.moved(x.codes.transpose(1, 2, 0)))
    states = site.graph.view(site.graph.add(Lstm(site.name, source, *weights)))
    by_step = states.codes.transpose(2, 0, 1)[:, None]
    return states.moved(by_step), states.moved(by_step[-1])
