"""Estimates a design's latency by following one frame through an idle kernel.

Back-pressure is left out: it holds up only words that a slower stage is not ready for anyway.
"""

import numpy as np

from tinyde_hls.schedule.records import Schedule


def design_latency(schedule: Schedule) -> int:
    return estimate_latencies(schedule)[schedule.stages[-1].name]


def estimate_latencies(schedule: Schedule) -> dict[str, int]:
    """For each stage, the cycles from the first input beat to its last word."""
    latencies = {}
    times = {"x": np.arange(schedule.input_port.beats)}
    for stage in schedule.stages:
        arrivals = [
            times.pop(stream.name) + (link.latency if (link := schedule.link(stream.name)) else 0)
            for stream in stage.inputs.values()
        ]
        words = next(iter(stage.outputs.values())).flow.words
        sent = stage.kernel.send_times(arrivals, words) + stage.kernel.latency
        times |= {stream.name: sent for stream in stage.outputs.values()}
        latencies[stage.name] = int(sent[-1])
    return latencies
