"""The files that take a design into a system."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from networks import compile_module, inputs, random_ensemble, small_mlp
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.tools import toolchain, verilator

X = inputs((5,))
# Vivado is not here, so its commands only say that they were called. This checks the Tcl itself.
VIVADO = """
set argc 0
proc unknown {args} { puts "CALL $args"; return 1 }
proc version {_} { return $::env(RELEASE) }
proc get_param {_} { return /own }
set properties {PROGRESS 100% STATS.WNS 1 LOCAL_ROOT_DIR /store}
dict set properties CONFIG.PSU__CRL_APB__PL1_REF_CTRL__ACT_FREQMHZ 187.5
proc get_property {name _} { dict get $::properties $name }
proc get_bd_pins {name} { return $name }
proc add_files {_ files} { foreach name $files { puts "FILE $name" } }
rename file real_file
proc file {args} { if {[lindex $args 0] ne "copy"} { real_file {*}$args } }
source $env(SCRIPT)
"""


def generated(folder, **options):
    return compile_module(random_ensemble(small_mlp, X, 2), X, folder, interval=100, **options)


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("with space"), reloadable=True, coverage=0.9)


def test_the_fusesoc_core_lints(design, tmp_path):
    folder = shutil.copytree(design, tmp_path / "core")
    command = [sys.executable, "-m", "fusesoc.main", "--cores-root", ".", "run", "--target", "lint"]
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA")}
    toolchain.run([*command, "tinyde"], cwd=folder, what="FuseSoC", variables=homes)
    assert len(list(folder.glob("build/*/lint*/*.mem"))) == len(list(folder.glob("rtl/*.mem")))
    top = folder / "rtl/tinyde_top.sv"
    top.write_text(top.read_text().replace("endmodule", "wire stray;\nendmodule"))
    with pytest.raises(tinyde_hls.ToolError, match="stray"):
        toolchain.run([*command, "tinyde"], cwd=folder, what="FuseSoC", variables=homes)


def test_the_ip_s_wrapper_has_every_port(design):
    sources = rtl_sources(open_design(design), with_probe=False)
    verilator.lint([*sources, design / "vivado/tinyde_ip.v"], "tinyde_ip")


def test_yosys_reads_the_verilog_without_a_warning(design):
    sources = (design / "rtl/files.f").read_text().split()
    command = [toolchain.require("yosys"), "-q", "-p", "hierarchy -top tinyde_top"]
    command += ["-f", "verilog -defer -sv", *sources]
    run = toolchain.run(command, cwd=design / "rtl", what="Yosys")
    assert run.stdout + run.stderr == ""


def run_tcl(script, tmp_path, **variables):
    (tmp_path / "vivado.tcl").write_text(VIVADO)
    command = [toolchain.require("yosys"), "-q", "-c", "vivado.tcl"]
    variables = {"SCRIPT": str(script), "RELEASE": "2022.1"} | variables
    return toolchain.run(command, cwd=tmp_path, what="Tcl", variables=variables).stdout


def test_the_packaging_script_adds_every_file(design, tmp_path):
    lines = run_tcl(design / "vivado/package_ip.tcl", tmp_path).splitlines()
    added = {Path(line.removeprefix("FILE ")) for line in lines if line.startswith("FILE")}
    unused = {design / "rtl/files.f", design / "rtl/tde_probe.sv"}
    assert added == {*design.glob("rtl/*"), design / "vivado/tinyde_ip.v"} - unused


def test_the_block_design_suits_the_board_and_the_ports(design, tmp_path):
    calls = run_tcl(design / "vivado/block_design.tcl", tmp_path)
    beat_bits = open_design(design).input_port.beat_bits
    assert f"c_m_axis_mm2s_tdata_width {beat_bits}\n" in calls
    assert "Master /ps/M_AXI_GP0 Slave /kernel/s_axi_control" in calls
    calls = run_tcl(generated(tmp_path, device="zcu104") / "vivado/block_design.tcl", tmp_path)
    assert "zynq_ultra_ps_e" in calls and "xczu7ev" in calls and "s_axi_control" not in calls
    assert not (generated(tmp_path, device="ecp5-85k") / "vivado").exists()


def test_a_tiled_design_gets_its_memory_port_and_its_registers(tmp_path):
    module = random_ensemble(small_mlp, X, 2)
    design = compile_module(module, X, tmp_path, style="tiled", device="pynq-z2,dsp=64")
    calls = run_tcl(design / "vivado/block_design.tcl", tmp_path)
    assert "Master /kernel/m_axi_memory Slave /ps/S_AXI_HP2" in calls and "USE_S_AXI_HP2 1" in calls
    assert "Master /ps/M_AXI_GP0 Slave /kernel/s_axi_control" in calls
    sources = rtl_sources(open_design(design), with_probe=False)
    verilator.lint([*sources, design / "vivado/tinyde_ip.v"], "tinyde_ip")


def test_a_port_of_half_the_array_s_width_gets_twice_its_clock(tmp_path, caplog):
    x = inputs((256,), 16)
    module, options = nn.Sequential(nn.Linear(256, 64)), {"style": "tiled", "device": "kv260"}
    design = compile_module(module, x, tmp_path, **options)
    assert open_design(design).external.word_bytes == 32
    calls = run_tcl(design / "vivado/block_design.tcl", tmp_path)
    assert "PL0_REF_CTRL__FREQMHZ 100\n" in calls and "PL1_REF_CTRL__FREQMHZ 200\n" in calls
    assert re.findall(r"PL1_ENABLE (\d)", calls) == ["1"]
    assert "connect_bd_net ps/pl_clk1 memory_bridge/aclk1 ps/saxihp2_fpd_aclk" in calls
    assert "runs at 187.5 MHz, of 200" in calls and "Master /kernel/m_axi_memory" not in calls
    assert "NUM_READ_OUTSTANDING 8" in (design / "vivado/tinyde_ip.v").read_text()
    assert "memory port" not in caplog.text
    design = compile_module(module, x, tmp_path, clock=250, **options)
    assert "PL1_REF_CTRL__FREQMHZ 333\n" in (design / "vivado/block_design.tcl").read_text()
    assert "memory port moves only 67% of the bytes" in caplog.text


def test_the_block_design_of_another_part_says_that_it_does_not_apply(tmp_path):
    scripts = generated(tmp_path, part="xc7a100tcsg324-1") / "vivado"
    assert "-part xc7a100tcsg324-1" in run_tcl(scripts / "package_ip.tcl", tmp_path)
    with pytest.raises(tinyde_hls.ToolError, match="zcu104, and not for xc7a100tcsg324-1"):
        run_tcl(scripts / "block_design.tcl", tmp_path)


def test_the_block_design_finds_the_boards_and_needs_its_tables(design, tmp_path):
    calls = run_tcl(design / "vivado/block_design.tcl", tmp_path, TINYDE_BOARD_FILES="/more")
    assert "CALL set_param board.repoPaths {/own /more /store}" in calls
    assert f"SYNTH_DESIGN.TCL.PRE {{{design}/vivado/require_tables.tcl}}" in calls


@pytest.mark.parametrize(
    ("device", "too_old", "least"),
    [("pynq-z2", "2021.2.1", "2022.1"), ("kv260", "2021.1", "2021.2")],
)
def test_the_block_design_refuses_an_old_vivado(tmp_path, device, too_old, least):
    script = generated(tmp_path, device=device) / "vivado/block_design.tcl"
    assert "write_bitstream" in run_tcl(script, tmp_path, RELEASE=f"{least}_AR1")
    with pytest.raises(tinyde_hls.ToolError, match=f"the {device} needs {least} or later"):
        run_tcl(script, tmp_path, RELEASE=too_old)


def test_fusesoc_gives_vivado_the_tables(design, tmp_path):
    folder = shutil.copytree(design, tmp_path / "core")
    command = [sys.executable, "-m", "fusesoc.main", "--cores-root", ".", "run", "--setup"]
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA")}
    command += ["--tool", "vivado", "tinyde"]
    toolchain.run(command, cwd=folder, what="FuseSoC", variables=homes)
    script = "".join(path.read_text() for path in folder.glob("build/*/*/*.tcl"))
    assert script.count("read_mem ") == len(list(folder.glob("rtl/*.mem")))
    assert re.search(r"source .*require_tables\.tcl", script)


def test_the_ci_script_verifies_and_fails_on_a_regression(design, tmp_path):
    toolchain.require("verilator")  # the script needs it, in a child process
    np.savez(tmp_path / "test.npz", x=X, y=np.arange(64) % 2)
    command = ["sh", design / "ci/check.sh", generated(tmp_path), "test.npz"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert "equal the golden model" in run.stdout
    assert run.returncode == 1 and "FAIL" in run.stdout and "lut" in run.stdout


def test_verify_runs_on_another_tool_s_verilog(tmp_path):
    folder, other = (
        generated(tmp_path, reloadable=True, head="values"),
        tmp_path / "project/solution/syn/verilog",
    )
    other.mkdir(parents=True)
    with pytest.raises(InputError, match="has no Verilog files"):
        tinyde_hls.verify(folder, rtl=folder / "hls")
    # As from Vitis HLS: plain Verilog, with none of our modules, probes or memory files.
    script = (
        f"hierarchy -top tinyde_top; proc; flatten; opt_clean; write_verilog -noattr {other}/top.v"
    )
    sources = (folder / "rtl/files.f").read_text().split()
    command = [toolchain.require("yosys"), "-q", "-p", script, "-f", "verilog -defer -sv", *sources]
    toolchain.run(command, cwd=folder / "rtl", what="Yosys")
    shutil.rmtree(folder / "rtl")
    checks = tinyde_hls.verify(folder, rtl=tmp_path / "project").checks
    assert [(check.backend, check.failure) for check in checks] == [("rtl", None)] * 9


def test_other_verilog_of_another_model_fails(tmp_path):
    other = shutil.copytree(generated(tmp_path, head="values") / "rtl", tmp_path / "other")
    folder = compile_module(random_ensemble(small_mlp, X, 2, seed=1), X, tmp_path, head="values")
    assert not tinyde_hls.verify(folder, rtl=other).ok


class Channel:
    """PYNQ's interface to one direction of a DMA engine."""

    def __init__(self, on_transfer):
        self.transfer, self.idle, self.error, self.transferred = on_transfer, True, False, 0

    def wait(self):
        assert self.idle


