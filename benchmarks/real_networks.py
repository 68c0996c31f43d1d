"""Measures the figures of docs/results.md for the zoo, and for three trained networks.

    python benchmarks/real_networks.py DATA [PART...]

DATA holds cifar10/, kvasir/ and co2.csv. Models, designs and figures go to benchmarks/out; a model
that is there already is not trained again. The variable ZOO, such as "resnet8 vgg16", limits the
zoo's parts to those networks.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import OUT, Figures, chosen, equal_outputs, metered, run_parts, trained
from numpy.typing import ArrayLike
from zoo_models import REDUCED, untrained_zoo_model

import tinyde_hls
from tinyde_hls import Dataset
from tinyde_hls.data import read_data_for
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.batches import run_golden
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.ir.arrays import Array
from tinyde_hls.model_io.checkpoint import read_checkpoint
from tinyde_hls.nn.zoo import ZOO
from tinyde_hls.passes.pipeline import prepare
from tinyde_hls.quantize.lowering import quantize
from tinyde_hls.tools import gxx, verilator

FULL_SHAPES = {"mlp": (8,), "lstm": (1, 52), "tiny-cnn": (1, 28, 28), "lenet5": (1, 28, 28)}
SERIES_TRAINING_SHARE = 0.8
SERIES_WINDOW = 52
CYCLES = ("interval_cycles", "latency_cycles")


def zoo_full_size(_: Path) -> Figures:
    """Untrained, with M=8 and 8 bits."""
    figures: Figures = {}
    model, folder = OUT / "zoo.pt", OUT / "zoo"
    for name in chosen("ZOO", ZOO):
        x = untrained_zoo_model(name, FULL_SHAPES.get(name, (3, 32, 32)), 1.0, 8, model)
        shutil.rmtree(folder, ignore_errors=True)
        usage = metered("generate", model, "--bits=8", "-o", folder)

        design = open_design(folder)
        gxx.check(folder / "hls")
        verilator.lint(rtl_sources(design, with_probe=False), design.top)
        exact, fixed = (
            tinyde_hls.predict(folder, Dataset(x[:4]), engine=engine)["members"]
            for engine in ("float", "golden")
        )
        source = read_checkpoint(model)
        wide = quantize(replace(source, graph=prepare(source.graph, 8)), x, 16)
        figures[name] = {
            "weights": sum(t.rows.size for t in design.tables if t.name.endswith("_weights")),
            "multiply_adds": design.graph.multiply_adds,
            "generate": usage,
            "error_at_8_bits": _error(fixed, exact),
            "error_at_16_bits": _error(run_golden(wide, x[:4])["members"], exact),
        }
        print(name, figures[name], file=sys.stderr, flush=True)
    return figures


def zoo_trained(data: Path) -> Figures:
    """At full size, the classifiers that track float worst when untrained, after one epoch."""
    figures: Figures = {}
    test = np.load(data / "cifar10/test.npz")
    images = Dataset(test["x"][:500], test["y"][:500])
    for name in chosen("ZOO", ("shufflenet-v2", "mobilenet-v2", "vgg19")):
        recipe = ("--arch", name, "--M", 1, "--epochs", 1)
        model = trained(f"one_epoch_{name}", "--data", data / "cifar10/train_0.npz", *recipe)
        folder = tinyde_hls.generate(model, OUT / "one_epoch", bits=8).path
        exact, fixed = (tinyde_hls.predict(folder, images, engine=e) for e in ("float", "golden"))
        figures[name] = {
            "error_at_8_bits": _error(fixed["members"], exact["members"]),
            "accuracy": [float(np.mean(found["label"] == images.y)) for found in (exact, fixed)],
        }
        print(name, figures[name], file=sys.stderr, flush=True)
    return figures


def zoo_reduced(_: Path) -> Figures:
    figures: Figures = {}
    for name in chosen("ZOO", REDUCED):
        shape, width = REDUCED[name]
        untrained_zoo_model(name, shape, width, 2, OUT / "reduced.pt")
        design = tinyde_hls.generate(OUT / "reduced.pt", OUT / "reduced")
        checks = tinyde_hls.verify(design.path).checks
        figures[name] = {"failures": [check.failure for check in checks if check.failure]}
        print(name, figures[name], file=sys.stderr, flush=True)
    return figures


def resnet8(data: Path) -> Figures:
    test = np.load(data / "cifar10/test.npz")
    return _measure(_resnet8_model(data), Dataset(test["x"], test["y"]), ["accuracy"], simulated=20)


def _resnet8_model(data: Path) -> Path:
    images = ("--data", data / "cifar10/train_0.npz")
    recipe = ("--arch", "resnet8", "--M", 1, "--epochs", 9)
    single = trained("resnet8_single", *images, *recipe)
    growth = ("--from", single, "--mode", "two-phase", "--M", 8, "--epochs", 1)
    return trained("resnet8", *images, *growth)


def unet(data: Path) -> Figures:
    recipe = ("--arch", "unet", "--arch-args", '{"width": 0.0625}', "--M", 5, "--epochs", 8)
    model = trained("kvasir", "--data", data / "kvasir/train.npz", *recipe)
    test = np.load(data / "kvasir/test.npz")
    return _measure(model, Dataset(test["x"], test["y"]), ["miou", "pixel_accuracy"], simulated=3)


def lstm(data: Path) -> Figures:
    """Forecasts the last fifth of the weeks, each from the year before it."""
    model = co2_model(data)
    signature = open_design(tinyde_hls.generate(model, OUT / "co2").path).signature
    test = read_data_for(OUT / "co2_future.csv", signature, target=None, labels="required")
    return _measure(model, test, ["rmse"], simulated=20) | {"rmse_of_no_change": _rms(test.y)}


def co2_model(data: Path) -> Path:
    recipe = ("--window", SERIES_WINDOW, "--arch", "lstm", "--M", 5, "--epochs", 15)
    return trained("co2", "--data", co2_files(data)[0], *recipe)


def co2_files(data: Path) -> tuple[Path, Path]:
    """The weeks to train on, and those to test on with the year before them."""
    header, *weeks = (data / "co2.csv").read_text().splitlines(keepends=True)
    cut = int(SERIES_TRAINING_SHARE * len(weeks))
    past, future = OUT / "co2_past.csv", OUT / "co2_future.csv"
    past.write_text("".join([header, *weeks[:cut]]))
    future.write_text("".join([header, *weeks[cut - SERIES_WINDOW - 1 :]]))
    return past, future


def _rms(values: ArrayLike | None) -> float:
    return float(np.sqrt(np.mean(np.square(np.asarray(values)))))


def _error(found: Array, exact: Array) -> float:
    return _rms(found - exact) / float(exact.std())


def _measure(model: Path, test: Dataset, metrics: list[str], *, simulated: int) -> Figures:
    design = tinyde_hls.generate(model, model.with_suffix(""), bits=8, outputs="all")
    quality = tinyde_hls.report(design.path, test).quality
    golden, cpp, rtl = (
        tinyde_hls.predict(design.path, Dataset(test.x[:simulated]), engine=engine)
        for engine in ("golden", "cpp", "rtl")
    )
    return {metric: quality[metric] for metric in metrics} | {
        "every_bit_equal": equal_outputs(golden, cpp) and equal_outputs(golden, rtl),
        "entropy_or_variance_shape": rtl.get("entropy", rtl.get("variance", np.empty(0))).shape,
        "measured": {key: int(rtl[key]) for key in CYCLES},
        "design.json": {key: design.description[key] for key in (*CYCLES, "estimate")},
    }


if __name__ == "__main__":
    run_parts(__doc__, [zoo_full_size, zoo_trained, zoo_reduced, resnet8, unet, lstm])
