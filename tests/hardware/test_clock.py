"""`--clock` reaches every file that names a clock, and `synth` holds a design to it."""

import json
import logging
from dataclasses import replace

import numpy as np
import pytest
from networks import LastState, inputs

import tinyde_hls
from tinyde_hls import InputError
from tinyde_hls.commands.synth import Synthesis
from tinyde_hls.design.evidence import hardware_files
from tinyde_hls.schedule import margin
from tinyde_hls.tools.yosys import slowest_path


@pytest.mark.parametrize("style", ["folded", "tiled"])
def test_the_project_files_have_the_clock(cnn_checkpoint, tmp_path, style):
    clock = np.int64(150)  # as a sweep over np.arange gives it
    facts = tinyde_hls.generate(cnn_checkpoint, tmp_path, clock=clock, style=style).description
    assert facts["clock_mhz"] == 150
    assert "create_clock -period 6.666\n" in (tmp_path / "hls/run_hls.tcl").read_text()
    assert "clock=6.666ns" in (tmp_path / "hls/hls_config.cfg").read_text()
    assert "-period 6.666 [get_ports ap_clk]" in (tmp_path / "constraints/clock.xdc").read_text()
    assert "constraints/clock.xdc" not in hardware_files(tmp_path)  # an edit leaves `verify` valid
    assert "FREQMHZ 150\n" in (tmp_path / "vivado/block_design.tcl").read_text()


def test_an_ecp5_gets_its_own_constraint_and_a_later_design_drops_it(cnn_checkpoint, tmp_path):
    tinyde_hls.generate(cnn_checkpoint, tmp_path, clock=62.5, device="ecp5-85k", interval=999)
    assert 'PORT "ap_clk" 62.5 MHZ;' in (tmp_path / "constraints/clock.lpf").read_text()
    assert "constraints/clock.lpf" not in hardware_files(tmp_path)
    tinyde_hls.generate(cnn_checkpoint, tmp_path)
    assert not list(tmp_path.glob("constraints/*"))
    assert json.loads((tmp_path / "design.json").read_text())["clock_mhz"] is None
    assert "create_clock -period 10\n" in (tmp_path / "hls/run_hls.tcl").read_text()


@pytest.mark.parametrize("clock", [0, -5, 100e6, float("nan")])
def test_a_clock_in_no_part_s_range_is_refused(clock, tmp_path):
    with pytest.raises(InputError, match=r"--clock .* in MHz"):
        tinyde_hls.generate("unread.pt", tmp_path, clock=clock)


@pytest.mark.parametrize(
    ("options", "most"),
    [({}, 200), ({"device": "ecp5-85k", "interval": 999}, 130)],
)
def test_a_clock_beyond_the_deepest_pipelines_is_warned_of(
    cnn_checkpoint, tmp_path, caplog, options, most
):
    tinyde_hls.generate(cnn_checkpoint, tmp_path, clock=most, **options)
    assert "--clock" not in caplog.text
    tinyde_hls.generate(cnn_checkpoint, tmp_path, clock=most + 1, **options)
    assert caplog.text.count(f"--clock {most + 1} is beyond the {most} MHz") == 1


def test_an_ecp5_s_loop_is_short_only_where_the_interval_needs_it(tmp_path, caplog):
    module, x = LastState(batch_first=True).eval(), inputs((6, 3))
    model = tinyde_hls.save(module, tmp_path / "model.pt", calibration=x, head="logits")

    def shortest(**options):
        design = tinyde_hls.generate(model, tmp_path / "build", device="ecp5-85k", **options)
        return design.description["interval_cycles"]

    deep = shortest()
    assert "fewer registers" not in caplog.text
    assert shortest(interval=deep - 1) < deep
    assert "fewer registers" in caplog.text
    with pytest.raises(InputError, match="out of reach"):
        shortest(interval=deep - 1, clock=100)


def test_a_design_with_short_loops_says_what_it_leaves(tmp_path, caplog, monkeypatch):
    module, x = LastState(batch_first=True).eval(), inputs((6, 3))
    model = tinyde_hls.save(module, tmp_path / "model.pt", calibration=x, head="logits")
    deep = tinyde_hls.generate(model, tmp_path / "build", device="ecp5-85k").description
    monkeypatch.setattr(margin, "_FULL_SHARE", 0)
    caplog.clear()
    caplog.set_level(logging.INFO, "tinyde_hls")
    interval = deep["interval_cycles"] - 1
    tinyde_hls.generate(model, tmp_path / "build", device="ecp5-85k", interval=interval)
    assert "fewer registers" in caplog.text and "rest of your system" in caplog.text


def test_a_routed_design_must_meet_its_clock():
    routed = Synthesis("ecp5", {}, {}, "ecp5", None, clock_mhz=99.0)
    assert routed.ok and replace(routed, wanted_mhz=99).ok
    missed = replace(routed, wanted_mhz=100)
    assert not missed.ok and "misses the design's 100 MHz" in missed.summary()


def test_the_slowest_path_is_read_from_its_start():
    report = r"""Latest arrival time in 'top' is 1684:
    1684 $mul$1105 (DSP48E1.B)
           \u_dot.sum [3]
     637 $abc$2526 (LUT3.I1->O)
           $abc$2522$aiger$o6
     520 $abc$2525 (LUT3.I1->O)
           \u_dot.held [0]
     399 $slice$1554 (FDRE.C->Q)
           \u_dot.clk
      96 $execute$2347 (BUFG.I->O)
       0   \clk (<primary input>)
"""
    assert slowest_path(report) == (1.684, ("u_dot.held[0]", "u_dot.sum[3]"))
