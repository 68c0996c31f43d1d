"""The counters, delays and tables."""

import numpy as np
import pytest

from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.formats import Range
from tinyde_hls.kernels.common.unit import Table

STEPS = 60
BITS = 13
CODES = Range.of_width(BITS, signed=True)


@pytest.mark.module("tde_counter")
def test_counter(bench):
    indices = [step % 5 for step in range(STEPS)]
    bench.pipeline({"COUNT": 5}, {}, {"index": indices}, latency=0, enable="step")


@pytest.mark.module("tde_last")
def test_last(bench):
    flags = [int(step % 5 == 4) for step in range(STEPS)]
    bench.pipeline({"COUNT": 5}, {}, {"last": flags}, latency=0, enable="step")


@pytest.mark.module("tde_delay")
def test_delay(bench, generator):
    words = pack(draw(generator, CODES, (STEPS,)), BITS)
    bench.pipeline({"WIDTH": BITS, "CYCLES": 3}, {"in_data": words}, {"out_data": words}, latency=3)


@pytest.mark.module("tde_valid_delay")
def test_valid_delay(bench, generator):
    flags = generator.integers(2, size=STEPS).tolist()
    bench.pipeline(
        {"CYCLES": 3},
        {"in_valid": flags},
        {"out_valid": flags},
        latency=3,
        after_reset={"out_valid": 0},
    )


@pytest.mark.module("tde_rom")
@pytest.mark.parametrize("depth", [6, 40, 600])  # the last two are one bank and three
def test_rom(bench, generator, depth):
    entries = 7
    rows = draw(generator, CODES, (depth, entries))
    addresses = generator.permutation(max(STEPS, depth)) % depth
    bench.pipeline(
        {"WIDTH": entries * BITS, "DEPTH": depth, "IN_BLOCK": False},
        {"address": addresses.tolist()},
        {"data": pack(rows[addresses], BITS, entries)},
        tables=[Table("file", rows, BITS, signed=True)],
        latency=1,
    )


@pytest.mark.module("tde_ram")
@pytest.mark.parametrize("in_block", [False, True])
def test_ram_reads_the_last_word_written(bench, generator, in_block):
    words, stored, expected = pack(draw(generator, CODES, (STEPS,)), BITS), {}, []
    write_at, read_at = np.arange(STEPS) % 6, (np.arange(STEPS) + 3) % 6
    for word, to, source in zip(words, write_at, read_at, strict=True):
        expected.append(stored.get(source))
        stored[to] = word
    bench.pipeline(
        {"WIDTH": BITS, "DEPTH": 6, "IN_BLOCK": in_block},
        {"write_at": write_at.tolist(), "in_data": words, "read_at": read_at.tolist()},
        {"out_data": expected},
        latency=1,
        enable="read write",
    )


@pytest.mark.module("tde_table")
def test_table_moves_on_with_each_valid_word(bench, generator):
    depth, entries = 5, 2
    rows = draw(generator, CODES, (depth, entries))
    valid = generator.integers(2, size=STEPS)
    earlier_words = np.cumsum(valid) - valid
    bench.pipeline(
        {"WIDTH": entries * BITS, "DEPTH": depth},
        {"valid": valid.tolist()},
        {"data": pack(rows[earlier_words % depth], BITS, entries)},
        tables=[Table("file", rows, BITS, signed=True)],
        latency=1,
    )
