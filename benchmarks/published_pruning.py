"""Trains a full-size Bayesian network on a GPU, prunes it as published, and scores both.

    python benchmarks/published_pruning.py vgg16 cifar-10-python.tar.gz
    python benchmarks/published_pruning.py vgg16 cifar-100-python.tar.gz
    python benchmarks/published_pruning.py alexnet IMAGENET

IMAGENET has the folders train/ and val/, each with a subfolder for every class. Its images are
resized into files in benchmarks/out, which take 200 GB. The same command resumes a run.
"""

import argparse
import logging
from pathlib import Path
from typing import Any

import numpy as np
from measuring import OUT

import tinyde_hls
from tinyde_hls import Dataset, ModelOptions
from tinyde_hls.atomic import replacing
from tinyde_hls.data import Data
from tinyde_hls.data.image_folders import labelled_files, read_image
from tinyde_hls.ir.arrays import Shape

SAMPLES, RATIO = 8, 0.758
EPOCHS = {"vgg16": 200, "alexnet": 90}


def main(arguments: argparse.Namespace) -> None:
    name = f"{arguments.arch}_{arguments.data.name.partition('.')[0]}"
    training: Data = arguments.data
    test: Data = arguments.data
    if arguments.arch == "alexnet":
        shape = (3, arguments.size, arguments.size)
        training, test = (_on_disk(arguments.data / part, shape, name) for part in ("train", "val"))
    epochs = arguments.epochs or EPOCHS[arguments.arch]
    recipe: dict[str, Any] = {"recipe": "cifar", "gpu": not arguments.cpu}
    model = OUT / f"{name}.pt"
    if not model.exists():
        options = ModelOptions(arguments.arch, {"width": arguments.width}, task="classification")
        recipe |= {"epochs": epochs}
        tinyde_hls.train(
            training, model, members=SAMPLES, bayesian=True, resume=True, options=options, **recipe
        )
    recipe |= {"epochs": -(-epochs // 10), "ratio": arguments.ratio, "validation": test}
    result = tinyde_hls.prune(model, training, OUT / f"{name}_pruned.pt", **recipe)
    first, last = (result.rounds[at].figures["accuracy"] for at in (0, -1))
    print(f"{result.summary()} The accuracy went from {first:.2%} to {last:.2%}.")


def _on_disk(folder: Path, shape: Shape, name: str) -> Dataset:
    """ImageNet does not fit in memory, so its pixels are mapped from a file."""
    (files, labels), path = labelled_files(folder), OUT / f"{name}_{folder.name}_{shape[1]}.npy"
    if not path.exists():
        with replacing(path) as partial:
            x = np.lib.format.open_memmap(partial, "w+", np.uint8, (len(files), *shape))
            for row, file in enumerate(files):
                x[row] = read_image(file, shape)
            x.flush()
    return Dataset(np.load(path, mmap_mode="r"), labels)


def parse(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch", choices=EPOCHS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ratio", type=float, default=RATIO)
    trial = parser.add_argument_group("for a small trial")
    trial.add_argument("--cpu", action="store_true")
    trial.add_argument("--epochs", type=int)
    trial.add_argument("--width", type=float, default=1)
    trial.add_argument("--size", type=int, default=224, help="of ImageNet's images")
    return parser.parse_args(words)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tinyde_hls").setLevel(logging.INFO)
    main(parse())
