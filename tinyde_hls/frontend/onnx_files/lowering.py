"""From the calls of an ONNX graph to a float graph."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tinyde_hls.errors import InputError
from tinyde_hls.frontend.aten.refusal import BatchError, UnsupportedError
from tinyde_hls.frontend.lowering import Ending, Imported
from tinyde_hls.frontend.onnx_files.calls import Call
from tinyde_hls.frontend.onnx_files.ports import Ports
from tinyde_hls.frontend.onnx_files.translators import Value, check_known, translate
from tinyde_hls.frontend.onnx_files.views import Site, View, ViewGraph
from tinyde_hls.ir.arrays import Shape
from tinyde_hls.ir.float_graph import FloatGraph, Rearrange

_ENDINGS: dict[str, Ending] = {
    "Softmax": "softmax",
    "LogSoftmax": "log_softmax",
    "Sigmoid": "sigmoid",
}
_KEEP_ORDER = ("Cast", "Flatten", "Identity", "If", "Reshape", "Squeeze", "Unsqueeze")


def lower(calls: Sequence[Call], shapes: dict[str, Shape], ports: Ports) -> tuple[Imported, int]:
    """The graph, and the axis of the model's output that holds the batch.

    One error lists all the calls that cannot be translated.
    """
    _check_batch_first(shapes, ports)
    return _Lowering(calls, shapes, ports).run()


def check_operators(calls: Sequence[Call]) -> None:
    """As far as that can be done for a model that does not run."""
    problems = []
    for call in calls:
        try:
            check_known(call)
        except UnsupportedError as reason:
            problems.append(_problem(call, reason))
    if problems:
        raise _refusal(problems)


class _Lowering:
    def __init__(self, calls: Sequence[Call], shapes: dict[str, Shape], ports: Ports) -> None:
        self._calls, self._shapes, self._ports = calls, shapes, ports
        batch = shapes[ports.input][ports.batch_axis]
        self._graph = ViewGraph("input", ports.sample_shape, batch)
        x = self._graph.view(self._graph.input_name)
        x = x.moved(np.moveaxis(x.codes, 0, ports.batch_axis))
        self._values: dict[str, Value] = {ports.input: x}
        self._readers = Counter([ports.output, *(name for call in calls for name in call.sources)])
        self._problems: list[str] = []

    def run(self) -> tuple[Imported, int]:
        last = next((c for c in reversed(self._calls) if c.operator not in _KEEP_ORDER), None)
        ending = last if last and last.operator in _ENDINGS else None
        for call in self._calls:
            self._step(
                replace(call, operator="Identity", attributes={}) if call is ending else call
            )
        if self._problems:
            raise _refusal(self._problems)
        output, batch_axis = self._output()
        if ending and ending.operator != "Sigmoid":
            self._check_class_axis(ending, output)
        graph = _taking_its_map(self._graph.graph(output))
        if not graph.nodes:
            raise InputError("The model has no layers that act on its input; check its forward().")
        return Imported(graph, _ENDINGS[ending.operator] if ending else None), batch_axis

    def _step(self, call: Call) -> None:
        site = Site(self._graph, call.layer, tuple(self._shapes.get(n, ()) for n in call.outputs))
        try:
            check_known(call)
            if all(name in self._values for name in call.sources):
                self._store(call, translate(call, site, self._values))
        except UnsupportedError as reason:
            # After a fault, the batch axis is only a guess.
            if not (self._problems and isinstance(reason, BatchError)):
                self._problems.append(_problem(call, reason))
        for name in call.outputs:
            if name not in self._values and self._problems:
                self._stand_in(name)
        self._readers.subtract(call.sources)
        for name in call.sources:
            if not self._readers[name]:
                self._values.pop(name, None)

    def _store(self, call: Call, results: Sequence[Value]) -> None:
        for number, name in enumerate(call.outputs[len(results) :], len(results) + 1):
            if self._readers[name]:
                raise UnsupportedError(f"has its output {number} used; use only the first")
        for name, value in zip(call.outputs, results, strict=False):
            self._values[name] = value
            if self._readers[name] > 1 or len(results) > 1 or isinstance(value, list):
                self._graph.shared.add((value[0] if isinstance(value, list) else value).source)

    def _stand_in(self, name: str) -> None:
        """Any tensor of the right shape, so that the calls after a fault are judged too."""
        shape, batch = self._shapes.get(name, ()), self._graph.batch
        if batch in shape and all(shape):
            axis, source = shape.index(batch), f"stand-in for {name}"
            self._graph.shapes[source] = (*shape[:axis], *shape[axis + 1 :]) or (1,)
            codes = np.moveaxis(self._graph.view(source).codes, 0, axis)
            self._values[name] = View(source, codes.reshape(shape))

    def _output(self) -> tuple[str, int]:
        y = self._values.get(self._ports.output)
        if not isinstance(y, View):
            raise InputError(
                "The model's output is no tensor made from its input; check forward()."
            )
        # A squeeze may have removed a sample's only axis, or the axis of a batch of one.
        codes = y.codes if y.codes.ndim > 1 else y.codes.reshape(self._graph.batch, -1)
        for axis in range(codes.ndim):
            try:
                return self._graph.read("output", y.moved(np.moveaxis(codes, axis, 0))), axis
            except UnsupportedError:
                continue
        raise InputError(
            f"The model gives shape {y.shape} for {self._graph.batch} samples; return one result "
            "for each sample, with the batch first and at most three more axes."
        )

    def _check_class_axis(self, ending: Call, output: str) -> None:
        shape, axis = self._shapes[ending.outputs[0]], ending.attributes.get("axis", -1)
        classes, *positions = self._graph.shapes[output]
        if shape[axis] != classes or np.prod(shape[axis:]) != classes * np.prod(positions):
            reason = UnsupportedError(f"works on axis {axis} of {shape}; put the classes on axis 1")
            raise _refusal([_problem(ending, reason)])


def _check_batch_first(shapes: dict[str, Shape], ports: Ports) -> None:
    """An exported Ensemble gives [M, B, ...], which would pass for one network's map."""
    batch, shape = shapes[ports.input][0], shapes.get(ports.output, ())
    if ports.batch_axis == 0 and len(shape) > 2 and shape[1] == batch != shape[0] > 1:
        raise InputError(
            f"The model gives shape {shape} for a batch of {batch}; return the batch first. Save a "
            "module from tinyde_hls.ensemble with tinyde_hls.save, and not as ONNX."
        )


def _taking_its_map(graph: FloatGraph) -> FloatGraph:
    """A model that starts by giving its input channels can take that map directly."""
    readers = [node for node in graph.nodes if graph.input_name in node.sources]
    if len(readers) != 1 or not isinstance(first := readers[0], Rearrange):
        return graph
    shape, index = graph.input_shape, first.index
    is_map = index.size > len(index) if len(shape) == 1 else index.shape == (1, *shape)
    if is_map and np.array_equal(index.ravel(), np.arange(np.prod(shape))):
        return FloatGraph(first.name, index.shape, graph.nodes[1:], graph.members)
    return graph


def _problem(call: Call, reason: UnsupportedError) -> str:
    return f"'{call.layer}' ({call.operator}) {reason}".rstrip()


def _refusal(problems: Sequence[str]) -> InputError:
    return InputError(
        "The model has unsupported nodes:\n"
        + "".join(f"  {problem}\n" for problem in dict.fromkeys(problems))
        + "Rebuild it from the operators that docs/onnx.md lists, and export it again."
    )
