"""`--reloadable` and `retune`."""

import json
import re
import subprocess

import numpy as np
import pytest
import torch
from networks import Residual, eager_members, inputs, random_ensemble, small_cnn, small_mlp
from sklearn.datasets import load_digits
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, EnsembleNorm, InputError
from tinyde_hls.cli.main import main
from tinyde_hls.design.folder import open_design
from tinyde_hls.design.table_images import image_of, with_image
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.ir.plain import digest
from tinyde_hls.schedule.registers import START
from tinyde_hls.tools import toolchain, verilator

IMAGES = inputs((2, 9, 8))


def ensemble(build=small_cnn, x=IMAGES, members=4, *, retrained=False, **options):
    module = random_ensemble(build, x, members, **options)
    norms = [layer for layer in module.modules() if isinstance(layer, EnsembleNorm)]
    with torch.no_grad():
        for norm in norms if retrained else ():
            norm.weight.mul_(torch.empty_like(norm.weight).uniform_(0.7, 1.1))
            norm.weight[0, 0] *= -1
            norm.bias.add_(0.1 * torch.randn_like(norm.bias))
    return module


def saved(module, path, x=IMAGES, head="logits"):
    return tinyde_hls.save(module, path, calibration=x, head=head)


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reloadable")
    model = saved(ensemble(), folder / "first.pt")
    options = {"reloadable": True, "lanes": 2, "interval": 300, "coverage": 0.8}
    return tinyde_hls.generate(model, folder / "build", **options).path


@pytest.fixture(scope="module")
def image(design):
    second = saved(ensemble(retrained=True), design.with_name("second.pt"))
    return tinyde_hls.retune(design, second, design.with_name("tables.bin"), coverage=0.5).path


def test_the_driver_loads_a_second_ensemble_into_the_running_design(design, image):
    opened = open_design(design)
    verilator.lint(rtl_sources(opened), opened.top, "-DTDE_TRACE")
    checks = tinyde_hls.verify(design, Dataset(IMAGES[:20] * 1.5), tables=image).checks
    assert [check.failure for check in checks] == [None] * len(checks)
    names = [check.name for check in checks]
    assert {"host driver", "reload in mid stream", "reloaded results"} < set(names)
    first, second = (tinyde_hls.predict(design, Dataset(IMAGES), tables=t) for t in (None, image))
    assert (first["entropy"] != second["entropy"]).all()
    assert [round(found["reject"].mean(), 1) for found in (first, second)] == [0.2, 0.5]


def test_a_gate_that_does_not_wait_for_the_pipeline_to_drain_fails(tmp_path):
    """A stall holds frames only in buffers, so the two norms have a line buffer between them."""

    def build():
        first = nn.Conv2d(1, 2, 1), nn.BatchNorm2d(2)
        return nn.Sequential(*first, nn.Conv2d(2, 2, 2), nn.Flatten(), nn.BatchNorm1d(4))

    x = inputs((1, 2, 3))
    model = saved(ensemble(build, x), tmp_path / "model.pt", x, "values")
    folder = tinyde_hls.generate(model, tmp_path / "b", reloadable=True).path
    control = folder / "rtl/tde_control.sv"
    control.write_text(control.read_text().replace("in_flight == '0", "1'b1"))
    failed = [check.name for check in tinyde_hls.verify(folder).checks if check.failure]
    assert failed == ["reload in mid stream"]


def branching():
    return nn.Sequential(
        nn.Conv2d(2, 4, 1),
        nn.BatchNorm2d(4),
        nn.ChannelShuffle(2),
        Residual(nn.Conv2d(4, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.BatchNorm2d(4)),
        nn.BatchNorm2d(4),
        nn.Tanh(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(16, 3),
        nn.BatchNorm1d(3),
    )


@pytest.mark.parametrize(
    ("build", "shape", "last"),
    [
        (small_cnn, (2, 9, 8), None),
        (small_cnn, (2, 9, 8), 1),
        (small_mlp, (5,), None),
        (branching, (2, 4, 6), None),
    ],
)
def test_an_image_tracks_its_own_ensemble(build, shape, last, tmp_path):
    x = inputs(shape)
    first, second = (ensemble(build, x, last=last, retrained=again) for again in (False, True))
    model = saved(first, tmp_path / "first.pt", x)
    folder = tinyde_hls.generate(model, tmp_path / "build", bits=14, lanes=2, reloadable=True).path
    image = tinyde_hls.retune(folder, saved(second, model, x), tmp_path / "tables.bin").path
    found = tinyde_hls.predict(folder, Dataset(x), tables=image)["members"]
    expected = eager_members(second, x)
    assert (found - expected).std() < 0.01 * (eager_members(first, x) - expected).std()


def test_a_loss_that_no_counter_sees_is_named(tmp_path, caplog):
    def build():
        return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1))

    x = inputs((2,))
    module = ensemble(build, x, 2)
    model = saved(module, tmp_path / "model.pt", x, "values")
    folder = tinyde_hls.generate(model, tmp_path / "build", reloadable=True).path
    tinyde_hls.retune(folder, model, tmp_path / "tables.bin")
    assert "loses accuracy" not in caplog.text
    (norm,) = (layer for layer in module.modules() if isinstance(layer, EnsembleNorm))
    norm.weight.data /= 100  # which leaves the activations only a few codes
    tinyde_hls.retune(folder, saved(module, model, x, "values"), tmp_path / "tables.bin")
    assert "With these tables the design loses accuracy" in caplog.text


