"""Lowers each float layer to integer operators."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import assert_never

import numpy as np

from tinyde_hls.ir import float_graph as layers
from tinyde_hls.ir.arrays import Array, Reals, some_samples
from tinyde_hls.ir.float_graph import FloatGraph, Node
from tinyde_hls.ir.host import encode
from tinyde_hls.ir.int_graph import ClassHead, Dot, Input, IntGraph, Pool, RegressionHead
from tinyde_hls.ir.model import Model
from tinyde_hls.ir.noise import layer_key
from tinyde_hls.ir.verifier import check_graph
from tinyde_hls.ir.window import Window
from tinyde_hls.quantize import elementwise, gathers
from tinyde_hls.quantize.bayesian import sampled
from tinyde_hls.quantize.builder import Builder
from tinyde_hls.quantize.calibration import choose_input, choose_raw_output
from tinyde_hls.quantize.heads import class_head, regression_head
from tinyde_hls.quantize.norms import lower_norm
from tinyde_hls.quantize.recurrent import lower_lstm
from tinyde_hls.quantize.value import Value
from tinyde_hls.quantize.widths import node_widths

CALIBRATION_ELEMENTS = 1 << 24  # of the largest tensor; bounds time and memory


def quantize(
    model: Model,
    samples: Array,
    bits: int,
    layer_bits: Mapping[str, int] | None = None,
    *,
    reloadable: bool = False,
) -> IntGraph:
    """The integer graph of a prepared model, calibrated on ``samples`` in the user's units."""
    return quantize_with_steps(model, samples, bits, layer_bits or {}, reloadable=reloadable)[0]


