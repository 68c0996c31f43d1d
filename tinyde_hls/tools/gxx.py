"""Compiles a design's C++ and its testbench for simulation."""

from pathlib import Path

from tinyde_hls.tools import toolchain


def build(folder: Path, executable: Path, optimization: str = "-O0") -> None:
    # Vitis's headers, where there are any, come before the stand-in.
    includes = ("-isystem", toolchain.hls_include_dir(), "-isystem", "without_vitis")
    command = [
        toolchain.require("g++"),
        "-std=c++14",
        optimization,
        "-DNDEBUG",
        "-DTDE_TRACE",
        *includes,
    ]
    sources = ("kernel.cpp", "testbench.cpp")
    toolchain.run([*command, *sources, "-o", executable], cwd=folder, what="Compiling the C++")
