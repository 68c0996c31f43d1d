"""Designs with branches, in both back ends."""

import re

import numpy as np
import pytest
from networks import (
    FanOut,
    Piecewise,
    Residual,
    compile_module,
    eager_members,
    inputs,
    random_ensemble,
)
from random_graphs import check_graph
from torch import nn
from zoo_models import REDUCED, untrained_zoo_model

import tinyde_hls
from tinyde_hls import Dataset, ToolError


def failures(design):
    return [check.failure for check in tinyde_hls.verify(design).checks]


def test_a_skip_connection_needs_its_fifo_and_gets_it(tmp_path):
    def build():
        convolutions = (nn.Conv2d(2, 2, 3, padding=1) for _ in range(2))
        skip = Residual(next(convolutions), nn.BatchNorm2d(2), next(convolutions))
        pools = nn.AvgPool2d(3, 1, 1), nn.AdaptiveAvgPool2d(1)
        return nn.Sequential(skip, *pools, nn.Flatten(), nn.Linear(2, 4), FanOut())

    x = inputs((2, 16, 16), 16)
    design = compile_module(random_ensemble(build, x, 2), x, tmp_path, head="values", interval=3100)
    assert failures(design) == [None] * 11

    top = design / "rtl/tinyde_top.sv"
    top.write_text(re.sub(r"DEPTH\(\d+\), .SLACK\(0\)", "DEPTH(2)", top.read_text()))
    with pytest.raises(ToolError, match="no output for"):
        tinyde_hls.predict(design, Dataset(x[:3]), engine="rtl")


class Tagger(nn.Module):
    """Three classes for each of the 9 steps that a 2x3x3 map is read as."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.BatchNorm2d(2), Piecewise((2, 3, 3)), nn.SELU())
        self.gru = nn.GRU(2, 4, batch_first=True)
        self.classes = nn.Sequential(nn.Hardtanh(-0.3, 0.4), nn.Linear(4, 3), nn.Softmax(-1))

    def forward(self, x):
        return self.classes(self.gru(self.features(x).flatten(2).mT)[0])


@pytest.mark.slow
def test_piecewise_functions_masks_writes_a_gru_and_a_softmax_for_each_step_verify(tmp_path):
    x = inputs((2, 3, 3), 16)
    module = random_ensemble(Tagger, x, 2)
    design = compile_module(module, x, tmp_path)
    assert not any(failures(design))
    expected = eager_members(module, x).mean(0).swapaxes(1, 2)
    errors = tinyde_hls.predict(design, Dataset(x))["mean"] - expected
    assert (np.sqrt(np.square(errors).mean((0, 2))) < 0.1 * expected.std((0, 2))).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lstm", "resnet8", "unet"])
def test_a_small_zoo_network_verifies(name, tmp_path):
    untrained_zoo_model(name, *REDUCED[name], 2, tmp_path / "model.pt")
    design = tinyde_hls.generate(tmp_path / "model.pt", tmp_path / "build")
    assert failures(design.path) == [None] * 11


# 15 and 23 miss their interval if a FIFO's own latency, or the digits' register, is left out.
# In 96, the result is complete before an LSTM has sent its last steps.
@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 3, 15, 23, 96])
def test_a_random_graph(seed):
    assert check_graph(seed)["failures"] == []


def test_the_cpp_reads_large_weights_from_a_file(tmp_path):
    x = inputs((200,), 8)
    module = nn.Sequential(nn.Linear(200, 180), nn.ReLU(), nn.Linear(180, 2)).eval()
    design = compile_module(module, x, tmp_path, head="values", interval=40_000)
    assert len([*design.glob("hls/tables/*_weights.inc")]) == 1
    assert (design / "hls/tables.h").stat().st_size < 20_000
    golden, cpp = (tinyde_hls.predict(design, Dataset(x), engine=e) for e in ("golden", "cpp"))
    assert np.array_equal(golden["mean"], cpp["mean"])
