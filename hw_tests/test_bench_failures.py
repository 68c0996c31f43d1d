"""A bench must be able to fail. Each test here tells it one untruth about a sound module."""

import pytest

from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.formats import Range

FRAMES = 2
# 2,560 bits: by default, Verilator cuts the values that cocotb reads at 2,048.
ITEMS, BITS = 320, 8


@pytest.fixture
def codes(generator):
    return draw(generator, Range.of_width(BITS, signed=False), (FRAMES * 4, ITEMS))


def run_wide_fifo(bench, sent, expected, **claims):
    bench.streams(
        {"WIDTH": ITEMS * BITS, "DEPTH": 4},
        {"in_data": pack(sent, BITS, ITEMS)},
        {"out_data": pack(expected, BITS, ITEMS)},
        **{"frames": FRAMES, "latency": 2, "capacity": 5} | claims,
    )


@pytest.mark.module("tde_fifo")
def test_a_wide_word_passes_whole(bench, codes):
    run_wide_fifo(bench, codes, codes)


@pytest.mark.module("tde_fifo")
@pytest.mark.parametrize(("item", "bit"), [(0, 0), (ITEMS - 1, BITS - 1)], ids=["first", "last"])
def test_a_wrong_element_of_a_wide_word_fails(bench, codes, item, bit):
    expected = codes.copy()
    expected[7, item] ^= 1 << bit
    message = f"word 7 of out_data differs from bit {item * BITS + bit}:"
    with pytest.raises(AssertionError, match=message):
        run_wide_fifo(bench, codes, expected)


@pytest.mark.module("tde_fifo")
def test_a_missing_word_fails(bench, codes):
    with pytest.raises(AssertionError, match="nothing came out of out"):
        run_wide_fifo(bench, codes[:-FRAMES], codes)


@pytest.mark.module("tde_fifo")
def test_a_surplus_word_fails(bench, codes):
    with pytest.raises(AssertionError, match="out sent too much"):
        run_wide_fifo(bench, codes, codes[:-FRAMES])


@pytest.mark.module("tde_fifo")
@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"latency": 3}, "the latency is 2, expected 3"),
        ({"interval": 3}, "the interval is 4, expected 3"),
        ({"capacity": 4}, "it holds 5 words, expected 4"),
    ],
    ids=["latency", "interval", "capacity"],
)
def test_a_wrong_claim_fails(bench, codes, claim, message):
    with pytest.raises(AssertionError, match=message):
        run_wide_fifo(bench, codes, codes, **claim)


@pytest.mark.module("tde_delay")
@pytest.mark.parametrize(
    ("expected", "latency", "message"),
    [
        ([5, 6, 7, 9], 3, "step 3 of out_data differs from bit 0"),
        ([5, 6, 7, 8], 4, "step 0 of out_data differs"),
    ],
    ids=["word", "latency"],
)
def test_a_wrong_pipeline_result_fails(bench, expected, latency, message):
    parameters, inputs = {"WIDTH": 13, "CYCLES": 3}, {"in_data": [5, 6, 7, 8]}
    with pytest.raises(AssertionError, match=message):
        bench.pipeline(parameters, inputs, {"out_data": expected}, latency=latency)
