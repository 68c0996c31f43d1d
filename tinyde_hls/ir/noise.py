"""The constants of the Gaussian generator. docs/bayesian.md describes it."""

import hashlib
from statistics import NormalDist

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import Format, Range

ROUNDS = 8
KEY_STEP = 0x9E3779B9  # from input to input: 2**32 over the golden ratio, so keys stay far apart
OCTAVES, MANTISSA_BITS = 16, 4
_FRACTION_BITS = 4


def _quantiles() -> Codes:
    """The magnitude in the middle of each sixteenth of each octave of tail probability."""
    shares = (np.arange(1 << MANTISSA_BITS) + 0.5) / (1 << MANTISSA_BITS)
    octaves = [(1 + shares) / 2 ** (octave + 1) for octave in range(OCTAVES - 1)]
    tails = np.concatenate([*octaves, shares / 2 ** (OCTAVES - 1)])
    return np.array([round(-NormalDist().inv_cdf(tail / 2) * 2**_FRACTION_BITS) for tail in tails])


QUANTILES = _quantiles()
NOISE = Format(Range(-int(QUANTILES.max()), int(QUANTILES.max())), _FRACTION_BITS)


def layer_key(seed: int, layer: str) -> int:
    digest = hashlib.sha256(f"{seed} {layer}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:4]) >> 1  # a parameter of the kernels is a signed 32-bit integer
