"""Whole designs: the C++ and the Verilog equal the golden model, and the Verilog lints clean."""

import re
from collections import OrderedDict

import numpy as np
import pytest
from networks import compile_module, inputs, random_ensemble, small_cnn, small_mlp
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.tools import verilator


def odd_windows():
    """For 4x7x6 inputs: groups, uneven padding, a padded pool, and a stride past the window."""
    return nn.Sequential(
        nn.Conv2d(4, 8, 2, padding="same", groups=4),
        nn.BatchNorm2d(8),
        nn.MaxPool2d(3, 1, 1),
        nn.Conv2d(8, 6, (1, 2), dilation=2, groups=2),
        nn.ReLU(),
        nn.MaxPool2d(1, 3),
        nn.Flatten(),
        nn.BatchNorm1d(36),
    )


def odd_names():
    """For 2x16 inputs."""
    layers = [
        ("input", nn.Conv1d(2, 3, 3, stride=2, dilation=2, padding=3)),
        ("reg", nn.BatchNorm1d(3)),
        ("int", nn.ReLU()),
        ("a", nn.Sequential(OrderedDict(b=nn.Conv1d(3, 2, 4)))),
        ("a_b", nn.BatchNorm1d(2)),
        ("größe", nn.MaxPool1d(2)),
        ("flat", nn.Flatten()),
        ("x */ y `define\\", nn.Linear(6, 1)),
    ]
    return nn.Sequential(OrderedDict(layers))


def long_rows():
    """For 16x3x40 inputs, where a copy of the rows for each tap costs more than a second buffer."""
    return nn.Sequential(
        nn.BatchNorm2d(16), nn.Conv2d(16, 8, 3, (1, 2), 1, groups=2), nn.MaxPool2d(2)
    )


def many_classes(count=40):
    return nn.Sequential(nn.Linear(5, count), nn.BatchNorm1d(count))


DESIGNS = {
    "classifier": (small_cnn, (2, 9, 8), 4, {"interval": 72, "outputs": "all"}),
    "regressor": (small_mlp, (5,), 6, {"head": "mean-variance", "lanes": 2, "interval": 8}),
    "wide values": (odd_windows, (4, 7, 6), 3, {"head": "values", "bits": 16, "lanes": 1}),
    "narrow binary": (odd_names, (2, 16), 5, {"head": "binary", "bits": 3, "outputs": "all"}),
    "unrolled": (small_mlp, (5,), 4, {"head": "values", "style": "unrolled", "lanes": 2}),
    "packed and in LUTs": (
        small_cnn,
        (2, 9, 8),
        4,
        {"bits": 4, "interval": 144, "device": "pynq-z2,dsp=36"},
    ),
    "a head that stalls": (many_classes, (5,), 2, {"lanes": 1, "interval": 80}),
    "one member": (small_mlp, (5,), 1, {"bits": 2, "interval": 2}),
}


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_verifies(name, tmp_path):
    build, shape, members, options = DESIGNS[name]
    x = inputs(shape)
    # Some names have a space, and Verilator's own build refuses such folders.
    design = open_design(
        compile_module(random_ensemble(build, x, members), x, tmp_path / name, **options)
    )
    verilator.lint(rtl_sources(design), design.top, "-DTDE_TRACE")
    verification = tinyde_hls.verify(design.path, Dataset(x * 1.5))
    assert [check.failure for check in verification.checks] == [None] * 11


def test_a_head_of_a_thousand_classes_queues_only_one_vector(tmp_path):
    x = inputs((5,))
    module = random_ensemble(lambda: many_classes(1000), x, 2)
    design = open_design(compile_module(module, x, tmp_path, lanes=1, interval=2000))
    top = (design.path / "rtl/tinyde_top.sv").read_text()
    assert max(map(int, re.findall(r"\.DEPTH\((\d+)\)", top))) == 1024


def test_a_joined_window_verifies_with_chained_dsps(tmp_path):
    x = inputs((16, 3, 40), 8)
    options = {"head": "values", "lanes": 2, "interval": 1920, "device": "kv260", "clock": 200}
    design = compile_module(random_ensemble(long_rows, x, 4), x, tmp_path, **options)
    top = (design / "rtl" / "tinyde_top.sv").read_text()
    assert re.search(r"_window .*_widen .*_window .*\.CHAIN\([34]\)", top, re.DOTALL)
    assert [check.failure for check in tinyde_hls.verify(design).checks] == [None] * 11


def test_lanes_and_folding_change_no_bit(cnn_checkpoint, tmp_path):
    data = Dataset(inputs((2, 9, 8), 20, seed=1))
    expected = None
    for lanes, interval, engine in [
        (4, 4000, "golden"),
        (2, 500, "rtl"),
        (1, 300, "rtl"),
        (1, 9000, "cpp"),
    ]:
        design = tinyde_hls.generate(
            cnn_checkpoint, tmp_path, lanes=lanes, interval=interval, outputs="all"
        )
        found = tinyde_hls.predict(tmp_path, data, engine=engine)
        if engine == "rtl":
            promised = design.description
            assert found.pop("interval_cycles") == promised["interval_cycles"] <= interval
            assert found.pop("latency_cycles") == pytest.approx(promised["latency_cycles"], 0.05)
        expected = expected or found
        assert found.keys() == expected.keys()
        assert all(np.array_equal(found[name], expected[name]) for name in expected)
