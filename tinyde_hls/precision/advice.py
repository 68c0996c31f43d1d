"""Puts a loss of accuracy into words: how large it is, which layers cause it, and what helps."""

import shlex

import numpy as np

from tinyde_hls.errors import Flag
from tinyde_hls.ir.arrays import as_reals
from tinyde_hls.ir.float_graph import Norm, Weighted
from tinyde_hls.ir.model import Model
from tinyde_hls.nn.extents import Survey
from tinyde_hls.precision.causes import error_shares
from tinyde_hls.precision.choosing import ERROR_LIMIT
from tinyde_hls.precision.errors import Errors, Reference
from tinyde_hls.precision.widening import width_of
from tinyde_hls.quantize.lowering import Lowered
from tinyde_hls.quantize.widths import MAX_BITS

_NAMED_CAUSES, _NOTABLE_SHARE = 3, 0.1
_MORE_BITS = 4
_NOTABLY_WORSE = 1.25
# A channel's span on real data, in the deviations that its norm saw in training, is 4 to 30.
_NARROWEST_SPAN, _WIDEST_SPAN = 0.5, 150
_FEWEST_ROWS = 16  # that have a span to speak of
_AUTOMATIC = f"drop {Flag.BITS} and {Flag.LAYER_BITS} to have the widths chosen"
_RECALIBRATE = (
    f"Give {Flag.DATA} inputs in the units that the model was trained on, and check any "
    f"{Flag.NORMALIZE}."
)


def rounding_warning(
    reference: Reference, lowered: Lowered, errors: Errors, *, is_widened: bool
) -> str | None:
    """For the calibration's own rows. ``is_widened`` says that the user did not set the widths."""
    if errors.worst <= ERROR_LIMIT:
        return None
    causes, wider = _causes(reference, lowered, errors)
    if lowered.widths.raw:  # the hardware is built already
        remedy = "The hardware's widths do not suit this model; generate a new design from it."
    elif reference.strays.any():
        remedy = f"{_strays(reference)} If such rows are faults, remove them from {Flag.DATA}."
        remedy += "" if is_widened else f" If not, {_AUTOMATIC}."
    elif not wider and (is_widened or min(lowered.widths.layers.values()) == MAX_BITS):
        remedy = (
            "More bits there do not help. Look for extreme rows in the calibration data, or "
            "retrain with a norm before that layer."
        )
    else:
        remedy = f"To keep the accuracy, {f'raise {Flag.BITS}' if is_widened else _AUTOMATIC}."
        if wider:  # other causes may remain, so this promises less
            remedy += f" {Flag.LAYER_BITS} {shlex.join(wider)} would lessen the loss."
    return f"Fixed point loses accuracy: {_loss(reference.model, errors)} {causes} {remedy}"


def unfit_data_warning(own: Reference, lowered: Lowered, calibrated: Errors) -> str | None:
    """``own`` has the inputs that the model file keeps, where others calibrated the design."""
    errors = own.errors(lowered.graph)
    if errors.worst <= 2 * max(ERROR_LIMIT, calibrated.worst):
        return None
    return (
        f"The {Flag.DATA} inputs are unlike those that the model file keeps, and on those the "
        f"design loses accuracy: {_loss(own.model, errors)} {_causes(own, lowered, errors)[0]} "
        f"{_RECALIBRATE}"
    )


def few_rows_warning(reference: Reference) -> str | None:
    rows = reference.rows
    distinct = len({row.tobytes() for row in rows})
    if distinct >= _FEWEST_ROWS or len(rows) >= _FEWEST_ROWS * distinct > _FEWEST_ROWS:
        return None  # so many repeats show that the inputs have no other values
    return (
        f"The number formats rest on only {distinct} different input{'s' * (distinct > 1)}. Others "
        f"may saturate and lose their accuracy, which the check against float cannot see. Give a "
        f"few hundred typical inputs with {Flag.DATA}."
    )


def retuning_warning(model: Model, errors: Errors, own: Errors) -> str | None:
    """For the tables of another ensemble, where the design's ``own`` have the other errors."""
    if errors.worst <= max(ERROR_LIMIT, _NOTABLY_WORSE * own.worst):
        return None
    return (
        f"With these tables the design loses accuracy: {_loss(model, errors)} Its number formats "
        "do not suit this model; generate a new design from it."
    )


