"""Pools, and reductions over axes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, wraps
from math import prod

import numpy as np
from torch.nn import functional

from tinyde_hls.frontend.aten.refusal import BatchError, UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator, Value, pair
from tinyde_hls.frontend.aten.views import View, is_counting
from tinyde_hls.frontend.resampling import matrix_of, mean_matrix
from tinyde_hls.ir.arrays import Codes, Reals, Shape
from tinyde_hls.ir.float_graph import MaxPool, map_size
from tinyde_hls.ir.window import Pair, Window

# Adds the nodes that reduce windows of the given size, which tile the named map.
_Reducer = Callable[[Site, str, Pair], str]


def _max_pool(
    axes: int,
    site: Site,
    x: View,
    *,
    kernel_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
) -> View:
    pad = pair(padding, axes, rows=0)
    size, step = pair(kernel_size, axes), pair(stride or kernel_size, axes)
    window = Window(size, step, pair(dilation, axes), pad, pad)
    if ceil_mode:
        window = _padded_to_give(window, _size(x.shape, axes), _size(site.result, axes))
    return site.on_channels(
        x, axes, lambda source: site.graph.add(MaxPool(site.name, source, window))
    )


def _padded_to_give(window: Window, size: Pair, output: Pair) -> Window:
    def after(axis: int) -> int:
        end = (output[axis] - 1) * window.stride[axis] + window.reach(axis)
        return max(window.pad_after[axis], end - window.pad_before[axis] - size[axis])

    return replace(window, pad_after=(after(0), after(1)))


def _adaptive_max_pool(axes: int, site: Site, x: View, *, output_size: Sequence[int]) -> View:
    taps = list(map(_adaptive_taps, _size(x.shape, axes), pair(output_size, axes)))
    size = taps[0].shape[1], taps[1].shape[1]
    steps = [np.unique(np.diff(along, axis=0)) for along in taps]

    def build(source: str) -> str:
        if all(len(step) <= 1 and step.all() for step in steps):
            stride = int(steps[0].max(initial=1)), int(steps[1].max(initial=1))
            return site.graph.add(MaxPool(site.name, source, Window(size, stride)))
        # Uneven windows are first copied side by side.
        index = site.graph.elements(source)[..., taps[1].ravel()]
        index = index[:, taps[0].ravel()] if axes == 2 else index
        return _largest(site, site.graph.rearrange(f"{site.name}.windows", source, index), size)

    return site.on_channels(x, axes, build)


def _adaptive_taps(length: int, outputs: int) -> Codes:
    """The inputs of each output. A window shorter than the others repeats its last."""
    edges = np.arange(outputs + 1) * length
    first, last = edges[:-1, None] // outputs, (edges[1:, None] - 1) // outputs
    taps: Codes = np.minimum(first + np.arange((last - first).max() + 1), last)
    return taps


def _avg_pool(
    axes: int,
    site: Site,
    x: View,
    *,
    kernel_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None = None,
) -> View:
    def along(length: int, size: int, step: int, pad: int) -> Reals:
        return matrix_of(
            lambda y: functional.avg_pool1d(y, size, step, pad, ceil_mode, count_include_pad),
            length,
        )

    geometry = pair(kernel_size, axes), pair(stride or kernel_size, axes), pair(padding, axes, 0)
    rows, columns = map(along, _size(x.shape, axes), *geometry)
    if divisor_override is not None:
        rows, columns = np.sign(rows), np.sign(columns) / divisor_override
    return site.on_channels(
        x, axes, lambda source: site.graph.resample(site.name, source, rows, columns)
    )


def _adaptive_avg_pool(axes: int, site: Site, x: View, *, output_size: Sequence[int]) -> View:
    def along(length: int, outputs: int) -> Reals:
        if outputs == 1:  # the basis of a long sequence would be large
            return mean_matrix(length)
        return matrix_of(lambda y: functional.adaptive_avg_pool1d(y, outputs), length)

    rows, columns = map(along, _size(x.shape, axes), pair(output_size, axes))
    return site.on_channels(
        x, axes, lambda source: site.graph.resample(site.name, source, rows, columns)
    )


def _reduce(
    reducer: _Reducer,
    site: Site,
    x: View,
    *,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,  # this and the next show in the result's shape and type
    dtype: object = None,
) -> View:
    rank = len(x.shape)
    named = [dim] if isinstance(dim, int) else dim or range(rank)
    axes = tuple(sorted(axis % rank for axis in named))
    if rank == 4 and x.moved is None and axes in ((2,), (3,)):
        size = (x.shape[2], 1) if axes == (2,) else (1, x.shape[3])
        return site.on_channels(x, 2, lambda source: reducer(site, source, size))
    items = x.with_axes_last(axes).items(len(axes))
    index = items.index if len(axes) <= 2 else items.index.reshape(len(items.index), -1)
    is_whole = len(index) == x.sample[0] and index.size == prod(x.sample) and is_counting(index)
    source = x.source if is_whole and len(x.sample) > 1 else site.read(items, index)
    return site.written(items, reducer(site, source, map_size(site.graph.shapes[source])))


def _largest(site: Site, source: str, size: Pair) -> str:
    return site.graph.add(MaxPool(site.name, source, Window(size, size)))


def _summed(site: Site, source: str, size: Pair, *, is_mean: bool) -> str:
    def along(length: int, taps: int) -> Reals:
        return np.eye(length // taps).repeat(taps, axis=1) / (taps if is_mean else 1)

    rows, columns = map(along, map_size(site.graph.shapes[source]), size)
    return site.graph.resample(site.name, source, rows, columns)


def _max(site: Site, x: View, *, dim: int | None = None, keepdim: bool = False) -> Value:
    if dim is None:
        raise BatchError
    return _reduce(_largest, site, x, dim=dim), _INDICES


def _with_indices(translator: Callable[..., View]) -> Translator:
    def both(site: Site, x: View, **arguments: object) -> Value:
        return translator(site, x, **arguments), _INDICES

    return wraps(translator)(both)  # so that its arguments are checked as the translator's


def _size(shape: Shape, axes: int) -> Pair:
    return pair(shape[-axes:], axes)


_INDICES = UnsupportedError("gives the places of its maxima to a later layer; use the values only")

TRANSLATORS: dict[str, Translator] = {
    "max_pool1d": partial(_max_pool, 1),
    "max_pool2d": partial(_max_pool, 2),
    "max_pool1d_with_indices": _with_indices(partial(_max_pool, 1)),
    "max_pool2d_with_indices": _with_indices(partial(_max_pool, 2)),
    "adaptive_max_pool1d": _with_indices(partial(_adaptive_max_pool, 1)),
    "adaptive_max_pool2d": _with_indices(partial(_adaptive_max_pool, 2)),
    "avg_pool1d": partial(_avg_pool, 1),
    "avg_pool2d": partial(_avg_pool, 2),
    "adaptive_avg_pool1d": partial(_adaptive_avg_pool, 1),
    "adaptive_avg_pool2d": partial(_adaptive_avg_pool, 2),
    "mean": partial(_reduce, partial(_summed, is_mean=True)),
    "sum": partial(_reduce, partial(_summed, is_mean=False)),
    "amax": partial(_reduce, _largest),
    "max": _max,
}
