"""Searches lanes and intervals for the fastest design that fits a device."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace

from tinyde_hls.errors import InputError
from tinyde_hls.kernels.common.unit import Unit
from tinyde_hls.kernels.fifo import Fifo
from tinyde_hls.schedule.area import design_area, layer_areas, unit_area
from tinyde_hls.schedule.connection import connect
from tinyde_hls.schedule.folding import Catalogue, catalogues
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.style import Style
from tinyde_hls.targets.area import RESOURCE_NAMES, RESOURCES, Area
from tinyde_hls.targets.devices import Device

LOGIC_SHARE = 0.8  # of the LUTs and FFs; the rest is for the estimate's error, and for routing


@dataclass(frozen=True)
class _Trial:
    schedule: Schedule
    area: Area
    excess: float


def fit(
    style: Style, lanes: Sequence[int], device: Device, interval: int | None, *, all_outputs: bool
) -> Schedule:
    """With an ``interval``, the cheapest design that meets it and fits."""
    found = catalogues(style, lanes, device.family, all_outputs=all_outputs)
    trials: list[_Trial] = []
    for catalogue in found:
        if interval is None:
            trials += _search(catalogue, device, _shortest_fit(trials))
        else:
            with suppress(InputError):
                trials.append(_try(catalogue, device, interval))
    if not trials:  # let the fastest one raise, as its message has the shortest interval
        fastest = min(found, key=lambda catalogue: catalogue.intervals[0])
        trials.append(_try(fastest, device, interval or fastest.intervals[-1]))
    fitting = [trial for trial in trials if not trial.excess]
    if not fitting:
        raise no_fit(min(trials, key=lambda trial: trial.excess).schedule, device)
    best = min(
        fitting, key=lambda t: (interval or t.schedule.interval, t.area.cost(_prices(device)))
    )
    return best.schedule


def fitted(
    catalogue: Catalogue, device: Device, interval: int, *, latency_price: float
) -> tuple[Schedule, float]:
    """The design that comes closest to fitting, and by what shares of the device it does not."""
    trial = _try(catalogue, device, interval, latency_price=latency_price)
    return trial.schedule, trial.excess


def _shortest_fit(trials: list[_Trial]) -> int | None:
    return min((trial.schedule.interval for trial in trials if not trial.excess), default=None)


def _search(catalogue: Catalogue, device: Device, to_match: int | None) -> list[_Trial]:
    """Bisects the intervals, as a longer one needs no more of the device."""
    trials: list[_Trial] = []

    def meets(interval: int) -> bool:
        try:
            trial = _try(catalogue, device, interval, latency_price=catalogue.style.latency_price)
            if trial.excess and catalogue.style.latency_price:
                trial = _try(catalogue, device, interval)
        except InputError:  # it would need too wide a word
            return False
        trials.append(trial)
        return not trials[-1].excess

    intervals = [i for i in catalogue.intervals if to_match is None or i <= to_match]
    if intervals and meets(intervals[-1]):
        bisect_left(intervals[:-1], True, key=meets)
    return trials


def _try(
    catalogue: Catalogue, device: Device, interval: int, *, latency_price: float = 0
) -> _Trial:
    """Moves memories and multipliers between blocks and LUTs, for as long as that helps."""
    schedule = connect(catalogue, interval, _prices(device), latency_price=latency_price)
    units: dict[tuple[str, str], Unit] = {("stage", s.name): s.kernel for s in schedule.stages}
    units |= {("fifo", name): fifo for name, fifo in schedule.fifos.items()}
    area, cheapest, family = design_area(schedule), dict(units), device.family
    enough = None  # one large move may fit where several small ones overshoot
    while excess := _excess(area, device):
        moves = []
        for place, unit in units.items():
            without = area + unit_area(unit, family) * -1
            for other in unit.alternatives():
                after = without + unit_area(other, family)
                if (gain := excess - _excess(after, device)) > 1e-9:
                    # The best move removes the most excess for the least cost in other resources.
                    taken = Area(*(max(n, 0) for n in astuple(after + area * -1)))
                    moves.append((taken.cost(_prices(device)) / gain, place, other, after))
                    if not enough and gain == excess:
                        enough = units | {place: other}, after
        if not moves:
            units, area = enough or (units, area)
            break
        _, place, units[place], area = min(moves, key=lambda move: move[0])
    for place, unit in cheapest.items():  # a later, larger move may have made one needless
        undone = area + unit_area(units[place], family) * -1 + unit_area(unit, family)
        if unit != units[place] and not _excess(undone, device):
            units[place], area = unit, undone
    stages = tuple(replace(s, kernel=units["stage", s.name]) for s in schedule.stages)
    fifos = {name: fifo for (_, name), fifo in units.items() if isinstance(fifo, Fifo)}
    return _Trial(replace(schedule, stages=stages, fifos=fifos), area, _excess(area, device))


def _usable(device: Device) -> Area:
    budget = device.budget
    return replace(budget, lut=budget.lut * LOGIC_SHARE, ff=budget.ff * LOGIC_SHARE)


def _prices(device: Device) -> Area:
    return replace(device, budget=_usable(device)).prices


def _overruns(area: Area, device: Device) -> dict[str, float]:
    pairs = zip(RESOURCES, astuple(area), astuple(_usable(device)), strict=True)
    return {name: max(0, round(used) - limit) / max(limit, 1) for name, used, limit in pairs}


def _excess(area: Area, device: Device) -> float:
    return sum(_overruns(area, device).values())


def fits(area: Area, device: Device) -> bool:
    return not _excess(area, device)


def no_fit(closest: Schedule, device: Device) -> Unmet:
    total = design_area(closest)
    overruns, needs = _overruns(total, device), total.counts()
    resource = max(overruns, key=overruns.__getitem__)
    layers = {name: area.counts()[resource] for name, area in layer_areas(closest).items()}
    layer = max(layers, key=layers.__getitem__)
    usable = _usable(device).counts()[resource]
    enough = {
        name: -int(-needs[name] // (LOGIC_SHARE if name in ("lut", "ff") else 1))
        for name in RESOURCES
        if overruns[name]
    }
    return Unmet(
        f"No design fits {device.name}. The closest needs about {needs[resource]:,} "
        f"{RESOURCE_NAMES[resource]}, of which {layers[layer]:,} in {layer!r}, and {usable:,} may "
        "be used.",
        budget=enough,
    )
