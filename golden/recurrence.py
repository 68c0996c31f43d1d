"""The fixed-point LSTM."""

import numpy as np

from tinyde_hls.golden.arithmetic import evaluate, exact_type, round_shift
from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import CELL_FRACTION_BITS, GATE, Range
from tinyde_hls.ir.int_graph import Recurrence, dot_range


def run_lstm(op: Recurrence, terms: Codes) -> Codes:
    def sigmoid(z: Codes) -> Codes:
        return evaluate(op.sigmoid, np.clip(z, GATE.range.low, GATE.range.high) - GATE.range.low)

    def as_tanh(probability: Codes) -> Codes:
        return 2 * probability - (1 << CELL_FRACTION_BITS)

    hidden, states = len(op.weight), Range.of_width(op.state_bits, signed=True)
    weight = op.weight.reshape(-1, hidden)
    transposed = weight.T.astype(exact_type(dot_range(weight, states)))
    results = np.empty((*terms.shape[:-1], hidden), np.int64)
    state = cell = np.zeros((*terms.shape[:3], hidden), np.int64)
    for step in range(terms.shape[3]):
        sums = (state.astype(transposed.dtype) @ transposed).astype(np.int64)
        sums = round_shift(sums << max(-op.gate_shift, 0), max(op.gate_shift, 0))
        gates = sigmoid(terms[..., step, :] + sums).reshape(*cell.shape, 4)
        admit, keep, candidate, show = np.moveaxis(gates, -1, 0)
        cell = round_shift(keep * cell + admit * as_tanh(candidate), CELL_FRACTION_BITS)
        doubled = round_shift(cell, CELL_FRACTION_BITS - GATE.fraction_bits - 1)
        shown = show * as_tanh(sigmoid(doubled))
        state = np.minimum(
            round_shift(shown, 2 * CELL_FRACTION_BITS + 1 - op.state_bits), states.high
        )
        results[..., step, :] = state
    return results
