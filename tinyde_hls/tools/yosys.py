"""Synthesizes a design's Verilog for AMD parts, and counts what it uses."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tinyde_hls.tools import toolchain

# LUT RAM and shift registers take LUTs too.
_LUTS = {f"LUT{inputs}": 1 for inputs in range(1, 7)} | {
    **dict.fromkeys(("INV", "SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"), 1),
    **dict.fromkeys(("RAM32X1D", "RAM64X1D", "RAM128X1S"), 2),
    **dict.fromkeys(("RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"), 4),
}


@dataclass(frozen=True)
class Usage:
    lut: int
    ff: int
    dsp: int
    bram18: int


def synthesize(sources: Sequence[str], top: str, folder: Path) -> Usage:
    """For the 7-series family. ``sources`` and the .mem files are in ``folder``."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "cells.json")
        script = (
            f"read_verilog -defer -sv {' '.join(sources)}; "
            f"synth_xilinx -family xc7 -flatten -noiopad -top {top}; "
            f"tee -q -o {report} stat -json"
        )
        command = [toolchain.require("yosys"), "-q", "-p", script]
        toolchain.run(command, cwd=folder, what="Synthesis")
        cells: dict[str, int] = json.loads(report.read_text())["design"]["num_cells_by_type"]
    return Usage(
        lut=sum(count * _LUTS.get(cell, 0) for cell, count in cells.items()),
        ff=sum(count for cell, count in cells.items() if cell.startswith("FD")),
        dsp=cells.get("DSP48E1", 0),
        bram18=cells.get("RAMB18E1", 0) + 2 * cells.get("RAMB36E1", 0),
    )
