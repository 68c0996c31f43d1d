"""``tinyde-hls generate``."""

import logging
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tinyde_hls.backends.naming import check_name
from tinyde_hls.commands.arguments import File, Files, as_paths, check_choice, check_seed
from tinyde_hls.commands.ensembling import with_more_members
from tinyde_hls.commands.generated import Generated
from tinyde_hls.commands.numbers import DEFAULT_BITS, Request, choose_numbers
from tinyde_hls.commands.smaller import smaller_models
from tinyde_hls.data import Data, Dataset, Signature, read_data_for
from tinyde_hls.design.claiming import claims_output
from tinyde_hls.design.description import Settings
from tinyde_hls.design.evidence import model_sources
from tinyde_hls.design.folder import MODEL, write_design
from tinyde_hls.design.replacing import replaceable_files, replacing_folder
from tinyde_hls.errors import InputError
from tinyde_hls.ir.counts import member_copies
from tinyde_hls.ir.host import encode
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.model import Model
from tinyde_hls.ir.scores import wanted_scores, with_scores
from tinyde_hls.model_io.checkpoint import calibration_sample, write_checkpoint
from tinyde_hls.model_io.load import load_model
from tinyde_hls.model_io.options import ModelOptions
from tinyde_hls.nn.extents import survey, telling_rows
from tinyde_hls.nn.norm import check_member_count
from tinyde_hls.passes.pipeline import prepare
from tinyde_hls.quantize.rejection import check_coverage, with_reject
from tinyde_hls.quantize.widths import check_bits
from tinyde_hls.reporting.comparison import SCORES
from tinyde_hls.reporting.limits import Limits
from tinyde_hls.schedule.area import design_area
from tinyde_hls.schedule.plan import check_folding, check_latency, plan
from tinyde_hls.targets.devices import parse_device
from tinyde_hls.targets.families import check_clock, clock_warning
from tinyde_hls.targets.parts import part_family
from tinyde_hls.training.cost import check_cost, check_within

_log = logging.getLogger("tinyde_hls")

_KEPT_SAMPLES = 8  # for the C++ testbench, and for `verify` without data


