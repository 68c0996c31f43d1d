"""Searches for the smallest design whose latency meets a target."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.schedule.area import design_area
from tinyde_hls.schedule.connection import connect
from tinyde_hls.schedule.fitting import fitted, no_fit
from tinyde_hls.schedule.folding import Catalogue
from tinyde_hls.schedule.latency import design_latency
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Request, Unmet
from tinyde_hls.targets.area import TYPICAL_PRICES
from tinyde_hls.targets.devices import Device

# What a cycle may be worth, in LUTs. The last outweighs any area.
_PRICES = (0.0, *(2 ** (step / 2) for step in range(-16, 33)), 2.0**30)
_FASTEST_TRIED = 3  # intervals, as the very shortest may need adapters that take cycles


@dataclass(frozen=True)
class _Candidate:
    schedule: Schedule
    latency: int
    cost: float
    excess: float  # over the device


def smallest_in_time(catalogues: Sequence[Catalogue], request: Request) -> Schedule:
    latency = request.latency
    assert latency
    device, interval = request.device and request.device.at(request.clock_mhz), request.interval
    found = [one for own in catalogues for one in _search(own, device, latency, interval)]
    if not found:  # let the fastest one raise, as its message has the shortest interval
        fastest = min(catalogues, key=lambda catalogue: catalogue.intervals[0])
        found = [_build(fastest, device, interval or fastest.intervals[-1], 0)]
    fitting = [one for one in found if not one.excess]
    if device and not fitting:
        raise no_fit(min(found, key=lambda one: one.excess).schedule, device)
    if in_time := [one for one in fitting if one.latency <= latency]:
        return min(in_time, key=lambda one: (one.cost, one.latency)).schedule
    raise _too_slow(request, min(one.latency for one in fitting))


def tiled_in_time(plan: Callable[[Request], Schedule], request: Request) -> Schedule:
    """An array takes one input at a time, so its latency is its interval and the head's cycles."""
    latency = request.latency
    assert latency
    interval = min(latency, request.interval or latency)
    while True:
        try:
            schedule = plan(replace(request, interval=interval))
        except Unmet as unmet:
            if not unmet.intervals or interval == request.interval:
                raise
            fastest = plan(replace(request, interval=unmet.intervals[0]))
            if design_latency(fastest) <= latency:
                return fastest
            raise _too_slow(request, design_latency(fastest)) from None
        if (late := design_latency(schedule) - latency) <= 0:
            return schedule
        interval = max(1, min(interval, schedule.interval) - late)


def _search(
    catalogue: Catalogue, device: Device | None, latency: int, most: int | None
) -> list[_Candidate]:
    """A shorter interval speeds up the layers that overlap, and a price on cycles all others."""
    found: list[_Candidate] = []

    @cache
    def build(interval: int, price: float) -> _Candidate | None:
        with suppress(InputError):  # it would need too wide a word
            found.append(_build(catalogue, device, interval, price))
            return found[-1]
        return None

    def fits(interval: int, price: float) -> bool:
        return (one := build(interval, price)) is not None and not one.excess

    def is_late(interval: int, price: float) -> bool:
        return (one := build(interval, price)) is not None and one.latency > latency

    intervals = [count for count in catalogue.intervals if most is None or count <= most]
    if not intervals or not fits(intervals[-1], 0):
        return found
    # The fastest that fit do not depend on the target, so a refusal's figure can be asked for.
    intervals = intervals[bisect_left(intervals, True, key=lambda count: fits(count, 0)) :]
    for count in (*intervals[:_FASTEST_TRIED], intervals[-1]):
        build(count, 0)
        bisect_left(_PRICES if device else _PRICES[-1:], True, key=lambda p: not fits(count, p))
    if any(one.latency <= latency and not one.excess for one in found):
        for price in (0, _PRICES[-1]):
            in_time = bisect_left(intervals, True, key=lambda count: is_late(count, price))
            longest = intervals[max(in_time - 1, 0)]
            bisect_left(_PRICES, True, key=lambda other: not is_late(longest, other))
    return found


def _build(catalogue: Catalogue, device: Device | None, interval: int, price: float) -> _Candidate:
    if device is None:
        schedule, excess = connect(catalogue, interval, TYPICAL_PRICES, latency_price=price), 0.0
    else:
        schedule, excess = fitted(catalogue, device, interval, latency_price=price)
    cost = design_area(schedule).cost(device.prices if device else TYPICAL_PRICES)
    return _Candidate(schedule, design_latency(schedule), cost, excess)


def _too_slow(request: Request, shortest: int) -> Unmet:
    """Names the style, as an unrolled design may be much faster than any that was tried."""
    style = "tiled" if request.tiled else "unrolled" if request.unrolled else "folded"
    fitting = f" that fits {request.device.name}" if request.device else ""
    return Unmet(
        f"{Flag.LATENCY} {request.latency} is out of reach: the fastest {style} design{fitting} "
        f"takes {shortest} cycles.",
        latency=shortest,
    )
