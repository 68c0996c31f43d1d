"""Building a float graph from any framework's operators. Shapes omit the batch."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from math import prod

import numpy as np

from tinyde_hls.frontend.resampling import padding_matrix
from tinyde_hls.frontend.transposed import phase_convolution
from tinyde_hls.ir.arrays import Codes, Reals, Shape
from tinyde_hls.ir.float_graph import (
    Concat,
    Conv,
    Flatten,
    FloatGraph,
    Linear,
    Node,
    Rearrange,
    Resample,
    map_size,
    result_shape,
)
from tinyde_hls.ir.window import Pair, Window


class GraphBuilder:
    """Each method adds what nodes it needs, and returns the name of the tensor that results.

    A name that is taken gets a number. Nodes that the output does not need are left out at the end.
    """

    def __init__(self, input_name: str, input_shape: Shape) -> None:
        self.input_name = input_name
        self.shapes = {input_name: input_shape}
        self._nodes: dict[str, Node] = {}
        self._rearranged: dict[tuple[str, Shape, bytes], str] = {}
        self._paddings: dict[str, tuple[str, Pair, Pair]] = {}

    def graph(self, output: str, members: int = 1) -> FloatGraph:
        needed, nodes = {output}, []
        for node in reversed(self._nodes.values()):
            if node.name in needed:
                needed.update(node.sources)
                nodes.append(node)
        shape = self.shapes[self.input_name]
        return FloatGraph(self.input_name, shape, tuple(reversed(nodes)), members)

    def add(self, node: Node) -> str:
        if isinstance(node, Conv) and node.source in self._paddings:
            node = self._absorbing_padding(node)
        names = chain([node.name], (f"{node.name}_{number}" for number in count(2)))
        node = replace(node, name=next(name for name in names if name not in self.shapes))
        self.shapes[node.name] = result_shape(node, self.shapes)
        self._nodes[node.name] = node
        return node.name

    def elements(self, source: str) -> Codes:
        """The index that changes nothing. Apply an operator to it to get that operator's index."""
        return np.arange(prod(self.shapes[source])).reshape(self.shapes[source])

    def rearrange(self, name: str, source: str, index: Codes) -> str:
        """``source.ravel()[index]``, as at most one node after the last one that computes."""
        source, index = self._traced_back(source, index)
        is_in_order = np.array_equal(index.ravel(), self.elements(source).ravel())
        if is_in_order and index.shape == self.shapes[source]:
            return source
        index = np.ascontiguousarray(index, np.int64)
        key = source, index.shape, index.tobytes()
        if key not in self._rearranged:  # two readers of one view share its node
            is_flatten = is_in_order and index.ndim == 1
            node = Flatten(name, source) if is_flatten else Rearrange(name, source, index)
            self._rearranged[key] = self.add(node)
        return self._rearranged[key]

    def reshape(self, name: str, source: str, shape: Shape) -> str:
        return self.rearrange(name, source, self.elements(source).reshape(shape))

    def resample(self, name: str, source: str, rows: Reals, columns: Reals) -> str:
        if all(np.array_equal(matrix, np.eye(min(matrix.shape))) for matrix in (rows, columns)):
            return source
        return self.add(Resample(name, source, rows.astype("float32"), columns.astype("float32")))

    def pad(self, name: str, source: str, before: Pair, after: Pair) -> str:
        """Rows and columns of zeros, which a Conv that follows takes over. Negative ones crop."""
        rows, columns = map(padding_matrix, map_size(self.shapes[source]), before, after)
        padded = self.resample(name, source, rows, columns)
        if padded != source and min(*before, *after) >= 0:
            self._paddings[padded] = source, before, after
        return padded

    def pad_channels(self, name: str, source: str, before: int, after: int) -> str:
        weight = padding_matrix(self.shapes[source][0], before, after)
        return self.linear(name, source, weight, None)

    def linear(self, name: str, source: str, weight: Reals, bias: Reals | None) -> str:
        """``weight`` [outputs, inputs] applied to the channels at each position."""
        if len(self.shapes[source]) == 1:
            return self.add(Linear(name, source, weight, bias))
        return self.add(Conv(name, source, weight[:, :, None, None], bias, Window()))

    def affine(self, name: str, source: str, scale: Reals | float, shift: Reals | float) -> str:
        """``scale * x + shift``, each one number or one a channel, as a depthwise 1x1 Conv."""
        if np.all(scale == 1) and np.all(shift == 0):
            return source
        shape = self.shapes[source]
        weight, bias = (np.full(shape[0], values, np.float32) for values in (scale, shift))
        if len(shape) == 1:
            source = self.reshape(f"{name}.input", source, (*shape, 1))
        conv = Conv(name, source, weight.reshape(-1, 1, 1, 1), bias, Window(), shape[0])
        return self.reshape(f"{name}.output", self.add(conv), shape)

    def concat(self, name: str, sources: Sequence[str]) -> str:
        joined = sources[0]
        for number, other in enumerate(sources[1:], 2):
            part = name if number == len(sources) else f"{name}.first{number}"
            joined = self.add(Concat(part, joined, other))
        return joined

    def transposed_conv(
        self,
        name: str,
        source: str,
        weight: Reals,
        bias: Reals | None,
        window: Window,
        groups: int = 1,
    ) -> str:
        """``weight`` is [inputs, outputs / groups, rows, columns], with one row for a sequence.

        The window's padding is cut from the result. Subtract any output padding from ``pad_after``.
        """
        shape = self.shapes[source]
        taps, phase_window, index = phase_convolution(weight, window, groups, map_size(shape))
        biases = None if bias is None else bias.repeat(prod(window.stride))
        phases = self.add(Conv(name, source, taps, biases, phase_window, groups))
        return self.rearrange(
            f"{name}.interleave", phases, index if len(shape) == 3 else index[:, 0]
        )

    def _traced_back(self, source: str, index: Codes) -> tuple[str, Codes]:
        """The same elements, in the earliest tensor that holds them all."""
        while True:
            match self._nodes.get(source):
                case Rearrange() as node:
                    source, index = node.source, node.index.ravel()[index]
                case Flatten() as node:
                    source = node.source
                case Concat() as node if index.max() < prod(self.shapes[node.source]):
                    source = node.source
                case Concat() as node if index.min() >= prod(self.shapes[node.source]):
                    source, index = node.other, index - prod(self.shapes[node.source])
                case _:
                    return source, index

    def _absorbing_padding(self, conv: Conv) -> Conv:
        source, before, after = self._paddings[conv.source]
        (top, left), (bottom, right) = conv.window.pad_before, conv.window.pad_after
        window = replace(
            conv.window,
            pad_before=(top + before[0], left + before[1]),
            pad_after=(bottom + after[0], right + after[1]),
        )
        return replace(conv, source=source, window=window)
