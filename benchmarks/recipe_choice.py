"""Compares the options for diversity on validation data, which is how `train`'s default was chosen.

    python benchmarks/recipe_choice.py DATA [PART...]

DATA holds mnist/, cifar10/, camvid/ and kvasir/. No test set is read. The networks learn the first
seven classes; the other three are near foreign data, and patches of road scenes and colonoscopy
images are far foreign data.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import OUT, Figures, chosen, kept, run_parts

import tinyde_hls
from tinyde_hls import Dataset, ModelOptions
from tinyde_hls.ir.arrays import Array
from tinyde_hls.reporting.metrics import auroc, class_nll

KNOWN_CLASSES, MEMBERS, HELD_OUT = 7, 5, 2000
CANDIDATES: dict[str, dict[str, Any]] = {
    "plain": {"outliers": 0},
    "bootstrap": {"outliers": 0, "bootstrap": True},
    "norms": {"outliers": 0, "norms": ("layer", "instance", "group", "batch")},
    "shift": {"outliers": 0, "augment": ("shift",)},
    "outliers_0.03": {"outliers": 0.03},
    "outliers_0.1": {"outliers": 0.1},
    "outliers_0.3": {"outliers": 0.3},
    "outliers_1": {"outliers": 1.0},
}


def choice_on_mnist(data: Path) -> Figures:
    rows = np.load(data / "mnist/train.npz")
    return _compare(data, "mnist", rows["x"][:16_000], rows["y"][:16_000], ModelOptions("tiny-cnn"))


def choice_on_cifar(data: Path) -> Figures:
    rows, options = np.load(data / "cifar10/train_0.npz"), ModelOptions("resnet8", {"width": 0.5})
    return _compare(data, "cifar", rows["x"], rows["y"], options)


def _compare(data: Path, name: str, x: Array, y: Array, options: ModelOptions) -> Figures:
    known, held = y < KNOWN_CLASSES, np.arange(len(y)) < HELD_OUT
    training, validation = (Dataset(x[known & part], y[known & part]) for part in (~held, held))
    foreign = {"near": x[held & ~known], "far": _patches(data, x.shape[1:])}

    def measure(candidate: str) -> Figures:
        model = OUT / f"choice_{name}.pt"
        tinyde_hls.train(
            training, model, members=MEMBERS, epochs=3, options=options, **CANDIDATES[candidate]
        )
        familiar, labels = tinyde_hls.predict(model, validation), np.asarray(validation.y)
        figures: Figures = {
            "accuracy": np.mean(familiar["label"] == labels),
            "nll": class_nll(familiar["mean"][np.arange(len(labels)), labels]),
        }
        for kind, images in foreign.items():
            found = tinyde_hls.predict(model, Dataset(images))
            for score in ("mutual_information", "entropy"):
                figures[f"{kind} {score}"] = auroc(familiar[score], found[score])
        return figures

    names = chosen("CANDIDATES", CANDIDATES)
    return {one: kept(f"choice_{name}_{one}", partial(measure, one)) for one in names}


def _patches(data: Path, shape: tuple[int, ...]) -> Array:
    channels, rows, columns = shape
    scenes = (np.load(data / f"{name}/train.npz")["x"][:350] for name in ("camvid", "kvasir"))
    return np.concatenate([x[:, :channels, ::2, ::2][..., :rows, :columns] for x in scenes])


if __name__ == "__main__":
    run_parts(__doc__, [choice_on_mnist, choice_on_cifar])
