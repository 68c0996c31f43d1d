"""`generate` says when a design leaves no DSPs or block RAM, and what a margin would cost."""

import logging
import re

import pytest
from networks import inputs, random_ensemble, small_mlp
from torch import nn

import tinyde_hls


def perceptron():
    return nn.Sequential(nn.Linear(20, 42), nn.BatchNorm1d(42), nn.ReLU(), nn.Linear(42, 3))


def convolutions():
    layers = nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10))


def generator(build, shape, folder):
    x = inputs(shape)
    module = random_ensemble(build, x, 2)
    model = tinyde_hls.save(module, folder / "model.pt", calibration=x, head="logits")
    return lambda **options: tinyde_hls.generate(model, folder / "build", **options).description


@pytest.mark.slow
@pytest.mark.parametrize(
    ("style", "build", "shape"),
    [("folded", perceptron, (20,)), ("tiled", convolutions, (32, 6, 12))],
)
def test_the_margin_costs_what_was_said(tmp_path, caplog, style, build, shape):
    generate = generator(build, shape, tmp_path)
    caplog.set_level(logging.INFO, "tinyde_hls")
    full = generate(device="pynq-z2", style=style)
    left, device, then_left, cycles, instead = re.search(
        r"It leaves (\d+) DSPs.* --device (\S+) leaves (\d+) DSPs.* every ([\d,]+) cycles "
        r"instead of ([\d,]+), and",
        caplog.text,
    ).groups()
    assert int(left) == 220 - full["estimate"]["dsp"] < 11
    assert instead == f"{full['interval_cycles']:,}"
    caplog.clear()
    spare = generate(device=device, style=style)
    assert int(then_left) == 220 - spare["estimate"]["dsp"] >= 22
    assert int(cycles.replace(",", "")) == pytest.approx(spare["interval_cycles"], rel=0.02)
    assert "rest of your system" not in caplog.text


def test_a_design_with_room_has_no_message(tmp_path, caplog):
    generate = generator(perceptron, (20,), tmp_path)
    caplog.set_level(logging.INFO, "tinyde_hls")
    assert generate(device="pynq-z2", interval=500)["estimate"]["dsp"] < 50
    assert "rest of your system" not in caplog.text


def test_a_margin_that_costs_no_speed_says_so(tmp_path, caplog):
    x = inputs((5,))
    module = random_ensemble(lambda: small_mlp(3), x, 2)
    model = tinyde_hls.save(module, tmp_path / "model.pt", calibration=x, head="logits")
    caplog.set_level(logging.INFO, "tinyde_hls")
    design = tinyde_hls.generate(model, tmp_path / "build", device="ecp5-85k", interval=1)
    assert re.search(r"dsp=140 leaves \d+ DSPs, with the same interval, and", caplog.text)
    assert "one input every cycle." in design.summary()
