import numpy as np
import pytest
from networks import LastState, compile_module, inputs, random_ensemble
from torch import nn

import tinyde_hls
from tinyde_hls import Crossbar, Dataset
from tinyde_hls.cli.main import main

X = inputs((2, 9, 8), 40, seed=1)


@pytest.fixture(scope="module")
def design(cnn_checkpoint, tmp_path_factory):
    return tinyde_hls.generate(cnn_checkpoint, tmp_path_factory.mktemp("cim"), coverage=0.8).path


def members(design, x=X, **settings):
    crossbar = Crossbar(**settings)
    return tinyde_hls.predict(design, Dataset(x), engine="cim", crossbar=crossbar)["members"]


def error(design, **settings):
    return np.std(members(design, **settings) - members(design))


def grouped():
    convolution = nn.Conv1d(4, 6, 3, padding=1, groups=2)
    return nn.Sequential(convolution, nn.GroupNorm(2, 6), nn.Flatten(), nn.Linear(18, 3))


def recurrent():
    return nn.Sequential(LastState(batch_first=True), nn.BatchNorm1d(4), nn.Linear(4, 3))


@pytest.mark.parametrize(("build", "bits"), [(grouped, 16), (recurrent, 8)])
def test_ideal_converters_equal_the_golden_model(build, bits, tmp_path):
    x = inputs((4, 3))
    folder = compile_module(random_ensemble(build, x, 3), x, tmp_path, bits=bits, coverage=0.8)
    golden = tinyde_hls.predict(folder, Dataset(2 * x))
    found = tinyde_hls.predict(folder, Dataset(2 * x), engine="cim", crossbar=Crossbar(tile_rows=5))
    assert found.keys() == golden.keys()
    assert all(np.array_equal(found[name], golden[name]) for name in golden)


def test_each_converter_costs_less_as_it_widens(design):
    assert (
        error(design, dac_bits=4) > 3 * error(design, dac_bits=7) > error(design, dac_bits=12) == 0
    )
    assert (
        error(design, adc_bits=4) > 3 * error(design, adc_bits=7) > 3 * error(design, adc_bits=16)
    )
    assert not np.array_equal(members(design, adc_bits=5), members(design, adc_bits=5, tile_rows=4))


def test_noise_is_programmed_once(design):
    assert error(design, conductance_noise=0.1) > 3 * error(design, conductance_noise=0.01) > 0
    noisy = members(design, conductance_noise=0.05)
    assert np.array_equal(members(design, X[-3:], conductance_noise=0.05), noisy[:, -3:])
    assert not np.array_equal(members(design, conductance_noise=0.05, noise_seed=1), noisy)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--engine cim --adc-bits 6 --dac-bits 6 --conductance-noise 0.01", 0, ""),
        ("--adc-bits 6", 2, "Add --engine cim"),
        ("--engine cim --adc-bits 1", 2, "--adc-bits is 1"),
        ("--engine cim --tile-rows 0", 2, "--tile-rows is 0"),
        ("--engine cim --conductance-noise 5", 2, "0.02 for 2%"),
        ("--engine cim --conductance-noise nan", 2, "is nan"),
    ],
)
def test_options(design, tmp_path, capsys, options, status, message):
    np.savez(tmp_path / "x.npz", x=X)
    files = ["--data", str(tmp_path / "x.npz"), "-o", str(tmp_path / "out.npz")]
    assert main(["predict", str(design), *files, *options.split()]) == status
    assert message in capsys.readouterr().err
