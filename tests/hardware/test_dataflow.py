"""`verify` finds the deadlocks that plain C simulation cannot show."""

import re
import shutil

import pytest
from networks import compile_module, inputs, random_ensemble
from torch import nn

from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.rtl_sources import own_rtl
from tinyde_hls.verification.checks import Verifier
from tinyde_hls.verification.dataflow import instrumented
from tinyde_hls.verification.outcome import Verification


@pytest.fixture(scope="module")
def layer_norm(tmp_path_factory):
    def build():
        convolution = nn.Conv1d(2, 8, 3, stride=2, padding=1)
        return nn.Sequential(convolution, nn.LayerNorm(16), nn.Flatten(), nn.Linear(128, 1))

    x, folder = inputs((2, 32)), tmp_path_factory.mktemp("layer_norm")
    return compile_module(random_ensemble(build, x, 2), x, folder, head="values")


def deadlock_check(folder, tmp_path, *removed):
    """After each pattern is removed from a copy's C++."""
    design = open_design(shutil.copytree(folder, tmp_path / "with space"))
    for path in (design.path / "hls/kernel.cpp", *design.path.glob("hls/lib/*.h")):
        for pattern in removed:
            path.write_text(re.sub(pattern, "", path.read_text()))
    verifier = Verifier(design, None, tmp_path, own_rtl(design), None)
    verifier.check_cpp()
    *others, check = verifier.checks
    assert [other.failure for other in others] == [None, None] and check.name == "no deadlock"
    return check


def test_flushing_pipelines_run_to_the_end(layer_norm, tmp_path):
    check = deadlock_check(layer_norm, tmp_path)
    assert (check.failure, check.warning) == (None, None)


def test_stalling_pipelines_deadlock(layer_norm, tmp_path):
    failure = deadlock_check(layer_norm, tmp_path, "style=flp").failure
    assert re.search(r"\w+_fork cannot write \w+ \(full at depth \d+\)", failure)
    assert re.search(r"\w+_combine waits for a word on \w+", failure)
    assert re.search(r"holds \d+ in its stalling pipeline \(hls/lib/tde_\w+\.h:\d+\)", failure)


def test_fifos_of_the_default_depth_deadlock(layer_norm, tmp_path):
    failure = deadlock_check(layer_norm, tmp_path, r"#pragma HLS STREAM variable = s\d.*").failure
    assert "(full at depth 2)" in failure and "stalling pipeline" not in failure


def test_without_a_dataflow_region_the_check_fails(layer_norm, tmp_path):
    failure = deadlock_check(layer_norm, tmp_path, "#pragma HLS DATAFLOW").failure
    assert "in no dataflow region" in failure


def test_an_earlier_release_s_design_passes_with_a_warning(layer_norm, tmp_path, caplog):
    check = deadlock_check(layer_norm, tmp_path, "style=flp", ".*int PIPELINE_DEPTH.*")
    assert "can deadlock" in check.warning and "cannot write" in check.warning
    assert check.warning in caplog.text
    verification = Verification((check,), tmp_path / "verify.xml")
    assert verification.ok and b"can deadlock" in verification.to_junit()


@pytest.mark.parametrize(
    ("pragma", "call"),
    [
        ("#pragma HLS PIPELINE", '"a.h:2", 0, 1);'),
        ("  #pragma hls pipeline style = frp II = C::N + 1 rewind", '"a.h:2", 1, C::N + 1);'),
        ("#pragma HLS PIPELINE II=2 enable_flush", '"a.h:2", 1, 2);'),
        ("#pragma HLS PIPELINE II=1  // style=flp", '"a.h:2", 0, 1);'),
        ("#pragma HLS stream depth=2 * N variable=s type=fifo", "s.depth = 2 * N;"),
    ],
)
def test_a_pragma_is_read_as_users_write_it(pragma, call):
    assert instrumented(f"{{\n{pragma}\n}}", "a.h").split("\n")[1].endswith(call)
