"""Moves the flip-flops behind an ECP5's block RAMs into them, which Yosys does not do.

A block's data comes 5.8 ns after the clock, and from its own output register after 1 ns.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

Cell = dict[str, Any]
_WIDE = 36  # a block this wide has one read port, B, with the data pins of both ports


def absorb_registers(netlist: Path) -> None:
    """Rewrites Yosys's JSON file. The design's behaviour stays the same in every cycle."""
    design = json.loads(netlist.read_text())
    for module in design["modules"].values():
        cells, readers = module["cells"], _readers(module)
        for block in [cell for cell in cells.values() if cell["type"] == "DP16KD"]:
            is_wide = int(block["parameters"]["DATA_WIDTH_B"], 2) == _WIDE
            for port, sides in {"B": "AB"}.items() if is_wide else {"A": "A", "B": "B"}.items():
                _absorb(block, port, sides, cells, readers)
    netlist.write_text(json.dumps(design))


def _absorb(
    block: Cell, port: str, sides: str, cells: dict[str, Cell], readers: dict[int, list[str]]
) -> None:
    """Only if the port reads in every cycle, and each of its bits goes to a plain flip-flop."""
    pins = block["connections"]
    outputs = [pin for pin in pins if pin[:3] in [f"DO{side}" for side in sides]]
    used = {pin: readers[pins[pin][0]] for pin in outputs if pins[pin] and readers[pins[pin][0]]}
    if not used or pins[f"CE{port}"] != ["1"] or pins[f"RST{port}"] != ["0"]:
        return
    clock = pins[f"CLK{port}"]
    if all(len(names) == 1 and _is_plain(cells.get(names[0]), clock) for names in used.values()):
        for pin, (name,) in used.items():
            pins[pin] = cells.pop(name)["connections"]["Q"]
        for side in sides:
            block["parameters"][f"REGMODE_{side}"], pins[f"OCE{side}"] = "OUTREG", ["1"]


def _is_plain(cell: Cell | None, clock: list[int]) -> bool:
    """Whether it is a flip-flop on that clock, with no enable and no reset."""
    if cell is None or cell["type"] != "TRELLIS_FF" or cell["parameters"]["CLKMUX"] != "CLK":
        return False
    pins = cell["connections"]
    return bool(pins["CLK"] == clock and pins["LSR"] == ["0"] and pins.get("CE", ["1"]) == ["1"])


def _readers(module: dict[str, Any]) -> dict[int, list[str]]:
    """For each net, the cells that read it, and an empty name for each port of the module."""
    readers = defaultdict(list)
    for name, cell in module["cells"].items():
        for pin, bits in cell["connections"].items():
            for bit in bits if cell["port_directions"][pin] != "output" else ():
                readers[bit].append(name)
    for port in module["ports"].values():
        for bit in port["bits"]:
            readers[bit].append("")
    return readers
