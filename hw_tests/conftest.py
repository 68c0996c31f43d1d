"""Lints and builds library modules, and runs the benches on them.

A case is a test with the mark ``module("tde_name")`` that calls ``bench.streams``,
``bench.pipeline``, ``bench.logic``, ``bench.cycles`` or ``bench.own``.
"""

import re
import zlib
from functools import cache

import numpy as np
import pytest

from tinyde_hls.backends.verilog import (
    library_closure,
    library_file,
    memory_text,
    module_parameters,
)
from tinyde_hls.hw_tests.jobs import JOB_VARIABLE, PipelineJob, StreamJob, write_module_job
from tinyde_hls.tools import cocotb_run, verilator


def pytest_configure(config):
    config.addinivalue_line("markers", "module(name): the library module that a case is for")


class Bench:
    """``parameters`` is a kernel of the schedule, or a dict by the module's parameter names.

    Each table is named after the parameter that takes its file.
    """

    def __init__(self, module, build, folder):
        self._module, self._build, self._folder = module, build, folder

    def streams(
        self,
        parameters,
        inputs,
        outputs,
        *,
        frames,
        tables=(),
        masks=None,
        latency=None,
        interval=None,
        first_needs=1,
        capacity=None,
        counts_frames=False,
    ):
        """By default, the latency is the kernel's and the busiest port moves a word a cycle."""
        lengths = [len(words) for words in (inputs | outputs).values()]
        assert frames > 1 and all(length and length % frames == 0 for length in lengths)
        latency = parameters.latency if latency is None else latency
        interval = max(lengths) // frames if interval is None else interval
        job = StreamJob(
            inputs,
            outputs,
            masks=masks or {},
            frames=frames,
            interval=interval,
            latency=latency,
            first_needs=first_needs,
            capacity=capacity,
            counts_frames=counts_frames,
        )
        self._run("stream_bench.streams", job, parameters, tables)

    def pipeline(
        self,
        parameters,
        inputs,
        outputs,
        *,
        latency,
        tables=(),
        enable="enable",
        after_reset=None,
        constants=None,
    ):
        assert len({len(values) for values in (inputs | outputs).values()}) == 1
        job = PipelineJob(
            inputs, outputs, latency, enable, after_reset or {}, constants=constants or {}
        )
        self._run("pipeline_bench.steps", job, parameters, tables)

    def logic(self, parameters, inputs, outputs):
        """For a module without a clock."""
        self._run("pipeline_bench.logic", PipelineJob(inputs, outputs, 0, "", {}), parameters, ())

    def cycles(self, parameters, inputs, outputs):
        """Each port's value in each cycle from a reset on. None allows any output."""
        values = (
            {
                port: [value if value is None else int(value) for value in signal]
                for port, signal in ports.items()
            }
            for ports in (inputs, outputs)
        )
        self._run("pipeline_bench.cycles", PipelineJob(*values, 0, "", {}), parameters, ())

    def own(self, test, parameters, *, tables=()):
        """For a module with a bench of its own, which knows the parameters."""
        self._run(test, PipelineJob({}, {}, 0, "", {}), parameters, tables)

    def _run(self, test, job, parameters, tables):
        values = dict(parameters) if isinstance(parameters, dict) else module_parameters(parameters)
        for table in tables:
            values[table.name.upper()] = f"{table.name}.mem"
            (self._folder / f"{table.name}.mem").write_text(memory_text(table))
        job_file = self._folder / "job.json"
        write_module_job(job, job_file)
        failure = cocotb_run.run_test(
            self._build(self._module, *_overrides(self._module, values)),
            self._module,
            f"tinyde_hls.hw_tests.{test}",
            cwd=self._folder,
            variables={JOB_VARIABLE: str(job_file)},
        )
        if failure is not None:
            raise AssertionError(failure)


@pytest.fixture
def bench(request, build, tmp_path):
    (module,) = request.node.get_closest_marker("module").args
    return Bench(module, build, tmp_path)


@pytest.fixture(scope="session")
def build(lint, tmp_path_factory):
    """Cases that differ only in their words or tables share a simulator."""

    @cache
    def build(module, *overrides):
        lint(module, *overrides)
        workspace = tmp_path_factory.mktemp(module) / "build"
        return cocotb_run.build(_sources(module), module, workspace, *overrides, optimization="-O0")

    return build


@pytest.fixture(scope="session")
def lint():
    return lambda module, *overrides: verilator.lint(_sources(module), module, *overrides)


@pytest.fixture
def generator(request):
    """Seeded by the test's name, so that a case is the same alone and in the suite."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


def _sources(module):
    own = library_file(f"{module}.sv")
    return [own, *map(library_file, library_closure(own.read_text()))]


def _overrides(module, values):
    # On the command line a plain 1 is 32 bits wide, which the linter objects to in a flag.
    flags = re.findall(r"parameter bit\s+(\w+)", library_file(f"{module}.sv").read_text())
    for name, value in values.items():
        if isinstance(value, str):
            yield f'-G{name}="{value}"'
        else:
            yield f"-G{name}=1'b{value:d}" if name in flags else f"-G{name}={value:d}"
