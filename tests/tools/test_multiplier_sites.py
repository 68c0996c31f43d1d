"""Where an ECP5's multipliers go."""

import re
from collections import defaultdict

from tinyde_hls.tools.multiplier_sites import MULTIPLIER, choose_sites

GROUPS, PER_GROUP = 4, 3


def test_multipliers_that_feed_one_adder_are_neighbours():
    """Their names interleave the groups, and all share a clock and a constant."""
    products = range(10, 10 + GROUPS * PER_GROUP)
    cells = {
        f"m{net}": {"type": MULTIPLIER, "connections": {"P": [net], "CLK": [2], "RST": ["0"]}}
        for net in products
    }
    for group in range(GROUPS):
        cells[f"adder{group}"] = {"type": "LUT4", "connections": {"A": products[group::GROUPS]}}
    cells |= {f"ff{n}": {"type": "TRELLIS_FF", "connections": {"CLK": [2]}} for n in range(300)}
    islands = [(x, y) for x in (4, 50, 100) for y in (10, 58)]
    sites = [f"X{x + n}/Y{y}/MULT18_0" for x, y in islands for n in range(PER_GROUP)]

    chosen = choose_sites(cells, sites, seed=1)
    assert len(set(chosen.values())) == len(products)
    used = defaultdict(set)
    for net in products:
        x, y = map(int, re.findall(r"[XY](\d+)", chosen[f"m{net}"]))
        used[net % GROUPS].add((x // 10, y))
    assert [len(places) for places in used.values()] == [1] * GROUPS
