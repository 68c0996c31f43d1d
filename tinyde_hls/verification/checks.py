"""The checks that ``verify`` runs."""

import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from tinyde_hls.design.beats import pack_frames
from tinyde_hls.design.folder import Design
from tinyde_hls.design.memory_images import checked_image
from tinyde_hls.engines.rtl_sources import Rtl
from tinyde_hls.engines.simulators import (
    CppSimulator,
    RtlSimulator,
    Simulator,
    optimization,
)
from tinyde_hls.errors import ToolError
from tinyde_hls.hw_tests.jobs import JOB_VARIABLE, MEMORY_VARIABLE, DesignJob, write_job
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.quantize.reloading import saturations
from tinyde_hls.tools import cocotb_run
from tinyde_hls.verification import mismatch
from tinyde_hls.verification.dataflow import DataflowSimulator, Deadlock
from tinyde_hls.verification.driver_job import driver_job
from tinyde_hls.verification.outcome import Check
from tinyde_hls.verification.stimulus import Stimulus

_log = logging.getLogger("tinyde_hls")

BENCH_TESTS = ("back_to_back", "random_stalls", "reset_in_mid_frame", "malformed_frames")
_TRACED_TESTS = BENCH_TESTS[:3]  # the others' frames or tables are not those of the trace


@dataclass
class Finding:
    failure: str | None = None
    detail: str = ""
    warning: str | None = None


