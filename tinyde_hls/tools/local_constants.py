"""Gives each multiplier of an ECP5 netlist its own LUTs for the constants on its control pins.

nextpnr would wire them all to one LUT, last and across the chip, which takes most of its time.
"""

from itertools import count
from typing import Any

from tinyde_hls.tools.multiplier_sites import MULTIPLIER

_ROUTED_PINS = ("CE", "RST", "SIGNED", "SOURCE")  # an operand's constant bits need no wire


def add_local_constants(module: dict[str, Any]) -> None:
    cells = module["cells"]
    used = [bits for cell in cells.values() for bits in cell["connections"].values()]
    used += [one["bits"] for kind in ("ports", "netnames") for one in module.get(kind, {}).values()]
    nets = count(1 + max((b for bits in used for b in bits if isinstance(b, int)), default=1))
    for name in [name for name, cell in cells.items() if cell["type"] == MULTIPLIER]:
        pins = cells[name]["connections"]
        for value in "01":
            if tied := [p for p in pins if p.startswith(_ROUTED_PINS) and pins[p] == [value]]:
                net = next(nets)
                pins |= {pin: [net] for pin in tied}
                cells[f"{name}.constant_{value}"] = {
                    "type": "LUT4",
                    "parameters": {"INIT": value * 16},
                    "port_directions": {"Z": "output"},
                    "connections": {"Z": [net]},
                }
