"""The bench for any library module whose ports are valid/ready streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, pairwise
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge

from tinyde_hls.hw_tests.harness import Harness
from tinyde_hls.hw_tests.jobs import StreamJob, read_module_job
from tinyde_hls.hw_tests.words import difference

STALLS = {
    "source stalls": (True, False),
    "sink stalls": (False, True),
    "stalls on both sides": (True, True),
}
RESET_SWEEP_CYCLES = 1000  # about what the frames after the resets may take together


@cocotb.test()
async def streams(dut: Any) -> None:
    """One test for all phases, because starting a simulator takes longer than any of them."""
    job = read_module_job(StreamJob)
    bench = _Bench(dut, job)
    await bench.harness.reset()
    with _phase("full rate"):
        await bench.exchange_on_time()
    for name, (sources, sinks) in STALLS.items():
        with _phase(name):
            if job.counts_frames:
                await bench.harness.reset()
            bench.harness.stall(sources=sources, sinks=sinks, long_stall=bench.frame_cycles)
            await bench.exchange(job.frames)
    with _phase("reset while full"):
        await bench.fill()
        await bench.reset_and_exchange()
    # At every cycle of a short frame, and spread over a long one.
    for cycles in range(2, bench.frame_cycles, 1 + bench.frame_cycles**2 // RESET_SWEEP_CYCLES):
        with _phase(f"reset after {cycles} cycles"):
            await bench.run_for(cycles)
            await bench.reset_and_exchange()
    # Some state exists only while one stream waits for another.
    for long_stall in range(2, 2 + min(12, RESET_SWEEP_CYCLES // 4 // bench.frame_cycles)):
        with _phase(f"reset among stalls of up to {long_stall} cycles"):
            bench.harness.stall(sources=False, sinks=True, long_stall=long_stall)
            await bench.run_for(3 * long_stall)
            await bench.reset_and_exchange()


class _Bench:
    def __init__(self, dut: Any, job: StreamJob) -> None:
        self._job = job
        self.frame_cycles = job.interval + job.latency + 2
        self.harness = Harness(
            dut, _streams(job.inputs), _streams(job.outputs), patience=2 * self.frame_cycles
        )

    def send(self, frames: int) -> None:
        inputs = self._first(frames, self._job.inputs)
        for name, source in self.harness.sources.items():
            words = inputs[f"{name}_data"]
            ends = [i + 1 for i, last in enumerate(inputs.get(f"{name}_last", [])) if last]
            for start, end in pairwise([0, *(ends or [len(words)])]):
                source.send_nowait(words[start:end])

    async def exchange(self, frames: int) -> None:
        """Ends any stalls, once all results are in."""
        self.send(frames)
        outputs = self._first(frames, self._job.outputs)
        found: dict[str, list[int]] = {}
        for name in self.harness.sinks:
            found |= await self._receive(name, len(outputs[f"{name}_data"]))
        for port, words in outputs.items():
            masks = self._job.masks.get(port)
            for number, (word, expected) in enumerate(zip(found[port], words, strict=True)):
                if masks:
                    word, expected = word & masks[number], expected & masks[number]
                assert word == expected, f"word {number} of {port} {difference(word, expected)}"
        # A module may drop its last input words, which then follow its last output.
        self.harness.stop_stalling()
        await self.harness.expect_silence(self.frame_cycles)
        for name, source in self.harness.sources.items():
            assert source.idle(), f"{name} was not read to its end"

    async def exchange_on_time(self) -> None:
        job, harness = self._job, self.harness
        drivers = harness.sources | harness.sinks
        offers: dict[str, list[int]] = {name: [] for name in drivers}
        with self._recording(offers):
            await self.exchange(job.frames)
        source, sink = next(iter(harness.sources)), next(iter(harness.sinks))
        latency = offers[sink][0] - offers[source][job.first_needs - 1]
        assert latency == job.latency, f"the latency is {latency}, expected {job.latency}"
        for name in harness.sinks:
            words = len(offers[name]) // job.frames
            interval = max(b - a for a, b in pairwise(offers[name][words - 1 :: words]))
            assert interval <= job.interval, f"the interval is {interval}, expected {job.interval}"

    async def fill(self) -> None:
        for sink in self.harness.sinks.values():
            sink.pause = True
        await ClockCycles(self.harness.clock, 2)  # a sink lowers its ready a cycle late
        offered: list[int] = []
        with self._recording({next(iter(self.harness.sources)): offered}):
            await self.run_for(2 * self.frame_cycles)
        self.harness.stop_stalling()
        held, capacity = len(offered) - 1, self._job.capacity
        assert capacity in (None, held), f"it holds {held} words, expected {capacity}"

    async def run_for(self, cycles: int) -> None:
        self.send(self._job.frames)
        await ClockCycles(self.harness.clock, cycles)

    async def reset_and_exchange(self) -> None:
        await self.harness.reset()
        await self.exchange(frames=1)

    def _first(self, frames: int, ports: dict[str, list[int]]) -> dict[str, list[int]]:
        total = self._job.frames
        return {port: words[: len(words) // total * frames] for port, words in ports.items()}

    async def _receive(self, sink: str, words: int) -> dict[str, list[int]]:
        data: list[int] = []
        last: list[int] = []
        total: list[int] = []
        while len(data) < words:
            frame = await self.harness.receive(sink)
            frame.normalize()
            data += frame.tdata
            last += [0] * (len(frame) - 1) + [1]
            total += frame.tuser
        assert len(data) == words, f"{sink} sent too much"
        return {f"{sink}_data": data, f"{sink}_last": last, f"{sink}_total": total}

    @contextmanager
    def _recording(self, offers: dict[str, list[int]]) -> Iterator[None]:
        """Notes the cycle in which each word of these streams is first offered."""
        drivers = self.harness.sources | self.harness.sinks

        async def record(bus: Any, cycles: list[int]) -> None:
            waiting = False
            for cycle in count():
                await RisingEdge(self.harness.clock)
                if bus.tvalid.value and not waiting:
                    cycles.append(cycle)
                waiting = bool(bus.tvalid.value and not bus.tready.value)

        tasks = [cocotb.start_soon(record(drivers[name].bus, offers[name])) for name in offers]
        yield
        for task in tasks:
            task.cancel()


def _streams(ports: dict[str, list[int]]) -> list[str]:
    return [port.removesuffix("_data") for port in ports if port.endswith("_data")]


@contextmanager
def _phase(name: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        raise AssertionError(f"{name}: {error}") from error