def scale_warning(model: Model, whole: Survey, rows: int) -> str | None:
    """The first batch norm remembers the scale of the training data, even where no row is kept."""
    norm = next((node for node in model.graph.nodes if isinstance(node, Norm)), None)
    if norm is None or norm.kinds[0] != "batch" or not norm.mean.any() or rows < _FEWEST_ROWS:
        return None
    low, high = whole.extents[norm.source]
    mean, deviation = norm.mean[0], np.sqrt(norm.variance[0] + norm.eps)
    is_live = norm.variance[0] > norm.eps
    spans = ((high - low) / deviation)[is_live]
    reaches = (np.maximum(high - mean, mean - low) / deviation)[is_live]
    if is_live.any() and np.median(spans) < _NARROWEST_SPAN:
        found = f"span only {np.median(spans):.2g} of the deviations that it saw in training"
        loss = "saturate"
    elif is_live.any() and np.median(reaches) > _WIDEST_SPAN:
        found = f"reach {np.median(reaches):,.0f} of the deviations that it saw in training"
        loss = "get only a few codes"
    else:
        return None
    return (
        f"The calibration inputs seem to have another scale than the model expects: at layer "
        f"{norm.name!r} they {found}. Inputs of the usual scale would {loss}, and lose their "
        f"accuracy. {_RECALIBRATE}"
    )


def _loss(model: Model, errors: Errors) -> str:
    worst, count = int(errors.by_output.argmax()), int((errors.by_output > ERROR_LIMIT).sum())
    loss = f"{_output_name(model, worst)} is off by {errors.worst:.0%} of its spread"
    if len(errors.by_output) > 1:
        loss += f", and {count} of {len(errors.by_output)} by more than {ERROR_LIMIT:.0%}"
    if errors.agreement is not None:
        loss += f"; {1 - errors.agreement:.1%} of the members' labels change"
    return f"{loss}."


def _strays(reference: Reference) -> str:
    row, channel = np.argwhere(reference.strays)[0]
    values, names = as_reals(reference.rows[row, channel, ...]), reference.model.feature_names
    kind = "feature" if reference.rows.ndim == 2 else "channel"
    is_named = names and len(names) == reference.strays.shape[1]
    return (
        f"A few calibration inputs lie far beyond the rest and take up most of the codes, such as "
        f"{max(np.ravel(values), key=abs):.6g} in "
        f"{repr(names[channel]) if names and is_named else f'{kind} {channel + 1}'}."
    )


def _output_name(model: Model, output: int) -> str:
    for name, places in model.raw_places().items():
        if name and output < places.stop:
            return f"{_output_name(model.by_output()[name], output - places.start)} of {name!r}"
    if model.head == "reconstruction":
        return "the reconstruction error"
    if model.targets is not None and output >= (targets := len(model.targets.mean)):
        return f"the raw variance of output {output - targets}"
    names = model.class_names if model.head in ("logits", "multilabel") else None
    return f"output {output}" + (f" ({names[output]!r})" if names else "")


def _causes(reference: Reference, lowered: Lowered, errors: Errors) -> tuple[str, list[str]]:
    """A sentence, and the LAYER=N pairs that would widen those of its causes that can be."""
    shares = error_shares(reference, lowered, errors, is_rough=True)
    ranked = sorted(shares, key=lambda site: -shares[site])[:_NAMED_CAUSES]
    sites = ranked[:1] + [site for site in ranked[1:] if shares[site] >= _NOTABLE_SHARE]
    named = ", ".join(f"{site} ({shares[site]:.0%})" for site in sites)
    weighted = {node.name for node in reference.model.graph.nodes if isinstance(node, Weighted)}
    wider = {
        site.layer: min(width_of(lowered, site) + _MORE_BITS, MAX_BITS)
        for site in sites
        # The flag sets the weights of a layer that has some, and the result of any other.
        if site.part == ("weights" if site.layer in weighted else "result")
        and width_of(lowered, site) < MAX_BITS
    }
    last = reference.model.graph.nodes[-1].name
    sentence = f"The largest causes are {named}." if sites else f"The cause lies before {last!r}."
    return sentence, [f"{layer}={bits}" for layer, bits in wider.items()]
