"""Finds how much of the outputs' error each rounding causes."""

from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np

from tinyde_hls.golden import model as golden
from tinyde_hls.ir.arrays import Array, Reals, batches, some_samples
from tinyde_hls.ir.float_graph import Weighted
from tinyde_hls.ir.host import encode
from tinyde_hls.ir.int_graph import Lookup
from tinyde_hls.nn.attribution import contributions
from tinyde_hls.nn.graph_module import GraphModule
from tinyde_hls.nn.run import rows_per_batch, standardized
from tinyde_hls.precision.errors import Errors, Reference
from tinyde_hls.quantize.lowering import Lowered

_TYPICAL_ROWS, _WORST_ROWS = 24, 8
_ROUGH_DIVISOR = 4  # of those rows, where each fills a batch and so takes seconds
_MOST_TRIALS = 8  # of each row, where the network is small enough for one batch to hold them

Part = Literal["weights", "arithmetic", "result"]


class Site(NamedTuple):
    """One rounding: of a float layer's weights or inner steps, or of its result."""

    layer: str
    part: Part

    def __str__(self) -> str:
        return f"the {self.part} of {self.layer!r}"


def error_shares(
    reference: Reference, lowered: Lowered, errors: Errors, *, is_rough: bool = False
) -> dict[Site, float]:
    """Of the outputs' squared error, to first order. The shares add up to 1.

    One backward pass gives every site's effect on a random mix of the outputs. Those that are
    furthest off weigh most in the mix. If it ``is_rough``, a very large network runs fewer rows.
    """
    model, graph = reference.model, reference.model.graph
    size = rows_per_batch(graph)
    fewer = _ROUGH_DIVISOR if is_rough and size == 1 else 1
    worst = reference.rows[np.argsort(-errors.by_row)[: _WORST_ROWS // fewer]]
    rows = np.concatenate([some_samples(reference.rows, _TYPICAL_ROWS // fewer), worst])
    rows = np.concatenate([rows] * min(max(size // len(rows), 1), _MOST_TRIALS))
    emphasis = errors.by_output / errors.worst / reference.deviation
    emphasis = emphasis.reshape(-1, *[1] * (len(graph.output_shape) - 1))
    weighted = {node.name for node in graph.nodes if isinstance(node, Weighted)}

    module, random = GraphModule(graph).eval().requires_grad_(False), np.random.default_rng(0)
    squares: dict[Site, float] = defaultdict(float)
    for part in batches(len(rows), size):
        module.first, x = part.start, standardized(rows[part], model.inputs)
        versions = _versions(lowered, rows[part], part.start)
        signs = random.choice([-1.0, 1.0], (graph.members, len(x), *graph.output_shape))
        for layer, effects in contributions(module, x, versions, signs * emphasis):
            inner: Part = "weights" if layer in weighted else "arithmetic"
            parts: list[Part] = [inner, "result"] if layer in lowered.computed else ["result"]
            for which, effect in zip(parts, effects, strict=False):
                squares[Site(layer, which)] += float(np.square(effect).sum())
    total = sum(squares.values())
    return {site: square / total for site, square in squares.items() if square > 0}


def _versions(lowered: Lowered, rows: Array, first: int) -> dict[str, list[Reals]]:
    """Each float layer's result as computed and, if it is, as rounded. The input comes first."""
    graph = lowered.graph
    codes = dict(golden.trace(graph, encode(graph.input, rows), first))
    versions: dict[str, list[Reals]] = {graph.input.name: []}
    versions |= {
        layer: [value.reals(codes[value.name])] for layer, value in lowered.computed.items()
    }
    looked_up = {op.source for op in graph.ops if isinstance(op, Lookup)}
    for reading in graph.readings:
        found, limits = codes[reading.tensor], graph.tensors[reading.tensor].range
        rounded = found * reading.step + reading.origin
        if reading.tensor in looked_up and reading.layer in lowered.computed:
            # A table's input saturates where the table is flat, which first order would miss.
            is_saturated = (found == limits.low) | (found == limits.high)
            rounded = np.where(is_saturated, versions[reading.layer][0], rounded)
        versions[reading.layer].append(rounded)
    return {
        layer: [np.moveaxis(version.astype(np.float32), -1, 2) for version in found]
        for layer, found in versions.items()
    }
