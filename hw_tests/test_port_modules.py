"""The modules at a design's two ports."""

from itertools import product

import numpy as np
import pytest

from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Reject
from tinyde_hls.kernels.receive import Receive
from tinyde_hls.kernels.send import Send
from tinyde_hls.kernels.slots import Slots

FRAMES = 4


@pytest.mark.module("tde_receive")
def test_receive_repairs_the_framing(bench, generator):
    beats, slots, items, bits = 5, 4, 3, 6
    # Every kind of frame follows every other: whole, cut short and too long.
    lengths = [5, 5, 1, 4, 6, 9, 2, 5, 7]
    inputs = {"in_data": [], "in_last": []}
    outputs = {"out_data": [], "bad_data": []}
    for length in lengths * 2:
        x = draw(generator, Range(0, 255), (length, slots))
        repaired = np.zeros((beats, items), int)
        repaired[:length] = x[:beats, :items] % 2**bits
        inputs["in_data"] += pack(x, 8, slots)
        inputs["in_last"] += [0] * (length - 1) + [1]
        outputs["out_data"] += pack(repaired, bits, items)
        outputs["bad_data"].append(int(length != beats))
    interval = sum(max(length, beats) for length in lengths)
    kernel = Receive(slots * 8, 8, items, bits, beats)
    bench.streams(kernel, inputs, outputs, frames=2, interval=interval)


@pytest.mark.module("tde_receive")
@pytest.mark.parametrize("signed", [False, True])
def test_receive_flags_each_frame_with_an_extreme_code(bench, generator, signed):
    beats, items, bits = 3, 2, 4
    codes = Range.of_width(bits, signed=signed)
    # Every code in every place, in a frame whose other codes are next to the extremes.
    cases = generator.permutation(
        [*product(range(beats * items), range(codes.low, codes.high + 1))]
    )
    x = generator.choice([codes.low + 1, codes.high - 1], (len(cases), beats * items))
    x[np.arange(len(cases)), cases[:, 0]] = cases[:, 1]
    flagged = np.isin(cases[:, 1], [codes.low, codes.high])
    bench.streams(
        Receive(items * 8, 8, items, bits, beats, signed=signed, flags_extremes=True),
        {"in_data": pack(x, 8, items), "in_last": [0, 0, 1] * len(x)},
        {"out_data": pack(x, bits, items), "bad_data": pack(2 * flagged, 2)},
        frames=len(x),
    )


@pytest.mark.module("tde_send")
def test_send_ends_each_result_with_its_status(bench, generator):
    frames, beats, bits = 8, 4, 32
    x = draw(generator, Range.of_width(bits, signed=False), (frames, beats))
    bad = generator.permutation(frames) % 4
    bench.streams(
        Send(bits, beats),
        {"in_data": pack(x, bits), "bad_data": pack(bad, 2)},
        {
            "out_data": pack(np.column_stack([x, 2 * bad]), bits),
            "out_last": ([0] * beats + [1]) * frames,
        },
        frames=frames,
    )


@pytest.mark.module("tde_send")
def test_send_puts_the_status_into_the_only_beat(bench, generator):
    frames, threshold = 24, 7
    x = draw(generator, Range(0, 7), (frames, 4))
    x[:2, 1:3] = [3, 4], [4, 4]
    bad = np.arange(frames) // 2 % 4
    reject = (x[:, 1:3].sum(axis=1) > threshold) | bad >> 1
    kernel = Send(128, 1, first_score=1, scores=2, sum_bits=4, one_beat=True)
    bench.streams(
        kernel,
        {"in_data": pack(x, 32, 4), "bad_data": pack(bad, 2)},
        {
            "out_data": pack(np.column_stack([x[:, :3], 2 * bad + reject]), 32, 4),
            "out_last": [1] * frames,
        },
        tables=kernel.tables(Reject("entropy", threshold, 0.9)),
        frames=frames,
    )


@pytest.mark.module("tde_reject")
def test_reject_sums_its_slots_of_every_position(bench, generator):
    results, positions, beats, slots, threshold = 12, 2, 3, 2, 6
    x = draw(generator, Range(0, 3), (results, positions * beats + 1, slots))
    is_score = np.isin(np.arange(beats * slots), [3, 4]).reshape(beats, slots)
    sums = (x[:, :-1] * np.tile(is_score, (positions, 1))).sum(axis=2).cumsum(axis=1)
    assert {threshold, threshold + 1} <= set(sums.ravel())
    verdicts = np.pad(sums > threshold, [(0, 0), (0, 1)]).astype(int)
    bench.pipeline(
        {"SLOTS": slots, "POSITION_BEATS": beats, "FIRST": 3, "SCORES": 2},
        {"beat": pack(x, 32, slots), "clear": ([0] * positions * beats + [1]) * results},
        {"reject": verdicts.ravel().tolist()},
        latency=1,
        enable="step",
        constants={"threshold": threshold},
    )


@pytest.mark.module("tde_slots")
@pytest.mark.parametrize(
    "kernel",
    [
        Slots(items=3, tail=6, words=3, bits=11, signed=False, slots=2, slot_bits=32),
        Slots(items=5, tail=0, words=2, bits=35, signed=True, slots=2, slot_bits=64),
    ],
    ids=["unsigned with a tail", "signed"],
)
def test_slots(bench, generator, kernel):
    items = kernel.items + kernel.tail
    codes = Range.of_width(kernel.bits, signed=kernel.signed)
    x = draw(generator, codes, (FRAMES * kernel.words, items))
    slots = []
    for number, word in enumerate(x.tolist(), 1):
        sent = word if number % kernel.words == 0 else word[: kernel.items]
        slots += sent + [0] * (-len(sent) % kernel.slots)
    bench.streams(
        kernel,
        {"in_data": pack(x, kernel.bits, items)},
        {"out_data": pack(slots, kernel.slot_bits, kernel.slots)},
        frames=FRAMES,
    )
