"""From an integer graph and the user's wishes to a schedule."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.int_graph import IntGraph, Loop
from tinyde_hls.kernels.common.options import divisors
from tinyde_hls.schedule.advice import Adviser, Smaller
from tinyde_hls.schedule.connection import connect
from tinyde_hls.schedule.deadline import smallest_in_time, tiled_in_time
from tinyde_hls.schedule.fitting import fit
from tinyde_hls.schedule.folded.style import folded_style
from tinyde_hls.schedule.folding import Catalogue, catalogues
from tinyde_hls.schedule.margin import margin_advice
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Request, Unmet
from tinyde_hls.schedule.tiled.style import FEWEST_CYCLES, tiled_schedule
from tinyde_hls.schedule.unrolled.style import unrolled_style
from tinyde_hls.targets.area import TYPICAL_PRICES
from tinyde_hls.targets.devices import Device
from tinyde_hls.targets.families import XC7, Family

_log = logging.getLogger("tinyde_hls")


def check_folding(members: int, lanes: int | None, interval: int | None) -> None:
    if lanes is not None and lanes not in divisors(members):
        choices = ", ".join(map(str, divisors(members)))
        raise InputError(
            f"{Flag.LANES} {lanes} does not divide M = {members}. Use one of {choices}."
        )
    if interval is not None and interval < 1:
        raise InputError(f"{Flag.INTERVAL} is {interval}; it must be a positive number of cycles.")


def check_latency(latency: int | None) -> None:
    if latency is not None and latency < 1:
        raise InputError(f"{Flag.LATENCY} is {latency}; it must be a positive number of cycles.")


def plan(
    graph: IntGraph,
    lanes: int | None = None,
    interval: int | None = None,
    *,
    latency: int | None = None,
    unrolled: bool = False,
    tiled: bool | None = False,
    device: Device | None = None,
    all_outputs: bool = False,
    clock_mhz: float | None = None,
    part: Family | None = None,
    smaller: Iterable[Smaller] = (),
    mentions_margin: bool = False,
) -> Schedule:
    """With a device, what is left open is chosen for the shortest interval that fits it.

    With a ``latency``, it is chosen for the least area.
    If none fits, each series of ``smaller`` models is tried for the refusal's advice.
    With ``tiled`` of None, that style is taken where no folded design fits the device.
    """
    check_folding(graph.members, lanes, interval)
    request = Request(
        lanes=lanes,
        interval=interval,
        latency=latency,
        unrolled=unrolled,
        tiled=bool(tiled),
        device=device and replace(device, family=part or device.family),
        all_outputs=all_outputs,
        clock_mhz=clock_mhz,
        part=part,
    )
    may_tile = tiled is None and device is not None
    try:
        schedule = _plan(graph, request)
    except Unmet as unmet:
        instead = _with_short_loops(graph, request)
        if not instead and may_tile and (instead := _tiled_instead(graph, request, unmet)):
            _log.info("No folded design fits, so this one is tiled, with its weights in DRAM")
        if not instead:
            planner = _folded_or_tiled if may_tile else _plan
            advice = Adviser(planner, graph, request).advice(unmet, smaller)
            raise InputError(f"{unmet} {advice}") from None
        (request, schedule), may_tile = instead, False
    if mentions_margin and (margin := margin_advice(partial(_plan, graph), request, schedule)):
        _log.info("%s", margin)
    if may_tile and interval is None and latency is None:
        _mention_tiled(graph, request, schedule.interval)
    return schedule


def _with_short_loops(graph: IntGraph, request: Request) -> tuple[Request, Schedule] | None:
    """An ECP5's pipelines are deep unasked, which must not put an interval out of reach."""
    device, has_loop = request.device, any(isinstance(op, Loop) for op in graph.ops)
    if not (has_loop and request.interval and device and device.family.is_ecp5):
        return None
    if request.clock_mhz:
        return None
    device = replace(device, family=replace(device.family, has_short_loops=True))
    request = replace(request, device=device)
    try:
        schedule = _plan(graph, request)
    except Unmet:
        return None
    _log.warning(
        "To meet %s %d, the recurrent layers have fewer registers, which lowers the clock rate",
        Flag.INTERVAL,
        request.interval,
    )
    return request, schedule


def _tiled_instead(
    graph: IntGraph, request: Request, unmet: Unmet
) -> tuple[Request, Schedule] | None:
    if not request.tiled and (unmet.budget or unmet.is_too_wide):
        request = replace(request, tiled=True)
        with suppress(InputError):
            return request, _plan(graph, request)
    return None


def _folded_or_tiled(graph: IntGraph, request: Request) -> Schedule:
    """What a user who names no style gets by following some advice."""
    try:
        return _plan(graph, request)
    except Unmet as unmet:
        if instead := _tiled_instead(graph, request, unmet):
            return instead[1]
        raise


def _mention_tiled(graph: IntGraph, request: Request, to_beat: int) -> None:
    if to_beat > FEWEST_CYCLES:
        with suppress(InputError):
            if (cycles := _plan(graph, replace(request, tiled=True)).interval) < to_beat:
                _log.info(
                    "%s tiled is faster: an input about every %s cycles, with its weights in DRAM",
                    Flag.STYLE,
                    f"{cycles:,}",
                )


def _plan(graph: IntGraph, request: Request) -> Schedule:
    if request.tiled and request.latency:
        return tiled_in_time(partial(tiled_schedule, graph), request)
    if request.tiled:
        return tiled_schedule(graph, request)
    lanes, interval = request.lanes, request.interval
    device = request.device and request.device.at(request.clock_mhz)
    family = device.family if device else replace(request.part or XC7, clock_mhz=request.clock_mhz)
    style = unrolled_style(graph, family) if request.unrolled else folded_style(graph)
    # Without one of these wishes the status word keeps its own beat, which hosts may count on.
    is_lean = request.unrolled and any(head.wanted is not None for head in graph.heads.values())
    style = replace(style, shares_status=interval == 1 or bool(request.latency) or is_lean)
    counts = divisors(graph.members) if lanes is None else [lanes]
    if request.latency:
        found = catalogues(style, counts, family, all_outputs=request.all_outputs)
        return smallest_in_time(found, request)
    if device is not None:
        return fit(style, counts, device, interval, all_outputs=request.all_outputs)
    lanes = lanes or (graph.members if interval == 1 else style.lanes)
    catalogue = Catalogue(style, lanes, family, all_outputs=request.all_outputs)
    latency_price = 0 if interval else style.latency_price
    interval = interval or max(catalogue.intervals[0], style.interval)
    return connect(catalogue, interval, TYPICAL_PRICES, latency_price=latency_price)
