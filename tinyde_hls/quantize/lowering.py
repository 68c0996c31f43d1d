"""Lowers each float layer to integer operators."""

from dataclasses import replace
from math import prod
from typing import assert_never

import numpy as np

from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Array, Reals
from tinyde_hls.ir.float_graph import Conv, Flatten, FloatGraph, Linear, MaxPool, Node, Norm, Relu
from tinyde_hls.ir.host import encode
from tinyde_hls.ir.int_graph import (
    ClassHead,
    Dot,
    Input,
    IntGraph,
    Pool,
    RegressionHead,
    Unfold,
)
from tinyde_hls.ir.model import Model
from tinyde_hls.ir.verifier import check_graph
from tinyde_hls.ir.window import Window
from tinyde_hls.quantize.builder import Builder, Value
from tinyde_hls.quantize.calibration import choose_input, choose_raw_output
from tinyde_hls.quantize.heads import class_head, regression_head

MIN_BITS, MAX_BITS = 2, 16
CALIBRATION_ELEMENTS = 1 << 24  # of the largest tensor; bounds time and memory


def check_bits(bits: int) -> None:
    if not MIN_BITS <= bits <= MAX_BITS:
        raise InputError(f"--bits is {bits}; it must be from {MIN_BITS} to {MAX_BITS}.")


def quantize(model: Model, samples: Array, bits: int) -> IntGraph:
    """The integer graph of a prepared model, calibrated on ``samples`` in the user's units."""
    graph = model.graph
    spec = choose_input(graph, model.inputs, samples, bits)
    largest = graph.members * max(prod(shape) for shape in graph.shapes().values())
    count = min(len(samples), max(16, CALIBRATION_ELEMENTS // largest))
    samples = samples[np.arange(count) * len(samples) // count]

    builder = Builder(graph.members, bits, spec.name)
    x = _input_value(model, spec, samples)
    for node in graph.nodes:
        x = _lower(builder, node, x, norm_follows=_norm_follows(graph, node))
    head = _lower_head(builder, model, x)
    result = IntGraph(graph.members, spec, tuple(builder.ops), head)
    check_graph(result)
    return result


def _input_value(model: Model, spec: Input, samples: Array) -> Value:
    copies = spec.tensor.channels // spec.shape[0]
    gain = np.repeat(spec.scale / model.inputs.std, copies)
    offset = np.repeat((spec.offset - model.inputs.mean) / model.inputs.std, copies)
    codes = encode(spec, samples)[None]
    return Value(spec.name, spec.tensor, codes, gain[None], offset[None], f"{spec.name} (rescale)")


def _norm_follows(graph: FloatGraph, node: Node) -> bool:
    """Whether a norm reads the result before any other multiplication does."""
    for later in graph.nodes[graph.nodes.index(node) + 1 :]:
        if not isinstance(later, Relu | MaxPool | Flatten):
            return isinstance(later, Norm)
    return False


def _lower(builder: Builder, node: Node, x: Value, *, norm_follows: bool) -> Value:
    match node:
        case Linear():
            x = _as_operand(builder, x, padded=False)
            weight, window = _over_whole_input(node.weight, x), Window(x.tensor.size)
            return builder.dot(
                node.name, x, weight, node.bias, window, 1, norm_follows=norm_follows
            )
        case Conv():
            x = _as_operand(builder, x, padded=node.window.is_padded)
            weight = node.weight.transpose(0, 2, 3, 1)
            return builder.dot(
                node.name, x, weight, node.bias, node.window, node.groups, norm_follows=norm_follows
            )
        case Norm():
            return _lower_norm(builder, node, x)
        case Relu():
            ceiling = x.ceiling if node.ceiling is None else min(x.ceiling, node.ceiling)
            layer = node.name if norm_follows else x.layer
            return replace(x, rectified=True, ceiling=ceiling, layer=layer)
        case MaxPool():
            # A rescale with no negative gain keeps the order of its codes, so it may wait until
            # after the pool. That pays if it keeps the pool in the trunk or saves a rescale.
            pays = norm_follows or len(x.gain) > x.tensor.members or x.is_operand
            if not (pays and (x.gain >= 0).all()):
                x = builder.activation(x)
            return builder.append(Pool(node.name, x.name, node.window), x)
        case Flatten():
            return x  # its reader takes the whole map
        case _:
            assert_never(node)


def _as_operand(builder: Builder, x: Value, *, padded: bool) -> Value:
    # Padding is code 0, which must then stand for 0.
    if x.is_operand and not (padded and x.offset.any()):
        return x
    fits = x.normed and not (padded or x.rectified)
    return builder.fitted_activation(x) if fits else builder.activation(x)


def _over_whole_input(weight: Reals, x: Value) -> Reals:
    """A Linear's channel-major columns as [outputs, rows, columns, channels]."""
    if x.order is not None:
        weight = weight[:, x.order]
    return weight.reshape(len(weight), x.tensor.channels, *x.tensor.size).transpose(0, 2, 3, 1)


def _lower_norm(builder: Builder, norm: Norm, x: Value) -> Value:
    if x.rectified:
        clamps = len(x.gain) == 1 and (x.gain > 0).all()
        x = builder.clamp(x) if clamps else builder.activation(x)
    if norm.gamma.shape[1] != x.tensor.channels:
        x = _unfold(builder, norm.name, x)
    gain = norm.gamma / np.sqrt(norm.variance.astype(np.float64) + norm.eps)
    offset = norm.beta - gain * norm.mean
    if x.order is not None:
        gain, offset = gain[:, x.order], offset[:, x.order]
    gain, offset = gain * x.gain, gain * x.offset + offset
    return replace(x, gain=gain, offset=offset, layer=norm.name, normed=True)


def _unfold(builder: Builder, reader: str, x: Value) -> Value:
    positions, channels = x.tensor.positions, x.tensor.channels
    return replace(
        builder.append(Unfold(f"{reader} (flatten)", x.name), x),
        gain=np.tile(x.gain, positions),
        offset=np.tile(x.offset, positions),
        order=np.arange(channels * positions).reshape(channels, positions).T.ravel(),
    )


def _lower_head(builder: Builder, model: Model, x: Value) -> ClassHead | RegressionHead:
    last = model.graph.nodes[-1].name
    (outputs,) = model.graph.output_shape
    form = choose_raw_output(last, x.sample(), builder.bits, feeds_curve=model.head != "values")
    x = builder.rescale(x, form)
    if x.order is not None or x.tensor.positions > 1:
        selection = _over_whole_input(np.eye(outputs), x).astype(np.int64)
        x = builder.append(Dot(f"{last} (order)", x.name, selection, Window(x.tensor.size), 1), x)
    if model.targets is None:
        return class_head(x.name, form.fraction_bits, outputs, binary=model.head == "binary")
    has_variance = model.head == "mean-variance"
    return regression_head(x.name, form.fraction_bits, model.targets, has_variance=has_variance)
