"""Operators that only move, copy or select elements. They make no node of their own."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
import torch
from torch import Tensor

from tinyde_hls.frontend.aten.refusal import UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator, Value
from tinyde_hls.frontend.aten.views import View

RESHAPES = ("flatten", "reshape", "squeeze", "unflatten", "unsafe_view", "unsqueeze", "view")
COPIES = ("alias", "clone", "contiguous", "detach", "to", "to_copy", "type_as")
_MOVES = (
    *("permute", "transpose", "swapaxes", "swapdims", "movedim", "moveaxis", "t", "mT", "numpy_T"),
    *("slice", "select", "narrow", "index", "index_select", "flip", "roll", "expand"),
    *("split", "split_with_sizes", "tensor_split", "chunk", "unbind"),
    *("channel_shuffle", "pixel_shuffle", "pixel_unshuffle"),
)


def _move(site: Site, x: View, **arguments: object) -> Value:
    """Torch itself reads every argument, as it moves the elements' numbers."""
    if "dtype" in arguments:
        raise UnsupportedError("reads the data as another type; keep it in float32")
    moved = site.operator(torch.from_numpy(x.numbers().copy()), **arguments)
    if isinstance(moved, Tensor):
        return x.moved_to(moved.numpy(), site.name)
    return tuple(x.moved_to(part.numpy(), site.name) for part in moved)


def _reshape_as(site: Site, x: View, *, other: object) -> View:
    return x.moved_to(x.numbers().reshape(site.result), site.name)


def _expand_as(site: Site, x: View, *, other: object) -> View:
    return x.moved_to(np.broadcast_to(x.numbers(), site.result), site.name)


def _repeat(site: Site, x: View, *, repeats: Sequence[int]) -> Value:
    if site.result != (site.members * x.shape[0], *x.shape[1:]):
        return _move(site, x, repeats=repeats)
    # The batch, once for each member: from here on, the copies are samples of their own.
    if x.moved is None:
        return replace(x, rows=site.members * x.rows)
    copies = [x.moved + member * x.rows * prod(x.sample) for member in range(site.members)]
    return replace(x, rows=site.members * x.rows, moved=np.concatenate(copies))


def _getitem(site: Site, results: tuple[View | UnsupportedError, ...], *, index: int) -> View:
    result = results[index]
    if isinstance(result, UnsupportedError):
        raise UnsupportedError(str(result))
    return result


def _dropout(site: Site, x: View, *, p: float, train: bool) -> View:
    if train and p > 0:
        raise UnsupportedError("drops values in evaluation; pass training=self.training, or eval()")
    return x


def _copy(site: Site, x: View, **placement: object) -> View:
    """The device and the layout in memory change no value, and the result's type is checked."""
    return x


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys((*RESHAPES, *_MOVES), _move),
    "view_as": _reshape_as,
    "reshape_as": _reshape_as,
    "expand_as": _expand_as,
    "repeat": _repeat,
    "getitem": _getitem,
    "dropout": _dropout,
    "feature_dropout": _dropout,
    "alpha_dropout": _dropout,
    "feature_alpha_dropout": _dropout,
    **dict.fromkeys(COPIES, _copy),
}
