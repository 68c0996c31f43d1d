"""The pretrained ResNet-20, folded on a KV260: area by Yosys, and cycles by Verilator.

    python benchmarks/dense.py DATA [PART...]

DATA holds cifar10/. Beside it, models/cifar10/ holds Yerlan Idelbayev's resnet20.th, and its
architecture in networks.py. The Verilog must equal the golden model. Figures are kept in
benchmarks/out, and are not measured again.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import OUT, Figures, kept, run_parts

import tinyde_hls
from tinyde_hls import Dataset, ModelOptions
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.simulators import RtlSimulator
from tinyde_hls.verification.stimulus import Stimulus

INTERVAL = 32_890  # what NN2FPGA is reported to reach on this board
MEMBERS, COST = 4, 1.25
NORMALIZE = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TRAINING_ROWS = 2000  # few, as the area depends on the ensemble's shape and not on its quality
FRAMES = 4


def dense_plain(data: Path) -> Figures:
    source, options = _pretrained(data)
    return _measured("dense_plain", source, data, options)


def dense_ensemble(data: Path) -> Figures:
    return _measured("dense_ensemble", _ensemble(data), data, None)


def _pretrained(data: Path) -> tuple[Path, ModelOptions]:
    folder = data.resolve().parent / "models/cifar10"
    options = ModelOptions(f"{folder}/networks.py:ResNet", {"depth": 20})
    return folder / "resnet20.th", replace(options, normalize=NORMALIZE)


def _rows(data: Path) -> Dataset:
    rows = np.load(data / "cifar10/train_0.npz")
    return Dataset(rows["x"][:TRAINING_ROWS], rows["y"][:TRAINING_ROWS])


def _ensemble(data: Path) -> Path:
    model, (source, options) = OUT / "dense_ensemble.pt", _pretrained(data)
    if not model.exists():
        tinyde_hls.train(
            _rows(data), model, source=source, members=MEMBERS, cost=COST, options=options
        )
    return model


def _measured(name: str, model: Path, data: Path, options: ModelOptions | None) -> Figures:
    folder = OUT / name

    def generated() -> Figures:
        facts = tinyde_hls.generate(
            model,
            folder,
            data=_rows(data) if options else None,
            style="folded",
            interval=INTERVAL,
            device="kv260",
            options=options,
        ).description
        keys = ("lanes", "multiply_adds", "estimate", "interval_cycles", "latency_cycles")
        return {key: facts[key] for key in keys}

    def simulated() -> Figures:
        design = open_design(folder)
        stimulus = Stimulus(design, None, most=FRAMES)
        with tempfile.TemporaryDirectory() as workspace:
            simulator = RtlSimulator(design, Path(workspace), len(stimulus))
            if not np.array_equal(simulator.run(stimulus.batches()), stimulus.expected):
                raise SystemExit(f"{name}: the Verilog does not equal the golden model")
        return {"measured_interval": simulator.interval, "measured_latency": simulator.latency}

    figures = kept(name, generated) | kept(f"{name}.cycles", simulated)
    return figures | kept(f"{name}.area", lambda: {"yosys": tinyde_hls.synth(folder).usage})


if __name__ == "__main__":
    run_parts(__doc__, [dense_plain, dense_ensemble])
