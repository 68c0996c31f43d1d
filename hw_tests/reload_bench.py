"""The benches for the modules that reload tables, at their default parameters."""

import random
from itertools import count
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge

from tinyde_hls.hw_tests.harness import PERIOD_NS, Harness
from tinyde_hls.schedule.registers import SCALARS

GENERATED_PIECES = [11, 12, 13, 14, 15, 16]
_COUNTERS, _TABLES, _WORDS = 0x80, 0x90, 3


@cocotb.test()
async def loaded_table(dut: Any) -> None:
    Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)
    dut.rst_n.value = dut.load.value = dut.valid.value = 0
    dut.enable.value = 1
    await ClockCycles(dut.clk, 2)
    await FallingEdge(dut.clk)
    dut.rst_n.value = 1
    for seed in range(2):
        pieces = random.Random(seed).sample(range(1 << 16), 20)  # it takes 12, from index 5 on
        for index, piece in enumerate(pieces):
            for valid in (0, 1):
                dut.load.value = valid << 40 | index << 16 | (piece if valid else 0)
                await FallingEdge(dut.clk)
        dut.load.value, dut.valid.value = 0, 1
        entries = [(pieces[at] | pieces[at + 1] << 16) % (1 << 18) for at in range(5, 17, 2)]
        for row in range(6):
            await FallingEdge(dut.clk)
            low, high = entries[row % 3 * 2 :][:2]
            assert int(dut.data.value) == low | high << 18, f"row {row} of load {seed} is wrong"
        dut.valid.value = 0


@cocotb.test()
async def control(dut: Any) -> None:
    harness, loaded = Harness(dut, ["in"], ["out"], 200), []
    dut.done.value, dut.saturations.value = 0, 9 << 32 | 7
    writer, reader = harness.control.write_if, harness.control.read_if
    channels = (
        writer.aw_channel,
        writer.w_channel,
        writer.b_channel,
        reader.ar_channel,
        reader.r_channel,
    )
    for seed, channel in enumerate(channels):
        generator = random.Random(seed)
        channel.set_pause_generator(generator.random() < 0.6 for _ in count())

    async def watch() -> None:
        while True:
            await RisingEdge(dut.clk)
            if int(dut.load.value) >> 40:
                loaded.append(int(dut.load.value) & 0xFFFF)

    async def settled() -> list[int]:
        await ClockCycles(dut.clk, 30)
        return [loaded.pop(0) for _ in [*loaded]]

    async def finish_a_frame() -> None:
        for level in (1, 0):
            dut.done.value = level
            await RisingEdge(dut.clk)

    await harness.reset()
    cocotb.start_soon(watch())
    assert (await settled())[-5:] == GENERATED_PIECES[-5:], "a reset must send the generated image"
    assert [await harness.read(at) for at in (SCALARS["design_id"], _COUNTERS + 4, 0)] == [1, 9, 0]

    for row in range(3):
        await harness.write(_TABLES + 4 * row, (2 * row + 1) << 16 | 2 * row)
    await harness.control.write(_TABLES + 2, b"\x63")
    assert await harness.read(_TABLES) == 0x63_0000, "a strobe must spare the other bytes"

    harness.sources["in"].send_nowait([1] * (_WORDS - 1))
    await settled()
    await harness.write(SCALARS["commit"], 5)
    harness.sources["in"].send_nowait([1] * (1 + _WORDS))
    assert await settled() == [], "the image must wait for the frame in flight"
    assert harness.sinks["out"].count() == _WORDS, "the gate must close between two frames"
    await finish_a_frame()
    assert await settled() == [0, 0x63, 2, 3, 4, 5]
    assert harness.sinks["out"].count() == 2 * _WORDS
    assert await harness.read(SCALARS["applied"]) == 5

    # The harness fails if the word that waits at the output is withdrawn.
    harness.sinks["out"].pause = True
    await finish_a_frame()
    harness.sources["in"].send_nowait([1] * _WORDS)
    await settled()
    await harness.write(SCALARS["commit"], 6)
    assert await settled() == [], "a frame whose first word is offered has begun"
    harness.sinks["out"].pause = False
    await settled()
    await harness.write(_TABLES, 0)
    await finish_a_frame()
    assert await settled() == [], "a write to the image must withdraw a waiting commit"
    assert await harness.read(SCALARS["applied"]) == 5
