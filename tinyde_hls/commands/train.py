"""``tinyde-hls train``."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tinyde_hls.data import Data, Dataset, Signature, read_data, read_data_for
from tinyde_hls.errors import InputError
from tinyde_hls.frontend.architectures import Architecture
from tinyde_hls.frontend.checkpoint import calibration_sample, check_output, write_checkpoint
from tinyde_hls.frontend.load import load_model
from tinyde_hls.frontend.options import ModelOptions
from tinyde_hls.ir.model import Model
from tinyde_hls.nn.norm import check_member_count
from tinyde_hls.training.fit import fit, seeded
from tinyde_hls.training.grow import add_members, norms_to_ensemble, resized
from tinyde_hls.training.insertion import with_norms
from tinyde_hls.training.scratch import new_model
from tinyde_hls.training.targets import labels_of

_log = logging.getLogger("tinyde_hls")

_File = str | os.PathLike[str]
_MODES = ("single-shot", "two-phase")
_FINE_TUNING_PACE = 0.3


def train(
    data: Data,
    output: _File,
    *,
    members: int,
    arch: str | None = None,
    source: _File | Sequence[_File] | None = None,
    mode: str = "single-shot",
    ensemble_last: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    target: str | None = None,
    options: ModelOptions | None = None,
) -> Path:
    """Train an ensemble of ``members`` networks, and write its checkpoint to ``output``.

    It starts from new weights of the architecture ``arch`` (short for ``options.arch``), or from
    the model in ``source``. "single-shot" trains everything together. "two-phase" trains one
    network, or takes the source as it is, and then only the norms of the other members.
    """
    options = options or ModelOptions()
    if arch is not None:
        options = replace(options, arch=arch)
    path = Path(output)
    _check_arguments(members, mode, epochs, seed)
    check_output(path)

    with seeded(seed):
        model, dataset = _starting_point(data, source, options, target)
        model = with_norms(model, dataset.x)
        norms_to_ensemble(model.graph, ensemble_last)  # refuse a bad count before any training
        if mode == "single-shot":
            model = replace(model, graph=resized(model.graph, members, ensemble_last))
            pace = 1.0 if source is None else _FINE_TUNING_PACE
            model = fit(model, dataset, epochs=epochs, pace=pace)
        else:
            if source is None:
                model = fit(model, dataset, epochs=epochs)
            model = add_members(
                model, dataset, members, seed=seed, last=ensemble_last, epochs=epochs
            )
    write_checkpoint(replace(model, calibration=calibration_sample(dataset.x, seed)), path)
    _log.info("Wrote %s: %s, M=%d", path, model.task, members)
    return path


def _check_arguments(members: int, mode: str, epochs: int | None, seed: int) -> None:
    check_member_count(members)
    if mode not in _MODES:
        raise InputError(f"There is no training mode {mode!r}; use {' or '.join(_MODES)}.")
    if epochs is not None and epochs < 1:
        raise InputError(f"Cannot train for {epochs} epochs; give --epochs 1 or more.")
    if not 0 <= seed < 2**64:
        raise InputError(f"The seed {seed} is out of range; give one from 0 to 2**64 - 1.")


def _starting_point(
    data: Data, source: _File | Sequence[_File] | None, options: ModelOptions, target: str | None
) -> tuple[Model, Dataset]:
    if source is None:
        if options.arch is None:
            raise InputError("There is nothing to train; give --arch NAME or --from MODEL.")
        architecture = Architecture(options.arch, options.arch_args)
        return new_model(architecture, read_data(data, target=target), options)
    files = [source] if isinstance(source, str | os.PathLike) else source
    model = load_model([Path(file) for file in files], options, data=data, target=target)
    dataset = read_data_for(data, Signature.of(model), target=target, labels="required")
    labels_of(dataset)
    return model, dataset
