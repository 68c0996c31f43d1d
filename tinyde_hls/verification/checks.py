"""The checks that ``verify`` runs."""

import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tinyde_hls.design.beats import pack_frames
from tinyde_hls.design.folder import Design
from tinyde_hls.engines.simulators import (
    CppSimulator,
    RtlSimulator,
    Simulator,
    optimization,
    rtl_sources,
)
from tinyde_hls.errors import ToolError
from tinyde_hls.hw_tests.jobs import JOB_VARIABLE, DesignJob, write_job
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.tools import cocotb_run
from tinyde_hls.verification import mismatch
from tinyde_hls.verification.outcome import Check
from tinyde_hls.verification.stimulus import Stimulus

_log = logging.getLogger("tinyde_hls")

BENCH = "tinyde_hls.hw_tests.design_bench"
BENCH_TESTS = ("back_to_back", "random_stalls", "reset_in_mid_frame", "malformed_frames")


@dataclass
class _Finding:
    failure: str | None = None
    detail: str = ""


class Verifier:
    """A tool that fails on a design's files is a failed check, and ends that back end's checks."""

    def __init__(self, design: Design, x: Array | None, workspace: Path) -> None:
        self.checks: list[Check] = []
        self._design, self._workspace = design, workspace
        self._stimulus = Stimulus(design, x)
        # The frames whose every layer is compared. Any that gives a wrong result joins them.
        self._traced = self._stimulus.varied

    def check_cpp(self) -> None:
        _log.info("Compiling the C++")
        with self._check("cpp", "results") as finding:
            simulator = CppSimulator(self._design, self._workspace, len(self._stimulus))
            trace = self._compare(simulator, finding)
            with self._check("cpp", "tables") as tables:
                tables.failure = mismatch.cpp_table_mismatch(self._design, trace)

    def check_rtl(self) -> RtlSimulator | None:
        """Returns the simulator, if it could be built."""
        _log.info("Compiling the Verilog")
        simulator = None
        with self._check("rtl", "results") as finding:
            simulator = RtlSimulator(self._design, self._workspace, len(self._stimulus))
            self._compare(simulator, finding)
            with self._check("rtl", "interval") as timing:
                timing.detail = f"{simulator.interval:,} cycles; latency {simulator.latency:,}"
                if simulator.interval > self._design.interval:
                    timing.failure = (
                        f"results are {simulator.interval} cycles apart, and design.json "
                        f"promises {self._design.interval}"
                    )
        with self._check("rtl", "tables") as finding:
            finding.failure = mismatch.rtl_table_mismatch(self._design)
        return simulator

    def check_protocol(self, waveform: Path | None) -> None:
        """``waveform`` gets the first test that fails, or else the first test."""
        _log.info("Running the cocotb bench")
        design, codes = self._design, self._stimulus.codes(self._traced)
        job = self._workspace / "job.npz"
        write_job(self._job(codes), job)
        simulator, shows_failure = None, False
        for test in BENCH_TESTS:
            with self._check("rtl", test.replace("_", " ")) as finding:
                simulator = simulator or cocotb_run.build(
                    rtl_sources(design),
                    design.top,
                    self._workspace / "cocotb",
                    "-DTDE_TRACE",
                    optimization=optimization(design, len(BENCH_TESTS) * len(codes)),
                    waves=waveform is not None,
                )
                trace = self._new_trace()
                finding.failure = cocotb_run.run_test(
                    simulator,
                    design.top,
                    f"{BENCH}.{test}",
                    f"+tde_trace={trace}",
                    cwd=design.path / "rtl",
                    variables={JOB_VARIABLE: str(job)},
                    waves=waveform is not None,
                )
                if test != "malformed_frames":  # whose frames are not the ones in `codes`
                    finding.failure = self._layer_mismatch(trace) or finding.failure
                if waveform and not shows_failure and (finding.failure or test == BENCH_TESTS[0]):
                    shutil.move(simulator.with_name(cocotb_run.WAVEFORM), waveform)
                    shows_failure = finding.failure is not None
            if simulator is None:
                return

    def _compare(self, simulator: Simulator, finding: _Finding) -> Path:
        """Compares every result, and every layer of the traced frames. Returns their trace."""
        stimulus = self._stimulus
        results = simulator.run(stimulus.batches())
        wrong = np.flatnonzero((results != stimulus.expected).any(axis=1)).tolist()
        finding.detail = (
            f"{len(stimulus) - len(wrong):,} of {len(stimulus):,} equal the golden model's"
        )
        if wrong:
            self._traced = [*dict.fromkeys([wrong[0], *self._traced])]
            field = mismatch.result_mismatch(
                self._design, results[wrong[0]], stimulus.expected[wrong[0]]
            )
            finding.failure = f"{stimulus.name(wrong[0])}: {field}"
        trace = self._new_trace()
        simulator.run([stimulus.codes(self._traced)], trace)
        finding.failure = self._layer_mismatch(trace) or finding.failure
        return trace

    def _layer_mismatch(self, trace: Path) -> str | None:
        codes, names = self._stimulus.codes(self._traced), map(self._stimulus.name, self._traced)
        return mismatch.layer_mismatch(self._design, codes, trace, [*names])

    def _job(self, codes: Codes) -> DesignJob:
        design, port = self._design, self._design.input_port
        short_beats = port.beats // 2
        filled = codes[0].copy()
        filled.flat[short_beats * port.codes_per_beat :] = 0
        mended = [(filled, True), (codes[1], False)] * (short_beats > 0)
        mended += [(codes[0], True), (codes[1], False)]
        results = self._stimulus.results
        return DesignJob(
            frames=pack_frames(port, codes),
            results=results(codes),
            short_bytes=short_beats * port.beat_bytes,
            malformed_results=np.concatenate(
                [results(x[None], n, bad_frame=bad) for n, (x, bad) in enumerate(mended)]
            ),
            interval=design.interval,
            patience=design.patience,
        )

    def _new_trace(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="trace", dir=self._workspace))

    @contextmanager
    def _check(self, backend: str, name: str) -> Iterator[_Finding]:
        finding, start, place = _Finding(), time.monotonic(), len(self.checks)
        try:
            yield finding
        except ToolError as error:
            finding.failure = str(error)
        seconds = time.monotonic() - start
        self.checks.insert(place, Check(backend, name, finding.failure, seconds, finding.detail))
