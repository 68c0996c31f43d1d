"""The bench for any library module that moves only when one input says so: pipelines, counters."""

import random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge, Timer

from tinyde_hls.hw_tests.harness import PERIOD_NS
from tinyde_hls.hw_tests.jobs import PipelineJob, read_module_job
from tinyde_hls.hw_tests.words import difference

STALLED_STEPS = 300  # the full-rate phase checks every value, so the others need not


@cocotb.test()
async def steps(dut: Any) -> None:
    job = read_module_job(PipelineJob)
    for port, value in job.constants.items():
        dut[port].value = value
    Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)
    await RisingEdge(dut.clk)
    await FallingEdge(dut.clk)
    bench = _Bench(dut, job)
    length = max(map(len, job.outputs.values()))
    await bench.run("full rate", length, stall_share=0)
    await bench.run("stalls", min(length, STALLED_STEPS), stall_share=0.5)
    if hasattr(dut, "rst_n"):
        # Each run leaves work in flight for the next one's reset, which needs no enable.
        for cut in range(min(length, 12), 0, -1):
            await bench.run(f"after a reset, {cut} steps", cut, stall_share=0.25)


@cocotb.test()
async def logic(dut: Any) -> None:
    job = read_module_job(PipelineJob)
    for step in range(max(map(len, job.outputs.values()))):
        for port, values in job.inputs.items():
            dut[port].value = values[step]
        await Timer(PERIOD_NS, "ns")
        _Bench(dut, job).check("no clock", step)


@cocotb.test()
async def cycles(dut: Any) -> None:
    job = read_module_job(PipelineJob)
    Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)
    dut.rst_n.value = 0
    await RisingEdge(dut.clk)
    dut.rst_n.value = 1
    for cycle in range(max(map(len, job.outputs.values()))):
        for port, values in job.inputs.items():
            dut[port].value = values[cycle]
        await FallingEdge(dut.clk)
        _Bench(dut, job).check("from the reset", cycle)
        await RisingEdge(dut.clk)


class _Bench:
    """Writes and reads at falling edges, half a cycle away from the module's own."""

    def __init__(self, dut: Any, job: PipelineJob) -> None:
        self._dut, self._job = dut, job
        self._generator = random.Random(0)
        self._resets = 0

    async def run(self, phase: str, length: int, stall_share: float) -> None:
        if hasattr(self._dut, "rst_n"):
            self._resets += 1
            self._dut.rst_n.value = 0
            await self._cycle(enable=self._resets % 2 == 0, step=None)
            self._dut.rst_n.value = 1
        done = 0
        while True:
            self.check(phase, done - self._job.latency)
            if done == length - 1 + self._job.latency:
                return
            enable = self._generator.random() >= stall_share
            await self._cycle(enable, done if enable else None)
            done += enable

    async def _cycle(self, enable: bool, step: int | None) -> None:
        """Inputs are noise whenever they must not matter."""
        for port in self._job.enable.split():
            self._dut[port].value = enable
        for port, values in self._job.inputs.items():
            signal = self._dut[port]
            if step is not None and step < len(values):
                signal.value = values[step]
            else:
                signal.value = self._generator.getrandbits(len(signal))
        await FallingEdge(self._dut.clk)

    def check(self, phase: str, step: int) -> None:
        for port, values in self._job.outputs.items():
            expected = values[step] if step >= 0 else self._job.after_reset.get(port)
            if expected is not None:
                found = int(str(self._dut[port].value), 2)
                assert found == expected, (
                    f"{phase}: step {step} of {port} {difference(found, expected)}"
                )
