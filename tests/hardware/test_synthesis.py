"""`synth`: Yosys reads the Verilog, and maps it as the schedule counts."""

import json
import shutil

import numpy as np
import pytest
from networks import compile_module, inputs, random_ensemble, small_mlp

import tinyde_hls
from tinyde_hls.backends.verilog import library_closure, library_file
from tinyde_hls.cli.main import main
from tinyde_hls.tools import yosys


def test_a_design_takes_what_its_schedule_counts(cnn_checkpoint, tmp_path):
    tinyde_hls.generate(cnn_checkpoint, tmp_path, lanes=2, interval=300, device="pynq-z2")
    result = tinyde_hls.synth(tmp_path)
    assert result.ok and result.clock_mhz is None
    assert result.usage["lut"] == pytest.approx(result.estimate["lut"], rel=0.2)
    assert result.usage["dsp"] == result.estimate["dsp"]
    assert result.usage["bram18"] == result.estimate["bram18"]
    assert 1 < result.logic_delay_ns < 5 and result.critical_path
    assert f"{result.logic_delay_ns:.2f} ns without routing" in result.summary()


TABLE = """
module top(input wire clk, input wire [8:0] at, output logic [15:0] y);
  wire [15:0] row;
  logic [8:0] address;
  tde_rom #(.FILE("rows.mem"), .WIDTH(16), .DEPTH(512), .IN_BLOCK(0)) u (clk, 1'b1, address, row);
  always_ff @(posedge clk) {address, y} <= {at, row};
endmodule
"""


def mapped_alone(top, folder, family):
    sources = library_closure(top)
    for name in sources:
        shutil.copy(library_file(name), folder)
    (folder / "top.sv").write_text(top)
    return yosys.map_design([*sources, "top.sv"], "top", folder, family)


def test_a_table_fills_its_luts_and_its_path_is_timed(tmp_path):
    np.savetxt(tmp_path / "rows.mem", np.random.default_rng(0).integers(0, 2**16, 512), "%04x")
    mapped = mapped_alone(TABLE, tmp_path, "xc7")
    assert mapped.usage["lut"] == 16 * (512 // 64 + 1)  # and one that chooses the bank
    assert mapped.logic_delay_ns > 1.2 and "address" in mapped.critical_path[0]


def test_the_sums_of_many_classes_synthesize_for_ultrascale(tmp_path):
    top = """module top(input wire clk, rst_n, valid, input wire [3:0] x, output wire [5:0] y);
      tde_reduce #(.WAYS(1), .ITEMS(1), .FOLDS(300), .IN_BITS(4), .OUT_BITS(6)) u (
          clk, rst_n, 1'b1, valid, x, , y);
    endmodule"""
    assert 6 * 300 / 64 < mapped_alone(top, tmp_path, "xcup").usage["lut"] < 150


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