def test_an_image_holds_the_generated_tables_whole(design):
    opened = open_design(design)
    image = image_of(opened.graph, opened.registers)
    (stored,) = (table.rows for table in opened.tables if table.name.endswith("_image"))
    assert np.array_equal(stored.ravel(), image)
    assert digest(with_image(opened, image).graph) == digest(opened.graph)


def test_norms_retrained_on_the_command_line_retune_a_design(tmp_path, monkeypatch):
    x, y = load_digits(return_X_y=True)
    monkeypatch.chdir(tmp_path)
    np.savez("clean.npz", x=x, y=y)
    np.savez("drifted.npz", x=x * 0.4, y=y)
    for command in (
        "train --data clean.npz --arch mlp --M 3 --epochs 3 -o first.pt",
        "generate first.pt --reloadable",
        "train --data drifted.npz --from first.pt --mode norms --M 3 --epochs 3 -o second.pt",
        "retune build second.pt -o tables.bin",
    ):
        assert main(command.split()) == 0
    before, after = (
        np.mean(tinyde_hls.predict("build", "drifted.npz", tables=tables)["label"] == y)
        for tables in (None, "tables.bin")
    )
    assert after > max(0.93, before + 0.03)
    # The range is black to white and a quarter more, and this offset takes bright pixels past it.
    with pytest.raises(InputError, match="beyond the input range"):
        tinyde_hls.retune("build", "second.pt", "offset.bin", data=Dataset(x + 8))


def changed(change):
    module = ensemble()
    with torch.no_grad():
        change(module.network)
    return module


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: changed(lambda net: net[4].weight.add_(1e-3)), "the weight of layer '4'"),
        (lambda: ensemble(members=3), "3 members, and the design has 4"),
        (
            lambda: changed(lambda net: net[5].weight[2, 1].mul_(1e4)),
            "scale .* member 2, channel 1",
        ),
        (lambda: changed(lambda net: net[1].bias.add_(1e4)), "Layer '1' needs a shift"),
        (lambda: changed(lambda net: net[1].weight.mul_(5)), "would saturate"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(design, tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        tinyde_hls.retune(design, saved(make(), tmp_path / "model.pt"), tmp_path / "tables.bin")
    assert not (tmp_path / "tables.bin").exists()


def test_fixed_tables_are_refused(design, image, tmp_path):
    model = saved(ensemble(last=1), tmp_path / "model.pt")
    with pytest.raises(InputError, match="with --reloadable"):
        tinyde_hls.retune(tinyde_hls.generate(model, tmp_path / "b").path, model, tmp_path / "t")
    tinyde_hls.generate(model, tmp_path / "b", reloadable=True)
    with pytest.raises(InputError, match="layer '1', which the design's members share"):
        tinyde_hls.retune(tmp_path / "b", design / "model.pt", tmp_path / "t")
    with pytest.raises(InputError, match="for another design"):
        tinyde_hls.predict(tmp_path / "b", Dataset(IMAGES), tables=image)
    with pytest.raises(InputError, match="no such tables"):
        plain = saved(nn.Sequential(nn.Flatten(), nn.Linear(144, 2)), model)
        tinyde_hls.generate(plain, tmp_path / "c", reloadable=True)


def test_the_json_the_c_header_and_the_cpp_have_one_register_map(design):
    facts = json.loads((design / "host/interface.json").read_text())
    registers, status = facts["registers"], facts["output"]["status"]
    command = [toolchain.require("g++"), "-E", "-dM", design / "host/tinyde_registers.h"]
    macros = re.findall(r"TINYDE_(\w+) (\w+)u", subprocess.check_output(command, text=True))
    assert {name.lower(): int(value, 0) for name, value in macros} == registers["offsets"] | {
        "design_id_value": registers["design_id"],
        "table_words": registers["table_words"],
        "counters": 2,
        "status_byte": status["slot"] * facts["output"]["slot_bits"] // 8,
        **{f"status_{flag}": 1 << bit for flag, bit in status.items() if flag != "slot"},
        "start_value": START[1],
    }
    pragmas = re.findall(r"port = (\w+) .* offset = (\w+)", (design / "hls/kernel.cpp").read_text())
    assert {name: int(offset, 0) for name, offset in pragmas} == registers["offsets"]
