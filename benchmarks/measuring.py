"""What the benchmarks share."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from tinyde_hls.ir.arrays import Array

OUT = Path(__file__).resolve().parent / "out"

Figures = dict[str, object]


def run_parts(description: str | None, parts: Sequence[Callable[[Path], Figures]]) -> None:
    """Runs the parts named on the command line, or all, and keeps each one's figures as JSON."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(by_name))
    arguments = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    for name in arguments.parts or by_name:
        text = json.dumps({name: by_name[name](arguments.data)}, indent=2, default=asdict)
        (OUT / f"{name}.json").write_text(text + "\n")
        print(text, flush=True)


def cli(*arguments: object) -> float:
    """Runs a command as a user would. Returns its seconds, Python's start included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "tinyde_hls.cli.main", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def equal_outputs(expected: dict[str, Array], found: dict[str, Array]) -> bool:
    return all(np.array_equal(array, found[name]) for name, array in expected.items())
