"""Compiles a design's C++ and its testbench for simulation."""

from pathlib import Path

from tinyde_hls.tools import toolchain


def build(folder: Path, executable: Path, optimization: str = "-O0") -> None:
    sources = ("-include", "kernel.cpp", "testbench.cpp")  # as one, to read ap_int.h once
    _compile(folder, optimization, "-DTDE_TRACE", *sources, "-o", executable)


def check(folder: Path) -> None:
    """Instantiates every template of the kernel, but makes no program."""
    _compile(folder, "-fsyntax-only", "kernel.cpp")


def _compile(folder: Path, *arguments: object) -> None:
    # Vitis's headers, where there are any, come before the stand-in.
    includes = ("-isystem", toolchain.hls_include_dir(), "-isystem", "without_vitis")
    command = [toolchain.require("g++"), "-std=c++14", "-DNDEBUG", *includes, *arguments]
    toolchain.run(command, cwd=folder, what="Compiling the C++")
