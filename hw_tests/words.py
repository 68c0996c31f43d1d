"""Stream words as Python integers: makes them from codes, and says where two differ."""

import numpy as np
from numpy.typing import ArrayLike

from tinyde_hls.ir.arrays import Codes, Shape
from tinyde_hls.ir.formats import Range


def pack(codes: ArrayLike, bits: int, items: int = 1) -> list[int]:
    """Each ``items`` codes, in C order, make a word. The first is in its lowest bits."""
    rows = np.reshape(codes, (-1, items)).tolist()
    # Cutting a code that does not fit would hide the same overflow in the hardware.
    assert all(-(1 << bits - 1) <= code < 1 << bits for row in rows for code in row)
    return [sum(code % (1 << bits) << i * bits for i, code in enumerate(row)) for row in rows]


def corners(codes: Range) -> list[int]:
    """The two codes at each end of a range, and those around zero."""
    near = {codes.low, codes.low + 1, -1, 0, 1, codes.high - 1, codes.high}
    return sorted(code for code in near if codes.low <= code <= codes.high)


def draw(generator: np.random.Generator, codes: Range, shape: Shape) -> Codes:
    """Random codes, a third of them corners."""
    anywhere = generator.integers(codes.low, codes.high, shape, endpoint=True)
    at_corner = generator.random(shape) < 1 / 3
    return np.where(at_corner, generator.choice(corners(codes), shape), anywhere)


def difference(found: int, expected: int) -> str:
    """Starts at the lowest wrong bit, as a whole word can be too long to read."""
    wrong = found ^ expected
    bit = (wrong & -wrong).bit_length() - 1
    ours, theirs = ((word >> bit) % (1 << 32) for word in (found, expected))
    return f"differs from bit {bit}: {ours:#x}, expected {theirs:#x}"
