"""The tiled engine's multipliers at their extremes. tests/tiled runs the engine as a whole."""

from itertools import product

import numpy as np
import pytest

from tinyde_hls.hw_tests.words import pack

BYTES, SUM_BITS = 8, 32


@pytest.mark.module("tde_tile_array")
@pytest.mark.parametrize(("dsp_bits", "deep", "latency"), [(25, 1, 12), (27, 0, 10)])
def test_packed_sums_stay_apart(bench, generator, dsp_bits, deep, latency):
    corners = np.array([*product((-128, 0, 127, 255), (-128, -1, 127), (-128, 0, 127))])
    x = np.vstack([np.tile(corners[:, :1], BYTES), generator.integers(0, 256, (60, BYTES))])
    x[-30:] -= 128
    weights = generator.integers(-128, 128, (len(x), BYTES, BYTES))
    weights[: len(corners)] = np.tile(corners[:, 1:], BYTES // 2)[:, :, None]
    inputs = {
        "inputs": pack(x, 8, BYTES),
        "weights": pack(weights, 8, BYTES**2),
        "has_sign": [*(x.min(axis=1) < 0)],
    }
    inputs |= {name: [0] * len(x) for name in ("is_padding", "takes_maximum", "lifts")}
    marks = "in_valid", "first_byte", "last_byte", "first_tap", "last_tap"
    inputs |= {name: [1] * len(x) for name in marks}
    sums = pack(np.einsum("noi,ni->no", weights, x), SUM_BITS, BYTES)
    bench.cycles(
        {"LANES": 1, "BYTES": BYTES, "LUT_PAIRS": 1, "DSP_BITS": dsp_bits, "DEEP": deep},
        {port: [*values, *[0] * latency] for port, values in inputs.items()},
        {"sums": [*[None] * latency, *sums]},
    )
