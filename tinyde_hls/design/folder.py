"""Writes a design folder's hardware and reference files, and opens them again."""

import hashlib
import json
import os
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from tinyde_hls.backends.hls import write_hls
from tinyde_hls.backends.integration import write_integration
from tinyde_hls.backends.naming import own_name, rename
from tinyde_hls.backends.verilog import write_verilog
from tinyde_hls.data import Signature
from tinyde_hls.data.array_files import ARRAY_DAMAGE, stored_archive
from tinyde_hls.design.beats import pack_frames, pack_results
from tinyde_hls.design.description import (
    FORMAT,
    FORMAT_VERSION,
    Settings,
    describe,
    registers_checksum,
)
from tinyde_hls.design.graph_file import compact, read_graph, write_graph
from tinyde_hls.errors import InputError
from tinyde_hls.golden import model as golden
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.ir.heads import ClassHead, ErrorHead, LabelHead, OneHead, RegressionHead
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.outputs import is_by_member, qualified
from tinyde_hls.ir.plain import typed
from tinyde_hls.kernels.rescale import Layout
from tinyde_hls.schedule.memory import External, KeptTensor, PassEstimate
from tinyde_hls.schedule.records import InputPort, OutputPort, Port, Schedule
from tinyde_hls.schedule.registers import Registers, Slot
from tinyde_hls.targets.area import RESOURCES
from tinyde_hls.targets.families import FAMILIES

DESCRIPTION = "design.json"
MODEL = "model.pt"
MEMORY_IMAGE = "host/memory.bin"
_GRAPH, _REFERENCE = "graph.npz", "reference.npz"
_HOST_PARTS = ("format_version", "model", "input", "output", "registers")
_HOST_MEMORY_PARTS = ("design_id", "size", "checksum", "offsets")
_HEADS = {"regression": RegressionHead, "multilabel": LabelHead, "reconstruction": ErrorHead}
DAMAGE = (*ARRAY_DAMAGE, ArithmeticError, AssertionError, AttributeError, LookupError, OSError)


@dataclass(frozen=True)
class Probe:
    """A stream that carries a layer's whole result, and can be recorded in simulation."""

    stream: str
    layer: str
    lanes: int
    width: int


@dataclass(frozen=True, eq=False)
class StoredTable:
    name: str
    layer: str
    bits: int
    signed: bool
    rows: Codes


@dataclass(frozen=True, eq=False)
class Design:
    path: Path
    top: str
    interval: int
    latency: int
    family: str
    device: dict[str, Any] | None  # its name and budget
    estimate: dict[str, int]
    graph: IntGraph
    signature: Signature
    input_port: InputPort
    output_port: OutputPort
    probes: tuple[Probe, ...]
    tables: tuple[StoredTable, ...]
    samples: Codes  # some calibration inputs, as codes
    registers: Registers | None
    image: Array | None = None  # the tables that were loaded in place of the generated ones
    external: External | None = None
    clock_mhz: float | None = None  # what `generate` was asked for
    name: str | None = None  # see backends/naming.py

    @property
    def patience(self) -> int:
        """Cycles without an output after which an unstalled design is taken to be stuck."""
        loading = self.registers.pieces if self.registers else 0
        loading += 2 * self.latency if self.external else 0  # for a memory that stalls
        return 2 * (self.latency + self.interval + loading) + 1000


def write_design(
    folder: Path,
    graph: IntGraph,
    schedule: Schedule,
    *,
    signature: Signature,
    settings: Settings,
    samples: Codes,
    accuracy: dict[str, Any],
) -> dict[str, Any]:
    """Fills a new folder, and returns its design.json. The files already there count as its own."""
    write_verilog(schedule, folder / "rtl")
    write_hls(schedule, folder / "hls")
    pack_frames(schedule.input_port, samples).tofile(folder / "hls" / "input.bin")
    expected = pack_results(schedule.output_port, golden.run(graph, samples))
    expected.tofile(folder / "hls" / "expected.bin")
    write_graph(graph, folder / _GRAPH)
    tables: dict[str, Any] = {
        own_name(settings.name, table.name): compact(table.rows) for table in schedule.tables
    }
    np.savez(folder / _REFERENCE, samples=compact(samples), **tables)
    write_integration(schedule, folder)
    if settings.name:
        rename(folder, settings.name, {table.name for table in schedule.tables})
    description = describe(graph, schedule, signature, settings) | accuracy
    interface = {part: description[part] for part in _HOST_PARTS}
    if schedule.external:
        (folder / MEMORY_IMAGE).write_bytes(schedule.memory_image)
        interface["memory"] = {part: description["memory"][part] for part in _HOST_MEMORY_PARTS}
    interface["hardware_id"] = _hardware_id(folder, schedule)
    _write_json(interface, folder / "host/interface.json")
    files = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    description |= {"graph_sha256": _checksum(folder / _GRAPH), "files": files}
    _write_json(description, folder / DESCRIPTION)
    return description


