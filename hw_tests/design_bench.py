"""The bench for a whole design. It touches only the ports, so it fits any RTL of the kernel."""

from typing import Any

import cocotb
from cocotb.triggers import RisingEdge, Timer

from tinyde_hls.hw_tests.harness import PERIOD_NS, Harness
from tinyde_hls.hw_tests.jobs import DesignJob, read_job
from tinyde_hls.ir.arrays import Array


@cocotb.test()
async def back_to_back(dut: Any) -> None:
    harness, job = await _start(dut)
    await _exchange(harness, job, [*zip(job.frames, job.results, strict=True)])


@cocotb.test()
async def random_stalls(dut: Any) -> None:
    harness, job = await _start(dut)
    harness.stall(sources=True, sinks=False, long_stall=job.interval // 2 + 10)
    harness.stall(sources=False, sinks=True, long_stall=job.patience)
    await _exchange(harness, job, [*zip(job.frames, job.results, strict=True)])


@cocotb.test()
async def reset_in_mid_frame(dut: Any) -> None:
    harness, job = await _start(dut)
    source = harness.sources["x"]
    # Once with the first frame half in, and once with a result half out and more behind it.
    source.send_nowait(job.frames[-1].tobytes())
    await Timer((job.short_bytes // source.byte_lanes + 2) * PERIOD_NS, "ns")
    await harness.reset()
    for frame in [*job.frames[::-1]] * 2:
        source.send_nowait(frame.tobytes())
    await harness.within_patience(RisingEdge(dut.y_TVALID), "y")
    await RisingEdge(harness.clock)
    await harness.reset()
    await _exchange(harness, job, [*zip(job.frames, job.results, strict=True)])


@cocotb.test()
async def malformed_frames(dut: Any) -> None:
    harness, job = await _start(dut)
    first, good = job.frames[:2]
    late = job.frames[:2].ravel()[: len(first) + 3 * harness.sources["x"].byte_lanes]
    frames = [first[: job.short_bytes], good] * (job.short_bytes > 0) + [late, good]
    await _exchange(harness, job, [*zip(frames, job.malformed_results, strict=True)])


async def _start(dut: Any) -> tuple[Harness, DesignJob]:
    job = read_job(DesignJob)
    harness = Harness(dut, ["x"], ["y"], job.patience)
    await harness.reset()
    return harness, job


async def _exchange(harness: Harness, job: DesignJob, pairs: list[tuple[Array, Array]]) -> None:
    for frame, _ in pairs:
        harness.sources["x"].send_nowait(frame.tobytes())
    found = [bytes((await harness.receive("y")).tdata) for _ in pairs]
    await harness.expect_silence(job.interval + 10)
    for number, (result, (_, expected)) in enumerate(zip(found, pairs, strict=True)):
        assert result == expected.tobytes(), f"result {number} differs from the golden model's"
