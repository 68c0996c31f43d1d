"""Yosys reads the Verilog, and maps two products to each DSP."""

import pytest

import tinyde_hls
from tinyde_hls.tools import yosys


def test_a_design_takes_the_dsps_that_its_schedule_counts(cnn_checkpoint, tmp_path):
    design = tinyde_hls.generate(cnn_checkpoint, tmp_path, lanes=2, interval=150).description
    sources = (tmp_path / "rtl/files.f").read_text().split()
    usage = yosys.synthesize(sources, design["top"], tmp_path / "rtl")
    assert usage.dsp == pytest.approx(design["estimate"]["dsp"], abs=2)