def _hardware_id(folder: Path, schedule: Schedule) -> int:
    """What a bitstream tells the driver. A tiled kernel's weights can change without a new one."""
    if schedule.external:
        return schedule.external.design_id
    return zlib.crc32("".join(map(_checksum, sorted((folder / "rtl").iterdir()))).encode())


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    if not path.is_file():
        fault = f"has no {DESCRIPTION}" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {fault}. Give a folder that `tinyde-hls generate` wrote.")
    try:
        description: dict[str, Any] = json.loads(path.read_bytes())
        if description["format"] != FORMAT:
            raise ValueError("another program's file")
        is_newer = description["format_version"] > FORMAT_VERSION
    except DAMAGE as error:
        raise _damaged(path, error) from error
    if is_newer:
        raise InputError(
            f"{path} has format version {description['format_version']}, and this release reads "
            f"up to {FORMAT_VERSION}. Upgrade tinyde-hls."
        )
    return description


def open_design(folder: str | os.PathLike[str]) -> Design:
    path = Path(folder)
    description = read_description(path)
    try:
        if _checksum(path / _GRAPH) != description["graph_sha256"]:
            raise ValueError(f"{_GRAPH} is not the one that {DESCRIPTION} describes")
        source, sink, device = description["input"], description["output"], description["device"]
        slots = {name: np.array(places, np.int64) for name, places in sink["slots"].items()}
        with stored_archive(path / _REFERENCE) as reference:
            samples = reference["samples"].astype(np.int64)
            tables = [
                typed(StoredTable(**t, rows=reference[t["name"]])) for t in description["tables"]
            ]
        design = Design(
            path=path,
            top=description["top"],
            interval=int(description["interval_cycles"]),
            latency=int(description["latency_cycles"]),
            family=FAMILIES[description["family"]].name,
            device=device and {"name": str(device["name"])} | _counts(device),
            estimate=_counts(description["estimate"]),
            graph=read_graph(path / _GRAPH),
            signature=typed(Signature(**description["model"])),
            input_port=InputPort(**_port(source), codes_per_beat=source["codes_per_beat"]),
            output_port=OutputPort(**_port(sink), positions=sink["positions"], slots=slots),
            probes=tuple(typed(Probe(**probe)) for probe in description["probes"]),
            tables=tuple(tables),
            samples=samples,
            registers=description["registers"] and _registers(description["registers"]),
            external=_external(description["memory"]) if description["style"] == "tiled" else None,
            clock_mhz=(clock := description.get("clock_mhz")) and float(clock),
            name=(name := description.get("name")) and str(name),
        )
        _check_agreement(design)
    except DAMAGE as error:
        raise _damaged(path, error) from error
    return design


def _check_agreement(design: Design) -> None:
    """design.json is text, and so may have been edited."""
    graph, signature, registers = design.graph, design.signature, design.registers
    tensor, outputs = graph.input.tensor, signature.by_output()
    slots = design.output_port.slots
    sent = [len(slots.get(qualified(name, "mean"), [0])) for name in outputs]  # an error is one
    results = {qualified(n, result) for n, head in graph.heads.items() for result in _results(head)}
    agrees = {
        "input": signature.input_shape == graph.input.shape
        and design.samples.shape[1:] == (*tensor.size, tensor.channels),
        "outputs": sent == [one.outputs for one in outputs.values()]
        and signature.outputs == len(signature.class_names or range(signature.outputs)),
        "results": {name for name in slots if not is_by_member(name)} == results,
        "task": {name: type(head) for name, head in graph.heads.items()}
        == {name: _HEADS.get(one.task, ClassHead) for name, one in outputs.items()},
        "registers": (registers is not None) == graph.is_reloadable,
    }
    if part := next((part for part, holds in agrees.items() if not holds), None):
        raise ValueError(f"{DESCRIPTION} and {_GRAPH} disagree on the {part}")


def _results(head: OneHead) -> tuple[str, ...]:
    """What a kernel sends for an output, besides the members' raw values."""
    if isinstance(head, ErrorHead):
        return head.scores
    return "mean", *(head.summary if isinstance(head, ClassHead) else head.scores)


def _registers(description: dict[str, Any]) -> Registers:
    if registers_checksum(description) != description["checksum"]:
        raise ValueError("its registers were edited")
    slots = (
        Slot(**slot | {"layout": slot["layout"] and Layout(**slot["layout"])})
        for slot in description["slots"]
    )
    return Registers(
        int(description["design_id"]), tuple(map(str, description["counters"])), tuple(slots)
    )


def _external(description: dict[str, Any]) -> External:
    parts: dict[str, Any] = {field.name: description[field.name] for field in fields(External)}
    passes = (PassEstimate(**one | {"layers": tuple(one["layers"])}) for one in parts["passes"])
    tensors = (KeptTensor(**one | {"strides": tuple(one["strides"])}) for one in parts["tensors"])
    parts["passes"], parts["tensors"] = tuple(passes), tuple(map(typed, tensors))
    return typed(External(**parts))


def _counts(description: dict[str, Any]) -> dict[str, int]:
    return {resource: int(description[resource]) for resource in RESOURCES}


def _port(description: dict[str, Any]) -> dict[str, int]:
    return {field.name: int(description[field.name]) for field in fields(Port)}


def _damaged(path: Path, error: Exception) -> InputError:
    cause = f"{type(error).__name__}: {error}"
    return InputError(f"{path} is damaged ({cause}). Generate the design again, in a new folder.")
