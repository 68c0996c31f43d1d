"""Estimates a design's latency by following one frame through an idle kernel.

Each stream gets the cycles at which equal runs of its words end. Back-pressure is left out: it
holds up only words that a slower stage is not ready for anyway.
"""

from typing import assert_never

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.schedule import kernels as k
from tinyde_hls.schedule.gathers import newest_addresses
from tinyde_hls.schedule.line_buffers import geometry, newest_positions
from tinyde_hls.schedule.records import Schedule, Stage


def estimate_latencies(schedule: Schedule) -> dict[str, int]:
    """For each stage, the cycles from the first input beat to its last word."""
    latencies = {}
    times = {"x": np.arange(schedule.input_port.beats)}
    for stage in schedule.stages:
        arrivals = [
            times.pop(stream.name) + k.Fifo.latency * (stream.name in schedule.fifos)
            for stream in stage.inputs.values()
        ]
        sent = _send_times(stage, arrivals) + stage.kernel.latency
        times |= {stream.name: sent for stream in stage.outputs.values()}
        latencies[stage.name] = int(sent[-1])
    return latencies


def _paced(ready: Codes, cycles: int = 1) -> Codes:
    """The earliest times not before ``ready`` that are at least ``cycles`` apart."""
    ramp = np.arange(len(ready)) * cycles
    return np.maximum.accumulate(ready - ramp) + ramp


def _send_times(stage: Stage, arrivals: list[Codes]) -> Codes:
    kernel, times = stage.kernel, arrivals[0]
    words = next(iter(stage.outputs.values())).flow.words
    match kernel:
        case k.LineBuffer():
            return _window_times(kernel, times)
        case k.Softmax():
            return _paced(np.repeat(times[kernel.folds - 1 :: kernel.folds], kernel.folds))
        case k.ClassScores() | k.RegressionScores():
            return times.reshape(-1, kernel.passes, kernel.folds)[:, -1].ravel()
        case k.PoolUnit(sums=True):
            return times[-words:]
        case k.GatherUnit():
            newest = newest_addresses(kernel, {name: t.rows for name, t in stage.tables.items()})
            passes = np.arange(kernel.passes)[:, None] * kernel.pass_words
            places = newest[:, None, None] + passes + stage.tables["words"].rows.ravel()
            return _paced(times[places.ravel()], kernel.taps)
        case k.LstmUnit():
            return _lstm_times(kernel, times)
        case k.CombineUnit():
            return np.maximum(*arrivals)
        case k.Append():
            first, second = times.reshape(-1, kernel.first_words), arrivals[1]
            return _paced(np.hstack([first, second.reshape(len(first), -1)]).ravel())
        case k.Control():
            return times
        case k.Send():
            return _paced(np.append(times, 0))
        case k.DotUnit() | k.PoolUnit() | k.ClampUnit() | k.RescaleUnit() | k.Select() | k.Binary():
            return _resampled(times, words)
        case k.Receive() | k.Widen() | k.Narrow() | k.Fork() | k.Slots() | k.LookupUnit():
            return _resampled(times, words)
        case k.Repeat() | k.Digits() | k.Adders() | k.Horner() | k.Fifo() | k.SampleUnit():
            return _resampled(times, words)
        case _:
            assert_never(kernel)


def _resampled(times: Codes, words: int) -> Codes:
    """For a kernel whose every word needs the input up to the same share of the frame."""
    return _paced(times[-(-np.arange(1, words + 1) * len(times) // words) - 1])


def _lstm_times(kernel: k.LstmUnit, times: Codes) -> Codes:
    """Each vector waits for the one before it, and for its own pass's state from the last step."""
    vectors = times.reshape(-1, kernel.folds) + k.LSTM_CELL_CYCLES
    for i, vector in enumerate(vectors):
        if i > 0:
            vector[0] = max(vector[0], vectors[i - 1, -1] + kernel.steps)
        if i >= kernel.passes:
            state = vectors[i - kernel.passes, -1] + kernel.loop_cycles
            vector[0] = max(vector[0], state + kernel.steps)
        vector[:] = _paced(vector, kernel.steps)
    return vectors.ravel() - kernel.latency


def _window_times(kernel: k.LineBuffer, times: Codes) -> Codes:
    """The end of each repeat, or of each word where the buffer only repeats its input."""
    newest = newest_positions(*geometry(kernel))
    slices = times.reshape(-1, kernel.slices, 1, kernel.words)[newest]
    is_pointwise = kernel.kernel_rows == kernel.kernel_columns == 1
    if is_pointwise and len(newest) * kernel.slices * kernel.repeats * kernel.words < 1 << 22:
        return _paced(np.repeat(slices, kernel.repeats, axis=2).ravel())
    ends = np.repeat(slices[..., -1], kernel.repeats, axis=2).ravel()
    ends[0] = max(ends[0], times[0] + kernel.steps - 1)
    return _paced(ends, kernel.steps)
