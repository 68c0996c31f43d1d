"""Writes a schedule as Verilog: the library modules it uses, a top, and .mem files."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tinyde_hls.backends.adder_modules import module_values, unrolled_stages
from tinyde_hls.backends.links import Links
from tinyde_hls.backends.rendering import TEMPLATES, TOP, bus_ports, kernel_parameters, render
from tinyde_hls.kernels.common.unit import Table, Unit
from tinyde_hls.schedule.records import Schedule, Stage, Stream

LIBRARY = TEMPLATES / "verilog" / "lib"
TILED_LIBRARY = TEMPLATES / "verilog" / "tiled"
PROBE = "tde_probe.sv"  # for simulation only, so not in files.f
_DEFINES = "tinyde_defines.sv"  # first in files.f
_FAMILY_DEFINES = {
    "ecp5": """\
`define TDE_SPLIT_PRODUCTS
// Define TDE_INFER_DSPS to synthesize this design for a part that has no MULT18X18D.
`ifndef TDE_INFER_DSPS
`ifdef SYNTHESIS
`define TDE_MULT18X18D
`endif
`endif
""",
    "xcup": """\
// Define TDE_INFER_DSPS to synthesize this design for a part that has no DSP48E2.
`ifndef TDE_INFER_DSPS
`ifdef SYNTHESIS
`define TDE_DSP48E2
`endif
`ifdef YOSYS
`define TDE_TABLES_AS_RAM
`endif
`endif
""",
}


def write_verilog(schedule: Schedule, folder: Path) -> None:
    unrolled, links = unrolled_stages(schedule), Links(schedule)

    def module(stage: Stage) -> str:
        return f"tinyde_{stage.name}" if stage in unrolled else f"tde_{stage.kernel.module}"

    filters = {
        "vector": lambda bits: f"[{bits - 1}:0]",
        "bindings": _bindings,
        "bindings_in_line": _bindings_in_line,
        "module": module,
        "parameters": _parameters,
        "unit_parameters": module_parameters,
        "ports": lambda stage: links.ports(stage) | _side_ports(stage, schedule),
        "probe_parameters": _probe_parameters,
    }
    texts = {}
    for stage, adders in unrolled.items():
        values = {"stage": stage, "module": module(stage), **module_values(adders)}
        texts[f"{module(stage)}.sv"] = render("verilog/adders.sv.j2", schedule, filters, **values)
    texts[f"{TOP}.sv"] = render("verilog/top.sv.j2", schedule, filters, links=links)
    library = library_closure("".join(texts.values()))
    texts = {name: library_file(name).read_text() for name in library} | texts
    if defines := _FAMILY_DEFINES.get(schedule.family.name):
        texts = {_DEFINES: defines} | texts
    folder.mkdir()
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "files.f").write_text("".join(f"{name}\n" for name in texts if name != PROBE))
    for table in schedule.tables:
        (folder / f"{table.name}.mem").write_text(memory_text(table))


def library_file(name: str) -> Path:
    return (TILED_LIBRARY if name.startswith("tde_tile") else LIBRARY) / name


def library_closure(text: str) -> list[str]:
    """The library files that Verilog text instantiates, directly or not."""
    files = {f"{name}.sv" for name in re.findall(r"^\s+(tde_\w+) #\(", text, re.MULTILINE)}
    return sorted(files.union(*(library_closure(library_file(file).read_text()) for file in files)))


def memory_text(table: Table) -> str:
    """One hexadecimal row a line, its first entry in the lowest bits."""
    entry_bytes = table.rows.astype("<i8", order="C")[..., None].view(np.uint8)
    bits = np.unpackbits(entry_bytes, axis=-1, count=table.bits, bitorder="little")
    rows = np.packbits(bits.reshape(len(bits), -1), axis=-1, bitorder="little")[:, ::-1]
    digits = -(-bits[0].size // 4)
    lines = rows.tobytes().hex("\n", rows.shape[1]).split()
    return "".join(f"{line[-digits:]}\n" for line in lines)


def module_parameters(kernel: Unit) -> dict[str, int]:
    flat: dict[str, int] = {}
    for name, value in kernel_parameters(kernel).items():
        if isinstance(value, dict):
            flat |= {f"{name}_{inner}": number for inner, number in value.items()}
        else:
            flat[name] = value
    return flat


def _parameters(stage: Stage) -> dict[str, object]:
    files = {name.upper(): f'"{table.name}.mem"' for name, table in stage.tables.items()}
    return {**files, **module_parameters(stage.kernel)}


def _side_ports(stage: Stage, schedule: Schedule) -> dict[str, str]:
    kernel, registers = stage.kernel, schedule.registers
    bus = {name: name for _, _, name in bus_ports(schedule)}
    if kernel.module == "tiled":
        return {"result_waits": "y_TVALID && !y_TREADY", "memory_error": "memory_error", **bus}
    if stage is schedule.control:
        done = "y_TVALID && y_TREADY && y_TLAST"
        return {"done": done, "saturations": "saturations", "load": "load", **bus}
    nets = {"load": "load" if kernel.reloadable else "'0"}
    nets["saturations"] = f"unused_{stage.name}_saturations"
    if registers and kernel.reloadable and stage.layer in registers.counters:
        nets["saturations"] = f"saturations[{32 * registers.counters.index(stage.layer)}+:32]"
    ports = {port: nets[port] for port in kernel.side_ports}
    is_marked = schedule.external and stage is schedule.stages[-1]
    return ports | ({"out_data": "result"} if is_marked else {})


def _probe_parameters(stream: Stream) -> dict[str, object]:
    codes = stream.flow.range
    return {
        "NAME": f'"{stream.name}"',
        "ITEMS": stream.flow.items,
        "BITS": codes.bits,
        "SIGNED": int(codes.signed),
    }


def _bindings_in_line(values: Mapping[str, object]) -> str:
    return ", ".join(f".{name}({value})" for name, value in values.items())


def _bindings(values: Mapping[str, object]) -> str:
    lines = textwrap.wrap(
        _bindings_in_line(values), 94, break_long_words=False, break_on_hyphens=False
    )
    return "\n      ".join(lines)
