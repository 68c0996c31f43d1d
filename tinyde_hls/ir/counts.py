"""The size and the work of a float graph."""

from math import prod

from tinyde_hls.ir.float_graph import Conv, FloatGraph, Linear, Lstm, Node, Norm


def parameters(graph: FloatGraph) -> int:
    """All that is trained: weights, biases, and each member's gamma and beta."""
    return sum(map(_parameters, graph.nodes))


def multiply_adds(graph: FloatGraph) -> int:
    """By weights, for one input and all members. The trunk counts once."""
    shapes, copies, total = graph.shapes(), {graph.input_name: 1}, 0
    for node in graph.nodes:
        before = max(copies[source] for source in node.sources)
        total += _weights(node) * prod(shapes[node.name][1:]) * before
        copies[node.name] = max(before, len(node.kinds)) if isinstance(node, Norm) else before
    return total


def _weights(node: Node) -> int:
    if isinstance(node, Lstm):
        return node.input_weight.size + node.hidden_weight.size
    return node.weight.size if isinstance(node, Linear | Conv) else 0


def _parameters(node: Node) -> int:
    if isinstance(node, Norm):
        return node.gamma.size + node.beta.size
    bias = node.bias if isinstance(node, Linear | Conv | Lstm) else None
    return _weights(node) + (0 if bias is None else bias.size)
