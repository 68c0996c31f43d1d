"""Upsampling and padding."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from tinyde_hls.frontend.aten.refusal import BatchError, UnsupportedError
from tinyde_hls.frontend.aten.site import Site, Translator
from tinyde_hls.frontend.aten.views import View
from tinyde_hls.frontend.resampling import matrix_of
from tinyde_hls.ir.arrays import Reals


def _upsample(
    site: Site,
    x: View,
    *,
    output_size: Sequence[int] | None,
    scale_factors: Sequence[float] | None,
    align_corners: bool | None = None,  # the nearest modes have none
) -> View:
    axes = len(x.shape) - 2
    corners = {} if align_corners is None else {"align_corners": align_corners}

    def along(axis: int) -> Reals:
        def only(values: Sequence[float] | None) -> list[float] | None:
            return [v if n == axis else 1 for n, v in enumerate(values)] if values else None

        def operation(basis: Tensor) -> Tensor:
            image = basis if axes == 1 else basis.unsqueeze(3 - axis)
            sizes = {"output_size": only(output_size), "scale_factors": only(scale_factors)}
            resized: Tensor = site.operator(image, **sizes, **corners)
            return resized.flatten(2)

        return matrix_of(operation, x.shape[2 + axis])

    rows, columns = along(0) if axes == 2 else np.eye(1), along(axes - 1)
    return site.on_channels(
        x, axes, lambda source: site.graph.resample(site.name, source, rows, columns)
    )


def _pad(
    site: Site, x: View, *, pad: Sequence[int], mode: str = "constant", value: float | None
) -> View:
    if mode != "constant" or value:
        filling = f"the value {value}" if mode == "constant" else f"mode '{mode}'"
        raise UnsupportedError(f"pads with {filling}; only zeros are supported")
    # ATen lists the axes from the last one backwards.
    ends = [(0, 0)] * len(x.shape) + [*zip(pad[::2], pad[1::2], strict=True)][::-1]
    batch, channels, *spatial = ends[-max(2, len(x.shape)) :]
    if any(batch):
        raise BatchError
    (top, bottom), (left, right) = [(0, 0), (0, 0), *spatial][-2:]

    def build(source: str) -> str:
        padded = site.graph.pad(site.name, source, (top, left), (bottom, right))
        return site.graph.pad_channels(site.name, padded, *channels) if any(channels) else padded

    return site.on_samples(x, build)


TRANSLATORS: dict[str, Translator] = {
    "upsample_nearest1d": _upsample,
    "upsample_nearest2d": _upsample,
    "upsample_nearest_exact1d": _upsample,
    "upsample_nearest_exact2d": _upsample,
    "upsample_linear1d": _upsample,
    "upsample_bilinear2d": _upsample,
    "pad": _pad,
    "constant_pad_nd": _pad,
}
