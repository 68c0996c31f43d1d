"""Lists the slowest paths of one run of nextpnr, which itself reports only the slowest.

    python benchmarks/slow_paths.py DELAYS.sdf [COUNT]

The file is that of nextpnr's --sdf, as timing.py keeps it. Paths between the same two registers,
whatever their bits, are listed once.
"""

import argparse
import re
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

# What Yosys and nextpnr add to a name, and the numbers of bits and copies.
_DETAIL = re.compile(
    r"(_(LUT4|CCU2C|PFUMX|L6MUX21|TRELLIS|MULT18X18D|DP16KD)|[$/]).*|\[\d+\]|\.\d+"
)


@dataclass(frozen=True, order=True)
class Arrival:
    picoseconds: int
    in_wires: int
    start: str


def arrivals(delays: Path) -> dict[str, Arrival]:
    """The latest at each pin that ends a path, with its setup time."""
    arcs: dict[str, list[tuple[str, int, bool]]] = defaultdict(list)
    times: dict[str, Arrival] = {}
    setups, cell = {}, ""
    for line in delays.read_text().replace("\\", "").splitlines():
        match line.replace("(", " ").replace(")", " ").split():
            case ["INSTANCE", name]:
                cell = name
            case ["INTERCONNECT", source, pin, rising, _]:
                arcs[pin].append((source, _slowest(rising), True))
            case ["IOPATH", source, port, rising, _] if source.startswith("CLK"):
                times[f"{cell}/{port}"] = Arrival(_slowest(rising), 0, cell)
            case ["IOPATH", source, port, rising, _]:
                arcs[f"{cell}/{port}"].append((f"{cell}/{source}", _slowest(rising), False))
            case ["SETUPHOLD", _, port, _, _, setup, _]:
                setups[f"{cell}/{port}"] = _slowest(setup)
    sources = {pin: [source for source, *_ in found] for pin, found in arcs.items()}
    for pin in TopologicalSorter(sources).static_order():
        ways = [_after(times[source], *arc) for source, *arc in arcs[pin] if source in times]
        if ways:
            times[pin] = max(ways)
    return {pin: _after(times[pin], setup, False) for pin, setup in setups.items() if pin in times}


def slow_paths(delays: Path, count: int) -> list[str]:
    slowest: dict[tuple[str, str], Arrival] = {}
    for pin, time in sorted(arrivals(delays).items(), key=lambda item: item[1], reverse=True):
        slowest.setdefault((_DETAIL.sub("", time.start), _DETAIL.sub("", pin)), time)
    return [
        f"{time.picoseconds / 1000:.2f} ns, {time.in_wires / 1000:.2f} in wires: {start} to {end}"
        for (start, end), time in [*slowest.items()][:count]
    ]


def _after(time: Arrival, delay: int, is_wire: int) -> Arrival:
    return Arrival(time.picoseconds + delay, time.in_wires + delay * is_wire, time.start)


def _slowest(corners: str) -> int:
    return int(corners.rpartition(":")[2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("delays", type=Path)
    parser.add_argument("count", type=int, nargs="?", default=30)
    print(*slow_paths(**vars(parser.parse_args())), sep="\n")
