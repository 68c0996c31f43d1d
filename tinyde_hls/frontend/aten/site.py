"""What a translator works with: one call's place in the graph that is being built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from torch import Tensor

from tinyde_hls.frontend.aten.refusal import BatchError, UnsupportedError
from tinyde_hls.frontend.aten.views import Items, View, is_counting
from tinyde_hls.frontend.builder import GraphBuilder
from tinyde_hls.ir.arrays import Codes, Reals, Shape
from tinyde_hls.ir.window import Pair
from tinyde_hls.nn.graph_module import to_array

# Of a call with several results, one that cannot be had is refused only if the model uses it.
Value = View | tuple[View | UnsupportedError, ...]
Translator = Callable[..., Value]
# Adds nodes that read the named graph tensor, and names their result.
Build = Callable[[str], str]


@dataclass(frozen=True, eq=False)
class Site:
    name: str
    graph: GraphBuilder
    members: int
    operator: Callable[..., Any]  # torch's own
    result: Shape  # torch's, of the first result if there are several

    def on_samples(self, x: View, build: Build) -> View:
        """Apply a layer that takes all axes but the first."""
        items = self.samples(x)
        return self.written(items, build(self.read(items, items.index[0])))

    def on_channels(self, x: View, axes: int, build: Build) -> View:
        """Apply a layer that treats each map of the last ``axes`` axes alone."""
        items = x.items(axes)
        return self.written(items, build(self.read(items, items.index)))

    def on_vectors(self, x: View, build: Build) -> View:
        """Apply a layer on the last axis, which becomes the channels of a vector or a map."""
        items = x.items(1)
        index = items.index.T.reshape(-1, *positions_of(items))
        result = build(self.read(items, index))
        return self.written(items, result, self.by_position(result))

    def samples(self, x: View) -> Items:
        if not 2 <= len(x.shape) <= 4:
            raise UnsupportedError(
                f"gets shape {x.shape}; give it a batch of (C,), (C, L) or (C, H, W)"
            )
        items = x.items(len(x.shape) - 1)
        if len(items.index) > 1:
            raise BatchError(
                f"gets {len(items.index)} rows for each sample; keep the batch an axis of its own"
            )
        return items

    def read(self, items: Items, index: Codes) -> str:
        view = items.view
        return self.graph.rearrange(view.mover or f"{self.name}.input", view.source, index)

    def written(self, items: Items, source: str, index: Codes | None = None) -> View:
        """The call's result, whose items are ``index`` of ``source``, or all of it in order."""
        index = self.graph.elements(source) if index is None else index
        return items.result(source, self.graph.shapes[source], index, self.result)

    def by_position(self, source: str) -> Codes:
        """The index [positions, channels] of a graph tensor."""
        elements = self.graph.elements(source)
        return elements.reshape(len(elements), -1).T


def positions_of(vectors: Items) -> Shape:
    """The map to lay vectors out in: that of their graph tensor, if they are its channels."""
    count, length = vectors.index.shape
    sample = vectors.view.sample
    if count == 1:
        return ()
    is_whole = (length, count) == (sample[0], prod(sample[1:]))
    return sample[1:] if is_whole and is_counting(vectors.index.T) else (count,)


def pair(values: Sequence[int], axes: int, rows: int = 1) -> Pair:
    """ATen lets one value stand for all axes. A 1-D window gets ``rows`` for its only row."""
    return (values[0] if axes == 2 else rows), values[-1]


def optional(tensor: Tensor | None) -> Reals | None:
    return None if tensor is None else to_array(tensor)
