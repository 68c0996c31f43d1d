"""``tinyde-hls demo``."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from tinyde_hls.commands.arguments import File, writing
from tinyde_hls.commands.doctor import doctor
from tinyde_hls.commands.generate import generate
from tinyde_hls.commands.generated import Generated
from tinyde_hls.commands.report import report
from tinyde_hls.commands.train import train
from tinyde_hls.commands.verify import verify
from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Array
from tinyde_hls.reporting.report import Report
from tinyde_hls.verification.outcome import Verification

_log = logging.getLogger("tinyde_hls")

_MEMBERS = 8
_TRAINING_FILE = "digits_train.npz"  # also marks a folder as the demo's


@dataclass(frozen=True)
class Demo:
    design: Generated
    verification: Verification
    report: Report


def demo(output: File = "demo") -> Demo:
    """Train on scikit-learn's digits, generate with M=8, verify and report, all in ``output``.

    Missing tools are first downloaded from conda-forge, with a notice.
    """
    folder = Path(output)
    if any(folder.glob("*")) and not (folder / _TRAINING_FILE).exists():
        raise InputError(f"{folder} exists and is not from the demo. Choose another with -o.")
    if not doctor().ok:
        _log.warning("Downloading the missing tools from conda-forge (up to 1.6 GB on disk)")
        doctor(install=True)

    digits = load_digits()
    x, y = digits.images[:, None], digits.target
    x_train, x_test, y_train, y_test = train_test_split(x, y, random_state=0, stratify=y)
    training = _save(folder / _TRAINING_FILE, x=x_train, y=y_train)
    test = _save(folder / "digits_test.npz", x=x_test, y=y_test)
    shuffled = _save(folder / "shuffled.npz", x=np.random.default_rng(0).permuted(x_test, axis=3))

    model = train(training, folder / "model.pt", members=_MEMBERS, arch="mlp")
    design = generate(model, folder / "build", members=_MEMBERS)
    return Demo(design, verify(design.path, test), report(design.path, test, ood=shuffled))


def _save(path: Path, **arrays: Array) -> Path:
    with writing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    return path
