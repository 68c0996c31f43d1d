"""``tinyde-hls retune`` for a tiled design: a new folder with the same hardware."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tinyde_hls.commands.numbers import DEFAULT_BITS, Chosen, Request, choose_numbers
from tinyde_hls.data import Dataset, Signature
from tinyde_hls.design.description import Settings
from tinyde_hls.design.evidence import model_sources
from tinyde_hls.design.folder import MODEL, Design, read_description, write_design
from tinyde_hls.design.replacing import replacing_folder
from tinyde_hls.engines.batches import run_golden
from tinyde_hls.engines.floats import float_model
from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Array, some_samples
from tinyde_hls.ir.float_graph import FloatGraph
from tinyde_hls.ir.formats import Format
from tinyde_hls.ir.host import encode
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.model import Model
from tinyde_hls.model_io.checkpoint import calibration_sample, write_checkpoint
from tinyde_hls.nn.extents import survey, telling_rows
from tinyde_hls.passes.pipeline import prepare
from tinyde_hls.precision.causes import Site
from tinyde_hls.precision.choosing import ERROR_LIMIT
from tinyde_hls.progress import quietly
from tinyde_hls.quantize.rejection import MOST_ROWS
from tinyde_hls.quantize.widths import has_layer
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.tiled.refitting import refitted
from tinyde_hls.targets.devices import parse_device
from tinyde_hls.targets.families import FAMILIES

_log = logging.getLogger("tinyde_hls")

_OF_THE_MODEL = ("source", "targets")  # all else in a head is hardware


def write_retuned(
    design: Design, model: Model, folder: Path, *, x: Array | None, paths: list[Path]
) -> int:
    """Returns the estimated latency. ``x`` calibrates in place of the checkpoint's sample."""
    facts, old, unseen = read_description(design.path), design.graph, x
    if x is None:
        x, unseen = model.calibration, model.threshold_sample
    if x is None:
        raise InputError(f"{paths[0]} has no sample inputs. Give some typical ones with --data.")
    model = model.calibrated_on(calibration_sample(x))
    if model.graph.is_bayesian:
        model = replace(model, graph=replace(model.graph, seed=float_model(design).graph.seed))
    family = replace(FAMILIES[design.family], part=facts.get("part"), clock_mhz=design.clock_mhz)

    def compiled(request: Request) -> tuple[Chosen, Schedule]:
        assert design.external
        with quietly():
            chosen = choose_numbers(prepared, request, dataset=Dataset(x), whole=whole, kept=None)
        chosen = replace(chosen, graph=_with_head_of(old, chosen.graph))
        all_outputs = design.output_port.has_members
        return chosen, refitted(chosen.graph, design.external, family, all_outputs=all_outputs)

    try:
        _check_kind(design, model)
        prepared = replace(model, graph=prepare(model.graph, old.members))
        whole, request = survey(prepared, x), _same_numbers(old, facts, prepared.graph)
        chosen, schedule = compiled(request)
    except InputError as error:
        raise InputError(
            f"{paths[0]} does not fit the hardware of {design.path}. {error} Generate a new design."
        ) from error
    if request.bits == DEFAULT_BITS and max(chosen.facts["check"]["errors"]) > ERROR_LIMIT:
        with suppress(InputError):  # the array may lack the arithmetic for more bits
            chosen, schedule = compiled(replace(request, bits=None))
    for warning in chosen.facts["check"]["warnings"]:
        _log.warning("Warning: %s", warning)
    graph = _with_true_coverage(chosen.graph, x if unseen is None else unseen)
    settings = Settings(
        facts["bits"],
        "tiled",
        parse_device(design.device["name"]) if design.device else None,
        dict(request.layer_bits),
        sources=model_sources(paths),
        name=design.name,
    )
    with replacing_folder(folder) as new:
        write_checkpoint(model, new / MODEL)
        description = write_design(
            new,
            graph,
            schedule,
            signature=Signature.of(model),
            settings=settings,
            samples=encode(graph.input, x[telling_rows(prepared, x, len(design.samples), whole)]),
            accuracy=chosen.facts,
        )
    return int(description["latency_cycles"])


def _check_kind(design: Design, model: Model) -> None:
    ours, theirs = design.signature, Signature.of(model)
    for what in ("task", "input_shape", "outputs", "map_shape"):
        if (own := getattr(ours, what)) != (other := getattr(theirs, what)):
            raise Unmet(f"It has the {what.replace('_', ' ')} {other}, and not {own}.")
    if model.graph.members < design.graph.members and not model.graph.is_bayesian:
        raise Unmet(f"It has {model.graph.members} members, and not {design.graph.members}.")


def _same_numbers(old: IntGraph, facts: dict[str, Any], new: FloatGraph) -> Request:
    """The design's widths, for those of its layers that the ``new`` graph has too."""
    raw = Format(old.tensors[old.raw_tensors[0]].range, old.heads[""].fraction_bits)
    renamed = {old.input.name: new.input_name}
    layer_bits = {renamed.get(name, name): bits for name, bits in facts["layer_bits"].items()}
    widened = {
        Site(renamed.get(one["layer"], one["layer"]), one["part"]): one["bits"]
        for one in facts["widened"]
    }
    return Request(
        facts["bits"],
        {name: bits for name, bits in layer_bits.items() if has_layer(new, name)},
        widened={site: bits for site, bits in widened.items() if has_layer(new, site.layer)},
        raw=raw,
    )


def _with_head_of(old: IntGraph, new: IntGraph) -> IntGraph:
    """Its choice of scores and its threshold are in the bitstream."""
    ours, theirs = (one.tensors[one.raw_tensors[0]].channels for one in (old, new))
    if ours != theirs:
        raise Unmet(f"Its last layer has {theirs} outputs, and not {ours}.")
    own = {name: value for name, value in vars(new.head).items() if name in _OF_THE_MODEL}
    return replace(new, head=replace(old.head, **own), reject=old.reject)


def _with_true_coverage(graph: IntGraph, x: Array) -> IntGraph:
    if graph.reject is None:
        return graph
    accepted = 1 - float(run_golden(graph, some_samples(x, MOST_ROWS))["reject"].mean())
    _log.warning(
        "The reject threshold is in the hardware, and stays. It accepts %.1f%% of this model's "
        "inputs, where it accepted %.1f%% before.",
        *(100 * accepted, 100 * graph.reject.coverage),
    )
    return replace(graph, reject=replace(graph.reject, coverage=accepted))
