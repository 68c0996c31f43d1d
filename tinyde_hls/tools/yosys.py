"""Synthesizes a design's Verilog, and counts what it uses."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tinyde_hls.tools import toolchain

_COMMANDS = {
    "xc7": "synth_xilinx -family xc7 -flatten -noiopad",
    "xcup": "synth_xilinx -family xcup -flatten -noiopad",
    "ecp5": "synth_ecp5",
}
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


def synthesize(
    sources: Sequence[str], top: str, folder: Path, family: str = "xc7", netlist: Path | None = None
) -> dict[str, int]:
    """The count of each resource. ``sources`` and the .mem files are in ``folder``."""
    with tempfile.TemporaryDirectory() as scratch:
        # The sources go on the command line, as in the script their names could be commands.
        script = f'{_COMMANDS[family]} -top {top}; tee -q -o "{scratch}/cells.json" stat -json'
        if netlist:
            script += f'; write_json "{scratch}/netlist.json"'
        reading = ("-f", "verilog -defer -sv", *(f"./{source}" for source in sources))
        command = [toolchain.require("yosys"), "-q", "-p", script, *reading]
        toolchain.run(command, cwd=folder, what="Synthesis")
        report = json.loads(Path(scratch, "cells.json").read_text())
        if netlist:
            shutil.move(Path(scratch, "netlist.json"), netlist)
    return count_resources(report["design"]["num_cells_by_type"])


def count_resources(cells: dict[str, int]) -> dict[str, int]:
    return {
        resource: sum(count * weights.get(cell, 0) for cell, count in cells.items())
        for resource, weights in _WEIGHTS.items()
    }
