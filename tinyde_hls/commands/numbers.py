"""``generate``'s choice of number formats, with its limits, warnings and record."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tinyde_hls.data import Dataset, Signature
from tinyde_hls.engines.batches import run_golden
from tinyde_hls.engines.floats import run_float
from tinyde_hls.errors import InputError, LossError
from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.float_graph import Quantizer, has_codes
from tinyde_hls.ir.formats import Format
from tinyde_hls.ir.int_graph import Dot, IntGraph
from tinyde_hls.ir.model import Model
from tinyde_hls.ir.outputs import unqualified
from tinyde_hls.nn.extents import Survey
from tinyde_hls.precision import advice
from tinyde_hls.precision.causes import Site
from tinyde_hls.precision.choosing import ERROR_LIMIT, Chooser, Goal, Numbers, reference_on
from tinyde_hls.quantize.readers import Readers
from tinyde_hls.quantize.widths import Widths, choose_widths
from tinyde_hls.reporting.assessing import assess
from tinyde_hls.reporting.limits import Limits, allowed, exceeded
from tinyde_hls.reporting.shifts import shifted_sets
from tinyde_hls.targets.area import RESOURCE_NAMES

_log = logging.getLogger("tinyde_hls")

DEFAULT_BITS = 8
_LISTED_SITES = 8
ERROR = "error"  # the figure of --max-loss that needs no labels


@dataclass(frozen=True)
class Request:
    bits: int | None  # None widens what needs it
    layer_bits: Mapping[str, int] = field(default_factory=dict)
    max_loss: Limits = field(default_factory=dict)
    reloadable: bool = False
    # These two give the formats of an earlier design.
    widened: Mapping[Site, int] = field(default_factory=dict)
    raw: Format | None = None

    @property
    def needs_labels(self) -> bool:
        return bool({*map(unqualified, self.max_loss)} - {ERROR, "auroc"})


@dataclass(frozen=True, eq=False)
class Chosen:
    graph: IntGraph
    unwidened: IntGraph
    facts: dict[str, Any]  # for design.json


def choose_numbers(
    model: Model, request: Request, *, dataset: Dataset, whole: Survey, kept: Array | None
) -> Chosen:
    """The integer graph of a prepared model.

    ``whole`` surveys ``dataset``. ``kept`` are the model file's own inputs, if these are others.
    """
    widths = choose_widths(model.graph, request.bits or DEFAULT_BITS, request.layer_bits)
    error_limit = allowed(ERROR, request.max_loss.get(ERROR, ERROR_LIMIT), 1.0)
    goal = Goal(
        error=min(error_limit, ERROR_LIMIT),
        losses=_losses(model, request, dataset),
        keeps=_set_by_user(model, widths) | (_built_in(model) if request.raw else set()),
    )
    chooser = Chooser(model, dataset.x, whole, reloadable=request.reloadable)
    plain = chooser.at(replace(widths, raw=request.raw), goal, dict(request.widened))
    numbers = plain if request.bits else chooser.widened(plain, goal)

    lowered, errors = numbers.lowered, numbers.errors
    is_widened = not (request.bits or request.layer_bits)
    unfit = None
    if kept is not None and not np.array_equal(kept, dataset.x):
        unfit = advice.unfit_data_warning(reference_on(model, kept), lowered, errors)
    found = (
        unfit or advice.scale_warning(model, whole, len(dataset.x)),
        advice.few_rows_warning(chooser.reference),
        advice.rounding_warning(chooser.reference, lowered, errors, is_widened=is_widened),
    )
    warnings = [warning for warning in found if warning]
    for warning in warnings:
        _log.warning("Warning: %s", warning)
    broken = list(numbers.losses)
    if ERROR in request.max_loss and errors.worst > error_limit:
        broken.append(f"{ERROR} is {errors.worst:.3g} (limit {request.max_loss[ERROR]})")
    if broken:
        remedy = "Raise or drop --bits, or raise" if request.bits else "Raise"
        raise LossError(
            f"In fixed point, {'; '.join(broken)}. No design was written. {remedy} --max-loss."
        )
    facts = _record(plain, numbers, len(chooser.reference.rows), warnings)
    facts["quantized"] = _kept(model, lowered.graph)
    return Chosen(lowered.graph, plain.lowered.graph, facts)


def accuracy_summary(facts: dict[str, Any]) -> str:
    """Of a design.json: the check against float, and what was widened for it."""
    check, plain = facts["check"], facts["check"]["unwidened"]
    summary = (
        f"Against float on {check['rows']:,} inputs, the worst output is off by "
        f"{max(check['errors']):.1%} of its spread."
    )
    if kept := facts["quantized"]:
        summary = f"{_kept_summary(kept)} Only the rest takes other widths.\n{summary}"
    if not facts["widened"]:
        return summary
    sites = [f"{Site(one['layer'], one['part'])} to {one['bits']} bits" for one in facts["widened"]]
    if len(sites) > _LISTED_SITES:
        sites[_LISTED_SITES:] = [f"and {len(sites) - _LISTED_SITES} more, listed in design.json"]
    costs = {"bit products": (plain["bit_products"], facts["bit_products"])} | {
        f"estimated {RESOURCE_NAMES[name]}": (count, facts["estimate"][name])
        for name, count in plain.get("estimate", {}).items()
    }
    changes = (f"{name} {old:,} to {new:,}" for name, (old, new) in costs.items() if new != old)
    return (
        f"{summary} At {DEFAULT_BITS} bits it would be {plain['error']:.1%}.\n"
        f"Widened {', '.join(sites)}.\nThe cost: {'; '.join(changes) or 'none'}."
    )


def _kept_summary(kept: list[dict[str, Any]]) -> str:
    parts = []
    for part, name in (("weights", "weights"), ("result", "activations")):
        if widths := sorted(one["bits"] for one in kept if one["part"] == part):
            span = f"{widths[0]}-" if widths[0] == widths[-1] else f"{widths[0]}- to {widths[-1]}-"
            parts.append(f"{span}bit {name} in {len(widths)} layer{'s' * (len(widths) > 1)}")
    return f"Keeps the model's own {' and '.join(parts)}."


def _kept(model: Model, graph: IntGraph) -> list[dict[str, Any]]:
    """The roundings that the model came with, and the widths of their codes."""
    widths = {Site(op.name, "weights"): op.weight_bits for op in graph.ops if isinstance(op, Dot)}
    for reading in graph.readings:
        widths[Site(reading.layer, "result")] = graph.tensors[reading.tensor].range.bits
    for node in model.graph.nodes:  # with its zero point taken off, a code may take a bit more
        if isinstance(node, Quantizer) and (site := Site(node.name, "result")) in widths:
            widths[site] = min(widths[site], int((node.high - node.low).max()).bit_length())
    sites = (
        Site(node.name, "weights" if has_codes(node) else "result")
        for node in model.graph.nodes
        if has_codes(node) or isinstance(node, Quantizer)
    )
    return [site._asdict() | {"bits": widths[site]} for site in sites if site in widths]


def _losses(model: Model, request: Request, dataset: Dataset) -> Callable[[IntGraph], list[str]]:
    limits = {name: limit for name, limit in request.max_loss.items() if name != ERROR}
    if not limits:
        return lambda _: []
    if request.needs_labels and dataset.y is None:
        raise InputError(
            f"--max-loss {', '.join(limits)} needs --data with labels. Without them, limit the "
            f"outputs' own error, as in --max-loss {ERROR}=0.05."
        )
    measure = partial(
        assess,
        signature=Signature.of(model),
        members=model.graph.members,
        dataset=dataset,
        foreign=shifted_sets(dataset.x, None) if "auroc" in map(unqualified, limits) else {},
    )
    exact = measure(partial(run_float, model))
    exceeded(limits, exact | {ERROR: 0}, exact, "The model")  # refuse a bad limit before any work
    return lambda graph: exceeded(limits, exact, measure(partial(run_golden, graph)), "float")


def _set_by_user(model: Model, widths: Widths) -> set[Site]:
    """The named layers' roundings, and those of the results that take their width from them."""
    own = {name for name, bits in widths.layers.items() if bits != DEFAULT_BITS}
    own |= widths.given - set(widths.results)
    read = (name for name, nodes in Readers(model.graph).items() if own & {n.name for n in nodes})
    results = {Site(name, "result") for name in (*read, *widths.results)}
    return results | {Site(name, "weights") for name in own}


def _built_in(model: Model) -> set[Site]:
    """An array takes wider results as it is, but needs other hardware for these."""
    weights = {Site(node.name, "weights") for node in model.graph.nodes}
    return weights | {Site(model.graph.input_name, "result")}


def _record(plain: Numbers, numbers: Numbers, rows: int, warnings: list[str]) -> dict[str, Any]:
    errors = numbers.errors
    return {
        "widened": [site._asdict() | {"bits": bits} for site, bits in numbers.widened.items()],
        "check": {
            "rows": rows,
            "errors": [float(f"{error:.4g}") for error in errors.by_output],
            "limit": ERROR_LIMIT,
            "agreement": errors.agreement,
            "warnings": warnings,
            "unwidened": {
                "error": float(f"{plain.errors.worst:.4g}"),
                "bit_products": plain.lowered.graph.bit_products,
            },
        },
    }
