"""Translators of the normalization operators. ``stash_type`` is only a working precision."""

from dataclasses import replace
from math import prod

import numpy as np

from tinyde_hls.frontend.aten.refusal import TRAINING_MODE, UnsupportedError
from tinyde_hls.frontend.onnx_files.views import Site, View
from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.float_graph import Norm, NormKind


def batch_norm(
    site: Site,
    x: View,
    gamma: Array,
    beta: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,  # does not affect evaluation
    training_mode: int = 0,
) -> View:
    if training_mode:
        raise UnsupportedError(TRAINING_MODE)
    layout = site.graph.layout(x, 1)
    norm = _norm(site, site.read(x, layout), "batch", epsilon, gamma, beta)
    norm = replace(norm, mean=_row(mean), variance=_row(variance))
    return site.output(site.graph.add(norm), layout)


def instance_norm(site: Site, x: View, gamma: Array, beta: Array, *, epsilon: float = 1e-5) -> View:
    return site.output(site.graph.add(_norm(site, site.read(x), "instance", epsilon, gamma, beta)))


def group_norm(
    site: Site,
    x: View,
    gamma: Array,
    beta: Array,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> View:
    # Before opset 21, gamma and beta have one entry a group.
    tables = (table.repeat(x.shape[1] // len(table)) for table in (gamma, beta))
    norm = _norm(site, site.read(x), "group", epsilon, *tables)
    return site.output(site.graph.add(replace(norm, groups=num_groups)))


def layer_norm(
    site: Site,
    x: View,
    gamma: Array,
    beta: Array | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> View:
    normalized = x.shape[axis:]
    given = gamma, np.zeros(1) if beta is None else beta
    if any(table.size != prod(table.shape[-len(normalized) :]) for table in given):
        raise UnsupportedError("has parameters for axes that it does not normalize")
    tables = [
        np.broadcast_to(table, x.shape).reshape(-1, normalized[0], prod(normalized[1:]))[0]
        for table in given
    ]
    is_whole_sample = x.shape[:axis] == (site.graph.batch,)
    if is_whole_sample and all((table == table[:, :1]).all() for table in tables):
        norm = _norm(site, site.read(x), "layer", epsilon, *(table[:, 0] for table in tables))
        return site.output(site.graph.add(norm))
    # The normalized values become the channels, so that each has its own gamma and beta.
    layout = site.graph.layout(x, -1, (*x.shape[:axis], prod(normalized)))
    if prod(layout.positions) == 1:
        layout = replace(layout, positions=())
    norm = _norm(site, site.read(x, layout), "layer", epsilon, *tables)
    return site.output(site.graph.add(replace(norm, per_position=bool(layout.positions))), layout)


def _norm(site: Site, source: str, kind: NormKind, eps: float, gamma: Array, beta: Array) -> Norm:
    unused = np.zeros_like(_row(gamma)), np.ones_like(_row(gamma))
    return Norm(site.name, source, (kind,), _row(gamma), _row(beta), *unused, eps)


def _row(values: Array) -> Array:
    return values.astype(np.float32).reshape(1, -1)
