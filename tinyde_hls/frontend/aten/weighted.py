"""Linear layers and convolutions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from torch import Tensor

from tinyde_hls.frontend.aten.refusal import UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator, optional, pair
from tinyde_hls.frontend.aten.views import View
from tinyde_hls.ir.float_graph import Conv
from tinyde_hls.ir.window import Window
from tinyde_hls.nn.graph_module import to_array


def _linear(site: Site, x: View, *, weight: Tensor, bias: Tensor | None) -> View:
    if weight.dim() != 2:
        raise UnsupportedError(f"has a weight of shape {tuple(weight.shape)}; use nn.Linear")
    return site.on_vectors(
        x, lambda source: site.graph.linear(site.name, source, to_array(weight), optional(bias))
    )


def _mm(site: Site, x: View, *, mat2: Tensor) -> View:
    return _linear(site, x, weight=mat2.mT if mat2.dim() > 1 else mat2, bias=None)


def _matmul(site: Site, x: View, *, other: Tensor) -> View:
    return _mm(site, x, mat2=other)


def _addmm(
    site: Site, bias: Tensor, *, mat1: object, mat2: object, beta: float, alpha: float
) -> View:
    has_bias = isinstance(bias, Tensor) and bias.dim() == 1
    if not (has_bias and isinstance(mat1, View) and isinstance(mat2, Tensor)):
        raise UnsupportedError("is not a product with weights plus a bias; use nn.Linear")
    return _linear(site, mat1, weight=alpha * mat2.T, bias=beta * bias.expand(mat2.shape[1]))


def _conv(
    site: Site,
    x: View,
    *,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int] | str,
    dilation: Sequence[int],
    groups: int,
    transposed: bool = False,
    output_padding: Sequence[int] = (0,),
) -> View:
    axes = weight.dim() - 2
    if axes > 2 or len(x.shape) != axes + 2:
        raise UnsupportedError(
            f"slides over {axes} axes of shape {x.shape[1:]}; give 1-D layers (C, L) and 2-D "
            "layers (C, H, W)"
        )
    window = Window(pair(weight.shape[2:], axes), pair(stride, axes), pair(dilation, axes))
    if padding == "same":
        rows, columns = window.reach(0) - 1, window.reach(1) - 1
        before, after = (rows // 2, columns // 2), (rows - rows // 2, columns - columns // 2)
    else:
        before = after = (0, 0) if isinstance(padding, str) else pair(padding, axes, rows=0)
    if transposed:
        rows, columns = pair(output_padding, axes, rows=0)
        after = after[0] - rows, after[1] - columns
    taps = to_array(weight).reshape(*weight.shape[:2], *window.size)
    window = replace(window, pad_before=before, pad_after=after)

    def build(source: str) -> str:
        layer = site.name, source, taps, optional(bias), window, groups
        return site.graph.transposed_conv(*layer) if transposed else site.graph.add(Conv(*layer))

    return site.on_samples(x, build)


TRANSLATORS: dict[str, Translator] = {
    "linear": _linear,
    "mm": _mm,
    "matmul": _matmul,
    "addmm": _addmm,
    "conv1d": _conv,
    "conv2d": _conv,
    "convolution": _conv,
    "conv_transpose1d": partial(_conv, transposed=True),
    "conv_transpose2d": partial(_conv, transposed=True),
}
