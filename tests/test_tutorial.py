import csv
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np

from tinyde_hls.cli.main import main

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()


def accuracy(table, data):
    with Path(table).open(encoding="utf-8-sig") as file:
        return np.mean([int(row["label"]) for row in csv.DictReader(file)] == np.load(data)["y"])


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "net", raising=False)
    for name, source in re.findall(r"Save this as `(.+?)`.*?```python\n(.*?)```", TUTORIAL, re.S):
        Path(name).write_text(source)
    for line in "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.S)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(*arguments)
        else:
            assert main(arguments) == 0, line
    assert accuracy("results.csv", "test.npz") > 0.9
    assert accuracy("retuned.csv", "dim.npz") > 0.95
