"""Finds the Verilog to simulate: a design's own, or what another tool made of its C++."""

import re
from dataclasses import dataclass
from pathlib import Path

from tinyde_hls.backends.naming import own_name
from tinyde_hls.backends.verilog import PROBE
from tinyde_hls.design.folder import Design
from tinyde_hls.errors import Flag, InputError

_OTHER_PACE = 50  # how much slower than ours another tool's RTL may be before it counts as stuck


@dataclass(frozen=True)
class Rtl:
    sources: list[Path]
    folder: Path  # to run in, where the names of its memory files resolve
    options: tuple[str, ...]  # for Verilator
    patience: int
    is_own: bool


def own_rtl(design: Design) -> Rtl:
    return Rtl(rtl_sources(design), design.path / "rtl", ("-DTDE_TRACE",), design.patience, True)


def other_rtl(design: Design, folder: Path) -> Rtl:
    """``folder`` holds the Verilog, or is a Vitis HLS project with a ``syn/verilog`` in it."""
    folders = [folder] if _verilog_in(folder) else sorted(folder.glob("**/syn/verilog"))
    if len(folders) != 1:
        found = f"has {len(folders)} folders syn/verilog" if folders else "has no Verilog files"
        raise InputError(
            f"{Flag.RTL} {folder} {found}. Give one, such as project/solution/syn/verilog."
        )
    folder = folders[0].resolve()
    sources, top = (
        _verilog_in(folder),
        re.compile(rf"\bmodule\s+{re.escape(design.top)}\b".encode()),
    )
    if not any(top.search(source.read_bytes()) for source in sources):
        raise InputError(
            f"No file in {folder} has the module {design.top}. Give the Verilog that Vitis HLS "
            f"made of {design.path / 'hls'}."
        )
    # Vitis HLS writes delays of #0, and code that Verilator's style rules object to.
    options = ("--no-timing", "-Wno-lint", "-Wno-style", f"-I{folder}")
    return Rtl(sources, folder, options, _OTHER_PACE * design.patience, False)


def rtl_sources(design: Design, *, with_probe: bool = True) -> list[Path]:
    """Only simulation needs the probe module."""
    folder = design.path / "rtl"
    require_files(folder, ["files.f", *(f"{table.name}.mem" for table in design.tables)])
    probe = [own_name(design.name, PROBE)] * with_probe
    return require_files(folder, probe + (folder / "files.f").read_text().split())


def require_files(folder: Path, names: list[str]) -> list[Path]:
    for name in names:
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. Generate the design again.")
    return [folder / name for name in names]


def _verilog_in(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.v"), *folder.glob("*.sv")])
