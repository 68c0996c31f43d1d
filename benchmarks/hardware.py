"""Measures the area and speed figures of docs/results.md, with Yosys, nextpnr and Verilator.

    python benchmarks/hardware.py DATA [PART...]

DATA holds uci/, mnist/, cifar10/ and co2.csv. Models, designs and figures go to benchmarks/out; a
model or a measurement that is there already is not made again, so empty it after any change.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from alkaid_peer import measure_member
from measuring import OUT, Figures, measured, run_parts, trained
from member_plot import plot_members
from real_networks import co2_model
from zoo_models import REDUCED, untrained_zoo_model

import tinyde_hls
from tinyde_hls.design.folder import open_design
from tinyde_hls.kernels.dot import DotUnit
from tinyde_hls.schedule.plan import plan

SYNTHESIZED_MEMBERS = (1, 8, 16)
BRIEF_ROWS = 500
Measurement = dict[str, Any]


def unrolled(data: Path) -> Figures:
    """One ensemble beside M copies. The plot goes to members.png."""
    estimated = {}
    for members in range(1, 17):
        facts = tinyde_hls.generate(
            concrete_model(data), OUT / "sweep", **_unrolled(members)
        ).description
        cycles = {key: facts[f"{key}_cycles"] for key in ("latency", "interval")}
        estimated[members] = facts["estimate"] | cycles
    ours = {m: _unrolled_concrete(data, m)["measured"] for m in SYNTHESIZED_MEMBERS}
    graph = open_design(OUT / "unrolled_8").graph
    member = measure_member(graph, 8, OUT / "alkaid")
    plot_members(estimated, ours, member, OUT / "members.png")
    return {"tiny-de": ours, "alkaid_member": member, "lut_ratio": ours[8]["lut"] / member["lut"]}


def pynq(data: Path) -> Figures:
    return {"all norms": _resnet8(data, None), "last two norms": _resnet8(data, 2)}


def single_shot_latency(data: Path) -> Figures:
    """At this interval, M=8 and M=1 give each layer the same multipliers for each lane."""
    figures: Figures = {}
    for members in (1, 8):
        folder = OUT / "latency"
        tinyde_hls.generate(mnist_model(data), folder, members=members, interval=5000)
        design = open_design(folder)
        kernels = (stage.kernel for stage in plan(design.graph, members, 5000).stages)
        products = [k.taps * k.items * k.outputs for k in kernels if isinstance(k, DotUnit)]
        cycles = measured(f"mnist_{members}", mnist_model(data), members=members, interval=5000)
        figures[f"M={members}"] = {"products_per_lane": products, **cycles["measured"]}
    return figures


def reloadable(data: Path) -> Figures:
    names = {"mnist_8": False, "mnist_8_reloadable": True}
    return {
        name: measured(name, mnist_model(data), interval=5000, reloadable=flag)
        for name, flag in names.items()
    }


def estimates(data: Path) -> Figures:
    """The area model's factors were fitted on other designs, and two on the mlp and lenet5."""
    designs: dict[str, Callable[[], Measurement]] = {
        "mlp, unrolled, M=8, kv260": lambda: _unrolled_concrete(data, 8),
        "mlp, 12 bits, M=3": lambda: measured("mlp_12", concrete_model(data), members=3, bits=12),
        "tiny-cnn, M=8": lambda: measured("mnist_8", mnist_model(data), members=8, interval=5000),
        "tiny-cnn, 4 bits, M=4, zcu104": lambda: measured(
            "mnist_4_bits", mnist_model(data), members=4, bits=4, interval=8000, device="zcu104"
        ),
        "resnet8, M=8, pynq-z2": lambda: _resnet8(data, None),
        "resnet8, last two norms, pynq-z2": lambda: _resnet8(data, 2),
        "lstm, M=5": lambda: measured("co2_lstm", co2_model(data), lanes=1),
        "narrow lenet5, M=2": lambda: _reduced("lenet5"),
        "narrow fpn, M=2": lambda: _reduced("fpn"),
        "narrow resnet8, M=2": lambda: _reduced("resnet8"),
        "narrow alexnet, M=2": lambda: _reduced("alexnet"),
        "tiny-cnn, M=4, ecp5-85k": lambda: measured(
            "ecp5", mnist_model(data), members=4, interval=10_000, device="ecp5-85k"
        ),
    }
    figures: Figures = {}
    for name, measure in designs.items():
        found = measure()
        figures[name] = {k: [n, found["measured"][k]] for k, n in found["estimated"].items()}
        print(name, json.dumps(figures[name]), flush=True)
    return figures


def concrete_model(data: Path) -> Path:
    recipe = ("--arch", "mlp", "--M", 16)
    return trained("concrete_16", "--data", data / "uci/concrete.csv", *recipe)


def mnist_model(data: Path) -> Path:
    recipe = ("--arch", "tiny-cnn", "--M", 8, "--outliers", 0)
    return trained("mnist", "--data", data / "mnist/train.npz", *recipe)


def _unrolled(members: int) -> dict[str, Any]:
    return {"members": members, "style": "unrolled", "lanes": 1, "device": "kv260"}


def _unrolled_concrete(data: Path, members: int) -> Measurement:
    return measured(f"unrolled_{members}", concrete_model(data), **_unrolled(members))


def _resnet8(data: Path, last: int | None) -> Measurement:
    """Trained only briefly, as area and cycles depend on a network's shape."""
    name, rows = f"pynq_{last or 'all'}", np.load(data / "cifar10/train_0.npz")
    np.savez(OUT / f"{name}.npz", x=rows["x"][:BRIEF_ROWS], y=rows["y"][:BRIEF_ROWS])
    recipe = ("--arch", "resnet8", "--M", 8, "--epochs", 1, *("--ensemble-last", last) * bool(last))
    model = trained(name, "--data", OUT / f"{name}.npz", *recipe)
    return measured(name, model, bits=8, device="pynq-z2")


def _reduced(name: str) -> Measurement:
    untrained_zoo_model(name, *REDUCED[name], 2, OUT / f"narrow_{name}.pt")
    return measured(f"narrow_{name}", OUT / f"narrow_{name}.pt")


if __name__ == "__main__":
    run_parts(__doc__, [unrolled, pynq, single_shot_latency, reloadable, estimates])
