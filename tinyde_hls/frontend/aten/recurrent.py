"""LSTM."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from tinyde_hls.frontend.aten.refusal import TRAINING_MODE, BatchError, UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator, Value
from tinyde_hls.frontend.aten.views import View
from tinyde_hls.ir.float_graph import Lstm
from tinyde_hls.nn.graph_module import to_array


def _lstm(
    site: Site,
    x: object,
    *,
    hx: Sequence[object],
    params: Sequence[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Value:
    per_layer = 4 if has_biases else 2
    if bidirectional:
        raise UnsupportedError("is bidirectional; use bidirectional=False")
    if len(params) != per_layer * num_layers:
        raise UnsupportedError("has projections; use proj_size=0")
    if not all(isinstance(state, Tensor) and not state.any() for state in hx):
        raise UnsupportedError("is given an initial state; let it start from zeros")
    if not isinstance(x, View) or not all(isinstance(weight, Tensor) for weight in params):
        raise UnsupportedError("has weights that depend on the input")
    if train and dropout > 0:
        raise UnsupportedError(TRAINING_MODE)
    try:
        items = site.samples(x if batch_first else _swapped(x))
    except BatchError:
        layout = "(batch, steps, features)" if batch_first else "(steps, batch, features)"
        raise BatchError(
            f"has batch_first={batch_first} but does not get {layout}; the model's input has "
            "the batch first, so transpose it or change batch_first"
        ) from None

    graph = site.graph
    states, last_states = site.read(items, items.index[0].T), []
    for layer in range(num_layers):
        name = site.name if num_layers == 1 else f"{site.name}.l{layer}"
        inputs, hidden, *biases = map(to_array, params[layer * per_layer :][:per_layer])
        bias = sum(biases, np.zeros(len(hidden), np.float32))
        states = graph.add(Lstm(name, states, inputs, hidden, bias))
        last_states.append(graph.rearrange(f"{name}.h_n", states, graph.elements(states)[:, -1]))

    size, steps = graph.shapes[states]
    index = site.by_position(states)
    output = items.result(states, (size, steps), index, (x.rows, steps, size))
    joined = graph.concat(f"{site.name}.h_n", last_states)
    shape = (x.rows, num_layers, size)
    h_n = items.result(joined, graph.shapes[joined], graph.elements(joined), shape)
    c_n = UnsupportedError("gives its cell state c_n to a later layer; use its output or h_n")
    return output if batch_first else _swapped(output), _swapped(h_n), c_n


def _swapped(x: View) -> View:
    return x.moved_to(x.numbers().swapaxes(0, 1))


TRANSLATORS: dict[str, Translator] = {"lstm": _lstm}
