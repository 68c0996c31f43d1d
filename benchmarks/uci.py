"""The nine UCI regressions on their standard splits, with `train`'s defaults and M=5.

    python benchmarks/uci.py DATA

DATA holds uci/. The variable SETS, such as "boston wine", limits the run to those. Each split's
figures go to benchmarks/out, and one that is there already is not run again.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measuring import Figures, chosen, kept, run_parts

import tinyde_hls
from tinyde_hls import Dataset, ModelOptions

MEMBERS, BITS = 5, 12
ENGINES = ("float_point", "fixed_point")
# RMSE and NLL: the better of the published Tiny-DE's and Deep Ensembles'.
PUBLISHED = {
    "boston": (2.97, 2.41),
    "concrete": (5.51, 3.06),
    "energy": (1.53, 1.38),
    "kin8nm": (0.07, -1.20),
    "naval": (0.00, -5.63),
    "power": (4.11, 2.79),
    "protein": (3.92, 2.83),
    "wine": (0.64, 0.94),
    "yacht": (1.58, 1.18),
}


def uci(data: Path) -> Figures:
    return {name: _of_set(data, name) for name in chosen("SETS", PUBLISHED)}


def _of_set(data: Path, name: str) -> Figures:
    arrays = np.load(data / f"uci/{name}.npz")
    rows = Dataset(arrays["x"], arrays["y"])
    splits = [
        kept(f"uci_{name}_{split}", partial(_of_split, name, rows, test, split))
        for split, test in enumerate(arrays["test_index"])
    ]
    figures: Figures = {"splits": len(splits)}
    for measure, published in zip(("rmse", "nll"), PUBLISHED[name], strict=True):
        exact, fixed = ([one[measure][engine] for one in splits] for engine in ENGINES)
        figures[measure] = {
            "float": np.mean(exact),
            "fixed": np.mean(fixed),
            "standard_error": np.std(fixed, ddof=1) / np.sqrt(len(fixed)),
            "published": published,
            "met": bool(np.round(np.mean(fixed), 2) <= published),  # to the published digits
        }
    return figures | {"coverage_95": np.mean([one["coverage_95"]["fixed_point"] for one in splits])}


def _of_split(name: str, rows: Dataset, test: np.ndarray, seed: int) -> Figures:
    assert rows.y is not None
    training = Dataset(np.delete(rows.x, test, axis=0), np.delete(rows.y, test))
    sizes = {"hidden": 100} if name == "protein" else {}
    options = ModelOptions(arch="mlp", arch_args=sizes, task="regression")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.pt")
        tinyde_hls.train(training, model, members=MEMBERS, seed=seed, options=options)
        design = tinyde_hls.generate(model, Path(folder, "design"), bits=BITS)
        return dict(tinyde_hls.report(design.path, Dataset(rows.x[test], rows.y[test])).quality)


if __name__ == "__main__":
    run_parts(__doc__, [uci])
