import json
import shutil

import numpy as np
import pytest
from networks import inputs

import tinyde_hls
from tinyde_hls import Dataset
from tinyde_hls.cli.main import main


@pytest.fixture(scope="module")
def reported(cnn_checkpoint, tmp_path_factory):
    """Two designs, with reports on labels that the float model gets right."""
    folder, x = tmp_path_factory.mktemp("designs"), inputs((2, 9, 8), 200, seed=1)
    np.savez(folder / "test.npz", x=x, y=tinyde_hls.predict(cnn_checkpoint, Dataset(x))["label"])
    paths = [tinyde_hls.generate(cnn_checkpoint, folder / f"b{n}", bits=n).path for n in (12, 2)]
    tinyde_hls.compare(paths, folder / "first.html", data=folder / "test.npz")
    return folder


@pytest.fixture(autouse=True)
def folder(reported, tmp_path, monkeypatch):
    shutil.copytree(reported, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("b12 b2", 0),
        ("b12 b2 --max-regression accuracy=0.005", 1),
        ("b12 b2 --max-regression Accuracy=99% --max-regression lut=0", 0),
        ("b2 b12 --max-regression accuracy=0 nll=0", 0),
        ("b2 b12 --max-regression lut=5%", 1),
        ("b12 b12 --max-regression auroc=0 interval=0", 0),
    ],
)
def test_a_regression_fails_the_job(command, status, folder, capsys):
    assert main(["compare", *command.split()]) == status
    assert ("FAIL" in capsys.readouterr().out) == bool(status)
    assert ("Regressions" in (folder / "compare.html").read_text()) == bool(status)


def test_figures_are_the_reports_and_area_has_one_source(folder):
    def synthesized(name, luts):
        usage = {"lut": luts, "ff": 0, "dsp": 0, "bram18": 0}
        record = {"format_version": 1, "family": "xc7", "usage": usage}
        (folder / name / "synth.json").write_text(json.dumps(record))
        return tinyde_hls.compare(["b12", "b2"])

    report, facts = (
        json.loads((folder / f"b2/{n}.json").read_text()) for n in ("report", "design")
    )
    one = synthesized("b2", 7)
    assert (one.area_source, one.designs[1].cost["lut"]) == ("estimated", facts["estimate"]["lut"])
    assert one.designs[1].quality["nll"] == report["quality"]["nll"]["fixed_point"]
    auroc = report["shifts"]["noise"]["auroc"]["mutual_information"]["fixed_point"]
    assert one.designs[1].quality["auroc"] == auroc
    both = synthesized("b12", 9)
    assert (both.area_source, [d.cost["lut"] for d in both.designs]) == ("by Yosys", [9, 7])


def test_reports_on_different_data_are_refused(capsys):
    tinyde_hls.report("b2", Dataset(inputs((2, 9, 8), 200, seed=2), np.zeros(200, int)))
    assert main(["compare", "b12", "b2"]) == 2
    assert "on different data" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "report", "message"),
    [
        ("b12", None, "at least two"),
        ("b12 b2 -o b2/design.json", None, "ends in .html"),
        ("b12 b2 --ood test.npz", None, "needs --data"),
        ("b12 b2 --max-regression rmse=1", None, "no figure 'rmse'. Limit one of accuracy"),
        ("b12 b2 --max-regression lut=few", None, "not an amount"),
        ("b12 b2 --max-regression lut", None, "not FIGURE=LIMIT"),
        ("b12 b2", "", "is damaged"),
        ("b12 b2", '{"format_version": 1}', "is damaged"),
        ("b12 b2", '{"format_version": 99}', "later release"),
    ],
)
def test_bad_input(command, report, message, folder, capsys):
    if report is not None:
        (folder / "b2/report.json").write_text(report)
    assert main(["compare", *command.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (folder / "compare.html").exists()
