import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from networks import inputs

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.design import folder as design_folder

DATA = Dataset(inputs((2, 9, 8), 5))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def design(cnn_checkpoint, tmp_path):
    return tinyde_hls.generate(cnn_checkpoint, tmp_path / "build").path


def test_a_design_describes_itself_and_can_be_moved(design, tmp_path):
    before = tinyde_hls.predict(design, DATA)
    moved = Path(shutil.move(design, tmp_path / "else where"))
    description = json.loads((moved / "design.json").read_text())
    assert (description["members"], description["lanes"], description["format_version"]) == (
        4,
        4,
        3,
    )
    assert description["estimate"].keys() == {"lut", "ff", "dsp", "bram18"}
    assert {"design.json", *description["files"]} == {p.as_posix() for p in contents(moved)}
    assert not any(str(tmp_path).encode() in text for text in contents(moved).values())
    assert np.array_equal(tinyde_hls.predict(moved, DATA)["entropy"], before["entropy"])


def test_design_json_alone_lets_a_host_talk_to_the_kernel(design):
    description = json.loads((design / "design.json").read_text())
    source, sink = description["input"], description["output"]
    slots = np.fromfile(design / "hls/input.bin", f"<i{source['slot_bits'] // 8}")
    slots = slots.reshape(-1, source["beat_bits"] // source["slot_bits"])
    codes = slots[:, : source["codes_per_beat"]].reshape(-1, 9, 8, 2)
    x = (codes * source["scale"] + source["offset"]).transpose(0, 3, 1, 2)
    results = np.fromfile(design / "hls/expected.bin", f"<i{sink['slot_bits'] // 8}")
    results = results.reshape(len(x), -1)
    expected = tinyde_hls.predict(design, Dataset(x))
    for name, places in sink["slots"].items():
        assert np.array_equal(results[:, places] / 2 ** sink["fraction_bits"][name], expected[name])


def test_generating_twice_gives_the_same_hardware(design, cnn_checkpoint, tmp_path):
    again = tinyde_hls.generate(cnn_checkpoint, tmp_path / "again").path
    assert all(contents(again / part) == contents(design / part) for part in ("rtl", "hls"))


def test_a_new_design_keeps_the_users_files_and_drops_stale_ones(design, cnn_checkpoint):
    (design / "rtl/pins.xdc").write_text("mine")
    (design / "report.json").write_text("{}")
    files = tinyde_hls.generate(cnn_checkpoint, design, lanes=1).description["files"]
    assert {p.as_posix() for p in contents(design)} == {*files, "design.json", "rtl/pins.xdc"}
    assert (design / "rtl/pins.xdc").read_text() == "mine"


def test_a_users_file_is_not_overwritten_by_a_new_one_of_its_name(design, cnn_checkpoint):
    (design / "rtl/tde_fork.sv").write_text("mine")
    before = contents(design)
    with pytest.raises(InputError, match=r"would overwrite .*tde_fork.sv"):
        tinyde_hls.generate(cnn_checkpoint, design, outputs="all")
    assert contents(design) == before


def test_regenerating_from_the_designs_own_model_loses_no_member(design):
    tinyde_hls.generate(design / "model.pt", design, members=2)
    assert tinyde_hls.generate(design / "model.pt", design).description["members"] == 4


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_while_writing_leaves_the_earlier_design(
    design, cnn_checkpoint, monkeypatch, fault
):
    def fail(*_):
        raise fault

    before = contents(design.parent)
    monkeypatch.setattr(design_folder, "write_hls", fail)
    with pytest.raises(InputError if isinstance(fault, OSError) else KeyboardInterrupt):
        tinyde_hls.generate(cnn_checkpoint, design, lanes=1)
    assert contents(design.parent) == before


def test_a_folder_that_is_not_a_design_is_left_alone(cnn_checkpoint, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a design folder"):
        tinyde_hls.generate(cnn_checkpoint, tmp_path)
    assert contents(tmp_path) == {Path("notes.txt"): b"mine"}


@pytest.mark.parametrize("name", ["design.json", "graph.npz", "reference.npz"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_file_is_reported(design, name, share):
    content = (design / name).read_bytes()
    (design / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(InputError, match=r"is damaged .* Generate the design again"):
        tinyde_hls.predict(design, DATA)


def test_a_newer_format_asks_for_an_upgrade(design):
    description = json.loads((design / "design.json").read_text())
    (design / "design.json").write_text(json.dumps(description | {"format_version": 99}))
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        tinyde_hls.predict(design, DATA)
