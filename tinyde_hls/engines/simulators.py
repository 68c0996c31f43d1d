"""A design's C++ and Verilog, compiled into programs that turn input beats into result beats."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tinyde_hls.backends.rendering import TEMPLATES
from tinyde_hls.backends.verilog import PROBE
from tinyde_hls.design.beats import pack_frames
from tinyde_hls.design.folder import Design
from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.tools import gxx, toolchain, verilator

TIMED_FRAMES = 8  # one for the latency, and enough after it for the interval to settle
_WORK_WORTH_OPTIMIZING = 30_000_000  # multiply-adds, with a cycle as 100: some seconds unoptimized


class Simulator(ABC):
    """``frames`` is about how many it will run: optimizing pays only for a long simulation."""

    def __init__(self, design: Design, workspace: Path, frames: int) -> None:
        self.design = design
        self._optimization = optimization(design, frames)
        self._input, self._output = workspace / "input.bin", workspace / "output.bin"

    def run(self, batches: Iterable[Codes], trace: Path | None = None) -> Array:
        """A row of bytes for each frame. Each probed stream is recorded in ``trace``, if given."""
        count = 0
        with self._input.open("wb") as file:
            for codes in batches:
                pack_frames(self.design.input_port, codes).tofile(file)
                count += len(codes)
        self._simulate(count, trace)
        port = self.design.output_port
        return np.fromfile(self._output, np.uint8).reshape(-1, port.beats * port.beat_bytes)[:count]

    @abstractmethod
    def _simulate(self, count: int, trace: Path | None) -> None: ...


class CppSimulator(Simulator):
    def __init__(self, design: Design, workspace: Path, frames: int) -> None:
        super().__init__(design, workspace, frames)
        _require_files(design.path / "hls", ["kernel.cpp", "testbench.cpp"])
        self._program = workspace / "testbench"
        gxx.build(design.path / "hls", self._program, self._optimization)

    def _simulate(self, count: int, trace: Path | None) -> None:
        toolchain.run(
            [self._program, self._input, self._output],
            cwd=self.design.path / "hls",
            what="The C++ simulation",
            variables={"TDE_TRACE": str(trace)} if trace else {},
        )


class RtlSimulator(Simulator):
    """``latency`` and ``interval`` are the cycles measured in the last run without a trace."""

    latency: int
    interval: int
    stalls = False  # if set, both ports pause at random

    def __init__(self, design: Design, workspace: Path, frames: int) -> None:
        super().__init__(design, workspace, frames)
        harness = TEMPLATES / "verilog" / "sim" / "harness.cpp"
        self._program = verilator.build(
            rtl_sources(design),
            design.top,
            harness,
            workspace / "native",
            "-DTDE_TRACE",
            optimization=self._optimization,
        )

    def _simulate(self, count: int, trace: Path | None) -> None:
        design = self.design
        if count < TIMED_FRAMES and not trace:
            frames = np.fromfile(self._input, np.uint8).reshape(count, -1)
            frames[np.arange(TIMED_FRAMES) % count].tofile(self._input)
        sizes = (design.input_port.beats, design.output_port.beats, design.patience)
        command = [self._program, self._input, self._output, *map(str, sizes)]
        options = [*verilator.RANDOM_POWER_UP, *([f"+tde_trace={trace}"] if trace else [])]
        options += ["+tde_stall"] * self.stalls
        run = toolchain.run(
            [*command, *options], cwd=design.path / "rtl", what="The RTL simulation"
        )
        if not trace:
            self.latency, self.interval = map(int, run.stdout.split()[-2:])


def optimization(design: Design, frames: int) -> str:
    work = max(frames, TIMED_FRAMES) * (design.graph.multiply_adds + 100 * design.interval)
    return "-O1" if work > _WORK_WORTH_OPTIMIZING else "-O0"


def rtl_sources(design: Design, *, with_probe: bool = True) -> list[Path]:
    """Only simulation needs the probe module."""
    folder = design.path / "rtl"
    _require_files(folder, ["files.f", *(f"{table.name}.mem" for table in design.tables)])
    return _require_files(folder, [PROBE] * with_probe + (folder / "files.f").read_text().split())


def _require_files(folder: Path, names: list[str]) -> list[Path]:
    for name in names:
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. Generate the design again.")
    return [folder / name for name in names]
