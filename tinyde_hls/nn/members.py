"""Putting the members of several graphs together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tinyde_hls.ir.float_graph import FloatGraph, Node, Norm

_TABLES = ("gamma", "beta", "mean", "variance")


def join_members(graphs: Sequence[FloatGraph]) -> FloatGraph:
    """One ensemble of graphs that differ only in their norms. A norm equal in all stays shared."""
    counts = [graph.members for graph in graphs]
    layers = zip(*(graph.nodes for graph in graphs), strict=True)
    nodes = tuple(_joined(versions, counts) for versions in layers)
    return replace(graphs[0], nodes=nodes, members=sum(counts))


def norm_rows(norm: Norm, members: Sequence[int]) -> Norm:
    """The norm with a row for each of ``members``. A shared row stands for every member."""
    rows = [member if len(norm.kinds) > 1 else 0 for member in members]
    tables = {name: getattr(norm, name)[rows] for name in _TABLES}
    return replace(norm, kinds=tuple(norm.kinds[row] for row in rows), **tables)


def _joined(versions: Sequence[Node], counts: Sequence[int]) -> Node:
    norms = [node for node in versions if isinstance(node, Norm)]
    if not norms:
        return versions[0]
    parts = [norm_rows(norm, range(count)) for norm, count in zip(norms, counts, strict=True)]
    kinds = tuple(kind for part in parts for kind in part.kinds)
    tables: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in _TABLES
    }
    joined = replace(norms[0], kinds=kinds, **tables)
    is_shared = len(set(kinds)) == 1 and all((rows == rows[0]).all() for rows in tables.values())
    return norm_rows(joined, [0]) if is_shared else joined
