"""From the standardized units that a regression graph predicts to the user's."""

import numpy as np

from tinyde_hls.ir.arrays import Array, Reals
from tinyde_hls.ir.model import Head, Standardization


def members_in_user_units(members: Array, head: Head, targets: Standardization | None) -> Reals:
    """A float64 copy of raw outputs [..., K] with the predicted values in the user's units.

    Logits stay raw, and so do those of a variance: softplus does not commute with scaling.
    """
    converted = np.array(members, dtype=np.float64)
    if targets is not None and head in ("values", "mean-variance"):
        count = converted.shape[-1] // (2 if head == "mean-variance" else 1)
        converted[..., :count] = converted[..., :count] * targets.std + targets.mean
    return converted
