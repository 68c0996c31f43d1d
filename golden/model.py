"""Runs an integer graph on input codes."""

from tinyde_hls.golden.head import summarize
from tinyde_hls.golden.operators import apply
from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.int_graph import IntGraph

BATCH_ELEMENTS = 1 << 18  # of the largest tensor: keeps a batch near the processor's cache


def batch_size(graph: IntGraph) -> int:
    """How many samples to run at once. Memory then depends on the graph and not on the data."""
    largest = max(t.members * t.positions * t.channels for t in graph.tensors.values())
    return max(1, BATCH_ELEMENTS // largest)


def trace(graph: IntGraph, codes: Codes) -> dict[str, Codes]:
    """Every tensor by name, from input codes [samples, rows, columns, channels]."""
    values = {graph.input.name: codes[None]}
    for op in graph.ops:
        source, result = graph.tensors[op.source], graph.tensors[op.name]
        values[op.name] = apply(op, values[op.source], source, result)
    return values


def run(graph: IntGraph, codes: Codes) -> dict[str, Codes]:
    """The codes of the head's outputs, and of the raw ones as ``members``."""
    raw = trace(graph, codes)[graph.head.source][:, :, 0, 0]
    return {"members": raw, **summarize(graph.head, raw)}
