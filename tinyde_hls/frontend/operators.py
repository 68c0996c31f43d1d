"""The ATen operators that can be imported, each as a function from a call to a graph node.

A translator's keyword parameters are the operator's arguments. One that it does not list makes the
call unsupported, so no attribute is ever ignored.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, cast

import numpy as np
from torch import Tensor

from tinyde_hls.ir.arrays import Reals, Shape
from tinyde_hls.ir.float_graph import (
    Conv,
    Flatten,
    Linear,
    MaxPool,
    Node,
    Norm,
    NormKind,
    Relu,
    map_size,
)
from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.nn.graph_module import to_array

_TRAINING_MODE = "is in training mode; call eval() before exporting"


class UnsupportedError(Exception):
    """A call that has no node. The text, if any, says what is wrong with it."""


@dataclass(frozen=True, eq=False)
class Site:
    """Where a call stands in the graph that is being built."""

    name: str
    source: str
    members: int
    operand: Shape  # with the batch, like result
    result: Shape

    @property
    def shape(self) -> Shape:
        return self.operand[1:]


def translate(operator: str, site: Site, arguments: dict[str, Any]) -> Node | None:
    """The node for a call, or None for a call that changes nothing."""
    if operator in RESHAPES:
        return _reshape(site)
    if operator not in _TRANSLATORS:
        raise UnsupportedError
    translator = _TRANSLATORS[operator]
    try:
        inspect.signature(translator).bind(site, **arguments)
    except TypeError as error:
        raise UnsupportedError(f"is called in an unknown way ({error})") from None
    return translator(site, **arguments)


def _linear(site: Site, *, weight: Tensor, bias: Tensor | None) -> Node:
    if len(site.operand) > 2:
        raise UnsupportedError(f"gets shape {site.shape}; flatten it to a vector first")
    if weight.dim() != 2:
        raise UnsupportedError(f"has a weight of shape {tuple(weight.shape)}; use nn.Linear")
    return Linear(site.name, site.source, to_array(weight), _optional(bias))


def _mm(site: Site, *, mat2: Tensor) -> Node:
    return _linear(site, weight=mat2.T, bias=None)


def _addmm(site: Site, *, self: Tensor, mat2: Tensor, beta: float, alpha: float) -> Node:
    if self.dim() != 1:
        raise UnsupportedError("adds a matrix; use nn.Linear")
    return _linear(site, weight=alpha * mat2.T, bias=beta * self.expand(mat2.shape[1]))


def _conv(
    site: Site,
    *,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int] | str,
    dilation: Sequence[int],
    groups: int,
    transposed: bool = False,
    output_padding: Sequence[int] = (),
) -> Node:
    if transposed or any(output_padding):
        raise UnsupportedError("is a transposed convolution")
    axes = weight.dim() - 2
    _check_axes(site, axes)
    window = Window(_pair(weight.shape[2:], axes), _pair(stride, axes), _pair(dilation, axes))
    if padding == "same":
        rows, columns = window.reach(0) - 1, window.reach(1) - 1
        before, after = (rows // 2, columns // 2), (rows - rows // 2, columns - columns // 2)
    else:
        before = after = (0, 0) if isinstance(padding, str) else _pair(padding, axes, rows=0)
    taps = to_array(weight).reshape(*weight.shape[:2], *window.size)
    window = replace(window, pad_before=before, pad_after=after)
    return Conv(site.name, site.source, taps, _optional(bias), window, groups)


def _max_pool(axes: int) -> Callable[..., Node]:
    def translator(
        site: Site,
        *,
        kernel_size: Sequence[int],
        stride: Sequence[int],
        padding: Sequence[int],
        dilation: Sequence[int],
        ceil_mode: bool,
    ) -> Node:
        _check_axes(site, axes)
        pad = _pair(padding, axes, rows=0)
        size, step = _pair(kernel_size, axes), _pair(stride or kernel_size, axes)
        window = Window(size, step, _pair(dilation, axes), pad, pad)
        if ceil_mode:
            window = _padded_to_give(window, map_size(site.shape), map_size(site.result[1:]))
        return MaxPool(site.name, site.source, window)

    return translator


def _padded_to_give(window: Window, size: Pair, output: Pair) -> Window:
    def after(axis: int) -> int:
        end = (output[axis] - 1) * window.stride[axis] + window.reach(axis)
        return max(window.pad_after[axis], end - window.pad_before[axis] - size[axis])

    return replace(window, pad_after=(after(0), after(1)))


def _batch_norm(
    site: Site,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    eps: float,
    training: bool = False,
    momentum: float = 0.0,  # this and the next do not affect evaluation
    cudnn_enabled: bool = False,
) -> Node:
    if running_mean is None:
        raise UnsupportedError("keeps no running statistics; use track_running_stats=True")
    if training:
        raise UnsupportedError(_TRAINING_MODE)
    return _norm(site, ("batch",), eps, weight, bias, running_mean, running_var)


def _instance_norm(
    site: Site,
    *,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    eps: float,
    momentum: float,
    cudnn_enabled: bool,
) -> Node:
    if not use_input_stats:
        return _norm(site, ("batch",), eps, weight, bias, running_mean, running_var)
    if running_mean is not None:
        raise UnsupportedError(_TRAINING_MODE)
    return _norm(site, ("instance",), eps, weight, bias)


def _group_norm(
    site: Site,
    *,
    num_groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    cudnn_enabled: bool,
) -> Node:
    return replace(_norm(site, ("group",), eps, weight, bias), groups=num_groups)


def _layer_norm(
    site: Site,
    *,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    cudnn_enable: bool,
) -> Node:
    is_affine = weight is not None or bias is not None
    if tuple(normalized_shape) != site.shape or (len(site.shape) > 1 and is_affine):
        raise UnsupportedError(
            f"has parameters or statistics by position in shape {site.shape}; use GroupNorm(1, C)"
        )
    return _norm(site, ("layer",), eps, weight, bias)


def _ensemble_norm(
    site: Site,
    *,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    kinds: str,
    groups: int,
    eps: float,
) -> Node:
    if len(weight) not in (1, site.members):
        raise UnsupportedError(f"has {len(weight)} members where others have {site.members}")
    row_kinds = cast(tuple[NormKind, ...], tuple(kinds.split(",")))
    norm = _norm(site, row_kinds, eps, weight, bias, running_mean, running_var)
    return replace(norm, groups=groups)


def _norm(
    site: Site,
    kinds: tuple[NormKind, ...],
    eps: float,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None = None,
    variance: Tensor | None = None,
) -> Norm:
    def table(values: Tensor | None, absent: float) -> Reals:
        shape = (len(kinds), site.shape[0])
        if values is None:
            return np.full(shape, absent, np.float32)
        if values.numel() != prod(shape):
            raise UnsupportedError(f"gets shape {site.shape}; put the channels first")
        return to_array(values).reshape(shape)

    tables = table(weight, 1), table(bias, 0), table(mean, 0), table(variance, 1)
    return Norm(site.name, site.source, kinds, *tables, eps)


def _relu(site: Site) -> Node:
    return Relu(site.name, site.source)


def _relu6(site: Site) -> Node:
    return Relu(site.name, site.source, 6.0)


def _hardtanh(site: Site, *, min_val: float, max_val: float) -> Node:
    return _clamp(site, min=min_val, max=max_val)


def _clamp(site: Site, *, min: object, max: object = None) -> Node:
    if not isinstance(min, Tensor) and min == 0:
        if max is None or max == float("inf"):
            return _relu(site)
        if isinstance(max, int | float) and max > 0:
            return Relu(site.name, site.source, float(max))
    raise UnsupportedError(f"clamps from {min} to {max}; only clamping from 0 is supported")


def _reshape(site: Site) -> Node | None:
    """Judged by its effect: a reshape's arguments say nothing that the two shapes do not."""
    rows, size = (site.operand or (1,))[0], prod(site.shape)
    batches: list[Shape] = [(rows,), (site.members, rows // site.members)]
    if rows == 1:
        batches.append(())
    if site.result in [(*batch, *site.shape) for batch in batches]:
        return None
    vectors: list[Shape] = [(size,), ()] if size == 1 else [(size,)]
    if site.result in [(*batch, *vector) for batch in batches for vector in vectors]:
        return Flatten(site.name, site.source) if len(site.shape) > 1 else None
    raise UnsupportedError(
        f"reshapes {site.operand} to {site.result}; only flattening each sample is supported"
    )


def _repeat(site: Site, *, repeats: Sequence[int]) -> None:
    if site.result != (site.members * site.operand[0], *site.shape):
        raise UnsupportedError(f"repeats by {list(repeats)}, not the batch once for each member")


def _dropout(site: Site, *, p: float, train: bool) -> None:
    if train and p > 0:
        raise UnsupportedError("drops values in evaluation; pass training=self.training, or eval()")


def _copy(site: Site, *, memory_format: object = None) -> None:
    """The layout in memory changes no value."""


def _first_result(site: Site, *, index: int) -> None:
    if index != 0:
        raise UnsupportedError("uses a further result of the layer before it")


def _check_axes(site: Site, axes: int) -> None:
    if axes > 2 or len(site.shape) != axes + 1:
        raise UnsupportedError(
            f"slides over {axes} axes of shape {site.shape}; give 1-D layers (C, L) and 2-D "
            "layers (C, H, W)"
        )


def _pair(values: Sequence[int], axes: int, rows: int = 1) -> Pair:
    """ATen lets one value stand for all axes. A 1-D window gets ``rows`` for its only row."""
    return (values[0] if axes == 2 else rows), values[-1]


def _optional(tensor: Tensor | None) -> Reals | None:
    return None if tensor is None else to_array(tensor)


RESHAPES = ("flatten", "reshape", "squeeze", "unflatten", "unsafe_view", "unsqueeze", "view")

_TRANSLATORS: dict[str, Callable[..., Node | None]] = {
    "linear": _linear,
    "mm": _mm,
    "addmm": _addmm,
    "conv1d": _conv,
    "conv2d": _conv,
    "convolution": _conv,
    "max_pool1d": _max_pool(1),
    "max_pool2d": _max_pool(2),
    "max_pool2d_with_indices": _max_pool(2),
    "batch_norm": _batch_norm,
    "native_batch_norm_legit_no_training": _batch_norm,
    "instance_norm": _instance_norm,
    "group_norm": _group_norm,
    "layer_norm": _layer_norm,
    "ensemble_norm": _ensemble_norm,
    "relu": _relu,
    "relu6": _relu6,
    "hardtanh": _hardtanh,
    "clamp": _clamp,
    "clamp_min": _clamp,
    "repeat": _repeat,
    "dropout": _dropout,
    "feature_dropout": _dropout,
    "alpha_dropout": _dropout,
    "feature_alpha_dropout": _dropout,
    "alias": _copy,
    "clone": _copy,
    "contiguous": _copy,
    "detach": _copy,
    "getitem": _first_result,
}
