"""From a traced program to a float graph."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, count
from math import prod
from typing import Any, Literal, cast, get_args

import torch
from torch import Tensor, fx

from tinyde_hls.errors import InputError
from tinyde_hls.frontend.aten.moves import COPIES, RESHAPES
from tinyde_hls.frontend.aten.output import is_over_classes, output_index
from tinyde_hls.frontend.aten.refusal import BatchError, UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Value
from tinyde_hls.frontend.aten.table import translate
from tinyde_hls.frontend.aten.views import View
from tinyde_hls.frontend.builder import GraphBuilder
from tinyde_hls.frontend.trace import Call, Trace
from tinyde_hls.ir.arrays import Shape
from tinyde_hls.ir.float_graph import FloatGraph

Ending = Literal["softmax", "log_softmax", "sigmoid"]


@dataclass(frozen=True, eq=False)
class Imported:
    graph: FloatGraph
    ending: Ending | None  # the model's last activation, which the graph leaves to the head


def lower(trace: Trace, batch_shape: Shape) -> Imported:
    """Translate every call, or list all that cannot be translated in one error."""
    return _Lowering(trace, batch_shape).imported()


class _Lowering:
    def __init__(self, trace: Trace, batch_shape: Shape) -> None:
        self._trace = trace
        norms = [call for call in trace.calls if call.operator == "ensemble_norm"]
        self._members = max((len(call.arguments["weight"]) for call in norms), default=1)
        self._ending = _final_activation(trace)
        layers = {call.layer for call in trace.calls}
        names = chain(["input"], (f"input_{number}" for number in count(2)))
        name, shape = next(name for name in names if name not in layers), batch_shape[1:]
        self._graph = GraphBuilder(name, _unfolded(trace, shape))
        start = View(name, self._graph.shapes[name], batch_shape[0])
        self._values: dict[fx.Node, Value] = {
            trace.input: start.moved_to(start.numbers().reshape(batch_shape))
        }

    def imported(self) -> Imported:
        if problems := self._translate_calls():
            raise _refusal(problems)
        y = self._view(self._trace.output)
        index = output_index(y, self._members)
        ending = self._ending
        if ending is not None and ending.operator != "sigmoid":
            logits, axis = self._view(ending.node), ending.arguments["dim"]
            if not is_over_classes(logits, axis, index):
                reason = f"works on axis {axis}; use the axis of classes, after the batch"
                raise _refusal([_problem(ending, reason)])
            index = index.ravel() if logits.shape[axis] == index.size else index
        output = self._graph.rearrange(y.mover or f"{y.source}.output", y.source, index)
        graph = self._graph.graph(output, self._members)
        if not graph.nodes:
            raise InputError("The model has no layers that act on its input; check its forward().")
        return Imported(graph, None if ending is None else cast(Ending, ending.operator))

    def _translate_calls(self) -> list[str]:
        problems = []
        guessed: set[fx.Node] = set()  # after a problem, the batch axis is not known
        empty: set[fx.Node] = set()
        for call in self._trace.calls:
            if isinstance(call.result, Tensor) and call.result.numel() == 0:
                empty.add(call.node)
            if empty.intersection(call.sources):  # nothing can stand in for what it reads
                guessed.add(call.node)
                self._values[call.node] = self._stand_in(call.result)
                continue
            if guessed.intersection(call.sources):
                guessed.add(call.node)
            try:
                self._values[call.node] = self._translated(call)
            except UnsupportedError as reason:
                if not (isinstance(reason, BatchError) and call.node in guessed):
                    problems.append(_problem(call, str(reason)))
                guessed.add(call.node)
                self._values[call.node] = self._stand_in(call.result)
        return problems

    def _translated(self, call: Call) -> Value:
        first = call.result[0] if isinstance(call.result, tuple | list) else call.result
        if call is self._ending:
            value = self._values[call.sources[0]]
        elif call.operator in ("softmax", "log_softmax"):
            raise UnsupportedError("is supported only as the last layer")
        elif first.numel() == 0:
            raise UnsupportedError(f"gives the empty shape {tuple(first.shape)}; remove it")
        else:
            assert callable(call.node.target)
            site = Site(call.layer, self._graph, self._members, call.node.target, (*first.shape,))
            arguments = {
                name: fx.node.map_arg(value, cast(Any, self._values.__getitem__))
                for name, value in call.arguments.items()
            }
            value = translate(call.operator, site, arguments)
        if first.dtype != torch.float32 and call.reads_floats:
            raise UnsupportedError(f"gives {first.dtype}; keep the data in float32")
        return value

    def _stand_in(self, result: Any) -> Value:
        """A result for a refused call, so that the calls after it can still be judged."""
        if isinstance(result, tuple | list):
            return tuple(cast(View, self._stand_in(part)) for part in result)
        shape = tuple(result.shape) if isinstance(result, Tensor) else ()
        rows, *sample = (max(size, 1) for size in shape or (1,))
        name = f"refused {len(self._graph.shapes)}"
        self._graph.shapes[name] = tuple(sample) or (1,)
        view = View(name, self._graph.shapes[name], rows)
        return view if sample else view.moved_to(view.numbers().ravel())

    def _view(self, node: fx.Node) -> View:
        return cast(View, self._values[node])


def _final_activation(trace: Trace) -> Call | None:
    computing = (call for call in reversed(trace.calls) if call.operator not in RESHAPES + COPIES)
    last = next(computing, None)
    return last if last is not None and last.operator in get_args(Ending) else None


def _unfolded(trace: Trace, shape: Shape) -> Shape:
    """A model that starts by giving its input channels can take that map directly."""
    readers = Counter(source for call in trace.calls for source in call.sources)
    for call in trace.calls:
        if readers[call.sources[0]] > 1 or call.operator not in (*RESHAPES, *COPIES, "repeat"):
            break
        sample = tuple(call.result.shape[1:])
        adds_axes = len(sample) > 1 if len(shape) == 1 else sample == (1, *shape)
        if adds_axes and len(sample) <= 3 and prod(sample) == prod(shape):
            shape = sample
    return shape


def _problem(call: Call, reason: str) -> str:
    return f"'{call.layer}' ({call.kind}) {reason}".rstrip()


def _refusal(problems: list[str]) -> InputError:
    return InputError(
        "The model has unsupported layers:\n"
        + "".join(f"  {problem}\n" for problem in dict.fromkeys(problems))
        + "Replace them with layers that docs/operators.md lists."
    )
