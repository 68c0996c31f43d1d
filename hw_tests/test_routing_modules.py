"""The stream modules that move codes without changing them."""

import numpy as np
import pytest

from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.formats import Range
from tinyde_hls.kernels.append import append_step
from tinyde_hls.kernels.binary import Binary
from tinyde_hls.kernels.common.options import Flow
from tinyde_hls.kernels.fifo import Fifo
from tinyde_hls.kernels.fork import Fork
from tinyde_hls.kernels.narrow import Narrow
from tinyde_hls.kernels.pick import pick_step
from tinyde_hls.kernels.repeat import Repeat
from tinyde_hls.kernels.select import Select
from tinyde_hls.kernels.slice import Slice
from tinyde_hls.kernels.valve import Valve
from tinyde_hls.kernels.widen import Widen

FRAMES = 4
BITS = 7
CODES = Range.of_width(BITS, signed=False)


@pytest.mark.module("tde_fifo")
@pytest.mark.parametrize("distant", [False, True])
def test_fifo(bench, generator, distant):
    words = pack(draw(generator, CODES, (FRAMES, 15)), BITS)
    bench.streams(
        Fifo(BITS, 5, distant=distant),
        {"in_data": words},
        {"out_data": words},
        frames=FRAMES,
        capacity=5 + 1 + distant,
    )


@pytest.mark.module("tde_fifo")
def test_fifo_that_falls_through_and_has_slack(bench, generator):
    cycles, fifo = 400, Fifo(BITS, 7, slack=3, falls_through=True)
    words, taken = draw(generator, CODES, (cycles,)), generator.random(cycles) < 0.5
    held, counts, offered, sent = [], [], [], []
    for word, is_taken in zip(words, taken, strict=True):
        counts.append(len(held))
        offered.append(len(held) < fifo.depth and generator.random() < 0.5)
        held += [word] * offered[-1]
        sent.append(held[0] if held else None)
        del held[: int(is_taken)]
    assert {0, fifo.depth} <= set(counts[1:])
    outputs = {"out_data": sent, "out_valid": [word is not None for word in sent]}
    outputs["in_ready"] = np.less(counts, fifo.depth - fifo.slack)
    bench.cycles(fifo, {"in_valid": offered, "in_data": words, "out_ready": taken}, outputs)


@pytest.mark.module("tde_slice")
@pytest.mark.parametrize(("backward", "forward"), [(True, False), (False, True), (True, True)])
def test_slice(bench, generator, backward, forward):
    words = pack(draw(generator, CODES, (FRAMES, 15)), BITS)
    bench.streams(
        Slice(width=BITS, backward=backward, forward=forward),
        {"in_data": words},
        {"out_data": words},
        frames=FRAMES,
        capacity=backward + forward,
    )


@pytest.mark.module("tde_valve")
@pytest.mark.parametrize(("group", "period"), [(1, 2), (3, 7)])
def test_valve(bench, generator, group, period):
    cycles = 600
    room, offered, taken = (generator.random(cycles) < 0.85 for _ in range(3))
    room[:50] = offered[:50] = taken[:50] = True
    is_open, moves = [], []
    for cycle in range(cycles):
        ends_group = len(moves) % group == group - 1
        early = ends_group and len(moves) >= group and cycle < moves[-group] + period
        is_open.append((cycle == 0 or room[cycle - 1]) and not early)
        moves += [cycle] * int(is_open[-1] and offered[cycle] and taken[cycle])
    valve = Valve(group, period)
    for span in range(1, 30):
        most = (np.searchsorted(moves, np.add(moves, span)) - np.arange(len(moves))).max()
        assert most <= valve.most_words(span)
    bench.cycles(
        valve,
        {"room": room, "in_valid": offered, "out_ready": taken},
        {"in_ready": taken & is_open, "out_valid": offered & is_open},
    )


@pytest.mark.module("tde_repeat")
def test_repeat(bench, generator):
    x = draw(generator, CODES, (FRAMES, 5))
    outputs = {"out_data": pack(np.repeat(x, 3), BITS)}
    bench.streams(Repeat(BITS, 3), {"in_data": pack(x, BITS)}, outputs, frames=FRAMES)


@pytest.mark.module("tde_pick")
def test_pick(bench, generator):
    x = draw(generator, CODES, (3 * FRAMES, 9))
    kernel, _ = pick_step(Flow(CODES, 3, 9), range(1, 6, 2), tail=2)
    outputs = {"out_data": pack(x[:, [1, 3, 5, 7, 8]], BITS, 5)}
    bench.streams(kernel, {"in_data": pack(x, BITS, 9)}, outputs, frames=FRAMES)


@pytest.mark.module("tde_fork")
def test_fork(bench, generator):
    words = pack(draw(generator, CODES, (FRAMES, 15)), BITS)
    outputs = {"first_data": words, "second_data": words}
    bench.streams(Fork(BITS), {"in_data": words}, outputs, frames=FRAMES)


@pytest.mark.module("tde_append")
def test_append(bench, generator):
    frames = 8
    first = draw(generator, Range(0, 255), (frames, 5, 2))
    second = draw(generator, Range(-16, 15), (frames, 3, 2))
    bench.streams(
        append_step(Flow(Range(0, 255), 5, 2), Flow(Range(-16, 15), 3, 2), vectors=1)[0],
        {"first_data": pack(first, 8, 2), "second_data": pack(second, 5, 2)},
        {"out_data": pack(np.hstack([first, second]), 9, 2)},
        frames=frames,
    )


@pytest.mark.module("tde_widen")
def test_widen(bench, generator):
    lanes, ratio = 2, 3
    x = draw(generator, CODES, (FRAMES * 4, ratio, lanes))
    bench.streams(
        Widen(lanes, BITS, ratio),
        {"in_data": pack(x, BITS, lanes)},
        {"out_data": pack(x.swapaxes(1, 2), BITS, lanes * ratio)},
        frames=FRAMES,
        first_needs=ratio,
    )


@pytest.mark.module("tde_narrow")
def test_narrow(bench, generator):
    lanes, ratio = 2, 3
    x = draw(generator, CODES, (FRAMES * 4, lanes, ratio))
    bench.streams(
        Narrow(lanes, BITS, ratio),
        {"in_data": pack(x, BITS, lanes * ratio)},
        {"out_data": pack(x.swapaxes(1, 2), BITS, lanes)},
        frames=FRAMES,
    )


@pytest.mark.module("tde_select")
def test_select(bench, generator):
    parts, words = 3, 5
    x = draw(generator, CODES, (FRAMES, parts, words, parts))
    kept = np.stack([x[:, part, :, part] for part in range(parts)], axis=1)
    bench.streams(
        Select(parts, BITS, words),
        {"in_data": pack(x, BITS, parts)},
        {"out_data": pack(kept, BITS)},
        frames=FRAMES,
    )


@pytest.mark.module("tde_binary")
def test_binary(bench, generator):
    lanes = 3
    z = draw(generator, Range.of_width(BITS, signed=True), (FRAMES * 10, lanes))
    bench.streams(
        Binary(lanes, BITS),
        {"in_data": pack(z, BITS, lanes)},
        {"out_data": pack(np.stack([np.zeros_like(z), z], axis=-1), BITS, 2 * lanes)},
        frames=FRAMES,
    )
