"""``tinyde-hls retune``."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tinyde_hls.commands.arguments import File, Files, as_paths, check_not_an_input, writing
from tinyde_hls.commands.retune_tiled import write_retuned
from tinyde_hls.data import Data, Signature, read_data_for
from tinyde_hls.design.folder import MODEL, Design, open_design
from tinyde_hls.design.replacing import design_files, replaceable_files
from tinyde_hls.design.table_images import image_file, image_of, registers_of
from tinyde_hls.engines.floats import float_model
from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Codes, some_samples
from tinyde_hls.ir.float_graph import Norm
from tinyde_hls.ir.host import clipped_share, encode
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.model import Model
from tinyde_hls.ir.plain import digest
from tinyde_hls.model_io.load import load_model
from tinyde_hls.model_io.merge import shared_difference
from tinyde_hls.model_io.options import ModelOptions
from tinyde_hls.nn.members import norm_rows
from tinyde_hls.passes.pipeline import prepare
from tinyde_hls.precision.advice import retuning_warning
from tinyde_hls.precision.errors import Reference
from tinyde_hls.quantize.rejection import check_coverage, with_reject
from tinyde_hls.quantize.reloading import refolded, saturations

_log = logging.getLogger("tinyde_hls")

_CHECKED_ROWS = 256
_MOST_SATURATED = 0.02  # of a layer's values, beyond what the design's own tables saturate


@dataclass(frozen=True)
class Retuned:
    path: Path
    design_id: int
    saturated: dict[str, float]  # by layer, the share of values on the sample inputs; none if tiled
    latency_cycles: int | None = None  # of a tiled design's new program, by estimate

    def summary(self) -> str:
        if not self.saturated:
            wrote = f"Wrote {self.path}, whose host/ runs on the design {self.design_id:#010x}"
            cycles = self.latency_cycles
            return f"{wrote}, in about {cycles:,} cycles." if cycles else f"{wrote}."
        return (
            f"Wrote {self.path}, for the design {self.design_id:#010x}. At most "
            f"{max(self.saturated.values()):.3%} of a layer's values saturate."
        )


def retune(
    folder: File,
    model: Files,
    output: File,
    *,
    data: Data | None = None,
    target: str | None = None,
    coverage: float | None = None,
    options: ModelOptions | None = None,
) -> Retuned:
    """Write the table image with which a reloadable design runs another ensemble.

    ``model`` has the design's shared weights. A reject threshold is calibrated again, for
    ``coverage`` or else the design's own, on ``data`` or else the checkpoint's held-out rows.

    For a tiled design, ``model`` may have other weights too, and ``output`` is a new design folder
    with the same hardware. Its threshold stays.
    """
    design, paths, path = open_design(folder), as_paths(model), Path(output)
    if external := design.external:
        _check_tiled(design, path, coverage)
        new = load_model(paths, options or ModelOptions(), data=data, target=target)
        read = partial(read_data_for, target=target, labels="ignored", split="train")
        rows = None if data is None else read(data, Signature.of(new)).x
        latency = write_retuned(design, new, path, x=rows, paths=paths)
        return Retuned(path, external.design_id, {}, latency)
    registers, reject = registers_of(design), design.graph.reject
    check_not_an_input(path, "tables.bin", inputs=[paths, options, data, design_files(design.path)])
    check_coverage(coverage, None)
    if coverage is not None and reject is None:
        raise InputError(f"{design.path} has no reject flag. Drop --coverage, or generate with it.")
    old, new = (
        float_model(design),
        load_model(paths, options or ModelOptions(), data=data, target=target),
    )
    if fault := _misfit(old, new):
        raise InputError(
            f"{paths[0]} does not fit {design.path}: {fault}. Generate a new design, or retrain "
            f"only the norms: tinyde-hls train --from {design.path / MODEL} --mode norms --M "
            f"{design.graph.members} --data FILE -o retrained.pt"
        )

    x = old.calibration if new.calibration is None else new.calibration
    if data is not None or x is None:
        x = read_data_for(
            data or [], design.signature, target=target, labels="ignored", split="train"
        ).x
    checked = some_samples(x, _CHECKED_ROWS)
    if (clipped := clipped_share(design.graph.input, checked)) > _MOST_SATURATED:
        raise InputError(
            f"{clipped:.1%} of the sample's values are beyond the input range of {design.path}, "
            "which tables cannot change. Generate a new design from this model."
        )
    renamed = _named_as(old, new)
    graph = refolded(design.graph, renamed.graph)
    codes = encode(graph.input, checked)
    before, after = (_saturated(one, codes) for one in (design.graph, graph))
    layer = max(after, key=lambda name: after[name] - before[name])
    if after[layer] - before[layer] > _MOST_SATURATED:
        raise InputError(
            f"{paths[0]} does not fit the number formats of {design.path}: {after[layer]:.1%} of "
            f"the values of {layer!r} would saturate. Generate a new design from this model."
        )
    # The counters see only the norms, and what follows them may saturate too.
    errors, own = Reference(renamed, checked).errors(graph), Reference(old, checked)
    if warning := retuning_warning(renamed, errors, own.errors(design.graph)):
        _log.warning("Warning: %s", warning)
    if reject is not None:
        unseen = x if data is not None or new.threshold_sample is None else new.threshold_sample
        if data is None and new.threshold_sample is None:
            _log.warning(
                "%s has no inputs that were kept out of its training, so the threshold may reject "
                "too many new ones; give such inputs with --data",
                paths[0],
            )
        graph = with_reject(graph, unseen, coverage or reject.coverage, reject.score)
    with writing(path) as unfinished:
        unfinished.write_bytes(image_file(image_of(graph, registers), registers))
    return Retuned(path, registers.design_id, after)


def _check_tiled(design: Design, output: Path, coverage: float | None) -> None:
    if coverage is not None:
        raise InputError("A tiled design has its reject threshold in hardware. Drop --coverage.")
    if output.resolve() == design.path.resolve():
        raise InputError(f"The output {output} is also an input. Choose a new folder with -o.")
    replaceable_files(output)


def _misfit(old: Model, new: Model) -> str | None:
    members = old.graph.members
    if new.graph.members < members:
        return f"it has {new.graph.members} members, and the design has {members}"
    if difference := shared_difference(old, new):
        return f"they differ in {difference}"
    for ours, theirs in zip(
        prepare(old.graph, members).nodes, _named_as(old, new).graph.nodes, strict=True
    ):
        if isinstance(ours, Norm) and isinstance(theirs, Norm):
            every = [norm_rows(norm, range(members)) for norm in (ours, theirs)]
            if every[0].kinds != every[1].kinds:
                return f"its members have other kinds of norm in layer '{ours.name}'"
            if len(ours.kinds) < members and digest(every[0]) != digest(every[1]):
                return f"they differ in layer '{ours.name}', which the design's members share"
    return None


def _named_as(old: Model, new: Model) -> Model:
    """With the design's members and names, as an export may name the same layers otherwise."""
    pairs = zip(old.graph.nodes, prepare(new.graph, old.graph.members).nodes, strict=True)
    nodes = (
        replace(theirs, name=ours.name, source=ours.source) if isinstance(theirs, Norm) else ours
        for ours, theirs in pairs
    )
    return replace(old, graph=replace(old.graph, nodes=tuple(nodes)))


def _saturated(graph: IntGraph, codes: Codes) -> dict[str, float]:
    tensors = graph.tensors
    return {
        name: count
        / (len(codes) * tensors[name].members * tensors[name].positions * tensors[name].channels)
        for name, count in saturations(graph, codes).items()
    }