def test_the_driver_over_pynq(design, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynq", SimpleNamespace(allocate=np.zeros))
    driver = runpy.run_path(str(design / "host/tinyde_driver.py"))
    frames, results = (
        np.fromfile(design / f"hls/{n}.bin", np.uint8).reshape(8, -1) for n in ("input", "expected")
    )
    sinks = []

    def send(frame):
        sinks.pop()[:] = results[(frames == frame).all(axis=1).argmax()]
        dma.recvchannel.transferred = results.shape[1]

    dma = SimpleNamespace(sendchannel=Channel(send), recvchannel=Channel(sinks.append))
    registers = {0x20: open_design(design).registers.design_id}
    overlay = SimpleNamespace(
        dma=dma, kernel=SimpleNamespace(read=registers.get, write=registers.__setitem__)
    )
    kernel = driver["Kernel"](driver["PynqTransport"](overlay, timeout=0))
    expected = tinyde_hls.predict(design, Dataset(X[::8]))
    for name, values in kernel.predict(X[::8]).items():
        assert np.array_equal(values, expected[name])

    image = tinyde_hls.retune(design, design / "model.pt", design.with_name("tables.bin")).path
    with monkeypatch.context() as patch, pytest.raises(driver["KernelError"], match="design 0x7,"):
        patch.setitem(registers, 0x20, 7)
        kernel.load_tables(image)
    image.write_bytes(image.read_bytes()[:-1] + b"?")
    with pytest.raises(ValueError, match="damaged"):
        kernel.load_tables(image)
    with pytest.raises(ValueError, match=r"shape \(5,\)"):
        kernel.predict(X[0])
    dma.recvchannel.idle = False
    with pytest.raises(driver["KernelError"], match="No result"):
        kernel.predict(X)


def test_the_driver_needs_only_numpy(design):
    script = (
        "import sys, numpy; m = {*sys.modules}; import tinyde_driver; print(*{*sys.modules} - m)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-B", "-c", script], cwd=design / "host", text=True
    )
    assert {name.split(".")[0] for name in loaded.split()} - sys.stdlib_module_names == {
        "tinyde_driver"
    }
    assert json.loads((design / "host/interface.json").read_text())["format_version"] == 3
