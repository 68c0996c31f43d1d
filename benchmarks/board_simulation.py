"""Simulates what `bitstream` builds: the system at its serial pins, and the kernel's netlist."""

import os
import pty
import signal
import subprocess
import sys
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jinja2

from tinyde_hls.design.folder import Design
from tinyde_hls.system.plan import SYSTEM_MHZ, TOP
from tinyde_hls.targets.boards import Board
from tinyde_hls.tools import toolchain, verilator

MODELS = Path(__file__).with_name("board_models")


@dataclass(frozen=True)
class RunningBoard:
    port: str
    process: subprocess.Popen[bytes]

    def press_reset(self) -> None:
        self.process.send_signal(signal.SIGUSR1)


def build_board(design: Design, board: Board, system: Sequence[Path], workspace: Path) -> Path:
    """The simulator. ``system`` has the sources of the FPGA's whole content."""
    sources = [MODELS / "primitives.sv", MODELS / "board.sv", *system]
    options = ["--timing"]
    if design.external:
        command = [sys.executable, MODELS / "sdram_model.py", board.sdram, SYSTEM_MHZ]
        toolchain.run(command, cwd=workspace, what="LiteDRAM")
        sources.append(workspace / "sdram_model.v")
        options.append("-DSDRAM")
    main, build = MODELS / "main.cpp", workspace / "board"
    return verilator.build(sources, "board", main, build, *options, optimization="-O1")


@contextmanager
def powered(simulator: Path, design: Design, baud: int) -> Iterator[RunningBoard]:
    """Runs it behind a pseudo-terminal. Fails if it stops, or if the SDRAM's timing is broken."""
    adapter, port = pty.openpty()
    tty.setraw(port)
    log = simulator.with_name("board.log")
    command = [str(simulator), f"+baud={baud}", *verilator.RANDOM_POWER_UP]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=design.path / "rtl", stdin=adapter, stdout=output) as process,
    ):
        os.close(adapter)
        try:
            yield RunningBoard(os.ttyname(port), process)
        finally:
            os.close(port)
            process.terminate()
    # The model reports refreshes that come too often; board.sv checks for late ones.
    faults = [line for line in log.read_text().splitlines() if "tREFI" not in line]
    assert not faults, faults[:5]


def netlist(design: Design, top: str, workspace: Path) -> list[Path]:
    """The cells under ``top`` as `bitstream` placed them, with Yosys's models of them and ours."""
    stored = (design.path / "bitstream/netlist.json.gz").resolve()
    cells = f"{design.top} {TOP} %u %n"
    steps = (
        "delete =$paramod* t:$scopeinfo",  # empty stand-ins, which would hide the models
        "read_verilog -overwrite -DNO_INCLUDES +/ecp5/cells_sim.v",
        f"hierarchy -top {top}; setattr -mod -unset whitebox =*; setattr -unset keep_hierarchy",
        # A LUT's model is a tree of selections among constants, and slow to compile unless folded.
        f"proc; splitnets; simplemap {cells} t:$mux %i; opt -fast -mux_bool {cells}",
        "flatten -noscopeinfo; opt_expr -mux_bool -fine; opt_clean -purge; splitnets",
        "rename -hide; rename -enumerate; write_verilog -noattr netlist.v",
    )
    command = [toolchain.require("yosys"), "-q", "-p", "; ".join(steps), stored]
    toolchain.run(command, cwd=workspace, what="Writing the netlist")
    template = jinja2.Template((MODELS / "cells.sv.j2").read_text(), trim_blocks=True)
    (workspace / "cells.sv").write_text(template.render())
    return [workspace / "cells.sv", workspace / "netlist.v"]
