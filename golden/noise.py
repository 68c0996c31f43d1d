"""The kernel's Gaussian generator: a keyed hash of a value's place, and then a table."""

import numpy as np
from numpy.typing import NDArray

from tinyde_hls.ir.arrays import Array, Codes, Shape
from tinyde_hls.ir.noise import KEY_STEP, MANTISSA_BITS, OCTAVES, QUANTILES, ROUNDS

Words = NDArray[np.uint32]

# The place of the highest 1 in the octave's field, counted from its top; each is half as likely.
_OCTAVE = (OCTAVES - 1 - np.frexp(np.arange(1 << OCTAVES - 1))[1]).astype(np.uint16)


def normal_codes(key: int, first: int, shape: Shape) -> Codes:
    """[members, inputs, rows, columns, channels], for the inputs from number ``first`` on."""
    members, inputs, rows, columns, channels = shape
    places = np.arange(rows * columns * members * channels, dtype=np.uint32)
    places = places.reshape(1, rows, columns, members, channels).transpose(3, 0, 1, 2, 4)
    counts = (first + np.arange(inputs)).astype(np.uint32)
    keys = counts * np.uint32(KEY_STEP) + np.uint32(key)
    return draw(np.ascontiguousarray(places) ^ keys[:, None, None, None])


def draw(words: Words) -> Codes:
    """Rounds of Speck32, with each round's number as its key."""
    high: Array = (words >> 16).astype(np.uint16)
    low: Array = words.astype(np.uint16)
    for number in range(ROUNDS):
        high = ((high >> 7 | high << 9) + low) ^ np.uint16(number)
        low = (low << 2 | low >> 14) ^ high
    magnitude = QUANTILES[_OCTAVE[high & 0x7FFF] << MANTISSA_BITS | low % (1 << MANTISSA_BITS)]
    return np.asarray(np.where(high >> 15, -magnitude, magnitude))
