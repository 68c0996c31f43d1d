"""A multiplier's control pins keep their values when they get LUTs of their own."""

from copy import deepcopy

from tinyde_hls.tools.local_constants import add_local_constants

PINS = {"A0": ["0"], "A1": [3], "CE0": ["1"], "RST0": ["0"], "SIGNEDA": ["1"], "SOURCEB": ["0"]}


def test_each_multiplier_gets_its_own_constants_on_new_nets():
    cells = {
        "free": {"type": "MULT18X18D", "connections": deepcopy(PINS)},
        "enabled": {"type": "MULT18X18D", "connections": deepcopy(PINS) | {"CE0": [4]}},
        "other": {"type": "DP16KD", "connections": {"CEA": ["1"]}},
    }
    before = deepcopy(cells)
    add_local_constants({"cells": cells, "ports": {"unused": {"bits": [5]}}})

    luts = [cell for cell in cells.values() if cell["type"] == "LUT4"]
    tables = {lut["connections"]["Z"][0]: lut["parameters"]["INIT"] for lut in luts}
    assert len(tables) == 4 and min(tables) > 5
    for name, cell in before.items():
        for pin, (bit,) in cell["connections"].items():
            (now,) = cells[name]["connections"][pin]
            is_moved = name != "other" and pin != "A0" and isinstance(bit, str)
            assert tables[now] == bit * 16 if is_moved else now == bit
