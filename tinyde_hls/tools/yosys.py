"""Synthesizes a design's Verilog, counts what it uses, and finds its slowest path."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tinyde_hls.tools import toolchain
from tinyde_hls.tools.block_registers import absorb_registers

_COMMANDS = {
    "xc7": "synth_xilinx -family xc7 -flatten -noiopad -top {top}",
    "xcup": "synth_xilinx -family xcup -flatten -noiopad -top {top}",
    # By itself it counts 0.3 ns for a wire between two LUTs, and so puts too many in a row.
    "ecp5": "synth_ecp5 -top {top} -run :map_luts; abc9 -W 1500; synth_ecp5 -run map_cells:",
}
# Tables that were mapped alone join the design again, as `sta` follows no path into a module.
_DISSOLVE = "setattr -mod -unset keep_hierarchy; flatten -noscopeinfo"
_READ_DELAYS = "read_verilog -lib -specify -overwrite +/xilinx/cells_sim.v"
# LUT RAM, shift registers and the ECP5's carry cells take LUTs too.
_WEIGHTS = {
    "lut": {
        **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
        **dict.fromkeys(("INV", "SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"), 1),
        **dict.fromkeys(("RAM32X1D", "RAM64X1D", "RAM128X1S", "CCU2C"), 2),
        **dict.fromkeys(("RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"), 4),
        **dict.fromkeys(("RAM32M16", "RAM64M8", "RAM256X1D", "RAM512X1S"), 8),
        **dict.fromkeys(("RAM32X16DR8", "RAM64X8SW"), 8),
        "TRELLIS_DPR16X4": 6,
    },
    "ff": dict.fromkeys(("FDRE", "FDSE", "FDCE", "FDPE", "TRELLIS_FF"), 1),
    "dsp": dict.fromkeys(("DSP48E1", "DSP48E2", "MULT18X18D"), 1),
    "bram18": {"RAMB18E1": 1, "RAMB18E2": 1, "RAMB36E1": 2, "RAMB36E2": 2, "DP16KD": 1},
}


@dataclass(frozen=True)
class Mapped:
    usage: dict[str, int]
    ultra_rams: int
    logic_delay_ns: float | None = None  # the slowest path's cells alone, without routing
    critical_path: tuple[str, ...] = ()  # those of its signals that have names, from its start


def synthesize(
    sources: Sequence[str], top: str, folder: Path, family: str = "xc7", netlist: Path | None = None
) -> dict[str, int]:
    """The count of each resource. ``sources`` and the .mem files are in ``folder``."""
    return map_design(sources, top, folder, family, netlist).usage


def map_design(
    sources: Sequence[str],
    top: str,
    folder: Path,
    family: str,
    netlist: Path | None = None,
    *,
    is_foreign: bool = False,
) -> Mapped:
    """With the logic delay on xc7, the only family whose cells have delays in Yosys.

    A design that ``is_foreign`` was made for another family, whose DSPs it must not instantiate.
    """
    with tempfile.TemporaryDirectory() as scratch:
        # The sources go on the command line, as in the script their names could be commands.
        script = _COMMANDS[family].format(top=top)
        script += f'; {_DISSOLVE}; tee -q -o "{scratch}/cells.json" stat -json'
        if netlist:
            script += f'; write_json "{scratch}/netlist.json"'
        if is_timed := family == "xc7":
            script += f'; {_READ_DELAYS}; tee -q -o "{scratch}/sta.txt" sta'
        inferred = " -DTDE_INFER_DSPS" * is_foreign
        reading = ("-f", f"verilog -defer -sv{inferred}", *(f"./{source}" for source in sources))
        command = [toolchain.require("yosys"), "-q", "-p", script, *reading]
        toolchain.run(command, cwd=folder, what="Synthesis")
        cells = json.loads(Path(scratch, "cells.json").read_text())["design"]["num_cells_by_type"]
        if netlist:
            shutil.move(Path(scratch, "netlist.json"), netlist)
            absorb_registers(netlist)
        timing = slowest_path(Path(scratch, "sta.txt").read_text()) if is_timed else ()
    return Mapped(count_resources(cells), cells.get("URAM288", 0), *timing)


def flatten(netlist: Path, flat: str) -> None:
    """Writes the netlist again, beside it, with the modules that synthesis kept apart dissolved."""
    script = "setattr -unset keep_hierarchy; flatten -noscopeinfo; opt_clean"
    command = [toolchain.require("yosys"), "-q", "-p", script, "-o", flat, netlist.name]
    toolchain.run(command, cwd=netlist.parent, what="Flattening the netlist")


def slowest_path(report: str) -> tuple[float | None, tuple[str, ...]]:
    """From `sta`, which lists the path backwards: cells with their times, and signals between."""
    latest = re.search(r"^Latest arrival time in .* is (\d+):$", report, re.MULTILINE)
    signals = re.findall(r"^ +\\(.+)$", report, re.MULTILINE)
    names = (name.replace(" ", "") for name in signals if not name.endswith("clk"))
    return latest and int(latest[1]) / 1000, tuple(names)[::-1]


def count_resources(cells: dict[str, int]) -> dict[str, int]:
    return {
        resource: sum(count * weights.get(cell, 0) for cell, count in cells.items())
        for resource, weights in _WEIGHTS.items()
    }
