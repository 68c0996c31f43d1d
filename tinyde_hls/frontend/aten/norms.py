"""Normalization layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import cast

import numpy as np
from torch import Tensor

from tinyde_hls.frontend.aten.refusal import TRAINING_MODE, BatchError, UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator, Value
from tinyde_hls.frontend.aten.views import View
from tinyde_hls.ir.arrays import Reals
from tinyde_hls.ir.float_graph import Norm, NormKind
from tinyde_hls.nn.graph_module import to_array


@dataclass(frozen=True, eq=False)
class _Layer:
    kinds: tuple[NormKind, ...]
    eps: float
    weight: Tensor | None
    bias: Tensor | None
    mean: Tensor | None = None
    variance: Tensor | None = None
    groups: int = 1

    def on_axis_1(self, site: Site, x: View) -> View:
        if len(x.shape) == 2:  # perhaps the steps of a sequence, merged with the batch
            return self.on_last_axis(site, x)
        return site.on_samples(x, lambda source: self.add(site, source))

    def on_last_axis(self, site: Site, x: View) -> View:
        return site.on_vectors(x, lambda source: self.add(site, source, per_position=True))

    def add(self, site: Site, source: str, *, per_position: bool = False) -> str:
        channels, *positions = site.graph.shapes[source]
        shape = len(self.kinds), channels

        def table(values: Tensor | None, absent: float) -> Reals:
            if values is None:
                return np.full(shape, absent, np.float32)
            return to_array(values).reshape(shape)

        gamma, beta = table(self.weight, 1), table(self.bias, 0)
        tables = gamma, beta, table(self.mean, 0), table(self.variance, 1)
        per_position = per_position and bool(positions) and set(self.kinds) != {"batch"}
        norm = Norm(site.name, source, self.kinds, *tables, self.eps, self.groups, per_position)
        return site.graph.add(norm)


def _batch_norm(
    site: Site,
    x: View,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    eps: float,
    training: bool,
    momentum: float,  # this and the next do not affect evaluation
    cudnn_enabled: bool,
) -> View:
    if running_mean is None:
        raise UnsupportedError("keeps no running statistics; use track_running_stats=True")
    if training:
        raise UnsupportedError(TRAINING_MODE)
    return _Layer(("batch",), eps, weight, bias, running_mean, running_var).on_axis_1(site, x)


def _decomposed_batch_norm(
    site: Site,
    x: View,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    eps: float,
    momentum: float,
) -> Value:
    layer = _Layer(("batch",), eps, weight, bias, running_mean, running_var)
    statistics = UnsupportedError("gives its statistics to a later layer")
    return layer.on_axis_1(site, x), statistics, statistics


def _instance_norm(
    site: Site,
    x: View,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    eps: float,
    momentum: float,
    cudnn_enabled: bool,
) -> View:
    if use_input_stats and running_mean is not None:
        raise UnsupportedError(TRAINING_MODE)
    kind: NormKind = "instance" if use_input_stats else "batch"
    return _Layer((kind,), eps, weight, bias, running_mean, running_var).on_axis_1(site, x)


def _group_norm(
    site: Site,
    x: View,
    *,
    num_groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    cudnn_enabled: bool,
) -> View:
    return _Layer(("group",), eps, weight, bias, groups=num_groups).on_axis_1(site, x)


def _layer_norm(
    site: Site,
    x: View,
    *,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    cudnn_enable: bool,
) -> View:
    layer = _Layer(("layer",), eps, weight, bias)
    axes = len(normalized_shape)
    if axes == 1:
        return layer.on_last_axis(site, x)
    if weight is None and bias is None and axes == len(x.shape) - 1 <= 3:
        return layer.on_axis_1(site, x)
    # With parameters by position, every element is a channel.
    return layer.on_last_axis(site, x.moved_to(x.numbers().reshape(-1, prod(normalized_shape))))


def _ensemble_norm(
    site: Site,
    x: View,
    *,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    kinds: str,
    groups: int,
    eps: float,
) -> View:
    if len(weight) not in (1, site.members):
        raise UnsupportedError(f"has {len(weight)} members where others have {site.members}")
    if len(weight) > 1 and x.items(len(x.shape) - 1).order is not None:
        raise BatchError("finds its members along the first axis; put the batch first")
    row_kinds = cast(tuple[NormKind, ...], tuple(kinds.split(",")))
    layer = _Layer(row_kinds, eps, weight, bias, running_mean, running_var, groups)
    return layer.on_axis_1(site, x)


TRANSLATORS: dict[str, Translator] = {
    "batch_norm": _batch_norm,
    "native_batch_norm_legit_no_training": _decomposed_batch_norm,
    "instance_norm": _instance_norm,
    "group_norm": _group_norm,
    "layer_norm": _layer_norm,
    "ensemble_norm": _ensemble_norm,
}
