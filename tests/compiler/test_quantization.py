"""The golden model tracks eager PyTorch. tests/hardware holds the back ends to the golden model."""

import json

import numpy as np
import pytest
import torch
from networks import compile_module, inputs, random_ensemble, small_cnn, small_mlp, tracking_error
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.design.folder import open_design
from tinyde_hls.ir.int_graph import Dot

BN1, BN2, RELU, FLAT = nn.BatchNorm1d, nn.BatchNorm2d, nn.ReLU, nn.Flatten

LAYERS = {
    "element order": ((2, 5, 4), lambda: [nn.Conv2d(2, 3, 3), BN2(3), FLAT(), nn.Linear(18, 4)]),
    "dilation": ((2, 16), lambda: [nn.Conv1d(2, 3, 3, dilation=2), BN1(3), FLAT()]),
    "stride": ((2, 7, 6), lambda: [nn.Conv2d(2, 3, (3, 2), (2, 3), (2, 1)), BN2(3), FLAT()]),
    "depthwise": ((4, 6, 5), lambda: [BN2(4), nn.Conv2d(4, 4, 3, groups=4), FLAT()]),
    "groups": ((4, 6, 5), lambda: [nn.Conv2d(4, 4, 3, groups=2), BN2(4), FLAT()]),
    "multiplier": ((4, 6, 5), lambda: [nn.Conv2d(4, 8, 3, groups=4), BN2(8), FLAT()]),
    "uneven padding": ((2, 5, 6), lambda: [BN2(2), nn.Conv2d(2, 2, 2, padding="same"), FLAT()]),
    "stride past window": ((2, 6, 6), lambda: [BN2(2), nn.MaxPool2d(1, 2), FLAT()]),
    "padded pool": ((2, 5, 6), lambda: [nn.Conv2d(2, 3, 1), BN2(3), nn.MaxPool2d(3, 2, 1), FLAT()]),
    "pool then norm": (
        (2, 9),
        lambda: [nn.Conv1d(2, 3, 2), RELU(), nn.MaxPool1d(2), BN1(3), FLAT()],
    ),
    "flat norm": (
        (2, 3, 4),
        lambda: [nn.Conv2d(2, 3, 2), RELU(), FLAT(), BN1(18), nn.Linear(18, 3)],
    ),
    "flat input": ((2, 3, 4), lambda: [FLAT(), nn.Linear(24, 5), BN1(5), RELU()]),
    "norm after norm": (
        (5,),
        lambda: [BN1(5), nn.ReLU6(), BN1(5), nn.Linear(5, 4), nn.Linear(4, 2)],
    ),
    "no bias": ((5,), lambda: [nn.Linear(5, 4, bias=False), RELU(), BN1(4, affine=False), BN1(4)]),
}


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", LAYERS)
def test_layers(name, tmp_path):
    shape, layers = LAYERS[name]
    x = inputs(shape)
    module = random_ensemble(lambda: nn.Sequential(*layers()), x, 3)
    design = compile_module(module, x, tmp_path, head="values", bits=14)
    assert tracking_error(design, module, x) < 0.004


@pytest.mark.parametrize(("bits", "limit"), [(4, 0.5), (8, 0.04), (16, 0.001)])
@pytest.mark.parametrize(("build", "shape"), [(small_cnn, (2, 9, 8)), (small_mlp, (5,))])
def test_error_falls_with_width(build, shape, bits, limit, tmp_path):
    x = inputs(shape)
    module = random_ensemble(build, x, 4)
    assert tracking_error(compile_module(module, x, tmp_path, bits=bits), module, x) < limit


def test_a_channel_of_tiny_variance_costs_the_others_nothing(tmp_path):
    x = inputs((5,))
    module = random_ensemble(lambda: nn.Sequential(nn.Linear(5, 4), RELU(), BN1(4)), x, 1)
    with torch.no_grad():
        module[0].bias[0], module[2].running_mean[0], module[2].running_var[0] = -50, 0, 1e-14
    assert tracking_error(compile_module(module, x, tmp_path, head="values"), module, x) < 0.01


def test_a_constant_feature_does_not_crowd_out_the_others(tmp_path):
    x = inputs((5,))
    x[:, 2] = 0.998
    module = random_ensemble(small_mlp, x, 2)
    assert tracking_error(compile_module(module, x, tmp_path), module, x) < 0.04


def test_every_file_holds_a_weights_integer_code(tmp_path):
    module = nn.Linear(1, 1, bias=False)
    nn.init.constant_(module.weight, 37 / 128)
    x = inputs((1,))
    design = open_design(compile_module(module, x, tmp_path, head="values"))
    (dot,) = (op for op in design.graph.ops if isinstance(op, Dot))
    code = dot.weight.item()
    (memory,) = design.path.glob("rtl/*_weights.mem")
    assert int(memory.read_text(), 16) == code
    assert (
        f"{memory.stem}[1][1] = {{\n    {{{code}}}," in (design.path / "hls/tables.h").read_text()
    )
    assert tracking_error(design.path, module, x) < 0.01


def test_images_keep_their_pixels(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 2, 9, 8), np.uint8)
    module = random_ensemble(small_cnn, (pixels / 255).astype(np.float32), 2)
    port = json.loads((compile_module(module, pixels, tmp_path) / "design.json").read_text())[
        "input"
    ]
    assert (port["low"], port["high"], port["offset"], port["scale"]) == (
        0,
        255,
        [0, 0],
        [1 / 255] * 2,
    )


@pytest.mark.parametrize(("last", "trunk"), [(None, ["0"]), (1, ["0", "1", "3", "4"])])
def test_the_trunk_is_all_before_the_first_ensembled_norm(last, trunk, tmp_path):
    x = inputs((2, 9, 8))
    design = open_design(compile_module(random_ensemble(small_cnn, x, 4, last=last), x, tmp_path))
    assert [
        op.name for op in design.graph.ops if design.graph.tensors[op.name].members == 1
    ] == trunk


def test_a_pool_joins_the_trunk_when_no_scale_is_negative(tmp_path):
    x = inputs((2, 9, 8))
    module = random_ensemble(small_cnn, x, 4, negative_scales=False)
    design = compile_module(module, x, tmp_path)
    assert open_design(design).graph.tensors["3"].members == 1
    assert tracking_error(design, module, x) < 0.04


def test_a_smaller_m_takes_the_first_members(cnn_checkpoint, tmp_path):
    data = Dataset(inputs((2, 9, 8)))
    design = tinyde_hls.generate(cnn_checkpoint, tmp_path / "two", members=2, bits=14).path
    first_two = tinyde_hls.predict(cnn_checkpoint, data)["members"][:2]
    assert (
        np.abs(tinyde_hls.predict(design, data, engine="float")["members"] - first_two).max() < 1e-5
    )
    assert np.abs(tinyde_hls.predict(design, data)["members"] - first_two).max() < 0.01


def test_members_that_are_copies_are_refused(tmp_path):
    x = inputs((5,))
    checkpoint = tinyde_hls.save(
        small_mlp().eval(), tmp_path / "one.pt", calibration=x, head="logits"
    )
    with pytest.raises(InputError, match=r"copies|identical|same"):
        tinyde_hls.generate([checkpoint, checkpoint], tmp_path / "build")


def test_huge_logits_are_refused(tmp_path):
    module = nn.Sequential(nn.Linear(5, 2))
    nn.init.constant_(module[0].weight, 1e7)
    with pytest.raises(InputError, match=r"Layer '0' gives outputs as large as .* --normalize"):
        compile_module(module, inputs((5,)), tmp_path)
