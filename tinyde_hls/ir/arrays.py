"""Names for the array types that the graphs hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Reals = NDArray[np.floating[Any]]
Codes = NDArray[np.int64]
Shape = tuple[int, ...]


def as_reals(x: Array) -> Reals:
    """Inputs in the user's units: ``uint8`` arrays are images and mean x/255."""
    return x / 255.0 if x.dtype == np.uint8 else x.astype(np.float64)
