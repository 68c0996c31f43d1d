"""Measures the clock rates and logic delays of folded designs in docs/timing.md.

    python benchmarks/timing.py DATA [PART...]

DATA holds mnist/. Models, designs and figures go to benchmarks/out; a model or a measurement that
is there already is not made again, so empty it after any change.
"""

from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from hardware import mnist_model
from measuring import OUT, Figures, kept, run_parts
from slow_paths import slow_paths

import tinyde_hls
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.tools import nextpnr, yosys

SEEDS = (1, 2, 3)
LISTED_PATHS = 10
TINY_CNN: dict[str, Any] = {"members": 4, "interval": 10_000}


def tiny_cnn_routed(data: Path) -> Figures:
    return routed("tiny_cnn_ecp5", mnist_model(data), **TINY_CNN, device="ecp5-85k")


def tiny_cnn_logic_delay(data: Path) -> Figures:
    """Beside the same design without --clock."""
    return {
        "200 MHz": logic_delay("tiny_cnn_200", mnist_model(data), **TINY_CNN, clock=200),
        "no clock": logic_delay("tiny_cnn_xc7", mnist_model(data), **TINY_CNN),
    }


def routed(name: str, model: Path, **options: Any) -> Figures:
    """An ECP5 design's clock rate for each placement seed, and their median."""
    netlist = OUT / f"{name}.routed" / "netlist.json"

    def synthesize() -> Figures:
        design = open_design(tinyde_hls.generate(model, OUT / name, **options).path)
        sources = [path.name for path in rtl_sources(design, with_probe=False)]
        netlist.parent.mkdir(exist_ok=True)
        usage = yosys.synthesize(sources, design.top, design.path / "rtl", "ecp5", netlist)
        return {**usage, "interval": design.interval, "estimated_latency": design.latency}

    def route(seed: int) -> Figures:
        delays = netlist.with_name(f"seed_{seed}.sdf")
        clock = nextpnr.route_alone(netlist, seed=seed, outputs=("--sdf", delays.name))
        return {"mhz": clock.routed_mhz, "slow_paths": slow_paths(delays, LISTED_PATHS)}

    figures = kept(name, synthesize)
    runs = {seed: kept(f"{name}_seed_{seed}", partial(route, seed)) for seed in SEEDS}
    return figures | {"median_mhz": median(run["mhz"] for run in runs.values()), "seeds": runs}


def logic_delay(name: str, model: Path, **options: Any) -> Figures:
    """An xc7 design's, by Yosys and without routing."""

    def measure() -> Figures:
        design = open_design(tinyde_hls.generate(model, OUT / name, **options).path)
        result = tinyde_hls.synth(design.path)
        cycles = {"interval": design.interval, "estimated_latency": design.latency}
        path = {"logic_delay_ns": result.logic_delay_ns, "critical_path": result.critical_path}
        return {**result.usage, **cycles, **path}

    return kept(name, measure)


if __name__ == "__main__":
    run_parts(__doc__, [tiny_cnn_routed, tiny_cnn_logic_delay])
