"""ONNX tensors as views of the float graph's results.

ONNX moves the batch and the channels to any axis, where the float graph has one sample, channels
first. So an operator that only moves values is applied to codes that stand for them, and becomes a
node only when a layer reads values in another order than they were made in.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tinyde_hls.frontend.aten.refusal import BatchError, UnsupportedError
from tinyde_hls.frontend.builder import GraphBuilder
from tinyde_hls.ir.arrays import Array, Codes, Reals, Shape
from tinyde_hls.ir.float_graph import Conv, Linear, Norm


@dataclass(frozen=True, eq=False)
class View:
    """``codes`` has the tensor's shape, and holds ``element of source * batch + sample``."""

    source: str
    codes: Codes

    @property
    def shape(self) -> Shape:
        return self.codes.shape

    def moved(self, codes: Array) -> "View":
        return View(self.source, np.asarray(codes))


@dataclass(frozen=True, eq=False)
class Layout:
    """A tensor seen as [batch, channels, *positions], for layers that treat positions alike."""

    shape: Shape  # what the tensor is first reshaped to
    axis: int  # of the channels in that shape
    order: Codes  # sorts the entries of the other axes by sample
    positions: Shape

    def arranged(self, array: Array) -> Array:
        tensor = array.reshape(*self.shape[: self.axis], -1, *self.shape[self.axis + 1 :])
        rows = np.moveaxis(tensor, self.axis, 0).reshape(-1, len(self.order))[:, self.order]
        return rows.reshape(len(rows), -1, *self.positions).swapaxes(0, 1)

    def restored(self, array: Array) -> Array:
        """The inverse of ``arranged``, for any number of channels."""
        rows = array.swapaxes(0, 1).reshape(-1, len(self.order))[:, np.argsort(self.order)]
        others = (*self.shape[: self.axis], *self.shape[self.axis + 1 :])
        return np.moveaxis(rows.reshape(-1, *others), 0, self.axis)


class ViewGraph(GraphBuilder):
    def __init__(self, input_name: str, input_shape: Shape, batch: int) -> None:
        super().__init__(input_name, input_shape)
        self.batch = batch
        self.shared: set[str] = set()  # results that may have more than one reader

    def view(self, source: str) -> View:
        """A result as [batch, ...]."""
        return View(source, np.add.outer(np.arange(self.batch), self.elements(source) * self.batch))

    def read(self, reader: str, view: View, layout: Layout | None = None) -> str:
        """The result that holds a view, which is [batch, ...] unless a layout makes it so."""
        codes = view.codes if layout is None else layout.arranged(view.codes)
        if codes.ndim < 2 or len(codes) != self.batch or (codes[0] % self.batch).any():
            raise BatchError
        if not np.array_equal(codes, np.add.outer(np.arange(self.batch), codes[0])):
            raise BatchError
        if codes.ndim > 4:
            raise UnsupportedError(f"gets shape {codes.shape[1:]}; a sample has at most 3 axes")
        source = self.rearrange(f"{reader}.input", view.source, codes[0] // self.batch)
        if source != view.source:  # it may be an earlier result, which other views lead to as well
            self.shared.add(source)
        return source

    def layout(self, view: View, axis: int, shape: Shape | None = None) -> Layout:
        """With the channels on ``axis`` of the view, once that is reshaped to any ``shape``."""
        codes = view.codes.reshape(shape or view.shape)
        axis %= codes.ndim
        samples = np.asarray(codes.take(0, axis) % self.batch)
        sizes = [
            size // self.batch if _varies(samples, n) else size
            for n, size in enumerate(samples.shape)
        ]
        if prod(sizes) * self.batch != samples.size:
            raise BatchError
        positions, own = tuple(size for size in sizes if size > 1), self.shapes[view.source][1:]
        if positions == tuple(size for size in own if size > 1) and len(view.shape) > len(own) + 1:
            positions = own
        if len(positions) > 2:
            positions = (prod(positions),)
        return Layout(codes.shape, axis, np.argsort(samples.ravel(), kind="stable"), positions)

    def own_layout(self, view: View) -> Layout:
        """With the channels where the view's source has them, which seldom needs a node."""
        elements, samples = np.divmod(view.codes, self.batch)
        channels = elements // prod(self.shapes[view.source][1:])
        for axis in range(len(view.shape)):
            if _varies(channels, axis) and not _varies(samples, axis):
                return self.layout(view, axis)
        return self.layout(view, -1, (*view.shape, 1))

    def affine(self, name: str, source: str, scale: Reals | float, shift: Reals | float) -> str:
        """Exporters write a bias, gamma or beta as an operator, which goes back into its layer."""
        node = self._nodes.get(source)
        if source in self.shared or not isinstance(node, Linear | Conv | Norm):
            return super().affine(name, source, scale, shift)
        scales, shifts = (np.full(self.shapes[source][0], v, np.float32) for v in (scale, shift))
        if isinstance(node, Norm):
            node = replace(node, gamma=node.gamma * scales, beta=node.beta * scales + shifts)
        else:
            bias = shifts if node.bias is None else node.bias * scales + shifts
            node = replace(node, weight=(node.weight.T * scales).T, bias=bias)
        self._nodes[source] = node
        return source


@dataclass(frozen=True, eq=False)
class Site:
    """Where a call stands in the graph that is being built."""

    graph: ViewGraph
    name: str
    results: tuple[Shape, ...]  # of the call's outputs in ONNX

    @property
    def result(self) -> Shape:
        return self.results[0]

    def read(self, view: View, layout: Layout | None = None) -> str:
        return self.graph.read(self.name, view, layout)

    def output(self, source: str, layout: Layout | None = None) -> View:
        """A result as the call's output, in the order that any ``layout`` took its input from."""
        codes = self.graph.view(source).codes
        if codes.size != prod(self.result):
            raise UnsupportedError(f"gives shape {self.result} where {codes.shape} is expected")
        return View(source, (layout.restored(codes) if layout else codes).reshape(self.result))


def _varies(array: Array, axis: int) -> bool:
    """Along the line through the array's first element."""
    line = np.moveaxis(array, axis, -1)[(0,) * (array.ndim - 1)]
    return bool((line != line[0]).any())
