"""Finds the remedies for a request that no design meets, by trying each on the estimates."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.scores import wanted_scores, with_scores
from tinyde_hls.kernels.common.options import MAX_CYCLES, divisors
from tinyde_hls.schedule.latency import design_latency
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Request, Unmet
from tinyde_hls.schedule.tiled.style import DEFAULT_DEVICE
from tinyde_hls.targets.devices import DEVICES, Device, with_limits

Planner = Callable[[IntGraph, Request], Schedule]
# Smaller forms of the model, the closest first, each with the options that make it.
Smaller = Iterable[tuple[str, IntGraph]]

_BUDGET_ROUNDS = 3  # another budget changes the prices, and so what the closest design needs


class Adviser:
    def __init__(self, plan: Planner, graph: IntGraph, request: Request) -> None:
        self._plan, self._graph, self._request = plan, graph, request

    def advice(self, unmet: Unmet, smaller: Iterable[Smaller]) -> str:
        """The first remedy that works of each kind. Every one is enough on its own."""
        request, device = self._request, self._request.device
        budget = self._budget(device, unmet.budget) if device else ""
        if remedies := self._remedies(unmet, smaller):
            return f"{budget}Use {_either(remedies)}."
        if request.latency and not (budget or unmet.latency):  # both wishes may be out of reach
            patient = Adviser(self._plan, self._graph, replace(request, latency=None))
            if remedies := patient._remedies(unmet, ()):
                dropped = f"Drop {Flag.LATENCY}, which cannot be met either"
                return f"{dropped}, and use {_either(remedies)}."
        return (
            budget.strip()
            or self._when_folded()
            or "No other option that was tried helps: make the model smaller."
        )

    def _when_folded(self) -> str:
        """The style may be at fault, and another option too."""
        folded = replace(self._request, unrolled=False, tiled=False)
        try:
            if folded != self._request:
                self._plan(self._graph, _quick(folded))
        except Unmet as unmet:
            if remedies := Adviser(self._plan, self._graph, folded)._remedies(unmet, ()):
                return f"Use {_either(f'{Flag.STYLE} folded with {one}' for one in remedies)}."
        return ""

    def _remedies(self, unmet: Unmet, smaller: Iterable[Smaller]) -> list[str]:
        request = self._request
        kinds = [self._intervals(unmet), self._latencies(unmet), self._lanes(), self._styles()]
        remedies = [self._first(kind) for kind in (*kinds, self._devices())]
        if unmet.latency:
            remedies.append(self._one_score())
        # A narrower model that passes would be unrolled, which may take minutes.
        for forms in (
            smaller if unmet.budget or (unmet.is_too_wide and not request.unrolled) else ()
        ):
            remedies.append(next((text for text, g in forms if self._works(request, g)), ""))
        return [*filter(None, remedies)]

    def _intervals(self, unmet: Unmet) -> Iterator[tuple[str, Request]]:
        request, intervals = self._request, unmet.intervals
        if request.interval and request.device:
            try:
                intervals = [self._plan(self._graph, replace(request, interval=None)).interval]
            except InputError:
                return
        for interval in intervals if request.interval else ():
            yield f"{Flag.INTERVAL} {interval} or more", replace(request, interval=interval)

    def _latencies(self, unmet: Unmet) -> Iterator[tuple[str, Request]]:
        request, latency = self._request, unmet.latency
        if request.latency and unmet.budget:  # a tiled design may fit, and be too slow
            with suppress(InputError):
                latency = design_latency(self._plan(self._graph, replace(request, latency=None)))
        if latency:
            yield f"{Flag.LATENCY} {latency} or more", replace(request, latency=latency)

    def _one_score(self) -> str:
        """Only the one that is rejected on, or else the first."""
        graph = self._graph
        score = graph.reject.score if graph.reject else graph.scores[0]
        offered = {name: head.scores for name, head in graph.heads.items()}
        fewer = with_scores(graph, wanted_scores([score], offered))
        helps = fewer.scores != graph.scores and self._works(self._request, fewer)
        return f"{Flag.SCORES} {score}" * helps

    def _lanes(self) -> Iterator[tuple[str, Request]]:
        request = self._request
        were_all_tried = not request.lanes and (request.device or request.latency)
        if not (were_all_tried or request.tiled):
            for lanes in divisors(self._graph.members):
                yield f"{Flag.LANES} {lanes}", replace(request, lanes=lanes)

    def _styles(self) -> Iterator[tuple[str, Request]]:
        """Unrolling is not tried, as it takes minutes."""
        request = replace(self._request, unrolled=False, tiled=False)
        if request != self._request:
            yield f"{Flag.STYLE} folded", request
        if request.device and not self._request.tiled:
            without = f" without {Flag.LANES}" * bool(request.lanes)
            yield f"{Flag.STYLE} tiled{without}", replace(request, tiled=True, lanes=None)

    def _devices(self) -> Iterator[tuple[str, Request]]:
        """Those of the same maker, the smallest first. None is another choice for a named part."""
        request = self._request
        given = request.device or (DEFAULT_DEVICE if request.tiled else None)
        for device in () if request.part else DEVICES.values():
            if given and (device.family.part is None) == (given.family.part is None):
                yield f"{Flag.DEVICE} {device.name}", replace(request, device=device)

    def _budget(self, device: Device, limits: dict[str, int]) -> str:
        """Only limits that the user set can be raised, and only as far as the part goes."""
        for _ in range(_BUDGET_ROUNDS):
            if not limits or (raised := with_limits(device, limits)) is None:
                break
            try:
                self._plan(self._graph, _quick(replace(self._request, device=raised)))
            except Unmet as unmet:
                limits = limits | unmet.budget
            else:
                listed = ",".join(f"{name}={count}" for name, count in limits.items())
                return f"It would fit a budget with {listed}. "
        return ""

    def _first(self, changes: Iterable[tuple[str, Request]]) -> str:
        return next((text for text, request in changes if self._works(request, self._graph)), "")

    def _works(self, request: Request, graph: IntGraph) -> bool:
        if request.lanes and graph.members % request.lanes:
            return False
        try:
            self._plan(graph, _quick(request))
        except InputError:
            return False
        return True


def _either(remedies: Iterable[str]) -> str:
    return ", or ".join(remedies)


def _quick(request: Request) -> Request:
    """Without an interval, some design fits if the slowest one does."""
    return replace(request, interval=request.interval or MAX_CYCLES)
