"""Writes the system for the plan in the working directory, and prints its kernel's clock rate."""

import shutil
from importlib import import_module
from pathlib import Path

from litex.build.lattice.common import LatticeECP5Tristate
from migen import Memory
from migen.fhdl.specials import Tristate

from tinyde_hls.system.plan import PINS, TOP, VERILOG, read_plan
from tinyde_hls.system.top import System


def main() -> None:
    plan = read_plan(Path())
    boards = import_module(f"litex_boards.platforms.{plan.board.platform}")
    platform = boards.Platform(toolchain="trellis", **plan.board.platform_options)
    system = System(platform, plan)
    logic = system.get_fragment()
    for memory in (special for special in logic.specials if isinstance(special, Memory)):
        memory.attr = {("ram_style", "distributed")}  # a fitted kernel may take every block RAM
    platform.build(
        logic,
        build_dir="litex",
        build_name=TOP,
        run=False,
        regular_comb=False,  # with a block for each signal, simulators read the logic as Yosys does
        special_overrides={Tristate: LatticeECP5Tristate},  # the default makes an inout an input
    )
    shutil.move(f"litex/{TOP}.v", VERILOG)
    shutil.move(f"litex/{TOP}.lpf", PINS)
    print(system.clocks.kernel_hz / 1e6)


if __name__ == "__main__":
    main()
