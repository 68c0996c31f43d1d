"""``tinyde-hls predict``."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from tinyde_hls.commands.arguments import (
    File,
    Files,
    as_paths,
    check_choice,
    check_not_an_input,
    check_usual_head,
    writing,
)
from tinyde_hls.data import Data, Dataset, Signature, read_data_for
from tinyde_hls.data.csv_results import check_tabular, write_results
from tinyde_hls.design.beats import unpack_results
from tinyde_hls.design.folder import Design, open_design
from tinyde_hls.design.replacing import design_files
from tinyde_hls.design.table_images import read_table_image, with_image
from tinyde_hls.engines.batches import run_codes, run_golden
from tinyde_hls.engines.floats import float_model, run_float
from tinyde_hls.engines.simulators import CppSimulator, RtlSimulator
from tinyde_hls.errors import InputError
from tinyde_hls.golden.crossbar import Crossbar, ProgrammedArray
from tinyde_hls.golden.model import batch_size
from tinyde_hls.ir.arrays import Array, batches
from tinyde_hls.ir.host import decode, encode, far_beyond_bytes
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.model_io.options import ModelOptions

ENGINES = ("float", "golden", "cpp", "rtl", "cim")


def predict(
    source: Files,
    data: Data,
    output: File | None = None,
    *,
    engine: str | None = None,
    target: str | None = None,
    crossbar: Crossbar | None = None,
    matrices: bool = False,
    tables: File | None = None,
    options: ModelOptions | None = None,
) -> dict[str, Array]:
    """The outputs of a design folder or a model for ``data``, also written to ``output`` if given.

    ``output`` is a table if it is named .csv, and else a .npz file.
    The engine is "golden" by default for a design, and always "float" for a model. "cim" runs on
    ``crossbar``, which is ideal by default. ``matrices`` adds ``aleatoric_matrix`` and
    ``epistemic_matrix``, computed in float from the members' outputs. ``tables`` is an image to
    load into a reloadable design first. A time series gets ``forecast``, its last value plus the
    predicted change.
    """
    paths = as_paths(source)
    is_design = len(paths) == 1 and paths[0].is_dir()
    engine = engine or ("golden" if is_design else "float")
    check_choice("--engine", engine, ENGINES)
    if crossbar is not None and engine != "cim":
        raise InputError(f"--engine {engine} has no converters or noise. Add --engine cim.")
    if tables is not None and engine == "float":
        raise InputError("--tables are for a design's fixed-point engines. Use --engine golden.")
    if output is not None:
        own = design_files(paths[0]) if is_design else paths
        check_not_an_input(Path(output), "out.npz", inputs=[own, data, tables, options])
        if matrices and _is_csv(output):
            raise InputError(f"The table {output} has no room for --matrices. Write a .npz.")

    run: Callable[[Array], dict[str, Array]]
    if is_design:
        design = open_design(paths[0])
        if tables is not None:
            design = with_image(design, read_table_image(Path(tables), design))
        if matrices and engine in ("cpp", "rtl") and not design.output_port.has_members:
            raise InputError(
                "--matrices needs each member's output, which this kernel does not send. Generate "
                "it with --outputs all, or use --engine golden."
            )
        signature = design.signature
        if matrices and signature.task == "regression" and "aleatoric" not in design.graph.scores:
            raise InputError(
                "--matrices needs the score aleatoric, which this design does not build. Generate "
                "it with aleatoric among its --scores."
            )
        run = partial(run_design, design, engine=engine, crossbar=crossbar)
    elif engine == "float":
        from tinyde_hls.model_io.load import load_model  # torch loads only when it is needed

        model = load_model(paths, options or ModelOptions(), data=data, target=target, split="test")
        signature, run = Signature.of(model), partial(run_float, model)
    else:
        raise InputError(
            f"--engine {engine} needs a design folder, and {paths[0]} is not one. "
            "Run `tinyde-hls generate` first, or use --engine float."
        )
    if matrices:
        check_usual_head(signature.task, "--matrices")
    if output is not None and _is_csv(output):
        check_tabular(Path(output), signature)
    dataset = read_data_for(data, signature, target=target, labels="ignored")
    results = run(dataset.x)
    if is_design:
        results |= _flagged_by_the_host(design.graph, dataset.x, results)
    if dataset.baseline is not None:
        results = {"forecast": dataset.baseline[:, None] + results["mean"]} | results
    if matrices:
        from tinyde_hls.reporting import uncertainty  # scipy loads only when it is needed

        results |= uncertainty.matrices(results, signature.task)
    if output is not None:
        _write(results, signature, dataset, Path(output))
    return results


def _flagged_by_the_host(graph: IntGraph, x: Array, results: dict[str, Array]) -> dict[str, Array]:
    if graph.input.flags_extremes is not False:
        return {}
    parts = batches(len(x), batch_size(graph))
    is_far = np.concatenate([far_beyond_bytes(graph.input, x[rows]) for rows in parts])
    return {flag: results[flag] | is_far for flag in ("out_of_range", "reject") if flag in results}


def _is_csv(output: File) -> bool:
    return Path(output).suffix.lower() == ".csv"


def _write(results: dict[str, Array], signature: Signature, inputs: Dataset, output: Path) -> None:
    with writing(output) as path:
        if _is_csv(output):
            write_results(results, signature, inputs, path)
        else:
            with path.open("wb") as file:
                np.savez(file, allow_pickle=False, **results)


def run_design(
    design: Design, x: Array, engine: str, crossbar: Crossbar | None = None
) -> dict[str, Array]:
    graph = design.graph
    if engine == "golden":
        return run_golden(graph, x)
    if engine == "cim":
        return run_codes(
            graph, x, ProgrammedArray(graph, crossbar or Crossbar(), design.samples).run
        )
    if engine == "float":
        return run_float(float_model(design), x, graph=graph)
    kind = CppSimulator if engine == "cpp" else RtlSimulator
    with tempfile.TemporaryDirectory() as workspace:
        simulator = kind(design, Path(workspace), len(x))
        beats = simulator.run(encode(graph.input, x[r]) for r in batches(len(x), batch_size(graph)))
    codes = unpack_results(design.output_port, beats, graph)
    results = decode(graph, codes)
    if isinstance(simulator, RtlSimulator):
        results["latency_cycles"] = np.array(simulator.latency)
        results["interval_cycles"] = np.array(simulator.interval)
    return results
