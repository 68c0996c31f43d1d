"""Translators of convolutions and pools."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tinyde_hls.frontend.aten.refusal import UnsupportedError
from tinyde_hls.frontend.onnx_files.views import Site, View
from tinyde_hls.ir.arrays import Array, Reals
from tinyde_hls.ir.float_graph import Conv, MaxPool, map_size
from tinyde_hls.ir.window import Pair, Window

Sizes = Sequence[int]


def conv(
    site: Site,
    x: View,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel_shape: Sizes = (),  # the weight tells it too
    strides: Sizes = (),
    dilations: Sizes = (),
    pads: Sizes = (),
    auto_pad: str = "NOTSET",
    group: int = 1,
) -> View:
    window = _with_auto_pad(_window(weight.shape[2:], strides, dilations, pads), auto_pad, x)
    taps = weight.reshape(*weight.shape[:2], *window.size)
    return site.output(site.graph.add(Conv(site.name, site.read(x), taps, bias, window, group)))


def transposed_conv(
    site: Site,
    x: View,
    weight: Array,
    bias: Array | None = None,
    *,
    kernel_shape: Sizes = (),
    strides: Sizes = (),
    dilations: Sizes = (),
    pads: Sizes = (),
    auto_pad: str = "NOTSET",
    group: int = 1,
    output_padding: Sizes = (),
    output_shape: Sizes = (),
) -> View:
    window = _window(weight.shape[2:], strides, dilations, pads)
    cut = _extent(window, map_size(x.shape[1:])) - map_size(site.result[1:])
    before = np.array(window.pad_before)
    if output_shape or auto_pad.startswith("SAME"):
        before = _first_half(cut + _pair(output_padding, 0), auto_pad)
    window = replace(window, pad_before=_pair(before), pad_after=_pair(cut - before))
    taps = weight.reshape(*weight.shape[:2], *window.size)
    return site.output(
        site.graph.transposed_conv(site.name, site.read(x), taps, bias, window, group)
    )


def max_pool(
    site: Site,
    x: View,
    *,
    kernel_shape: Sizes,
    strides: Sizes = (),
    dilations: Sizes = (),
    pads: Sizes = (),
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,  # shows in the result's shape
    storage_order: int = 0,  # concerns the second output only
) -> View:
    window = _with_auto_pad(_window(kernel_shape, strides, dilations, pads), auto_pad, x)
    needed = _extent(window, map_size(site.result[1:])) - map_size(x.shape[1:]) - window.pad_before
    window = replace(window, pad_after=_pair(np.maximum(needed, window.pad_after)))
    return site.output(site.graph.add(MaxPool(site.name, site.read(x), window)))


def average_pool(
    site: Site,
    x: View,
    *,
    kernel_shape: Sizes,
    strides: Sizes = (),
    dilations: Sizes = (),
    pads: Sizes = (),
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,  # torch's default is the opposite
) -> View:
    window = _with_auto_pad(_window(kernel_shape, strides, dilations, pads), auto_pad, x)

    def matrix(axis: int) -> Reals:
        length, outputs = map_size(x.shape[1:])[axis], map_size(site.result[1:])[axis]
        starts = np.arange(outputs) * window.stride[axis] - window.pad_before[axis]
        taps = starts[:, None] + np.arange(window.size[axis]) * window.dilation[axis]
        hits = (taps[:, :, None] == np.arange(length)).any(axis=1)
        # What ceil_mode adds beyond the padding never counts.
        counted = taps < length + window.pad_after[axis] if count_include_pad else hits
        return np.asarray(hits / np.maximum(counted.sum(axis=1, keepdims=True), 1))

    return site.output(site.graph.resample(site.name, site.read(x), matrix(0), matrix(1)))


def _window(size: Sizes, strides: Sizes, dilations: Sizes, pads: Sizes) -> Window:
    axes = len(size)
    if axes > 2:
        raise UnsupportedError(f"slides over {axes} axes; use 1-D and 2-D layers")
    before, after = _pair(pads[:axes], 0), _pair(pads[axes:], 0)
    return Window(_pair(size), _pair(strides), _pair(dilations), before, after)


def _with_auto_pad(window: Window, auto_pad: str, x: View) -> Window:
    if auto_pad == "VALID":
        return replace(window, pad_before=(0, 0), pad_after=(0, 0))
    if not auto_pad.startswith("SAME"):
        return window
    size = np.array(map_size(x.shape[1:]))
    total = np.maximum(_extent(window, _pair(-(-size // window.stride))) - size, 0)
    before = _first_half(total, auto_pad)
    return replace(window, pad_before=_pair(before), pad_after=_pair(total - before))


def _first_half(total: Array, auto_pad: str) -> Array:
    """SAME_UPPER puts an odd row or column at the end, and all else at the start."""
    return np.asarray(np.maximum(total + (auto_pad != "SAME_UPPER"), 0) // 2)


def _extent(window: Window, count: Pair) -> Array:
    """The rows and columns that so many places of the window cover."""
    return np.array([(count[n] - 1) * window.stride[n] + window.reach(n) for n in (0, 1)])


def _pair(values: Sizes | Array, default: int = 1) -> Pair:
    """Rows and columns, from values for both, for a sequence, or for none."""
    rows, columns = (default, default, *values)[-2:]
    return int(rows), int(columns)
