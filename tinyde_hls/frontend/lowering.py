"""From a traced program to a float graph."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, Literal

import torch
from torch import Tensor

from tinyde_hls.errors import InputError
from tinyde_hls.frontend.operators import RESHAPES, Site, UnsupportedError, translate
from tinyde_hls.frontend.trace import Call, Trace
from tinyde_hls.ir.arrays import Shape
from tinyde_hls.ir.float_graph import FloatGraph, Node

Ending = Literal["softmax", "log_softmax", "sigmoid"]

_ENDINGS: dict[str, Ending] = {
    "softmax": "softmax",
    "log_softmax": "log_softmax",
    "sigmoid": "sigmoid",
}


@dataclass(frozen=True, eq=False)
class Imported:
    graph: FloatGraph
    ending: Ending | None  # the model's last activation, which the graph leaves to the head


def lower(trace: Trace, input_shape: Shape) -> Imported:
    """Translate every call, or list all that cannot be translated in one error."""
    members = max(
        (len(call.arguments["weight"]) for call in trace.calls if call.operator == "ensemble_norm"),
        default=1,
    )
    last = next((call for call in reversed(trace.calls) if call.operator not in RESHAPES), None)
    input_name = _unique("input", {call.layer for call in trace.calls})
    names = {trace.input: input_name}
    nodes: dict[str, Node] = {}
    problems: list[str] = []
    ending = None
    for call in trace.calls:
        source = names[call.node] = names[call.sources[0]]
        name = _unique(call.layer, nodes)
        site = Site(name, source, members, _shape(call.operand), _shape(call.result))
        try:
            if call.operator in _ENDINGS:
                ending = _ending(call, is_last=call is last)
            elif source == input_name and not problems and _unfolds_input(call, site):
                input_shape = site.result[1:]
            elif (node := _translated(call, site)) is not None:
                nodes[name], names[call.node] = node, name
        except UnsupportedError as reason:
            # Picking a result of an unsupported layer is not a fault of its own.
            if call.operator != "getitem" or not problems:
                problems.append(f"'{call.layer}' ({call.kind}) {reason}".rstrip())
    if problems:
        raise _refusal(problems)
    if not nodes:
        raise InputError("The model has no layers that act on its input; check its forward().")
    return Imported(FloatGraph(input_name, input_shape, tuple(nodes.values()), members), ending)


def _translated(call: Call, site: Site) -> Node | None:
    if len(call.sources) > 1:
        raise UnsupportedError("joins two branches")
    if not site.shape and call.operator.endswith("norm"):
        raise UnsupportedError("gets a tensor without a batch axis")
    return translate(call.operator, site, call.arguments)


def _unfolds_input(call: Call, site: Site) -> bool:
    """A model that starts by reshaping its input into a map can take that map directly."""
    return call.operator in RESHAPES and len(site.result) > 2 and site.result[0] == site.operand[0]


def _ending(call: Call, *, is_last: bool) -> Ending:
    if not is_last:
        raise UnsupportedError("is supported only as the last layer")
    rank = call.operand.dim()
    if call.arguments.get("dim", -1) not in (-1, rank - 1):
        raise UnsupportedError(f"works on axis {call.arguments['dim']}; use the last, of classes")
    if call.result.dtype != torch.float32:
        raise UnsupportedError(f"gives {call.result.dtype}; drop its dtype argument")
    return _ENDINGS[call.operator]


def _refusal(problems: list[str]) -> InputError:
    return InputError(
        "The model has unsupported layers:\n"
        + "".join(f"  {problem}\n" for problem in dict.fromkeys(problems))
        + "Rebuild it as a chain of Linear, Conv1d, Conv2d, BatchNorm, EnsembleNorm, ReLU, ReLU6, "
        "MaxPool1d, MaxPool2d, Flatten and Dropout, and leave input scaling to --normalize."
    )


def _shape(value: Any) -> Shape:
    """The shape of a tensor, or of the first of several."""
    first = value[0] if isinstance(value, tuple | list) else value
    return tuple(first.shape) if isinstance(first, Tensor) else ()


def _unique(name: str, taken: Collection[str]) -> str:
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)
