"""Measures the unrolled designs of docs/timing.md, with Yosys and Verilator.

    python benchmarks/low_latency.py DATA [PART...]

DATA holds uci/. The jet tagger has the shape of the usual benchmark, but learns made-up data, so
only its area and speed mean anything. Models, designs and figures go to benchmarks/out; a
measurement that is there already is not made again.
"""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from hardware import concrete_model
from measuring import OUT, Figures, measured, run_parts, trained
from torch import nn

JET_WIDTHS = (16, 64, 32, 32, 5)


def jet_tagger() -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(JET_WIDTHS):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-2])


def jet(data: Path) -> Figures:
    return _measured("jet_entropy", jet_model(), scores=["entropy"])


def clocked(data: Path) -> Figures:
    return _measured("unrolled_clocked", concrete_model(data), members=8, lanes=1, clock=200)


def unclocked(data: Path) -> Figures:
    return _measured("unrolled_8", concrete_model(data), members=8, lanes=1, device="kv260")


def jet_model() -> Path:
    """Trained on five overlapping clouds of points."""
    random = np.random.default_rng(0)
    features, classes = JET_WIDTHS[0], JET_WIDTHS[-1]
    y = random.integers(classes, size=4000)
    x = 0.5 * random.normal(size=(classes, features))[y] + random.normal(size=(len(y), features))
    np.savez(OUT / "jets.npz", x=x.astype(np.float32), y=y)
    recipe = ("--arch", f"{__file__}:jet_tagger", "--M", 8, "--epochs", 10)
    return trained("jet", "--data", OUT / "jets.npz", *recipe)


def _measured(name: str, model: Path, **options: Any) -> Figures:
    figures = measured(name, model, style="unrolled", **options)
    synthesis = json.loads((OUT / name / "synth.json").read_text())
    return figures | {key: synthesis[key] for key in ("logic_delay_ns", "critical_path")}


if __name__ == "__main__":
    run_parts(__doc__, [jet, clocked, unclocked])
