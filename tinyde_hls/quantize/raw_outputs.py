"""Rounds the last layer's results for the uncertainty head."""

import math
from collections.abc import Mapping

import numpy as np

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.arrays import Extent, Reals
from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.heads import ErrorHead, NamedHeads, OneHead
from tinyde_hls.ir.model import Model, Standardization
from tinyde_hls.quantize.builder import Builder
from tinyde_hls.quantize.grids import UNCLIPPED_BITS, Grid
from tinyde_hls.quantize.heads import class_head, label_head, regression_head
from tinyde_hls.quantize.value import Value

EXTRA_RAW_BITS, MIN_RAW_BITS, MAX_RAW_BITS = 8, 16, 24
MIN_RAW_FRACTION_BITS = 4  # for the head's curves
RAW_HEADROOM_BITS = 1  # unfamiliar inputs give larger outputs, and they matter most
_ERROR_HEADROOM_BITS = 8  # an anomaly's reconstruction error is far above those of calibration
_USUAL_SIZE, _SIZE_OCTAVES = 4, 4  # standardized targets, which reach 1 to 16, keep their units


def lower_heads(
    builder: Builder, outputs: Mapping[str, Model], values: Mapping[str, Value]
) -> OneHead | NamedHeads:
    """Appends the raw outputs, and returns the heads that read them."""
    heads = []
    for model in outputs.values():
        builder.enter(last := model.graph.nodes[-1].name)
        heads.append(_head(builder, model, values[last].for_each_of(builder.members)))
    return NamedHeads(tuple(outputs), tuple(heads)) if heads[1:] else heads[0]


def _head(builder: Builder, model: Model, x: Value) -> OneHead:
    if model.head == "reconstruction":
        return _error_head(builder, x)
    last, outputs = model.graph.nodes[-1].name, x.tensor.channels
    bits = min(max(builder.width(x, EXTRA_RAW_BITS), MIN_RAW_BITS), MAX_RAW_BITS)
    if x.rectified:  # the raw outputs' saturation is too far out to apply it
        x = builder.narrow(x, bits, true_zero=False)
    extent = builder.reach(x, UNCLIPPED_BITS)
    unit, origin = _own_units(model, extent)
    peak = float(np.abs((np.stack(extent) - origin) / unit).max())
    form = _raw_format(last, peak, bits, feeds_curve=model.head != "values")
    if built := builder.raw_format:
        # Plain values can take any unit, which the host takes off again.
        octaves = (built.fraction_bits - form.fraction_bits) * (model.head == "values")
        unit, form = unit * 2.0**octaves, _built_format(last, peak / 2.0**octaves, built)
    x = builder.rescale(x, Grid(unit * 2.0**-form.fraction_bits, origin, form.range))
    if model.head == "multilabel":
        return label_head(x.name, form.fraction_bits)
    if model.targets is None:
        return class_head(x.name, form.fraction_bits, outputs, binary=model.head == "binary")
    mean, std = model.targets.mean, model.targets.std
    targets = Standardization(mean + std * origin[: len(std)], std * unit[: len(std)])
    has_variance = model.head == "mean-variance"
    return regression_head(x.name, form.fraction_bits, targets, has_variance=has_variance)


def _error_head(builder: Builder, x: Value) -> ErrorHead:
    whole_bits = math.frexp(builder.reach(x, UNCLIPPED_BITS).high[0])[1] + _ERROR_HEADROOM_BITS
    form = Format(Range.of_width(MAX_RAW_BITS, signed=False), MAX_RAW_BITS - whole_bits)
    x = builder.rescale(x, Grid.of_format(form, 1))
    return ErrorHead(x.name, form.fraction_bits, None, Standardization(np.zeros(1), np.ones(1)))


def _own_units(model: Model, extent: Extent) -> tuple[Reals, Reals]:
    """Each output's scale and offset, which the host takes off again.

    Logits have none, as softmax compares them. A mean has only an offset, as the head adds the
    spread of the means to the predicted variance.
    """
    low, high = extent
    unit, origin = np.ones(len(low)), np.zeros(len(low))
    if model.targets is not None:
        is_far = (low > high - low) | (high < low - high)
        origin[: len(model.targets.std)] = np.where(is_far, (low + high) / 2, 0)[
            : len(model.targets.std)
        ]
    if model.head == "values":
        size = np.maximum(high - origin, origin - low)
        octaves = np.log2(np.where(size > 0, size, _USUAL_SIZE) / _USUAL_SIZE)
        unit = 2.0 ** (_SIZE_OCTAVES * np.rint(octaves / _SIZE_OCTAVES))
    return unit, origin


def _built_format(layer: str, peak: float, form: Format) -> Format:
    if peak > (limit := form.range.high * 2.0**-form.fraction_bits):
        raise InputError(
            f"Layer {layer!r} gives outputs as large as {peak:.3g}, and the head takes up to "
            f"{limit:.3g}."
        )
    return form


def _raw_format(layer: str, peak: float, bits: int, *, feeds_curve: bool) -> Format:
    peak = max(peak, 1.0) if feeds_curve else peak or 1.0
    whole_bits = 1 + math.frexp(peak)[1] + RAW_HEADROOM_BITS
    if feeds_curve:
        bits = max(bits, whole_bits + MIN_RAW_FRACTION_BITS)
    if bits > MAX_RAW_BITS:
        limit = 1 << MAX_RAW_BITS - MIN_RAW_FRACTION_BITS - RAW_HEADROOM_BITS - 1
        raise InputError(
            f"Layer {layer!r} gives outputs as large as {peak:.3g}; the head's limit is "
            f"{limit:,}. Check {Flag.NORMALIZE} and {Flag.HEAD}, or train on standardized targets."
        )
    return Format(Range.of_width(bits, signed=True), bits - whole_bits)
