"""Writes what takes a design into a system: the host driver, and FuseSoC, Vivado and CI files."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from tinyde_hls.backends.rendering import TEMPLATES, bus_ports, period_text, render
from tinyde_hls.kernels.send import STATUS_BITS
from tinyde_hls.schedule.records import Port, Schedule
from tinyde_hls.targets.devices import DEVICES

_log = logging.getLogger("tinyde_hls")

_MEMORY_BITS = 64  # of the processor's port, which a DMA's memory side should fill
_FASTEST_PORT_MHZ = 333  # of a Zynq UltraScale+'s HP ports


@dataclass(frozen=True, kw_only=True)
class _Board:
    """In Vivado's terms."""

    name: str
    pattern: str
    processor: str
    preset: str
    settings: dict[str, int | str]
    clock_setting: str
    master: str
    slave: str
    memory_slave: str  # for a tiled design
    memory_setting: str
    memory_bytes: int  # of that port, in each of its cycles
    address_bits: int
    oldest_vivado: str


_PYNQ = _Board(
    name="pynq-z2",
    pattern="*:pynq-z2:*",
    processor="processing_system7",
    preset='make_external "FIXED_IO, DDR" apply_board_preset 1 Master Disable Slave Disable',
    settings={"PCW_USE_S_AXI_HP0": 1},
    clock_setting="PCW_FPGA0_PERIPHERAL_FREQMHZ",
    master="M_AXI_GP0",
    slave="S_AXI_HP0",
    memory_slave="S_AXI_HP2",
    memory_setting="PCW_USE_S_AXI_HP2",
    memory_bytes=8,
    address_bits=32,
    oldest_vivado="2022.1",
)
_KRIA = _Board(
    name="kv260",
    pattern="*:kv260_som:*",
    processor="zynq_ultra_ps_e",
    preset="apply_board_preset 1",
    settings={
        "PSU__USE__M_AXI_GP0": 1,
        "PSU__USE__M_AXI_GP1": 0,
        "PSU__USE__S_AXI_GP2": 1,
        "PSU__FPGA_PL1_ENABLE": 0,
    },
    clock_setting="PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ",
    master="M_AXI_HPM0_FPD",
    slave="S_AXI_HP0_FPD",
    memory_slave="S_AXI_HP2_FPD",
    memory_setting="PSU__USE__S_AXI_GP4",
    memory_bytes=16,
    address_bits=64,
    oldest_vivado="2021.2",
)
_ZCU104 = replace(_KRIA, name="zcu104", pattern="*:zcu104:*", oldest_vivado="2020.2")
_BOARDS = {str(DEVICES[one.name].family.part).lower(): one for one in (_PYNQ, _KRIA, _ZCU104)}


def write_integration(schedule: Schedule, folder: Path) -> None:
    """Into a design folder that has its Verilog."""
    part = schedule.family.part
    rendered = {"tinyde.core": "integration/tinyde.core"}
    rendered["host/tinyde_registers.h"] = "host/tinyde_registers.h"
    if part is not None:
        names = ("tinyde_ip.v", "package_ip.tcl", "block_design.tcl")
        rendered |= {f"vivado/{name}": f"integration/{name}" for name in names}
    if schedule.family.clock_mhz:
        name = "clock.lpf" if schedule.family.is_ecp5 else "clock.xdc"
        rendered[f"constraints/{name}"] = f"integration/{name}"
    ports = _stream_ports("x", schedule.input_port) + _stream_ports("y", schedule.output_port)
    ports += bus_ports(schedule)
    mhz = f"{schedule.family.constrained_mhz:g}"
    if board := _BOARDS.get(str(part).lower()):
        board = replace(board, settings=board.settings | {board.clock_setting: mhz})
    elif part is not None:
        _log.info("No known board has the part %s, so there is an IP but no block design", part)
        rendered["vivado/block_design.tcl"] = "integration/no_block_design.tcl"
    values = {
        "sources": (folder / "rtl/files.f").read_text().split(),
        "ports": ports,
        "interfaces": {name: _interface(name) for _, _, name in ports},
        "read_bits": max(schedule.input_port.beat_bits, _MEMORY_BITS),
        "write_bits": max(schedule.output_port.beat_bits, _MEMORY_BITS),
        "status_bits": STATUS_BITS,
        "part": part,
        "board": board,
        "memory_mhz": board and _memory_mhz(schedule, board),
        "boards": [one.name for one in _BOARDS.values()],
        "clock_mhz": mhz,
        "clock_ns": period_text(schedule),
    }
    texts = {name: render(f"{own}.j2", schedule, {}, **values) for name, own in rendered.items()}
    texts["host/tinyde_driver.py"] = (TEMPLATES / "host/tinyde_driver.py").read_text()
    texts["ci/check.sh"] = (TEMPLATES / "integration/check.sh").read_text()
    if part is not None:
        hook = "require_tables.tcl"
        texts[f"vivado/{hook}"] = (TEMPLATES / "integration" / hook).read_text()
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def _memory_mhz(schedule: Schedule, board: _Board) -> str | None:
    """The clock of the processor's port, if that is narrower than the array's words."""
    if not schedule.external or schedule.external.word_bytes <= board.memory_bytes:
        return None
    wanted = schedule.family.constrained_mhz * schedule.external.word_bytes / board.memory_bytes
    if wanted > _FASTEST_PORT_MHZ:
        _log.warning(
            "Warning: at this clock, the block design's memory port moves only %.0f%% of the bytes "
            "a cycle that the cycle counts assume.",
            100 * _FASTEST_PORT_MHZ / wanted,
        )
    return f"{min(wanted, _FASTEST_PORT_MHZ):g}"


def _interface(port: str) -> str:
    bus, _, signal = port.rpartition("_")
    return f"{'axis' if bus in ('x', 'y') else 'aximm'}:1.0 {bus} {signal}"


def _stream_ports(name: str, port: Port) -> list[tuple[str, int, str]]:
    forward, back = ("input", "output") if name == "x" else ("output", "input")
    widths = {"TDATA": port.beat_bits, "TKEEP": port.beat_bytes, "TSTRB": port.beat_bytes}
    widths |= {"TLAST": 1, "TVALID": 1}
    signals = [(forward, bits, f"{name}_{signal}") for signal, bits in widths.items()]
    return [*signals, (back, 1, f"{name}_TREADY")]
