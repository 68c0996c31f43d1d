"""What a system is made from, and the process that has LiteX write it."""

import json
import sys
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from tinyde_hls.targets.boards import Board
from tinyde_hls.tools import toolchain

TOP = "tinyde_system"
VERILOG, PINS, PLAN = "system.v", "system.lpf", "plan.json"
KERNEL = "kernel"  # its instance and its clock domain
SYSTEM_MHZ = 50  # of the serial bridge and the SDRAM, as in LiteX's own targets
INSTALL = "Run `pip install '.[bitstream]'` in your clone of tinyde-hls."

_PACKAGES = ("litex", "litex_boards", "litedram", "migen")


@dataclass(frozen=True, kw_only=True)
class Plan:
    board: Board
    kernel: str  # its top module
    hardware_id: int  # by which the driver knows it
    kernel_mhz: float  # the most; the PLL may have to make a little less
    x_bits: int
    x_beats: int
    y_bits: int
    y_beats: int
    control_address_bits: int  # 0 without registers
    memory_bits: int  # 0 unless tiled


def has_litex() -> bool:
    return all(map(find_spec, _PACKAGES))


def write_system(plan: Plan, folder: Path) -> float:
    """Writes VERILOG and PINS, and gives the kernel's clock rate in MHz.

    LiteX gets a process of its own, as it configures logging and changes the working directory.
    """
    (folder / PLAN).write_text(json.dumps(asdict(plan)))
    command = [sys.executable, "-m", "tinyde_hls.system"]
    return float(toolchain.run(command, cwd=folder, what="LiteX").stdout.split()[-1])


def read_plan(folder: Path) -> Plan:
    facts = json.loads((folder / PLAN).read_text())
    return Plan(**facts | {"board": Board(**facts["board"])})
