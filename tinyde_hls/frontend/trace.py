"""An exported program, run once so that every shape and constant in it is a plain value."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from tinyde_hls.errors import InputError

_LAYER_CLASSES = ("torch.nn.", "torch.ao.", "tinyde_hls.nn.norm.", "tinyde_hls.nn.convert.")


@dataclass(frozen=True, eq=False)
class Call:
    """One ATen operator applied to something that depends on the model's input."""

    operator: str  # such as "conv2d"; in-place forms have the name of the plain ones
    layer: str  # the user's name for the module that makes the call, or for the function
    kind: str  # what the user wrote, such as "Conv2d"
    node: fx.Node
    sources: tuple[fx.Node, ...]  # the arguments that depend on the model's input
    operand: Tensor  # the value of the first source
    arguments: dict[str, Any]  # the others, by name, with defaults filled in
    result: Any


@dataclass(frozen=True, eq=False)
class Trace:
    input: fx.Node
    calls: list[Call]  # in execution order, and only those that the output needs


def trace(program: ExportedProgram, example: Tensor) -> Trace:
    interpreter = _interpreted(program, example)
    values = interpreter.env
    (input_name,) = program.graph_signature.user_inputs
    (start,) = (node for node in program.graph.nodes if node.name == input_name)

    variable = {start}
    for node in program.graph.nodes:
        # Sizes read from a tensor count as constants.
        is_data = isinstance(values.get(node), Tensor | tuple | list)
        if is_data and variable.intersection(node.all_input_nodes):
            variable.add(node)

    needed = {_output_node(program)}
    calls = []
    for node in reversed(list(program.graph.nodes)):
        if node in needed and node in variable and node is not start:
            sources = tuple(source for source in node.all_input_nodes if source in variable)
            needed.update(sources)
            calls.append(_call(node, sources, values))
    return Trace(start, calls[::-1])


def evaluate(program: ExportedProgram, x: Tensor) -> Tensor:
    result: Tensor = _interpreted(program, x).env[_output_node(program)]
    return result


def _interpreted(program: ExportedProgram, x: Tensor) -> fx.Interpreter:
    stored = {**program.state_dict, **program.constants}
    inputs = [
        x.clone() if spec.kind == InputKind.USER_INPUT else stored[str(spec.target)]
        for spec in program.graph_signature.input_specs
    ]
    interpreter = fx.Interpreter(program.graph_module, garbage_collect_values=False)
    with torch.no_grad():
        interpreter.run(*inputs, enable_io_processing=False)
    return interpreter


def _output_node(program: ExportedProgram) -> fx.Node:
    names = program.graph_signature.user_outputs
    nodes: list[fx.Node] = [node for node in program.graph.nodes if node.name in names]
    if len(names) != 1 or not nodes:
        raise InputError(
            f"The model returns {len(names)} values where one tensor is needed; return one, with "
            "any variances joined after the means (--head mean-variance)."
        )
    return nodes[0]


def _call(node: fx.Node, sources: tuple[fx.Node, ...], values: dict[fx.Node, Any]) -> Call:
    operator = getattr(node.target, "__name__", str(node.target)).split(".")[0].strip("_")
    given = _named_arguments(node)
    position = next((name for name, value in given.items() if value is sources[0]), None)
    arguments = {
        name: fx.node.map_arg(value, values.__getitem__)
        for name, value in given.items()
        if name != position
    }
    layer, kind = _names(node, operator)
    return Call(operator, layer, kind, node, sources, values[sources[0]], arguments, values[node])


def _named_arguments(node: fx.Node) -> dict[str, Any]:
    schema = getattr(node.target, "_schema", None)
    if schema is None:  # Python's own operators, of which only indexing is supported
        return dict(zip(("self", "index"), node.args, strict=False))
    defaults = {argument.name: argument.default_value for argument in schema.arguments}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def _names(node: fx.Node, operator: str) -> tuple[str, str]:
    stack = [
        (path, str(cls))
        for path, cls in node.meta.get("nn_module_stack", {}).values()
        if "torch.export" not in str(cls)
    ]
    path, cls = stack[-1] if stack else ("", "")
    if stack and stack[0][1].endswith("wrapper.Ensemble"):
        path = path.removeprefix("network").lstrip(".")
    if cls.startswith(_LAYER_CLASSES):
        return path or operator, cls.rpartition(".")[2]
    return f"{path}.{operator}".lstrip("."), operator
