"""Chooses the array for a model and a device."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.schedule.area import unit_area
from tinyde_hls.schedule.fitting import no_fit
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Request, Unmet
from tinyde_hls.schedule.tiled.array import MOST_LANES, WORD_BYTES
from tinyde_hls.schedule.tiled.builder import Builder, Trial
from tinyde_hls.schedule.tiled.fusing import check_supported
from tinyde_hls.targets.devices import DEVICES

_DEFAULT_LANES = 2  # with no device: an array that fits small parts and simulates quickly
DEFAULT_DEVICE = DEVICES["pynq-z2"]
_SHAPES_TRIED = 3  # of each word size, and more for as long as they are about as fast
FEWEST_CYCLES = 400  # that any program takes, as it waits for the memory several times
_CLOSE = 1.02  # a smaller array is taken if it is so nearly as fast


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Programs are millions of records with no cycles, which the collector would scan in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def tiled_schedule(graph: IntGraph, request: Request) -> Schedule:
    """The fastest array that fits, or with an interval the smallest that meets it."""
    check_supported(graph)
    if request.lanes:
        raise InputError(f"{Flag.STYLE} tiled chooses its own lanes. Drop {Flag.LANES}.")
    if graph.is_reloadable:
        raise InputError(
            f"{Flag.STYLE} tiled has its tables in the memory image, which can always be "
            f"replaced. Drop {Flag.RELOADABLE}."
        )
    assumed = replace(DEFAULT_DEVICE, family=request.part or DEFAULT_DEVICE.family)
    device = (request.device or assumed).at(request.clock_mhz)
    widest = max(device.memory_bytes if request.device else 0, WORD_BYTES[0])
    most_lanes = MOST_LANES if request.device or request.interval else _DEFAULT_LANES
    trials: list[Trial] = []
    refusal = None
    for word_bytes in (n for n in WORD_BYTES if n <= widest):
        builder = Builder(graph, word_bytes, device, all_outputs=request.all_outputs)
        if refusal is None:
            refusal = no_fit(builder.with_engine(builder.engine(builder.smallest)), device)
        tried = 0
        lanes = range(1, most_lanes + 1)[:: 1 if request.interval else -1]
        for shape in (shape for n in lanes for shape in builder.shapes(n)):
            try:
                trials.append(builder.trial(shape))
            except Unmet as unmet:
                refusal = unmet.with_traceback(None)  # which would keep its half-written program
                continue
            cycles, tried = trials[-1].cycles, tried + 1
            fastest = min(trial.cycles for trial in trials)
            enough = max(fastest, request.interval) if request.interval else _CLOSE * fastest
            trials = [trial for trial in trials if trial.cycles <= enough]  # programs are large
            is_last = request.is_rough or (cycles > enough and tried >= _SHAPES_TRIED)
            if cycles <= request.interval if request.interval else is_last:
                break
    if not trials:
        assert refusal
        raise refusal
    if request.interval and fastest > request.interval:
        within = "" if request.device else f" for a {assumed.name}, the default {Flag.DEVICE},"
        raise Unmet(
            f"{Flag.INTERVAL} {request.interval} is out of reach: the fastest array{within} needs "
            f"about {fastest} cycles for each input.",
            intervals=[fastest],
        )
    best = min(
        trials,
        key=lambda t: unit_area(t.builder.engine(t.shape), device.family).cost(device.prices),
    )
    return best.builder.schedule(best)
