"""Every remedy in a refusal works when it is followed."""

import re
from dataclasses import replace

import pytest
from networks import LastState, inputs, random_ensemble, small_mlp
from torch import nn

import tinyde_hls
from tinyde_hls import InputError
from tinyde_hls.targets.area import Area
from tinyde_hls.targets.devices import DEVICES

OPTIONS = {"--M": "members"}


@pytest.fixture(scope="module")
def mlp(tmp_path_factory):
    x, path = inputs((5,)), tmp_path_factory.mktemp("advice") / "mlp.pt"
    return tinyde_hls.save(random_ensemble(small_mlp, x, 4), path, calibration=x, head="values")


def remedies(model, folder, **options):
    """The flags that the refusal advises, once each has been followed."""
    with pytest.raises(InputError) as refusal:
        tinyde_hls.generate(model, folder, **options)
    message, followed = str(refusal.value), set()
    for remedy in filter(None, message.partition(" Use ")[2].removesuffix(".").split(", or ")):
        pairs = re.findall(r"(--\w+) (\S+)", remedy)
        changes = {OPTIONS.get(f, f[2:]): int(v) if v.isdigit() else v for f, v in pairs}
        assert changes
        tinyde_hls.generate(model, folder, **options | changes)
        followed.add(" ".join(flag for flag, _ in pairs))
    if budget := re.search(r"fit a budget with (\S+)\.", message):
        base, *limits = options["device"].split(",")
        merged = dict(limit.split("=") for limit in [*limits, *budget[1].split(",")])
        device = ",".join([base, *map("=".join, merged.items())])
        tinyde_hls.generate(model, folder, **options | {"device": device})
        followed.add("budget")
    return followed


def test_what_cannot_help_is_not_advised(cnn_checkpoint, tmp_path):
    # The head needs its DSPs at any width, interval and M.
    found = remedies(cnn_checkpoint, tmp_path, device="pynq-z2,dsp=2", interval=5000)
    assert found == {"budget", "--device"}


def test_an_interval_is_advised_at_which_the_design_also_fits(cnn_checkpoint, tmp_path):
    for interval in (1, 72):  # out of reach, and too large
        found = remedies(
            cnn_checkpoint, tmp_path, device="pynq-z2,lut=8000,dsp=20", interval=interval
        )
        assert "--interval" in found


def test_more_lanes_are_advised_only_where_they_reach_the_interval(cnn_checkpoint, tmp_path):
    assert remedies(cnn_checkpoint, tmp_path, lanes=1, interval=150) == {"--interval", "--lanes"}
    assert remedies(cnn_checkpoint, tmp_path, lanes=1, interval=10) == {"--interval"}


def test_no_budget_is_advised_beyond_the_part(cnn_checkpoint, tmp_path, monkeypatch):
    small = replace(DEVICES["pynq-z2"], budget=Area(900, 1800, 220, 280))
    monkeypatch.setitem(DEVICES, "pynq-z2", small)
    assert remedies(cnn_checkpoint, tmp_path, device="pynq-z2") == {"--device"}


def test_fewer_bits_and_the_other_style_are_tried(mlp, tmp_path):
    options = {"style": "unrolled", "bits": 8, "lanes": 1}
    needs = tinyde_hls.generate(mlp, tmp_path, interval=999, **options).description["estimate"]
    found = remedies(mlp, tmp_path, device=f"pynq-z2,lut={needs['lut']}", **options)
    assert {"--bits", "--style"} <= found


def test_the_folded_style_is_advised_only_where_it_fits(tmp_path):
    x, folder = inputs((400,)), tmp_path / "build"
    for outputs in (2, 300):  # too wide a word, and too many weights
        model = tinyde_hls.save(nn.Linear(400, outputs), tmp_path / "m.pt", calibration=x)
        options = {"style": "unrolled", "bits": 8}
        found = remedies(model, folder, device="xc7,lut=9,dsp=0,bram18=0", **options)
        assert found == {"--style --device"}


@pytest.mark.parametrize("wish", ["interval", "latency"])
def test_what_only_a_tiled_design_reaches_is_advised(tmp_path, wish):
    x, path = inputs((600,)), tmp_path / "m.pt"
    model = tinyde_hls.save(nn.Linear(600, 300), path, calibration=x, head="values")
    options = {"device": "pynq-z2,lut=20000,bram18=40", "bits": 8, wish: 5000}
    assert f"--{wish}" in remedies(model, tmp_path / "build", **options)


def test_a_tiled_design_without_a_device_is_told_of_a_larger_one(mlp, tmp_path):
    with pytest.raises(InputError, match="for a pynq-z2, the default --device") as refusal:
        tinyde_hls.generate(mlp, tmp_path, style="tiled", interval=1)
    fastest = int(re.search(r"needs about (\d+)", str(refusal.value))[1])
    assert "--device" in remedies(mlp, tmp_path, style="tiled", interval=fastest - 1)


def test_a_style_and_an_interval_that_both_fail_are_both_mended(tmp_path):
    module, x = LastState(batch_first=True).eval(), inputs((6, 3))
    model = tinyde_hls.save(module, tmp_path / "m.pt", calibration=x, head="logits")
    assert remedies(model, tmp_path / "build", style="tiled", interval=3) == {"--style --interval"}


def test_fixed_tables_are_advised_where_they_allow_a_tiled_design(tmp_path):
    x, folder = inputs((600,)), tmp_path / "build"
    module = random_ensemble(lambda: nn.Sequential(nn.Linear(600, 300), nn.BatchNorm1d(300)), x, 2)
    model = tinyde_hls.save(module, tmp_path / "m.pt", calibration=x, head="values")
    options = {"device": "pynq-z2,lut=20000,bram18=40", "bits": 8}
    with pytest.raises(InputError, match="no --reloadable"):
        tinyde_hls.generate(model, folder, reloadable=True, **options)
    assert tinyde_hls.generate(model, folder, **options).description["style"] == "tiled"