class Verifier:
    """A tool that fails on a design's files is a failed check, and ends that back end's checks."""

    def __init__(
        self, design: Design, x: Array | None, workspace: Path, rtl: Rtl, reloaded: Design | None
    ) -> None:
        """``reloaded`` is a reloadable design with the other tables to test."""
        self.checks: list[Check] = []
        self._design, self._workspace, self._rtl, self._reloaded = design, workspace, rtl, reloaded
        self._x = x
        self._stimulus = self._stimulus_of(design, x)
        # The frames whose every layer is compared. Any that gives a wrong result joins them.
        self._traced = self._stimulus.varied

    @property
    def rows(self) -> int:
        """How many of the given rows are simulated."""
        return self._stimulus.rows

    def _stimulus_of(self, design: Design, x: Array | None) -> Stimulus:
        return Stimulus(design, x)

    def check_cpp(self) -> None:
        _log.info("Compiling the C++")
        with self._check("cpp", "results") as finding:
            simulator = DataflowSimulator(self._design, self._workspace, len(self._stimulus))
            trace = self._compare(simulator, finding)
            with self._check("cpp", "tables") as tables:
                tables.failure = mismatch.cpp_table_mismatch(self._design, trace)
            with self._check("cpp", "no deadlock") as dataflow:
                self._run_concurrently(simulator, dataflow)
            if self._reloaded:
                with self._check("cpp", "reloaded results") as reloading:
                    self._compare_reloaded(simulator, self._reloaded, reloading)

    def check_rtl(self) -> RtlSimulator | None:
        """Returns the simulator, if it could be built."""
        _log.info("Compiling the Verilog")
        simulator = None
        with self._check("rtl", "results") as finding:
            simulator = RtlSimulator(self._design, self._workspace, len(self._stimulus), self._rtl)
            self._compare(simulator, finding)
            with self._check("rtl", "interval") as timing:
                timing.detail = f"{simulator.interval:,} cycles; latency {simulator.latency:,}"
                if self._rtl.is_own and simulator.interval > self._design.interval:
                    timing.failure = (
                        f"results are {simulator.interval} cycles apart, and design.json "
                        f"promises {self._design.interval}"
                    )
            if self._reloaded:
                with self._check("rtl", "reloaded results") as reloading:
                    self._compare_reloaded(simulator, self._reloaded, reloading)
        if self._rtl.is_own:
            with self._check("rtl", "tables") as finding:
                finding.failure = mismatch.rtl_table_mismatch(self._design)
        return simulator

    def check_protocol(self, waveform: Path | None) -> None:
        """``waveform`` gets the first test that fails, or else the first test."""
        _log.info("Running the cocotb bench")
        design, codes = self._design, self._stimulus.codes(self._traced)
        jobs = {
            bench: self._workspace / f"{bench}.npz" for bench in ("design_bench", "driver_bench")
        }
        write_job(self._job(codes), jobs["design_bench"])
        driving = driver_job(
            design, self._reloaded, codes, patience=self._rtl.patience, workspace=self._workspace
        )
        write_job(driving, jobs["driver_bench"])
        tests = dict.fromkeys(BENCH_TESTS, "design_bench") | {"host_driver": "driver_bench"}
        tests |= {"reload_in_mid_stream": "driver_bench"} if self._reloaded else {}
        memory = {MEMORY_VARIABLE: str(checked_image(design))} if design.external else {}
        simulator, shows_failure = None, False
        for test, bench in tests.items():
            with self._check("rtl", test.replace("_", " ")) as finding:
                simulator = simulator or cocotb_run.build(
                    self._rtl.sources,
                    design.top,
                    self._workspace / "cocotb",
                    *self._rtl.options,
                    optimization=optimization(design, len(BENCH_TESTS) * len(codes)),
                    waves=waveform is not None,
                )
                trace = self._new_trace()
                finding.failure = cocotb_run.run_test(
                    simulator,
                    design.top,
                    f"tinyde_hls.hw_tests.{bench}.{test}",
                    f"+tde_trace={trace}",
                    cwd=self._rtl.folder,
                    variables={JOB_VARIABLE: str(jobs[bench])} | memory,
                    waves=waveform is not None,
                )
                if test in _TRACED_TESTS:
                    finding.failure = self._layer_mismatch(trace) or finding.failure
                if waveform and not shows_failure and (finding.failure or test == BENCH_TESTS[0]):
                    shutil.move(simulator.with_name(cocotb_run.WAVEFORM), waveform)
                    shows_failure = finding.failure is not None
            if simulator is None:
                return

    def _compare(self, simulator: Simulator, finding: Finding) -> Path:
        """Compares every result, and every layer of the traced frames. Returns their trace."""
        stimulus = self._stimulus
        if (wrong := self._first_wrong(simulator, stimulus, finding)) is not None:
            self._traced = [*dict.fromkeys([wrong, *self._traced])]
        trace = self._new_trace()
        simulator.run([stimulus.codes(self._traced)], trace)
        finding.failure = self._layer_mismatch(trace) or finding.failure
        return trace

    def _run_concurrently(self, simulator: DataflowSimulator, finding: Finding) -> None:
        """No value steers a stream, so two frames do: only the first follows a load of tables."""
        frames = [self._stimulus.codes(self._traced[:2])]
        try:
            results = simulator.run_concurrently(frames)
        except Deadlock as deadlock:
            if simulator.predates_flushing:
                finding.detail = "can deadlock; generate the design again"
                finding.warning = (
                    "This C++ is from an earlier release, and can deadlock once Vitis has built "
                    f"it. Generate the design again; its Verilog is not affected. {deadlock}"
                )
                _log.warning("%s", finding.warning)
            else:
                finding.failure = (
                    f"{deadlock}. Give each pipeline style=flp, and each stream its generated depth"
                )
            return
        finding.detail = "with the declared FIFO depths and pipeline styles"
        if not np.array_equal(results, simulator.run(frames)):
            finding.failure = "the results change when the processes run concurrently"

    def _compare_reloaded(self, simulator: Simulator, reloaded: Design, finding: Finding) -> None:
        stimulus, simulator.design = Stimulus(reloaded, self._x), reloaded
        self._first_wrong(simulator, stimulus, finding)
        simulator.design = self._design
        if isinstance(simulator, CppSimulator) and not finding.failure:
            counts = [
                [*saturations(reloaded.graph, codes).values()] for codes in stimulus.batches()
            ]
            if simulator.saturations != (expected := np.sum(counts, axis=0).tolist()):
                finding.failure = (
                    f"the saturation counts are {simulator.saturations}, not {expected}"
                )

    def _first_wrong(
        self, simulator: Simulator, stimulus: Stimulus, finding: Finding
    ) -> int | None:
        results = simulator.run(stimulus.batches())
        wrong: list[int] = np.flatnonzero((results != stimulus.expected).any(axis=1)).tolist()
        right = len(stimulus) - len(wrong)
        finding.detail = f"{right:,} of {len(stimulus):,} equal the golden model's"
        for frame in wrong[:1]:
            field = mismatch.result_mismatch(self._design, results[frame], stimulus.expected[frame])
            finding.failure = f"{stimulus.name(frame)}: {field}"
        return wrong[0] if wrong else None

    def _layer_mismatch(self, trace: Path) -> str | None:
        if not self._rtl.is_own:  # another tool's Verilog has no probes
            return None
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
            patience=self._rtl.patience,
        )

    def _new_trace(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="trace", dir=self._workspace))

    @contextmanager
    def _check(self, backend: str, name: str) -> Iterator[Finding]:
        finding, start, place = Finding(), time.monotonic(), len(self.checks)
        try:
            yield finding
        except ToolError as error:
            finding.failure = str(error)
        seconds = time.monotonic() - start
        self.checks.insert(place, Check(backend, name, seconds=seconds, **asdict(finding)))
