"""What more members do for a forecast and for segmentation.

    python benchmarks/more_members.py DATA [PART...]

DATA holds co2.csv, kvasir/ and camvid/. A run that has left its figures is not repeated.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import OUT, Figures, kept, run_parts
from real_networks import SERIES_WINDOW, co2_files

import tinyde_hls
from tinyde_hls import Dataset, ModelOptions
from tinyde_hls.data import read_data

SEEDS, FORECAST_EPOCHS, WEEKS_AHEAD = 3, 15, 52


def forecast(data: Path) -> Figures:
    """The last fifth of the weeks: one week ahead, and a year ahead on its own predictions."""
    past, future = co2_files(data)
    test = read_data(future, window=SERIES_WINDOW)

    def measure(members: int, seed: int) -> Figures:
        model, folder = OUT / "forecast.pt", OUT / "forecast"
        recipe: dict[str, Any] = {"window": SERIES_WINDOW, "epochs": FORECAST_EPOCHS, "seed": seed}
        tinyde_hls.train(past, model, arch="lstm", members=members, **recipe)
        quality = tinyde_hls.report(tinyde_hls.generate(model, folder).path, future).quality
        figures: Figures = {name: figure.fixed_point for name, figure in quality.items()}
        return figures | {"rmse_of_a_year": _rolled_out(folder, test)}

    table: Figures = {}
    for members in (1, 5, 10):
        runs = [kept(f"forecast_{members}_{s}", partial(measure, members, s)) for s in range(SEEDS)]
        columns = {name: [run[name] for run in runs] for name in runs[0]}
        table[f"M={members}"] = {n: [np.mean(v), np.std(v, ddof=1)] for n, v in columns.items()}
    return table


def _rolled_out(design: Path, test: Dataset) -> float:
    starts = np.arange(0, len(test.x) - WEEKS_AHEAD, 8)
    x, errors = test.x[starts], []
    for week in range(WEEKS_AHEAD):
        change = tinyde_hls.predict(design, Dataset(x))["mean"]
        errors.append(change[:, 0] - np.asarray(test.y)[starts + week])
        x = np.concatenate([x[..., 1:], change[..., None]], axis=-1)
    return float(np.sqrt(np.mean(np.square(np.cumsum(errors, axis=0)))))


def kvasir(data: Path) -> Figures:
    return _segmentation(data, "kvasir", None)


def camvid(data: Path) -> Figures:
    return _segmentation(data, "camvid", 11)


def _segmentation(data: Path, name: str, void: int | None) -> Figures:
    def measure(members: int) -> Figures:
        model = tinyde_hls.train(
            data / name / "train.npz",
            OUT / f"{name}_{members}.pt",
            members=members,
            epochs=8,
            ignore_label=void,
            options=ModelOptions("unet", {"width": 0.0625}),
        )
        design = tinyde_hls.generate(model, model.with_suffix(""))
        return dict(tinyde_hls.report(design.path, data / name / "test.npz", shifts=()).quality)

    return {f"M={count}": kept(f"{name}_{count}", partial(measure, count)) for count in (1, 5)}


if __name__ == "__main__":
    run_parts(__doc__, [forecast, kvasir, camvid])
