"""Checks that a graph read from outside makes sense, before anything relies on it."""

from typing import get_args

import numpy as np

from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Shape
from tinyde_hls.ir.float_graph import Conv, FloatGraph, Linear, MaxPool, Node, Norm, NormKind


def check_graph(graph: FloatGraph) -> None:
    shapes = graph.shapes()
    for node in graph.nodes:
        _check_values(node)
        if min(shapes[node.name]) < 1 or not _fits(node, shapes[node.source], graph.members):
            raise InputError(
                f"Layer '{node.name}' does not fit its input of shape {shapes[node.source]}; "
                "check --input-shape, or save the model again."
            )


def _check_values(node: Node) -> None:
    for field, values in vars(node).items():
        if isinstance(values, np.ndarray) and not np.isfinite(values).all():
            found = "NaN" if np.isnan(values).any() else "an infinite value"
            raise InputError(
                f"Layer '{node.name}' has {found} in its {field}; training has diverged, so use "
                "an earlier checkpoint or train again."
            )
    if isinstance(node, Norm) and node.variance.min() + node.eps <= 0:
        raise InputError(
            f"Layer '{node.name}' has a variance of {node.variance.min():g} and eps {node.eps:g}, "
            "whose sum must be above 0; use an earlier checkpoint or train again."
        )


def _fits(node: Node, shape: Shape, members: int) -> bool:
    match node:
        case Linear():
            return node.weight.shape[1:] == shape and _bias_fits(node)
        case Conv():
            taps = (shape[0] // node.groups, *node.window.size)
            return len(shape) in (2, 3) and node.weight.shape[1:] == taps and _bias_fits(node)
        case MaxPool():
            return len(shape) in (2, 3)
        case Norm():
            tables = (node.gamma, node.beta, node.mean, node.variance)
            return (
                len(node.kinds) in (1, members)
                and set(node.kinds) <= set(get_args(NormKind))
                and all(table.shape == (len(node.kinds), shape[0]) for table in tables)
            )
        case _:
            return True


def _bias_fits(node: Linear | Conv) -> bool:
    return node.bias is None or node.bias.shape == node.weight.shape[:1]
