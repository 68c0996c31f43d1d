"""``tinyde-hls synth``."""

import json
import logging
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from rich.table import Column, Table

from tinyde_hls.commands.arguments import File, check_choice, writing
from tinyde_hls.design.evidence import design_sha256, hardware_files
from tinyde_hls.design.folder import Design, open_design
from tinyde_hls.design.replacing import SYNTHESIS
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.errors import InputError
from tinyde_hls.targets.area import RESOURCE_NAMES
from tinyde_hls.targets.devices import DEVICES
from tinyde_hls.targets.families import ECP5, FAMILIES
from tinyde_hls.tools import nextpnr, toolchain, yosys

_log = logging.getLogger("tinyde_hls")

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Synthesis:
    family: str
    usage: dict[str, int]  # by Yosys
    estimate: dict[str, int]
    estimate_family: str
    device: dict[str, Any] | None  # the budget, if the design has one in this family
    clock_mhz: float | None  # by nextpnr
    wanted_mhz: float | None = None  # the design's --clock, if it is made for this family
    logic_delay_ns: float | None = None  # by Yosys on xc7, without routing
    critical_path: tuple[str, ...] = ()  # the named signals of the path that sets either figure
    ultra_rams: int = 0

    @property
    def ok(self) -> bool:
        """False if the design exceeds its device, or is routed and misses its clock."""
        return self._fits and not self._is_too_slow

    @property
    def _fits(self) -> bool:
        return not self.device or all(n <= self.device[name] for name, n in self.usage.items())

    @property
    def _is_too_slow(self) -> bool:
        return bool(self.clock_mhz and self.wanted_mhz and self.clock_mhz < self.wanted_mhz)

    def table(self) -> Table:
        columns = {f"Yosys, {self.family}": self.usage}
        columns[f"Estimate, {self.estimate_family}"] = self.estimate
        if self.device:
            columns[self.device["name"]] = self.device
        return resource_table(columns)

    def summary(self) -> str:
        lines = []
        if self.clock_mhz is not None:
            lines.append(f"nextpnr reaches {self.clock_mhz:.1f} MHz on an ECP5-85K, speed grade 6.")
        if self._is_too_slow:
            lines.append(f"That misses the design's {self.wanted_mhz:g} MHz.")
        if self.logic_delay_ns is not None:
            start = f", from {self.critical_path[0]}" if self.critical_path else ""
            lines.append(f"The logic delay is {self.logic_delay_ns:.2f} ns without routing{start}.")
            if self.wanted_mhz:
                left = 1000 / self.wanted_mhz - self.logic_delay_ns
                room = f"{left:.2f} ns" if left > 0 else "no time"
                lines.append(f"At {self.wanted_mhz:g} MHz that leaves {room} for routing.")
        if self.ultra_rams:
            lines.append(f"It also takes {self.ultra_rams} UltraRAMs.")
        if self.device:
            lines.append(f"It {'fits' if self._fits else 'does not fit'} {self.device['name']}.")
        return "\n".join(lines)


def resource_table(columns: Mapping[str, Mapping[str, int]]) -> Table:
    table = Table("Resource", *(Column(title, justify="right") for title in columns))
    for name, label in RESOURCE_NAMES.items():
        table.add_row(label, *(f"{counts[name]:,}" for counts in columns.values()))
    return table


def synth(folder: File, *, family: str | None = None, route: bool = True) -> Synthesis:
    """Synthesize a design's Verilog with Yosys, and write ``synth.json`` in its folder.

    For the family "xc7" it gives the logic delay. For "ecp5" it is also placed and routed, unless
    ``route`` is false.
    """
    design = open_design(folder)
    family = family or design.family
    check_choice("--family", family, tuple(FAMILIES))
    if family != design.family:
        _check_portable(design, family)
        _log.info(
            "The design is made for %s; generate it with --device for the best", design.family
        )
    sources = [path.name for path in rtl_sources(design, with_probe=False)]
    device = design.device if family == design.family else None
    sha256 = design_sha256(hardware_files(design.path))
    with tempfile.TemporaryDirectory() as scratch:
        netlist = Path(scratch, "netlist.json") if route and family == ECP5.name else None
        _log.info("Synthesizing for %s; this takes minutes", family)
        mapped = yosys.map_design(
            sources,
            design.top,
            design.path / "rtl",
            family,
            netlist,
            is_foreign=family != design.family,
        )
        result = Synthesis(
            family=family,
            estimate=design.estimate,
            estimate_family=design.family,
            device=device,
            clock_mhz=None,
            wanted_mhz=design.clock_mhz if family == design.family else None,
            **asdict(mapped),
        )
        _write(result, design.path, sha256)  # now, in case routing fails
        room = DEVICES["ecp5-85k"].budget.counts()
        if netlist and any(count > room[name] for name, count in mapped.usage.items()):
            _log.info("It is too large to place on an ECP5-85K")
        elif netlist:
            _log.info("Placing and routing")
            clock = nextpnr.route_alone(netlist)
            result = replace(result, clock_mhz=clock.routed_mhz, critical_path=clock.critical_path)
            _write(result, design.path, sha256)
    return result


def _check_portable(design: Design, family: str) -> None:
    if design.external and design.external.array.get("ultra_rams"):
        device = next(one.name for one in DEVICES.values() if one.family.name == family)
        raise InputError(
            f"{design.path} keeps its buffers in UltraRAM, and the family {family} has none. "
            f"Drop --family, or generate it again with --device {device}."
        )


def _write(result: Synthesis, folder: Path, sha256: str) -> None:
    with writing(folder / SYNTHESIS) as partial:
        record = {"format_version": FORMAT_VERSION, **asdict(result)}
        record |= {"design_sha256": sha256, "tools": {"yosys": toolchain.find("yosys").version}}
        partial.write_text(json.dumps(record, indent=2) + "\n")
