"""One compiled kernel runs every graph, as only its memory image changes."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from random_programs import Kernel

from tinyde_hls import ToolError
from tinyde_hls.design.beats import result_slots
from tinyde_hls.design.folder import MEMORY_IMAGE
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.ir import int_graph as ops
from tinyde_hls.schedule.memory import ERROR_BIT
from tinyde_hls.schedule.tiled import passes, program
from tinyde_hls.schedule.tiled.image import HEADER
from tinyde_hls.schedule.tiled.instructions import LOAD_BYTES
from tinyde_hls.tools import toolchain, verilator

SEEDS = 30


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return Kernel("pynq-z2", tmp_path_factory.mktemp("kernel"))


@pytest.fixture
def design(kernel):
    return next(filter(None, map(kernel.load, range(SEEDS))))


def test_random_graphs_in_random_tiles_equal_the_golden_model(kernel):
    kinds, errors = set(), []
    for seed in range(SEEDS):
        if design := kernel.load(seed):
            kinds |= {type(op) for op in design.graph.ops}
            assert kernel.faults(design, stalls=seed % 2 == 0) == [], f"seed {seed}"
            errors += [abs(design.latency / kernel.rtl.latency - 1)] * (seed % 2)
    assert kinds == set(ops.Op.__args__) - {ops.Recurrence, ops.GruRecurrence}
    assert max(errors) < 0.1


def test_the_deep_pipeline_with_unpacked_multipliers_equals_the_golden_model(tmp_path):
    kernel, kinds = Kernel("ecp5-85k", tmp_path), set()
    for seed in range(SEEDS // 3):
        if design := kernel.load(seed):
            kinds |= {type(op) for op in design.graph.ops}
            assert kernel.faults(design, stalls=seed % 2 == 0) == [], f"seed {seed}"
    assert kinds >= {ops.Clamp, ops.Combine, ops.Lookup, ops.Pool, ops.Sample}
    verilator.lint(rtl_sources(kernel.design, with_probe=False), "tinyde_top")


def test_tensors_may_share_memory_and_a_large_map_is_summed_by_rows(kernel, monkeypatch):
    monkeypatch.setattr(program, "_KEPT_BYTES", 0)
    monkeypatch.setattr(passes, "_LARGEST_TOTAL", 4)
    layers = []
    for design in filter(None, map(kernel.load, range(SEEDS, SEEDS + 10))):
        layers += [name for one in design.external.passes for name in one.layers]
        assert not design.external.tensors and kernel.faults(design, stalls=True) == []
    assert any(name.endswith("(rows)") for name in layers)


def test_the_verilog_lints_and_yosys_reads_it(kernel):
    sources = rtl_sources(kernel.design, with_probe=False)
    verilator.lint(sources, "tinyde_top")
    command = [toolchain.require("yosys"), "-q", "-p", "hierarchy -top tinyde_top"]
    command += ["-f", "verilog -defer -sv", *sources]
    run = toolchain.run(command, cwd=sources[0].parent, what="Yosys")
    assert run.stdout + run.stderr == ""


def edit_image(design, edit):
    content = bytearray((design.path / MEMORY_IMAGE).read_bytes())
    edit(content)
    (design.path / MEMORY_IMAGE).write_bytes(content)


def test_a_wrong_table_is_found_in_its_layer(kernel, design):
    def edit(content):
        content[-1000:] = bytes(1000)

    edit_image(design, edit)
    found = kernel.faults(design, stalls=False)
    assert [fault.split(" '")[0] for fault in found] == ["cpp: layer", "rtl: layer"]


def test_a_load_that_does_not_wait_is_found(kernel, design):
    def edit(content):
        for at in range(HEADER.size, HEADER.size + 16 * LOAD_BYTES, LOAD_BYTES):
            struct.pack_into("<I", content, at + LOAD_BYTES - 4, 0)

    edit_image(design, edit)
    with pytest.raises(ToolError, match="a read of a word that is not yet written"):
        kernel.rtl.run([design.samples[:1]])


def error_bits(kernel, design):
    results = kernel.rtl.run([design.samples[:3]])
    port = design.output_port
    return result_slots(port, results)[:, port.status_slot] >> ERROR_BIT & 1


def test_the_kernel_touches_nothing_beyond_the_stated_size(kernel, design):
    assert not error_bits(kernel, design).any()
    # The memory model would end the simulation.
    smaller = replace(design.external, size=design.external.size - design.external.word_bytes)
    kernel.rtl.design = replace(design, external=smaller)
    assert error_bits(kernel, design).all()


@pytest.mark.parametrize("fault", [1, 40, -1, -20])
def test_an_error_response_shows_in_every_later_result(kernel, design, fault, monkeypatch):
    monkeypatch.setattr(kernel.rtl, "fault", fault)
    assert np.array_equal(error_bits(kernel, design), [1, 1, 1])