def quantize_with_steps(
    model: Model,
    samples: Array,
    bits: int,
    layer_bits: Mapping[str, int],
    *,
    reloadable: bool = False,
) -> tuple[IntGraph, dict[str, Reals]]:
    """Also gives the step of each layer's weights, as [outputs, 1, 1, input channels]."""
    graph = model.graph
    widths = node_widths(graph, bits, layer_bits)
    spec = choose_input(graph, model.inputs, samples, widths[graph.input_name])
    largest = graph.members * max(prod(shape) for shape in graph.shapes().values())
    samples = some_samples(samples, max(16, CALIBRATION_ELEMENTS // largest))

    builder = Builder(graph.members, bits, spec.name, graph.seed, reloadable=reloadable)
    readers = _Readers(graph)
    values = {spec.name: builder.note(_input_value(model, spec, samples), spec.name)}
    for node in graph.nodes:
        builder.bits = widths[node.name]
        y = _lower(builder, node, [values[name] for name in node.sources], readers)
        y = replace(y, node=node.name)
        if isinstance(node, layers.Activation | layers.Lstm):
            builder.note(y, node.name)
        if len(readers[node.name]) > 1 and not y.is_operand:  # rescale once, for all branches
            builder.bits = max(widths[reader.name] for reader in readers[node.name])
            y = builder.activation(y)
        values = {name: x for name, x in values.items() if readers[name][-1] is not node}
        values[node.name] = y
    head = _lower_head(builder, model, values[graph.nodes[-1].name])
    ops, readings = tuple(builder.ops), tuple(builder.readings.values())
    result = IntGraph(graph.members, spec, ops, head, graph.output_shape[1:], readings)
    check_graph(result)
    return result, builder.weight_steps


class _Readers(defaultdict[str, list[Node]]):
    """The nodes that read each result, in order."""

    def __init__(self, graph: FloatGraph) -> None:
        super().__init__(list)
        for node in graph.nodes:
            for name in node.sources:
                self[name].append(node)

    def norm_follows(self, node: Node) -> bool:
        """Whether a norm reads the result before any other multiplication does."""
        match self[node.name]:
            case [layers.Relu() | layers.MaxPool() | layers.Flatten() as reader]:
                return self.norm_follows(reader)
            case [layers.Norm() as norm]:
                return set(norm.kinds) == {"batch"}
            case _:
                return False

    def only_linear(self, node: Node) -> bool:
        return {type(reader) for reader in self[node.name]} == {layers.Linear}


def _input_value(model: Model, spec: Input, samples: Array) -> Value:
    copies = spec.tensor.channels // spec.shape[0]
    gain = np.repeat(spec.scale / model.inputs.std, copies)
    offset = np.repeat((spec.offset - model.inputs.mean) / model.inputs.std, copies)
    codes = encode(spec, samples)[None]
    return Value(spec.name, spec.tensor, codes, gain[None], offset[None], f"{spec.name} (rescale)")


def _lower(builder: Builder, node: Node, inputs: list[Value], readers: _Readers) -> Value:
    x, other = inputs[0], inputs[-1]
    norm_follows = readers.norm_follows(node)
    match node:
        case layers.Linear() | layers.Conv():
            return _lower_weighted(builder, node, x, norm_follows=norm_follows)
        case layers.Norm():
            return lower_norm(builder, node, x)
        case layers.Relu():
            ceiling = x.ceiling if node.ceiling is None else min(x.ceiling, node.ceiling)
            layer = node.name if norm_follows or x.is_operand else x.layer
            return replace(x, rectified=True, ceiling=ceiling, layer=x.layer if x.normed else layer)
        case layers.MaxPool():
            # A rescale with no negative gain keeps the order of its codes, so it may wait until
            # after the pool. That pays if it keeps the pool in the trunk or saves a rescale.
            pays = norm_follows or x.members > x.tensor.members or x.is_operand
            if x.pending or not (pays and (x.gain >= 0).all()):
                x = builder.activation(x)
            return builder.append(Pool(node.name, x.name, node.window), x)
        case layers.Flatten():
            if readers.only_linear(node):  # a Linear's window is the whole map
                return x
            index = np.arange(x.tensor.channels * x.tensor.positions)
            return gathers.rearrange(builder, node.name, x, index)
        case layers.Rearrange():
            return gathers.rearrange(builder, node.name, x, node.index)
        case layers.Resample():
            return gathers.lower_resample(builder, node, x)
        case layers.Activation():
            return elementwise.lower_activation(builder, node, x)
        case layers.Lstm():
            return lower_lstm(builder, node, x)
        case layers.Add():
            return elementwise.add(builder, node.name, x, other)
        case layers.Multiply():
            return elementwise.multiply(builder, node.name, x, other)
        case layers.Concat():
            return elementwise.concatenate(builder, node.name, x, other)
        case _:
            assert_never(node)


def _lower_weighted(
    builder: Builder, node: layers.Linear | layers.Conv, x: Value, *, norm_follows: bool
) -> Value:
    window, groups = Window(x.tensor.size), 1
    if isinstance(node, layers.Conv):
        window, groups = node.window, node.groups
    # Squares need a true zero, and the mean shares a rescale that is due anyway.
    squared = node.alpha is not None and not x.is_operand
    x = builder.operand(x, true_zero=window.is_padded or squared)

    def channels_last(array: Reals) -> Reals:
        return array.reshape(len(array), -1, *window.size).transpose(0, 2, 3, 1)

    weight = channels_last(node.weight)
    mean = builder.dot(node.name, x, weight, node.bias, window, groups, norm_follows=norm_follows)
    if node.alpha is None:
        return mean
    dot, variances = builder.ops[-1], channels_last(node.alpha) * np.square(weight, dtype=float)
    assert isinstance(dot, Dot)
    return sampled(builder, x, mean, dot, variances, layer_key(builder.seed, node.name))


def _lower_head(builder: Builder, model: Model, x: Value) -> ClassHead | RegressionHead:
    last, outputs = model.graph.nodes[-1].name, x.tensor.channels
    form = choose_raw_output(last, x.sample(), builder.bits, feeds_curve=model.head != "values")
    x = builder.rescale(x, form)
    if model.targets is None:
        return class_head(x.name, form.fraction_bits, outputs, binary=model.head == "binary")
    has_variance = model.head == "mean-variance"
    return regression_head(x.name, form.fraction_bits, model.targets, has_variance=has_variance)
