"""Sums and products, of two tensors or of a tensor and a constant."""

import numpy as np
import torch
from torch import Tensor

from tinyde_hls.frontend.aten.elementwise import arrangement, broadcast, on_elements, result_at
from tinyde_hls.frontend.aten.refusal import BatchError, UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator
from tinyde_hls.frontend.aten.views import View
from tinyde_hls.ir.arrays import Array, Reals
from tinyde_hls.ir.float_graph import Add, Multiply
from tinyde_hls.nn.graph_module import to_array

_Constant = Tensor | float
_Operand = View | _Constant


def _add(site: Site, x: _Operand, *, other: _Operand, alpha: float) -> View:
    if not isinstance(x, View):
        assert isinstance(other, View)
        return _affine(site, other, alpha, x)
    if not isinstance(other, View):
        return _affine(site, x, 1, alpha * other)
    return _join(Add, site, x, other, alpha)


def _sub(site: Site, x: _Operand, *, other: _Operand, alpha: float) -> View:
    return _add(site, x, other=other, alpha=-alpha)


def _rsub(site: Site, x: _Operand, *, other: _Operand, alpha: float) -> View:
    return _add(site, other, other=x, alpha=-alpha)


def _mul(site: Site, x: _Operand, *, other: _Operand) -> View:
    if not isinstance(x, View):
        return _mul(site, other, other=x)
    if not isinstance(other, View):
        return _affine(site, x, other, 0)
    return _join(Multiply, site, x, other)


def _div(site: Site, x: _Operand, *, other: _Operand) -> View:
    if isinstance(other, View):
        raise UnsupportedError("divides by a computed tensor; only constant divisors are supported")
    return _mul(site, x, other=1 / torch.as_tensor(other))


def _neg(site: Site, x: View) -> View:
    return _affine(site, x, -1, 0)


def _join(join: type[Add | Multiply], site: Site, x: View, y: View, factor: float = 1) -> View:
    """``x`` joined with ``factor * y``."""
    first, second = broadcast(site, x), broadcast(site, y)
    if not first.pairs_with(second):
        raise BatchError
    places = arrangement(site, first, second)
    source, other = (site.read(one, _per_channel(one.index[places])) for one in (first, second))
    other = site.graph.affine(f"{site.name}.scale", other, factor, 0)
    if site.graph.shapes[source] != places.shape:
        source, other = other, source
    if site.graph.shapes[source] != places.shape:  # both have one position
        spread = np.indices(places.shape)[0]
        source = site.graph.rearrange(f"{site.name}.input", source, spread)
    return result_at(site, first, site.graph.add(join(site.name, source, other)), places)


def _affine(site: Site, x: View, scale: _Constant, shift: _Constant) -> View:
    constants = [to_array(torch.as_tensor(constant)) for constant in (scale, shift)]
    if x.shape == site.result and all(constant.size == 1 for constant in constants):
        gain, offset = (constant.item() for constant in constants)
        return on_elements(
            site, x, lambda source: site.graph.affine(site.name, source, gain, offset)
        )
    items = broadcast(site, x)
    places = arrangement(site, items)

    def per_channel(constant: Reals) -> Reals:
        values: Reals = np.broadcast_to(constant, site.result).ravel()
        values = (values if items.order is None else values[items.order]).reshape(x.rows, -1)
        table = _per_channel(values[0][places])
        if table.size != len(places) or not np.array_equal(values[1:], values[:-1], True):
            raise UnsupportedError(
                f"has a constant of shape {constant.shape} that differs between positions; use "
                "one number, or one a channel"
            )
        return table.ravel()

    source = site.read(items, items.index[places])
    result = site.graph.affine(site.name, source, *map(per_channel, constants))
    return result_at(site, items, result, places)


def _per_channel(values: Array) -> Array:
    """One position of a map whose positions are all equal, else the map."""
    first = values[:, *[slice(1)] * (values.ndim - 1)]
    return first if np.array_equal(np.broadcast_to(first, values.shape), values, True) else values


TRANSLATORS: dict[str, Translator] = {
    "add": _add,
    "sub": _sub,
    "rsub": _rsub,
    "mul": _mul,
    "div": _div,
    "neg": _neg,
}
