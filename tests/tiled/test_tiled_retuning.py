"""Other weights and tables for a tiled design, with no synthesis."""

import json
import re
import shutil
import zlib
from collections import OrderedDict

import numpy as np
import pytest
import torch
from networks import (
    bayesian_checkpoint,
    compile_module,
    inputs,
    random_ensemble,
    small_mlp,
    tracking_error,
)
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.cli.main import main
from tinyde_hls.design.folder import MEMORY_IMAGE, open_design
from tinyde_hls.verification import tiled

X = inputs((5,))
OPTIONS = {"style": "tiled", "device": "pynq-z2,dsp=64", "clock": 150, "name": "first"}


def ensemble(seed, gain=1.0, build=small_mlp, members=2):
    module = random_ensemble(build, X, members, seed=seed)
    with torch.no_grad():
        for parameter in [*module.parameters()][-2:]:
            parameter *= gain
    return module


def saved(module, folder, head="logits"):
    return tinyde_hls.save(module, folder / "other.pt", calibration=X, head=head)


def hardware(folder):
    """Without the comments, which name the layers."""
    files = folder.glob("rtl/*")
    return {path.name: re.sub("//.*", "", path.read_text()) for path in files}


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiled")
    return compile_module(ensemble(0, 8), X, folder, coverage=0.9, outputs="all", **OPTIONS)


def test_a_classifier_with_smaller_logits_runs_on_the_same_hardware(design, tmp_path, caplog):
    module = ensemble(1)
    model = saved(module, tmp_path)
    alone = tinyde_hls.generate(model, tmp_path / "alone", outputs="all", **OPTIONS).path
    assert (
        open_design(alone).graph.head.fraction_bits > open_design(design).graph.head.fraction_bits
    )

    new = tmp_path / "new"
    assert main(["retune", str(design), str(model), "-o", str(new)]) == 0
    assert hardware(new) == hardware(design)
    assert (new / MEMORY_IMAGE).read_bytes() != (design / MEMORY_IMAGE).read_bytes()
    assert tracking_error(new, module, X) < 0.05
    golden, rtl = (tinyde_hls.predict(new, Dataset(X), engine=e) for e in ("golden", "rtl"))
    assert all(np.array_equal(golden[name], rtl[name]) for name in golden)
    reject = json.loads((new / "design.json").read_text())["output"]["reject"]
    assert reject["coverage"] == 1 - golden["reject"].mean() != 0.9
    assert "The reject threshold is in the hardware" in caplog.text


def test_other_layers_fit_too_and_the_way_back_is_open(design, tmp_path):
    def shallow():
        return nn.Sequential(nn.Linear(5, 20), nn.BatchNorm1d(20), nn.ReLU(), nn.Linear(20, 2))

    module = ensemble(2, build=shallow, members=3)
    new = tinyde_hls.retune(design, saved(module, tmp_path), tmp_path / "new").path
    back = tinyde_hls.retune(new, design / "model.pt", tmp_path / "back", data=Dataset(X))
    assert hardware(new) == hardware(design) == hardware(back.path)
    assert (back.path / MEMORY_IMAGE).read_bytes() == (design / MEMORY_IMAGE).read_bytes()


@pytest.mark.parametrize("head", ["values", "mean-variance"])
def test_a_regressor_keeps_its_hardware(tmp_path, head):
    options = OPTIONS | {"scores": ["epistemic"], "latency": 5000}
    design = compile_module(ensemble(0, 8), X, tmp_path, head=head, **options)
    module = ensemble(1)
    new = tinyde_hls.retune(design, saved(module, tmp_path, head), tmp_path / "new").path
    assert hardware(new) == hardware(design) and tracking_error(new, module, X) < 0.05
    other = {"values": (4, "mean-variance"), "mean-variance": (1, "values")}[head]
    model = saved(ensemble(1, 0.1, build=lambda: small_mlp(other[0])), tmp_path, other[1])
    with pytest.raises(InputError, match=f"Its last layer has {other[0]} outputs, and not 2"):
        tinyde_hls.retune(design, model, new)


