"""`synth`: Yosys reads the Verilog, and maps it as the schedule counts."""

import json

import pytest
from networks import compile_module, inputs, random_ensemble, small_mlp

import tinyde_hls
from tinyde_hls.cli.main import main


def test_a_design_takes_what_its_schedule_counts(cnn_checkpoint, tmp_path):
    tinyde_hls.generate(cnn_checkpoint, tmp_path, lanes=2, interval=300, device="pynq-z2")
    result = tinyde_hls.synth(tmp_path)
    assert result.ok and result.clock_mhz is None
    assert result.usage["lut"] == pytest.approx(result.estimate["lut"], rel=0.2)
    assert result.usage["dsp"] == result.estimate["dsp"]
    assert result.usage["bram18"] == result.estimate["bram18"]
    assert 1 < result.logic_delay_ns < 5 and result.critical_path
    assert f"{result.logic_delay_ns:.2f} ns without routing" in result.summary()


def test_an_ecp5_design_is_routed_and_a_broken_budget_fails(tmp_path, capsys):
    x = inputs((5,))
    options = {"head": "values", "bits": 4, "interval": 200, "device": "ecp5-85k"}
    design = compile_module(random_ensemble(lambda: small_mlp(1), x, 2), x, tmp_path, **options)
    facts = json.loads((design / "design.json").read_text())
    facts["device"]["lut"] = 10
    (design / "design.json").write_text(json.dumps(facts))
    assert main(["synth", str(design)]) == 1
    result = json.loads((design / "synth.json").read_text())
    assert result["usage"]["dsp"] > 0 and result["clock_mhz"] > 20
    assert any(net.startswith("u_s") for net in result["critical_path"])
    assert "MHz on an ECP5-85K" in (shown := capsys.readouterr().out) and "does not fit" in shown


def test_ultra_rams_are_refused_for_a_family_without_them(tmp_path, capsys):
    x = inputs((5,))
    options = {"style": "tiled", "device": "kv260,dsp=64,bram18=18", "head": "values"}
    design = compile_module(random_ensemble(small_mlp, x, 2), x, tmp_path, **options)
    assert json.loads((design / "design.json").read_text())["memory"]["array"]["ultra_rams"]
    for family, device in (("xc7", "pynq-z2"), ("ecp5", "ecp5-85k")):
        assert main(["synth", str(design), "--family", family]) == 2
        error = capsys.readouterr().err
        assert f"UltraRAM, and the family {family} has none" in error
        assert error.endswith(f"--device {device}.\n")
