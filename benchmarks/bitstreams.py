"""Bitstreams for the ULX3S-85F, and whether what is in them equals the golden model.

python benchmarks/bitstreams.py [CASE...]

The design folder's own driver talks to the simulated system through its serial pins, and the
kernel's netlist runs on the native harness. It exits with 1 on a difference or a missed clock.
"""

import json
import os
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from board_simulation import build_board, netlist, powered
from measuring import OUT, Figures, equal_outputs, kept
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tinyde_hls
from tinyde_hls import Dataset, ModelOptions
from tinyde_hls.design.beats import pack_results
from tinyde_hls.design.folder import Design, open_design
from tinyde_hls.engines.rtl_sources import Rtl, rtl_sources
from tinyde_hls.engines.simulators import RtlSimulator
from tinyde_hls.golden import model as golden
from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.host import encode
from tinyde_hls.targets.boards import BOARDS

BOARD = BOARDS["ulx3s-85f"]
MODELS: dict[str, dict[str, Any]] = {  # the options of `train`
    "mlp": {"members": 8, "arch": "mlp"},  # as in the demo
    "resnet8": {
        "members": 2,
        "epochs": 5,
        "options": ModelOptions(arch="resnet8", arch_args={"width": 0.25}),
    },
}
# The model, the options of `generate`, and the rows for the serial pins and for the netlist.
CASES: dict[str, tuple[str, dict[str, Any], int, int]] = {
    "demo": ("mlp", {"clock": 100, "device": "ecp5-85k", "interval": 1000}, 100, 100),
    "tiled": (
        "resnet8",
        {"style": "tiled", "device": "ecp5-85k", "interval": 10**6, "bits": 8},
        10,
        2,
    ),
    "demo_without_device": ("mlp", {"clock": 100}, 100, 100),
    "demo_fastest": ("mlp", {"clock": 100, "device": "ecp5-85k"}, 100, 10),
}
USUAL = ("demo", "tiled")


def through_pins(design: Design, x: Array) -> bool:
    driver = runpy.run_path(str(design.path / "host/tinyde_driver.py"))
    with tempfile.TemporaryDirectory() as name:
        sources = [design.path / "bitstream/system.v", *rtl_sources(design, with_probe=False)]
        simulator = build_board(design, BOARD, sources, Path(name))
        with (
            powered(simulator, design, BOARD.baud) as board,
            driver["SerialTransport"](board.port, timeout=600) as transport,
        ):
            found = driver["Kernel"](transport).predict(x)
    expected = tinyde_hls.predict(design.path, Dataset(x))
    del expected["members"]
    return equal_outputs(expected, found)


def as_netlist(design: Design, x: Array) -> bool:
    codes = encode(design.graph.input, x)
    with tempfile.TemporaryDirectory() as name:
        workspace = Path(name)
        sources = netlist(design, design.top, workspace)
        rtl = Rtl(sources, workspace, options=(), patience=design.patience, is_own=False)
        found = RtlSimulator(design, workspace, 1, rtl).run([codes])
    return np.array_equal(found, pack_results(design.output_port, golden.run(design.graph, codes)))


def case(name: str) -> bool:
    arch, options, serial_rows, netlist_rows = CASES[name]
    digits = load_digits()
    x, y = digits.images[:, None], digits.target
    x_train, x_test, y_train, _ = train_test_split(x, y, random_state=0, stratify=y)
    model, folder = OUT / f"digits_{arch}.pt", OUT / f"bitstream_{name}"

    def build() -> Figures:
        if not model.exists():
            tinyde_hls.train(Dataset(x_train, y_train), model, **MODELS[arch])
        tinyde_hls.generate(model, folder, **options)
        start = os.times()
        tinyde_hls.bitstream(folder, board=BOARD.name)
        seconds = sum(os.times()[:4]) - sum(start[:4])
        return {
            "cpu_seconds": round(seconds),
            **json.loads((folder / "bitstream.json").read_text()),
        }

    figures, design = kept(folder.name, build), open_design(folder)
    print(json.dumps({name: figures}, indent=2), flush=True)
    equal = {
        "serial_pins": through_pins(design, x_test[:serial_rows]),
        "netlist": as_netlist(design, x_test[:netlist_rows]),
    }
    print(json.dumps({name: {"equals_golden": equal}}), flush=True)
    return figures["ok"] and all(equal.values())


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    passed = [case(name) for name in sys.argv[1:] or USUAL]
    sys.exit(not all(passed))