@claims_output
def generate(
    model: Files,
    output: File = "build",
    *,
    members: int | None = None,
    data: Data | None = None,
    target: str | None = None,
    cost: float | None = None,
    bits: int | None = None,
    layer_bits: Mapping[str, int] | Iterable[tuple[str, int]] = (),
    max_loss: Limits | Iterable[tuple[str, float | str]] = (),
    lanes: int | None = None,
    style: str | None = None,
    interval: int | None = None,
    latency: int | None = None,
    device: str | None = None,
    clock: float | None = None,
    part: str | None = None,
    name: str | None = None,
    outputs: str = "summary",
    scores: Iterable[str] | None = None,
    coverage: float | None = None,
    reject_on: str | None = None,
    seed: int | None = None,
    reloadable: bool = False,
    options: ModelOptions | None = None,
) -> Generated:
    """Compile a model file, or one file for each member, into the design folder ``output``.

    ``data`` calibrates the number formats in place of the checkpoint's own sample. If it has
    labels, it also trains the members that the model lacks, within ``cost`` times the plain
    network's multiply-adds. A failure leaves ``output`` as it was.

    Without a ``style`` it is folded, or tiled where no folded design fits ``device``.
    With ``latency``, it is the smallest design that gives a result within so many cycles.
    ``scores`` names the only scores of uncertainty to build.
    ``clock``, in MHz, sets the depth of the pipelines and the project files' constraints.
    ``part`` is the AMD part in those files, and sets the family where no ``device`` does.
    With a ``name``, the design's modules, symbols and memory files are its own.

    Fixed point is compared with float. Without ``bits``, the few roundings that need it get more
    than 8. A loss is logged as a warning, and one beyond ``max_loss`` raises ``LossError``.

    With ``coverage``, the kernel flags the inputs whose score ``reject_on`` is highest, and accepts
    that share of inputs like the calibration's. ``seed`` replaces that of a Bayesian model's noise.
    A ``reloadable`` kernel takes other tables, which ``retune`` makes, over AXI4-Lite.
    """
    paths, folder = as_paths(model), Path(output)
    if bits is not None:
        check_bits(bits)
    request = Request(bits, dict(layer_bits), dict(max_loss), reloadable)
    check_coverage(coverage, reject_on)
    check_cost(cost)
    check_clock(clock)
    check_latency(latency)
    check_choice("--outputs", outputs, ("summary", "all"))
    check_choice("--style", style or "folded", ("folded", "unrolled", "tiled"))
    budget = None if device is None else parse_device(device)
    chip = None if part is None else part_family(part, budget)
    if name is not None:
        check_name(name)
    if members is not None:
        check_member_count(members)
    replaceable_files(folder)

    source = load_model(paths, options or ModelOptions(), data=data, target=target)
    settings = Settings(
        bits or DEFAULT_BITS,
        style or "folded",
        budget,
        dict(request.layer_bits),
        sources=model_sources(paths),
        name=name,
    )
    members = members or source.graph.members
    check_folding(members, lanes, interval)
    offered = {output: SCORES[one.task] for output, one in source.by_output().items()}
    wanted = None if scores is None else wanted_scores(scores, offered)
    if seed is not None:
        check_seed(seed)
        source = replace(source, graph=replace(source.graph, seed=seed))
    missing = members > source.graph.members and not source.graph.is_bayesian
    dataset, kept = None, source.calibration
    if data is not None:
        signature = Signature.of(source)
        dataset = read_data_for(
            data,
            signature,
            target=target,
            labels="optional" if missing or request.needs_labels else "ignored",
            split="train",
        )
        source = source.calibrated_on(calibration_sample(dataset.x))
    if missing:
        source = _with_more_members(source, members, dataset, paths=paths, cost=cost)
    if source.calibration is None:
        raise InputError(
            f"{paths[0]} has no sample inputs, from which the number formats are chosen. "
            "Give some typical inputs with --data."
        )

    prepared = replace(source, graph=prepare(source.graph, members))
    check_within(prepared.graph, cost)
    _warn_of_shared_outputs(prepared)
    given = dataset or Dataset(source.calibration)
    whole = survey(prepared, given.x)
    samples = given.x[telling_rows(prepared, given.x, len(source.calibration), whole)]
    source, kept = source.calibrated_on(samples), None if dataset is None else kept
    chosen = choose_numbers(prepared, request, dataset=given, whole=whole, kept=kept)
    graph = with_scores(chosen.graph, wanted)
    if reloadable and (source.graph.is_bayesian or not graph.is_reloadable):
        raise InputError(
            "--reloadable replaces the members' norm tables, and this model has no such tables. "
            "Drop it, or make a Tiny-DE of the model with `tinyde-hls train --from`."
        )
    if coverage is not None:
        unseen = source.threshold_sample if dataset is None or missing else dataset.x
        if unseen is None:
            _log.info(
                "The threshold comes from the checkpoint's sample. If the model was trained on "
                "those rows, it will reject more new ones; give held-out inputs with --data"
            )
        score = reject_on or (source.score if source.score in graph.scores else None)
        graph = with_reject(graph, samples if unseen is None else unseen, coverage, score)
    planned = partial(
        plan,
        unrolled=style == "unrolled",
        device=settings.device,
        all_outputs=outputs == "all",
        clock_mhz=clock and float(clock),  # design.json cannot hold a numpy number
        part=chip,
    )

    def lowered(wish: Request, members: int) -> IntGraph:
        fewer = replace(source, graph=prepare(source.graph, members))
        extents = survey(fewer, given.x)
        other = choose_numbers(fewer, wish, dataset=given, whole=extents, kept=None)
        return replace(with_scores(other.graph, wanted), reject=graph.reject)

    widest = settings.bits + bool(chosen.facts["widened"])
    smaller = smaller_models(lowered, request, members=members, widest=widest)
    tiled = None if style is None else style == "tiled"
    schedule = planned(
        graph, lanes, interval, latency=latency, tiled=tiled, smaller=smaller, mentions_margin=True
    )
    if warning := clock_warning(schedule.family):
        _log.warning("Warning: %s", warning)
    if schedule.external:
        settings = replace(settings, style="tiled")
    if chosen.facts["widened"] and settings.style == "folded":  # unrolling twice would take minutes
        plain = replace(with_scores(chosen.unwidened, wanted), reject=graph.reject)
        with suppress(InputError):  # other widths may not reach this interval
            area = design_area(planned(plain, schedule.lanes, schedule.interval, latency=latency))
            chosen.facts["check"]["unwidened"]["estimate"] = area.counts()
    with replacing_folder(folder) as new:
        # With all its members, as this may be the file that was given.
        write_checkpoint(source, new / MODEL)
        examples = encode(graph.input, samples[:: -(-len(samples) // _KEPT_SAMPLES)])
        description = write_design(
            new,
            graph,
            schedule,
            signature=Signature.of(source),
            settings=settings,
            samples=examples,
            accuracy=chosen.facts,
        )
    return Generated(folder, description)


def _warn_of_shared_outputs(model: Model) -> None:
    copies = member_copies(model.graph)
    for name, one in model.by_output().items():
        if copies[one.graph.nodes[-1].name] < model.graph.members:
            _log.warning(
                "Warning: no norm before the output %r differs between the members, so they always "
                "agree on it. Ensemble an earlier norm to get its epistemic uncertainty.",
                name,
            )


def _with_more_members(
    model: Model, members: int, dataset: Dataset | None, *, paths: list[Path], cost: float | None
) -> Model:
    present = model.graph.members
    if dataset is None or dataset.y is None:
        files = shlex.join(map(str, paths))
        raise InputError(
            f"--M {members} needs more members than the {present} in {files}. Give --data with "
            f"labels to train the rest here, or run: tinyde-hls train --from {files} --data FILE "
            f"--M {members} --mode two-phase -o ensemble.pt"
        )
    prepare(model.graph, present)  # refuse what cannot be compiled before any training
    _log.info("Training %d more members; the design's %s will hold them", members - present, MODEL)
    return with_more_members(model, dataset, members, cost)
