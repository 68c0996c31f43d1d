"""Writes a schedule as Vitis HLS C++, with its testbench and project files."""

from pathlib import Path

import numpy as np

from tinyde_hls.backends.reload_chain import Chain
from tinyde_hls.backends.rendering import TEMPLATES, kernel_parameters, period_text, render
from tinyde_hls.kernels.adders import Adder, AdderNetwork, Term
from tinyde_hls.kernels.common.options import Flow
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.schedule.fifos import burst_depths
from tinyde_hls.schedule.records import Schedule, Stage
from tinyde_hls.targets.area import ceil_log2
from tinyde_hls.targets.families import XC7

DEFAULT_DEPTH = 2
FIFO_STAGES = 2  # of a pipeline: one to read its input, and one to write its output
MAX_INLINE_ENTRIES = 1 << 15  # g++ needs gigabytes for the initializers of a large network
_RENDERED = ("kernel.h", "kernel.cpp", "tables.h", "networks.h", "run_hls.tcl", "hls_config.cfg")


def write_hls(schedule: Schedule, folder: Path) -> None:
    source = TEMPLATES / "hls"
    headers = sorted(path.name for path in (source / "lib").glob("*.h"))
    copies = {f"lib/{name}": f"lib/{name}" for name in headers} | {
        "testbench.cpp": "sim/testbench.cpp",
        "without_vitis/ap_axi_sdata.h": "sim/ap_axi_sdata.h",
        "without_vitis/hls_stream.h": "sim/hls_stream.h",
    }
    if schedule.external:
        copies |= {f"tiled/{path.name}": f"tiled/{path.name}" for path in source.glob("tiled/*.h")}
    for name, original in copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((source / original).read_bytes())
    chain = Chain(schedule)
    filters = {
        "config": lambda stage: [*_config(stage), *chain.parameters(stage).items()],
        "function": chain.function,
        "arguments": lambda stage: ", ".join([*_arguments(stage), *chain.arguments(stage)]),
        "word_type": _word_type,
        "entry_type": _entry_type,
        "dimensions": lambda table: "".join(f"[{size}]" for size in table.rows.shape),
        "initializer": _initializer,
        "has_own_file": _has_own_file,
        "addition": _addition,
        "term": _term,
    }
    values = {
        "headers": headers,
        "chain": chain,
        "depths": _depths(schedule),
        "fifos": {name: fifo for name, fifo in schedule.fifos.items() if not fifo.slack},
        "part": schedule.family.part or XC7.part,  # Vitis knows no Lattice part
        "clock_ns": period_text(schedule),
    }
    for table in filter(_has_own_file, schedule.tables):
        (folder / "tables").mkdir(exist_ok=True)
        (folder / "tables" / f"{table.name}.inc").write_bytes(_listing(table))
    for name in _RENDERED:
        (folder / name).write_text(render(f"hls/{name}.j2", schedule, filters, **values))


def _depths(schedule: Schedule) -> dict[str, int]:
    """A C++ line buffer ends one frame before it starts the next, which must wait in its FIFO.

    Vitis builds its own flow control, so a FIFO that ends a run need only hold the bursts.
    """
    depths, bursts = {}, burst_depths(schedule.stages, free=())
    for stage in schedule.stages:
        waiting = stage.buffering.cpp_backlog
        for stream in stage.inputs.values():
            fifo = schedule.fifos.get(stream.name)
            queued = fifo.depth if fifo and not fifo.slack else bursts[stream.name]
            depths[stream.name] = DEFAULT_DEPTH + queued + waiting
    return depths


def _config(stage: Stage) -> list[tuple[str, int | dict[str, int]]]:
    depth = "PIPELINE_DEPTH", stage.kernel.latency + FIFO_STAGES
    return [("FRAME_WORDS", stage.frame_words), depth, *kernel_parameters(stage.kernel).items()]


def _arguments(stage: Stage) -> list[str]:
    streams = [stream.name for stream in (*stage.inputs.values(), *stage.outputs.values())]
    if stage.kernel.module == "tiled":
        streams += ["memory", "size", "design_id"]
    return [*streams, *(table.name for table in stage.tables.values())]


def _addition(adder: Adder, network: AdderNetwork, value: int) -> str:
    terms = (_term(term, network) for term in adder.terms)
    arguments = ", ".join(map(str, (*terms, *adder.starts, network.bits[value])))
    return f"add{'4' * (len(adder.terms) == 4)}({arguments})"


def _term(term: Term | None, network: AdderNetwork) -> str:
    if term is None:
        return "0"
    value = f"v{term.value}"
    if term.negative:
        value = f"flip({value}, {network.bits[term.value]})"
    shift = f" {'>>' if term.exponent < 0 else '<<'} {abs(term.exponent)}"
    return value + shift * (term.exponent != 0)


def _word_type(flow: Flow) -> str:
    return f"tde::Word<ap_{'' if flow.range.signed else 'u'}int<{flow.range.bits}>, {flow.items}>"


def _entry_type(table: Table) -> str:
    """Plain integers: g++ needs minutes for an array of ap_int, and Vitis trims a ROM's width."""
    return f"std::{'' if table.signed else 'u'}int{1 << ceil_log2(max(8, table.bits))}_t"


def _initializer(table: Table) -> str:
    rows = ["{" + ", ".join(map(str, row)) + "}," for row in table.rows.tolist()]
    per_line = max(1, 12 // table.rows.shape[1])
    lines = (" ".join(rows[i : i + per_line]) for i in range(0, len(rows), per_line))
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}"


def _has_own_file(table: Table) -> bool:
    return table.rows.size > MAX_INLINE_ENTRIES and table.bits <= 16


def _listing(table: Table) -> bytes:
    """A row a line. Vitis includes it as an initializer, and a simulation reads it as it starts."""
    low, high = int(table.rows.min()), int(table.rows.max())
    width = max(len(str(low)), len(str(high)))
    texts = np.array([f"{code:{width}},".encode() for code in range(low, high + 1)])
    rows = np.ascontiguousarray(texts[table.rows - low]).view(np.uint8)
    return np.pad(rows, [(0, 0), (0, 1)], constant_values=ord("\n")).tobytes()
