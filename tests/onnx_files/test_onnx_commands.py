"""ONNX files as the MODEL of a command."""

import numpy as np
import pytest
import torch
from networks import eager_members, inputs, random_ensemble, tracking_error
from onnx_graphs import exported
from onnx_modules import Mobile, Recurrent, Segmenter, classifier, randomized

import tinyde_hls
from tinyde_hls import Dataset
from tinyde_hls.cli.main import main

X = inputs((2, 5, 4))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("data.npz", x=X, y=np.arange(len(X)) % 4)


def run(command):
    return main(command.split())


def write_members(exporter):
    """a.onnx and b.onnx, which differ in their norm. Returns their outputs for X."""
    module, outputs = randomized(classifier()), []
    for path in ("a.onnx", "b.onnx"):
        module[1].weight.data.uniform_(0.5, 1.5)
        exported(path, module, torch.from_numpy(X[:1]), exporter)
        outputs.append(eager_members(module, X)[0])
    return outputs


@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
@pytest.mark.parametrize("build", [Mobile, Segmenter, Recurrent])
def test_the_golden_model_of_a_file_tracks_its_module(build):
    x = inputs(build.shape, 16)
    module = random_ensemble(build, x, 1)
    exported("a.onnx", module, torch.from_numpy(x[:1]), "torchscript")
    np.save("x.npy", x)
    assert run("generate a.onnx --data x.npy --bits 12") == 0
    assert tracking_error("build", module, x) < 0.02


def test_several_files_are_the_members_of_one_ensemble():
    expected = write_members("torchscript")
    assert run("generate a.onnx b.onnx --data data.npz --bits 12") == 0
    found = tinyde_hls.predict("build", Dataset(X))["members"]
    np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())


def test_members_with_folded_norms_are_refused_with_the_cause(capsys):
    write_members("torchscript, folding")
    assert run("generate a.onnx b.onnx --data data.npz") == 2
    message = capsys.readouterr().err
    assert "differ in the weight of layer" in message
    assert message.count("folded norms into the weights") == 1


def test_generate_trains_the_members_that_a_file_lacks():
    first, _ = write_members("torchscript")
    assert run("generate a.onnx --data data.npz --M 2 --bits 12") == 0
    members = tinyde_hls.predict("build", Dataset(X))["members"]
    np.testing.assert_allclose(members[0], first, atol=0.02 * np.abs(first).max())
    assert np.abs(members[1] - first).max() > 0.1


def test_train_gives_members_to_a_file_with_folded_norms(capsys):
    first, _ = write_members("torchscript, folding")
    assert run("train --from a.onnx --data data.npz --M 3 --mode two-phase --epochs 1 -o m.pt") == 0
    assert "folded norms into the weights" in capsys.readouterr().err
    members = tinyde_hls.predict("m.pt", Dataset(X))["members"]
    np.testing.assert_allclose(members[0], first, atol=1e-4)
    assert np.abs(members[1] - members[2]).max() > 1e-2
