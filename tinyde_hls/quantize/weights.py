"""Rounds a layer's weights so that its outputs, and not each weight, stay close."""

import numpy as np

from tinyde_hls.ir.arrays import Codes, Reals

DAMPING = 0.01  # of the mean input variance: keeps the fit from leaning on rare inputs
BLOCK = 512  # inputs that make up for each other's errors; bounds the cost in wide layers


def choose_steps(weight: Reals, bits: int, *, power_of_two: bool) -> Reals:
    """The value of code 1 in each row of [outputs, inputs], by least squared error."""
    top = (1 << bits - 1) - 1
    peak = np.abs(weight).max(axis=1)
    widest = np.where(peak > 0, peak, peak.max() or 1.0) / top
    if power_of_two:
        candidates = 2.0 ** (np.ceil(np.log2(widest)) - np.arange(3)[:, None])
    else:
        candidates = widest * np.linspace(1, 0.3, 8)[:, None]
    errors = [
        np.square(np.clip(np.rint(weight / step), -top, top) * step - weight).sum(axis=1)
        for step in candidates[..., None]
    ]
    steps: Reals = candidates[np.argmin(errors, axis=0), np.arange(len(weight))]
    return steps


def round_weights(weight: Reals, inputs: Reals, bits: int) -> Codes:
    """Rounds [outputs, inputs], given in steps, one input at a time.

    Each rounding error is handed to the weights not yet rounded, as far as the calibration
    ``inputs`` [samples, inputs] show that those inputs can stand in for this one.
    """
    blocks = [slice(start, start + BLOCK) for start in range(0, weight.shape[1], BLOCK)]
    return np.hstack([_round_block(weight[:, b], inputs[:, b], bits) for b in blocks])


def _round_block(weight: Reals, inputs: Reals, bits: int) -> Codes:
    top = (1 << bits - 1) - 1
    centred = inputs - inputs.mean(axis=0)
    covariance = centred.T @ centred
    # Few samples for many inputs show correlations that are not there, so they count for less.
    damping = (DAMPING + len(covariance) / len(inputs) / 4) * covariance.diagonal().mean() or 1.0
    carry = np.linalg.cholesky(np.linalg.inv(covariance + damping * np.eye(len(covariance))))
    carry /= carry.diagonal().copy()
    wanted = weight.T.astype(np.float64)
    codes, errors = np.empty(wanted.shape, np.int64), np.empty(wanted.shape)
    for i in range(len(wanted)):
        target = wanted[i] - carry[i, :i] @ errors[:i]
        codes[i] = np.clip(np.rint(target), -top, top)
        errors[i] = target - codes[i]
    return codes.T
