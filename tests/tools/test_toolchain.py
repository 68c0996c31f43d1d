"""Finding, installing and running tools, with small scripts in place of the real programs."""

import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
import rattler
from rich.console import Console

from tinyde_hls.commands.doctor import doctor
from tinyde_hls.errors import InputError, ToolError
from tinyde_hls.tools import conda_forge, toolchain

BANNERS = {
    "verilator": "Verilator 5.052 2026-09-05",
    "yosys": "Yosys 0.69+ (git sha1 9f09efcdb, GNU 15.3.0)",
    "g++": "g++ (Ubuntu 1.2.3-4) 12.2.0",
    "make": "GNU Make 4.3",
}
OLD_VERILATOR = "Verilator 5.006 2023-01-22"


def program(folder, name, banner=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\necho '{banner or BANNERS[name]}'\n")
    (folder / name).chmod(0o755)
    return folder / name


@pytest.fixture
def system(tmp_path, monkeypatch):
    """The only folder on PATH, on a machine with an empty cache."""
    monkeypatch.setenv(toolchain.CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "system"))
    program(tmp_path / "system", "g++")
    return program(tmp_path / "system", "make").parent


@pytest.fixture
def ours(tmp_path, system):
    return tmp_path / "tinyde-hls" / "tools" / "bin"


@pytest.fixture
def installs(monkeypatch, system):
    """The packages of each download, from a conda-forge that holds scripts."""
    downloads = []

    async def solve(channels, specs, **options):
        return list(specs)

    async def install(records, prefix, **options):
        downloads.append(records)
        for record in records:
            program(prefix / "bin", record.split("=")[0].replace("gxx", "g++"))

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    return downloads


def test_this_machine_has_every_tool():
    diagnosis = doctor()
    assert diagnosis.ok, diagnosis


def test_a_suitable_tool_on_path_wins(system, ours):
    program(ours, "verilator")
    theirs = program(system, "verilator", "Verilator 5.040")
    assert toolchain.require("verilator") == theirs
    assert toolchain.environment()["PATH"] == f"{system}{os.pathsep}{ours}"


def test_an_old_tool_on_path_is_hidden_and_nothing_else_is(system, ours, monkeypatch, tmp_path):
    monkeypatch.setenv("VERILATOR_ROOT", "/the/old/copy")
    program(system, "verilator", OLD_VERILATOR)
    suitable = program(ours, "verilator")
    program(ours, "python3", "ours")
    python = program(system, "python3", "theirs")

    assert toolchain.require("verilator") == suitable
    environment = toolchain.environment()
    assert Path(shutil.which("verilator", path=environment["PATH"])).resolve() == suitable
    assert shutil.which("python3", path=environment["PATH"]) == str(python)
    assert "VERILATOR_ROOT" not in environment
    assert "5.052" in toolchain.run(["verilator"], cwd=tmp_path, what="Asking").stdout


@pytest.mark.parametrize(
    ("banner", "fault"),
    [(None, "was not found"), (OLD_VERILATOR, "5.006, which is too old"), ("?", "does not run")],
)
def test_a_lacking_tool_is_named_and_not_downloaded(system, installs, banner, fault):
    if banner:
        program(system, "verilator", banner)
    with pytest.raises(InputError, match=rf"{fault}\. Run `tinyde-hls doctor --install`"):
        toolchain.require("verilator")
    assert installs == []


def test_the_doctor_shows_versions_and_remedies(system, installs):
    program(system, "verilator", OLD_VERILATOR)
    diagnosis = doctor()
    console = Console(width=200, record=True)
    console.print(diagnosis.table())
    text = " ".join(console.export_text().replace("│", "").split())
    assert not diagnosis.ok
    assert "verilator unsuitable 5.006" in text
    assert "yosys missing Run `tinyde-hls doctor --install`" in text
    assert "g++ ok 12.2.0" in text


def test_only_missing_tools_are_installed_and_only_once(system, installs):
    program(system, "yosys")
    threads = [threading.Thread(target=toolchain.install) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert doctor(install=True).ok
    assert installs == [["verilator=5.052"]]

    (system / "yosys").unlink()
    assert doctor(install=True).ok
    assert installs[1:] == [["verilator=5.052", "yosys=0.69"]]


def test_an_interrupted_install_is_not_used_and_is_redone(ours, installs, monkeypatch):
    async def interrupted(records, prefix, **options):
        program(ours, "verilator")
        program(ours, "debris", "half a file")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rattler, "install", interrupted)
        toolchain.install()
    assert not toolchain.find("verilator").found
    assert doctor(install=True).ok
    assert not (ours / "debris").exists()


def test_an_unreachable_channel_is_a_plain_message_and_harms_nothing(ours, monkeypatch, tmp_path):
    verilator = program(ours, "verilator")
    monkeypatch.setattr(conda_forge, "_CHANNEL", (tmp_path / "no-channel").as_uri())
    with pytest.raises(ToolError, match=r"Could not install .* Check the network"):
        toolchain.install()
    assert toolchain.require("verilator") == verilator


def test_an_unwritable_cache_names_the_variable(system, monkeypatch):
    monkeypatch.setenv(toolchain.CACHE_VARIABLE, str(system / "make"))
    with pytest.raises(InputError, match="Set TINYDE_HLS_CACHE to a writable folder"):
        toolchain.install()


def test_vitis_headers_win_over_the_bundled_ones(tmp_path, monkeypatch):
    monkeypatch.delenv("XILINX_HLS", raising=False)
    monkeypatch.setenv("XILINX_VITIS", str(tmp_path))
    assert (toolchain.hls_include_dir() / "hls_stream.h").is_file()
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "ap_int.h").touch()
    assert toolchain.hls_include_dir() == tmp_path / "include"


def test_a_failure_shows_the_first_error_and_the_last_lines(system, tmp_path):
    script = "print('a.cpp:3: error: the cause', *range(1000), sep='\\n'); raise SystemExit(3)"
    with pytest.raises(ToolError) as caught:
        toolchain.run([sys.executable, "-c", script], cwd=tmp_path, what="Compiling")
    lines = str(caught.value).splitlines()
    assert lines[0] == f"Compiling failed: {Path(sys.executable).name} exited with status 3."
    assert (lines[1], lines[-1]) == ("a.cpp:3: error: the cause", "999")
    assert len(lines) < 20


def test_a_program_that_cannot_start_is_a_tool_error(system, tmp_path):
    with pytest.raises(ToolError, match=r"Simulating could not start: .*absent"):
        toolchain.run(["absent"], cwd=tmp_path, what="Simulating")
