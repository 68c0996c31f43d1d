"""`generate --part`."""

import json

import pytest
from networks import inputs, random_ensemble, small_mlp

import tinyde_hls
from tinyde_hls import InputError
from tinyde_hls.cli.main import main
from tinyde_hls.targets.parts import part_family

PART_FILES = ("hls/run_hls.tcl", "hls/hls_config.cfg", "vivado/package_ip.tcl")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    x, path = inputs((5,)), tmp_path_factory.mktemp("part") / "model.pt"
    return tinyde_hls.save(random_ensemble(small_mlp, x, 2), path, calibration=x, head="logits")


@pytest.mark.parametrize(
    ("family", "parts"),
    [
        ("xc7", "xc7a35ticsg324-1L xc7z007sclg400-1 xc7vx485tffg1761-2 xa7s50csga324-1Q"),
        ("xc7", "xc7z020-clg484-1 XC7K325TFFG900-2 xc7v2000tflg1925-1 xc7a200tsbg484-2L"),
        ("xcup", "xczu3eg-sbva484-1-e xcvu13p-flga2577-2-e xcu250-figd2104-2L-e"),
        ("xcup", "xcku040-ffva1156-2-e xck24-ubva530-2LV-c xczu28dr-ffvg1517-2-e-es1"),
    ],
)
def test_a_part_has_its_family(family, parts):
    assert {part_family(part, None).name for part in parts.split()} == {family}


@pytest.mark.parametrize(
    ("options", "family"),
    [
        ({"part": "xc7a100tcsg324-1"}, "xc7"),
        ({"part": "xc7z020clg484-1", "device": "pynq-z2"}, "xc7"),
        ({"part": "xczu3eg-sbva484-1-e", "device": "xcup,lut=70000,dsp=360,bram18=432"}, "xcup"),
        ({"part": "xczu3eg-sbva484-1-e", "style": "tiled"}, "xcup"),
        ({"part": "xcvu13p-flga2577-2-e", "style": "unrolled", "clock": 200}, "xcup"),
    ],
)
def test_the_part_is_in_every_project_file(model, tmp_path, options, family):
    facts, part = tinyde_hls.generate(model, tmp_path, **options).description, options["part"]
    assert (facts["family"], facts["part"]) == (family, part)
    assert all(part in (tmp_path / name).read_text() for name in PART_FILES)
    assert f"and not for {part}" in (tmp_path / "vivado/block_design.tcl").read_text()


def test_a_board_s_part_gets_its_block_design(model, tmp_path):
    part = "xczu7ev-ffvc1156-2-e"
    assert main(["generate", str(model), "--part", part, "--name", "a", "-o", str(tmp_path)]) == 0
    script = (tmp_path / "vivado/block_design.tcl").read_text()
    assert "*:zcu104:*" in script and f"-part {part}" in script
    assert json.loads((tmp_path / "design.json").read_text())["top"] == "a_top"


@pytest.mark.parametrize(
    ("part", "device", "fault"),
    [
        ("xc7z020clg400-1", "kv260", "of the family xc7, and --device kv260 of xcup"),
        ("xc7z020clg400-1", "ecp5-85k", "of the family xc7"),
        ("xc7z010clg400-1", "pynq-z2,dsp=9", "of an xc7z020, and --part is an xc7z010"),
        *(
            (part, None, "with its package and speed grade")
            for part in ("", "xc7z020", "LFE5U-85F", "xc7z020clg400-1; exit", "xc7z020clg400-1\n")
        ),
    ],
)
def test_a_bad_part_is_refused_before_the_model_is_read(tmp_path, part, device, fault):
    with pytest.raises(InputError, match=fault):
        tinyde_hls.generate(tmp_path / "missing.pt", tmp_path / "build", part=part, device=device)
