"""Gives each multiplier of an ECP5 netlist a site, beside those that it works with.

nextpnr scatters them over the chip where most sites are in use, and wires then set the clock rate.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import quadratic_assignment
from scipy.sparse.linalg import splu

from tinyde_hls.ir.arrays import Array

MULTIPLIER = "MULT18X18D"
_MOST_PINS = 200  # of a net that counts; a clock or a reset goes everywhere anyway
_TRIES = 12


def choose_sites(cells: Mapping[str, Any], sites: Sequence[str], seed: int) -> dict[str, str]:
    """By the multiplier's name. A site is named as in X4/Y10/MULT18_0."""
    names = [name for name, cell in cells.items() if cell["type"] == MULTIPLIER]
    ties = np.pad(_ties(cells, names), (0, len(sites) - len(names)))
    places = np.array([re.findall(r"[XY](\d+)", site) for site in sites], dtype=float)
    lengths = np.abs(places[:, None] - places).sum(axis=-1)
    options = {"P0": "randomized", "rng": np.random.default_rng(seed), "maxiter": 100, "tol": 1e-3}
    tries = (quadratic_assignment(ties, lengths**2, options=options) for _ in range(_TRIES))
    best = min(tries, key=lambda found: found.fun)
    return {name: sites[site] for name, site in zip(names, best.col_ind, strict=False)}


def _ties(cells: Mapping[str, Any], names: Sequence[str]) -> Array:
    """How hard two multipliers pull at each other, if each pin is a spring and all else is free."""
    numbers = {name: n for n, name in enumerate(dict.fromkeys([*names, *cells]))}
    on_net = defaultdict(list)
    for name, cell in cells.items():
        for bit in {bit for bits in cell["connections"].values() for bit in bits}:
            if isinstance(bit, int):  # a constant is a string
                on_net[bit].append(numbers[name])
    nets = [pins for pins in on_net.values() if len(pins) <= _MOST_PINS]
    ends = np.array([(cell, net) for net, pins in enumerate(nets, len(cells)) for cell in pins])
    size, count = len(cells) + len(nets), len(names)
    springs = sparse.csc_array((np.ones(len(ends)), tuple(ends.T)), shape=(size, size))
    springs += springs.T
    # The small term holds the cells that no multiplier is connected to.
    stiffness = sparse.diags_array(springs.sum(axis=0) + 1e-6, format="csc") - springs
    outward = springs[count:, :count].toarray()
    free = splu(stiffness[count:, count:], permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    ties: Array = outward.T @ free.solve(outward)
    np.fill_diagonal(ties, 0)
    return ties
