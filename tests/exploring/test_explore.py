"""`explore` from end to end, on tiny networks. The printed commands are run as a user would."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from networks import bayesian_checkpoint, inputs, small_mlp
from scipy.special import logsumexp
from sklearn.metrics import roc_auc_score
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset
from tinyde_hls.cli.main import main
from tinyde_hls.data import Signature, read_data_for
from tinyde_hls.exploring import networks
from tinyde_hls.exploring.rows import as_saved
from tinyde_hls.model_io.checkpoint import read_checkpoint
from tinyde_hls.training.upgrade.cache import Cache

QUICK = {"members": 2, "epochs": 1, "bits": 8, "style": "folded"}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blobs(count, seed):
    """Three classes that overlap, named by numbers that are not their indices."""
    y = np.arange(count) % 3
    return inputs((12,), count, seed) + 2 * np.eye(12, dtype=np.float32)[y], np.array([2, 1, 7])[y]


def assert_commands_reproduce(point, matched_at=None):
    """From the plain network on: a trained model is deleted first."""
    lines = [shlex.split(line)[1:] for line in point["commands"]]
    if lines[0][0] == "train":
        Path(lines[0][-1]).unlink()
    for words in lines:
        assert main(words) == 0
    generate = next(words for words in lines if words[0] == "generate")
    design = Path(generate[-1])

    def built():
        facts = json.loads((design / "design.json").read_text())
        return {name: facts[name] for name in point["build"]}

    assert built() == point["build"]
    report = json.loads((design / "report.json").read_text())
    for name, figure in point["figures"].items():
        if name != "auroc":
            found = report["quality"][name]["fixed_point"]
            assert figure["value"] == (None if found is None else pytest.approx(found, rel=1e-5))
        elif point["score"] != "energy":
            sets = [*report["foreign"].values(), *report["shifts"].values()]
            each = (one["auroc"][point["score"]]["fixed_point"] for one in sets)
            expected = np.mean([0.5 if value is None else value for value in each])
            assert figure["value"] == pytest.approx(expected)
    if matched_at:
        assert main([*generate, "--interval", str(matched_at)]) == 0
        assert built() == point["matched"]
    return design


def points_of(folder="explore"):
    record = json.loads(Path(folder, "explore.json").read_text())
    return record, {point["name"]: point for point in record["points"]}


def rows_in(name, folder="explore"):
    return {row.tobytes() for row in np.load(f"{folder}/rows/{name}.npz")["x"]}


@pytest.mark.slow
def test_a_classifier_and_the_commands_that_it_prints(capsys, monkeypatch):
    for name, (x, y) in {"train": blobs(300, 0), "unseen": blobs(150, 1)}.items():
        np.savez(name, x=x, y=y)
    np.save("far <b>.npy", 2 * inputs((12,), 90, 2))
    tinyde_hls.train("train.npz", "net.pt", arch="mlp", members=1, epochs=5)
    caches, make = [], Cache.__init__
    monkeypatch.setattr(Cache, "__init__", lambda *a, **k: caches.append(make(*a, **k)))
    command = (
        "explore net.pt --data train.npz --validation unseen.npz --ood 'far <b>.npy' --M 2 3 "
        "--cost 3 --bits 8 6 --style folded --epochs 2 --seed 5 --device pynq-z2,dsp=50 -o 'my run'"
    )
    assert main(shlex.split(command)) == 0
    printed, (record, _) = capsys.readouterr().out, points_of("my run")
    assert len(caches) == 1

    points = record["points"]
    assert [(one["name"], one["bits"]) for one in points if one["bits"] == 8] == [
        (name, 8)
        for name in ("Plain", "Plain, energy", "Plain, temperature", "M=2, cost 3", "M=3, cost 3")
    ]
    assert {one["members"] for one in points if one["bits"] == 6} == {1, 2, 3}
    assert all(one["build"]["estimate"]["dsp"] <= 50 for one in points)
    for number in record["best"].values():
        assert "\n".join(points[number - 1]["commands"]) in printed

    jobs = [rows_in(name, "my run") for name in ("training", "choosing", "reported")]
    assert [len(rows) for rows in jobs] == [300, 50, 100]
    assert len(set.union(*jobs)) == 450
    assert rows_in("calibration", "my run") <= jobs[0]
    page = Path("my run/explore.html").read_text()
    assert page.count("<img") == 3
    assert "far &lt;b&gt;.npy: 30 to choose and 60 to report" in page
    assert "may have been trained" not in page

    assert_commands_reproduce(points[-1], matched_at=record["common_interval"])
    energy = points[1]
    design = assert_commands_reproduce(energy)
    foreign = tinyde_hls.predict(design, "my run/rows/foreign-1.npz")
    logits = np.concatenate([np.load(design / "logits.npz")["members"][0], foreign["members"][0]])
    expected = roc_auc_score(np.arange(160) >= 100, -logsumexp(logits, axis=1))
    assert energy["figures"]["auroc"]["value"] == pytest.approx(expected)


def regression(count=200):
    x = inputs((5,), count)
    return Dataset(x, x[:, 0] + 0.3 * inputs((), count, seed=1))


def plain_regressor():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(5, 6), nn.ReLU(), nn.Linear(6, 1))
    return tinyde_hls.save(module, "net.pt", input_shape=(5,), head="values")


def test_a_regressor_without_a_variance_meets_a_baseline_that_has_one():
    result = tinyde_hls.explore(
        plain_regressor(), regression(), members=2, cost=[3, 4], epochs=1, bits=8
    )
    _, points = points_of()
    assert points["Plain"]["figures"]["nll"]["value"] is None
    assert points["Plain, constant variance"]["figures"]["nll"]["value"] > 0
    assert result.left_out == {"M=2, cost 4": "It is the same network as M=2, cost 3."}
    assert "may have been trained on the measured rows" in result.summary()
    assert not rows_in("training") & (rows_in("choosing") | rows_in("reported"))
    assert points["M=2, cost 3"]["style"] == "unrolled"
    assert_commands_reproduce(points["M=2, cost 3"])


def test_a_segmenter_with_ignored_pixels():
    x = inputs((1, 6, 6), 50)
    y = np.where(x[:, 0] > 1.5, 255, np.where(x[:, 0] > 0.3, 4, 9))
    Path("net.py").write_text(
        "from torch.nn import *\n"
        "class Net(Sequential):\n"
        "    def __init__(self):\n"
        "        super().__init__(Conv2d(1, 3, 3, 1, 1), BatchNorm2d(3), ReLU(), Conv2d(3, 2, 1))\n"
    )
    tinyde_hls.train(
        Dataset(x, y), "net.pt", arch="net.py:Net", members=1, epochs=3, ignore_label=255
    )
    tinyde_hls.explore("net.pt", Dataset(x, y), cost=2, **QUICK)
    point = points_of()[1]["M=2, cost 2"]
    assert list(point["figures"]) == ["miou", "nll", "auroc"]
    assert set(np.load("explore/rows/reported.npz")["y"].ravel()) == {4, 9, 255}
    assert_commands_reproduce(point)


def test_a_time_series_is_measured_on_its_end():
    level = np.sin(np.arange(150) / 3) + inputs((), 150) / 10
    Path("level.csv").write_text("level\n" + "\n".join(map(str, level)))
    tinyde_hls.train("level.csv", "net.pt", arch="mlp", members=1, epochs=1, window=4)
    tinyde_hls.explore("net.pt", "level.csv", cost=2, **QUICK)
    jobs = (
        np.load(f"explore/rows/{name}.npz")["x"] for name in ("training", "choosing", "reported")
    )
    windows = read_data_for("level.csv", Signature.of(read_checkpoint("net.pt")), labels="required")
    np.testing.assert_array_equal(np.concatenate([*jobs]), windows.x)
    assert_commands_reproduce(points_of()[1]["M=2, cost 2"])


def test_an_ensemble_is_tried_as_it_is_on_the_rows_that_its_training_kept_out(monkeypatch):
    data = Dataset(*blobs(400, 0))
    model = tinyde_hls.train(data, "net.pt", arch="mlp", members=3, epochs=1)
    monkeypatch.setattr(networks.Training, "wishes", lambda *_: [])
    result = tinyde_hls.explore(model, data, bits=8, style="folded")
    assert [point.name for point in result.points[-2:]] == ["M=2, as given", "M=3, as given"]
    kept_out = read_checkpoint(model).threshold_sample
    assert rows_in("choosing") | rows_in("reported") == {row.tobytes() for row in kept_out}
    assert "may have been trained" not in result.summary()
    assert_commands_reproduce(points_of()[1]["M=2, as given"])


def test_a_bayesian_network_and_validation_rows_that_are_training_rows(monkeypatch, tmp_path):
    data = Dataset(inputs((5,), 60), np.arange(60) % 2)
    model = bayesian_checkpoint(small_mlp, data.x, tmp_path, samples=2)
    monkeypatch.setattr(networks.Training, "wishes", lambda *_: [])
    result = tinyde_hls.explore(model, data, validation=data, **QUICK)
    assert "40 of the 40 reported inputs are among the training rows" in result.summary()
    assert_commands_reproduce(points_of()[1]["M=2, as given"])


def test_saved_rows_read_back_for_a_model_with_its_channels_last():
    signature = Signature(
        (3, 3, 3), "classification", 2, class_names=("b", "a"), channels_last=True
    )
    rows = read_data_for(Dataset(inputs((3, 3, 3), 3), np.array(["a", "a", "b"])), signature)
    np.savez("rows.npz", **as_saved(rows, signature))
    again = read_data_for("rows.npz", signature)
    np.testing.assert_equal((again.x, again.y), (rows.x, [1, 1, 0]))


@pytest.mark.slow
def test_a_network_that_fits_in_no_folded_design_is_tiled():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(12, 400), nn.ReLU(), nn.Linear(400, 400), nn.BatchNorm1d(400))
    x, y = blobs(300, 0)
    module = module.append(nn.Linear(400, 3)).eval()
    model = tinyde_hls.save(module, "plain.pt", calibration=x, head="logits")
    options = {"members": 2, "epochs": 1, "bits": 8, "device": "pynq-z2,lut=30000,bram18=48"}
    data = Dataset(x, np.arange(len(y)) % 3)
    assert tinyde_hls.explore(model, data, **options).ok
    points = json.loads(Path("explore/explore.json").read_text())["points"]
    assert {(point["members"], point["style"]) for point in points} == {(1, "tiled"), (2, "tiled")}
    assert main(shlex.split(points[0]["commands"][0])[1:]) == 0
    facts = json.loads(Path("explore/design-1/design.json").read_text())
    assert {name: facts[name] for name in points[0]["build"]} == points[0]["build"]


@pytest.mark.slow
def test_the_tiled_style_can_be_asked_for():
    x, y = blobs(300, 0)
    module = nn.Sequential(nn.Linear(12, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3)).eval()
    model = tinyde_hls.save(module, "plain.pt", calibration=x, head="logits")
    tinyde_hls.explore(model, Dataset(x, np.arange(len(y)) % 3), **QUICK | {"style": "tiled"})
    points = json.loads(Path("explore/explore.json").read_text())["points"]
    assert {point["style"] for point in points} == {"tiled"}


def test_a_device_that_nothing_fits_costs_no_training(capsys, monkeypatch):
    monkeypatch.setattr(networks, "planned", None)
    np.savez("data.npz", x=regression().x, y=regression().y)
    command = f"explore {plain_regressor()} --data data.npz --device pynq-z2,lut=50"
    assert main(command.split()) == 1
    for text in (capsys.readouterr().out, Path("explore/explore.html").read_text()):
        assert "Nothing fits pynq-z2,lut=50" in text
        assert "Plain, 4 bits: No design fits" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--M 1 2", "drop the 1"),
        ("--cost 0.5", "1 or more"),
        ("--bits 8 40", "40"),
        ("--epochs 0", "0 epochs"),
        ("--device big", "no device"),
        ("--validation few.npz", "Only 5 rows"),
        ("--validation unlabelled.npy", "no labels"),
        ("--ood one.npy", "at least two"),
        ("-o mine", "no earlier exploration"),
        ("-o net.pt", "not a writable folder"),
        ("--ood earlier/rows/foreign-1.npz -o earlier", "also an input"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(arguments, message, capsys, tmp_path):
    data = regression()
    np.savez("data.npz", x=data.x, y=data.y)
    np.savez("few.npz", x=data.x[:5], y=data.y[:5])
    np.save("unlabelled.npy", data.x)
    np.save("one.npy", data.x[:1])
    for path in map(Path, ("mine/notes", "earlier/explore.json", "earlier/rows/foreign-1.npz")):
        path.parent.mkdir(exist_ok=True)
        shutil.copy("data.npz", path)
    command = f"explore {plain_regressor()} --data data.npz {arguments}"
    before = set(tmp_path.rglob("*"))
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == before