def with_tanh():
    return nn.Sequential(nn.Linear(5, 6), nn.BatchNorm1d(6), nn.Tanh(), nn.Linear(6, 2))


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (lambda: ensemble(1, 200), r"outputs as large as \d+, and the head takes up to \d+"),
        (lambda: ensemble(1, build=with_tanh), r"an array with CURVE_BITS = \d+ and not 0"),
        (lambda: ensemble(1, build=lambda: small_mlp(3)), "the outputs 3, and not 2"),
        (lambda: ensemble(1, members=1), "1 members, and not 2"),
    ],
)
def test_a_model_that_needs_other_hardware_is_refused(design, tmp_path, module, cause):
    with pytest.raises(InputError, match=f"does not fit the hardware .*{cause}.* Generate a new"):
        tinyde_hls.retune(design, saved(module(), tmp_path), tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("part", ["array", "design_id"])
def test_hardware_from_another_release_is_refused(design, tmp_path, part):
    folder = shutil.copytree(design, tmp_path / "build")
    facts = json.loads((folder / "design.json").read_text())
    facts["memory"][part] = {"array": {"lanes": 1}, "design_id": 7}[part]
    (folder / "design.json").write_text(json.dumps(facts))
    with pytest.raises(InputError, match="from another release"):
        tinyde_hls.retune(folder, folder / "model.pt", tmp_path / "new")


def test_what_only_a_reloadable_design_has_is_refused(design, tmp_path):
    with pytest.raises(InputError, match="Drop --coverage"):
        tinyde_hls.retune(design, design / "model.pt", tmp_path / "new", coverage=0.5)
    with pytest.raises(InputError, match="also an input"):
        tinyde_hls.retune(design, design / "model.pt", design)
    with pytest.raises(InputError, match=r"is tiled.* `tinyde-hls retune`"):
        tinyde_hls.predict(design, Dataset(X), tables=design / MEMORY_IMAGE)


def test_a_host_in_c_can_check_the_image(design):
    header, image = (
        (design / "host/first_registers.h").read_text(),
        (design / MEMORY_IMAGE).read_bytes(),
    )
    assert f"FIRST_IMAGE_BYTES {len(image)}u" in header
    assert f"FIRST_IMAGE_CRC32 {zlib.crc32(image[64:]):#010x}u" in header


def test_verify_records_only_the_rows_that_it_simulates(design, tmp_path, monkeypatch):
    monkeypatch.setattr(tiled, "_CYCLES", 4 * open_design(design).latency)
    for check in ("check_rtl", "check_protocol"):  # the C++ alone shows the count
        monkeypatch.setattr(tiled.TiledVerifier, check, lambda *_: None)
    folder = shutil.copytree(design, tmp_path / "build")
    assert tinyde_hls.verify(folder, Dataset(X)).checks[0].detail.startswith("4 of 4 equal")
    assert json.loads((folder / "verify.json").read_text())["rows"] == 2


def renamed(module):
    return nn.Sequential(OrderedDict((f"new{n}", layer) for n, layer in enumerate(module)))


def test_a_model_needs_none_of_the_design_s_layers_and_is_told_its_cycles(tmp_path):
    design = compile_module(ensemble(0, 8), X, tmp_path, layer_bits={"3": 6}, **OPTIONS)
    model = saved(ensemble(1, build=lambda: renamed(small_mlp())), tmp_path)
    result = tinyde_hls.retune(design, model, tmp_path / "new")
    facts = json.loads((result.path / "design.json").read_text())
    assert facts["layer_bits"] == {} and hardware(result.path) == hardware(design)
    assert f"in about {facts['latency_cycles']:,} cycles" in result.summary()


@pytest.mark.parametrize("bits", [None, 6])
def test_results_are_widened_for_the_new_model_unless_the_width_was_set(tmp_path, caplog, bits):
    def build():
        hidden = [[nn.Linear(n, 16), nn.BatchNorm1d(16), nn.ReLU()] for n in (8, 16)]
        return nn.Sequential(*hidden[0], *hidden[1], nn.Linear(16, 3)).eval()

    torch.manual_seed(0)
    x = inputs((8,), 300)
    x[:3] *= 60  # so that 8 bits leave the other rows few codes
    design = compile_module(build(), x, tmp_path, bits=bits, **OPTIONS)
    model = tinyde_hls.save(renamed(build()), tmp_path / "other.pt", calibration=x, head="logits")
    caplog.clear()
    new = tinyde_hls.retune(design, model, tmp_path / "new").path
    widened = {one["layer"] for one in json.loads((new / "design.json").read_text())["widened"]}
    assert hardware(new) == hardware(design) and bool(widened) == (bits is None)
    assert all(name.startswith("new") for name in widened)
    assert caplog.text.count("generate a new design from it") == (bits is not None)


def test_a_bayesian_design_keeps_its_seed(tmp_path):
    model = bayesian_checkpoint(small_mlp, X, tmp_path, samples=2)
    design = tinyde_hls.generate(model, tmp_path / "build", style="tiled", seed=7).path
    new = tinyde_hls.retune(design, model, tmp_path / "new").path
    assert (new / MEMORY_IMAGE).read_bytes() == (design / MEMORY_IMAGE).read_bytes()
