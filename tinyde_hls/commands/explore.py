"""``tinyde-hls explore``."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from tinyde_hls.commands.arguments import (
    File,
    Files,
    Source,
    as_paths,
    check_choice,
    check_not_an_input,
    check_seed,
    check_usual_head,
    read_foreign,
    writing,
)
from tinyde_hls.commands.ensembling import within_cost
from tinyde_hls.commands.numbers import Request, choose_numbers
from tinyde_hls.data import Data, Dataset, Signature, read_data_for
from tinyde_hls.errors import InputError
from tinyde_hls.exploring import networks
from tinyde_hls.exploring.candidates import Design
from tinyde_hls.exploring.conclusion import conclude
from tinyde_hls.exploring.folder import Folder
from tinyde_hls.exploring.hardware import Target
from tinyde_hls.exploring.networks import Network, Training
from tinyde_hls.exploring.page import render
from tinyde_hls.exploring.results import Exploration
from tinyde_hls.exploring.rows import as_saved, divide
from tinyde_hls.exploring.sweep import Sweep
from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.float_graph import has_codes
from tinyde_hls.ir.model import Model
from tinyde_hls.model_io.checkpoint import calibration_sample, check_output, write_checkpoint
from tinyde_hls.model_io.load import load_model
from tinyde_hls.model_io.options import ModelOptions
from tinyde_hls.nn.extents import Survey, survey
from tinyde_hls.nn.norm import check_member_count
from tinyde_hls.passes.pipeline import prepare
from tinyde_hls.progress import quietly
from tinyde_hls.quantize.widths import check_bits
from tinyde_hls.targets.devices import parse_device
from tinyde_hls.training.cost import check_cost
from tinyde_hls.training.recipe import Recipe
from tinyde_hls.training.samples import with_samples

_log = logging.getLogger("tinyde_hls")

_WIDTHS = (None, 6, 4)

Number = TypeVar("Number", bound=float)


def explore(
    model: Files,
    data: Data,
    output: File = "explore",
    *,
    validation: Data | None = None,
    ood: Files = (),
    device: str | None = None,
    members: Sequence[int] = (),
    cost: Sequence[float] = (),
    bits: Sequence[int] = (),
    style: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    target: str | None = None,
    options: ModelOptions | None = None,
) -> Exploration:
    """Train ensembles of a model, and set their designs beside the plain network's.

    ``data`` has labelled rows to train on, and ``validation`` those that the model has never seen.
    Each file of ``ood`` is a set of foreign inputs. ``members``, ``cost`` and ``bits`` list the
    values to try, in place of the usual ones. With a ``style``, unrolling is always or never tried,
    or all are tiled; without one, a network that fits ``device`` in no folded design is tiled.

    The folder ``output`` gets the page, and the models and rows that the printed commands read.
    """
    paths, folder, options = as_paths(model), Folder(Path(output)), options or ModelOptions()
    training = Training(_listed(members), _listed(cost), epochs=epochs, seed=seed)
    widths = sorted(set(_listed(bits)), reverse=True)
    _check_arguments(training, widths, style)
    budget = None if device is None else parse_device(device)
    hardware = Target(budget, "tiled" if style == "tiled" else "folded", may_tile=style is None)
    _check_folder(folder, inputs=[paths, data, validation, ood, options])

    source = load_model(paths, options, data=data, target=target)
    check_usual_head(source.task, "`explore`")
    prepare(source.graph, source.graph.members)  # refuse what cannot be compiled before any work
    labelled = partial(read_data_for, target=target, labels="required")
    dataset = labelled(data, Signature.of(source), split="train")
    source = source.calibrated_on(calibration_sample(dataset.x))
    plain, signature = networks.plain_of(source), Signature.of(source)
    unseen = None if validation is None else labelled(validation, signature)
    rows = divide(plain, dataset, unseen, read_foreign(ood, signature, target))
    _log.info(
        "Training on %d rows, choosing on %d others, and reporting on %d more",
        *(len(one.x) for one in (rows.training, rows.choosing.familiar, rows.reported.familiar)),
    )

    sweep = Sweep(
        lower=_Lowering(rows.calibration),
        rows=rows,
        signature=signature,
        target=hardware,
        widths=widths or ([None] if any(map(has_codes, source.graph.nodes)) else _WIDTHS),
        unrolls=None if style is None else style == "unrolled",
    )
    trained = networks.trained_networks(
        plain, rows, training, upgrade=within_cost, left_out=sweep.left_out
    )
    ensembles = chain(networks.given_networks(source, training), trained)
    ranking = sweep.run(networks.plain_networks(plain, rows), ensembles)
    result = conclude(sweep, ranking, folder, training)

    page = render(paths[0].name, result, sweep, ranking)
    # The record is written first, as it marks the folder as one that a later run may write into.
    for path, text in ((folder.record, result.to_json()), (folder.page, page)):
        with writing(path) as file:
            file.write_text(text, encoding="utf-8", errors="replace")
    if result.ok:
        _write_inputs(folder, sweep)
    return result


class _Lowering:
    """Makes the integer graph that ``generate --data`` makes, with these inputs as the data."""

    def __init__(self, x: Array) -> None:
        self._dataset, self._prepared = Dataset(x), lru_cache(self._prepare)

    def __call__(self, network: Network, bits: int | None) -> Design:
        model, whole = self._prepared(network)
        with quietly():
            chosen = choose_numbers(
                model, Request(bits), dataset=self._dataset, whole=whole, kept=None
            )
        return Design(network, bits, chosen.graph, chosen.facts["check"]["warnings"])

    def _prepare(self, network: Network) -> tuple[Model, Survey]:
        model = network.model.calibrated_on(self._dataset.x)
        model = replace(model, graph=prepare(model.graph, network.members))
        return model, survey(model, self._dataset.x)


def _listed(values: Sequence[Number] | Number) -> list[Number]:
    """One value may stand alone, as it does for ``train``."""
    return [values] if isinstance(values, int | float) else list(values)


def _check_arguments(training: Training, widths: Sequence[int], style: str | None) -> None:
    for count in training.members:
        check_member_count(count)
        if count == 1:
            raise InputError(
                "--M lists the ensembles to try, and the plain network is always tried; drop the 1."
            )
    for cost in training.costs:
        check_cost(cost)
    for width in widths:
        check_bits(width)
    if style is not None:
        check_choice("--style", style, ("folded", "unrolled", "tiled"))
    check_seed(training.seed)
    Recipe(epochs=training.epochs)


def _check_folder(folder: Folder, *, inputs: Sequence[Source]) -> None:
    check_output(folder.record)
    if folder.path.exists() and any(folder.path.iterdir()) and not folder.record.exists():
        raise InputError(
            f"The folder {folder.path} has other files, and no earlier exploration. Give a new or "
            "empty folder with -o."
        )
    for pattern in (folder.model("*"), folder.rows("*")):
        for earlier in pattern.parent.glob(pattern.name):
            check_not_an_input(earlier, pattern.name, inputs=inputs)


def _write_inputs(folder: Folder, sweep: Sweep) -> None:
    """All that the printed commands read."""
    rows = sweep.rows
    files = {
        folder.rows("training"): rows.training,
        folder.rows("calibration"): Dataset(rows.calibration),
        folder.rows("choosing"): rows.choosing.familiar,
        folder.rows("reported"): rows.reported.familiar,
    }
    files |= zip(folder.foreign(rows), map(Dataset, rows.reported.foreign.values()), strict=False)
    for path, dataset in files.items():
        with writing(path) as unfinished, unfinished.open("wb") as file:
            np.savez(file, allow_pickle=False, **as_saved(dataset, sweep.signature))
    models = {one.design.network.file: one.design.network.model for one in sweep.candidates}
    for name, model in models.items():
        kept = with_samples(model, Dataset(rows.calibration), rows.choosing.familiar)
        write_checkpoint(kept, folder.model(name))
