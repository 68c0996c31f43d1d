"""Estimates of a design's area, with no synthesis. The folding search minimizes them."""

from dataclasses import replace
from functools import lru_cache
from typing import TypeVar, cast

from tinyde_hls.kernels.common.unit import Stores, Unit
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.targets.area import Area, AreaModel
from tinyde_hls.targets.factors import FITTED, Factors
from tinyde_hls.targets.families import Family

AnyUnit = TypeVar("AnyUnit", bound=Unit)


def design_area(schedule: Schedule) -> Area:
    return sum(layer_areas(schedule).values(), Area())


def layer_areas(schedule: Schedule) -> dict[str, Area]:
    """A FIFO or a slice counts for the layer that fills it, and a valve for the one behind it."""
    areas: dict[str, Area] = {}
    valves = {run.name: run.valve for run in schedule.runs}
    for stage in schedule.stages:
        links = (schedule.link(stream.name) for stream in stage.outputs.values())
        units = filter(None, (stage.kernel, valves.get(stage.name), *links))
        parts = (unit_area(unit, schedule.family) for unit in units)
        areas[stage.layer] = sum(parts, areas.get(stage.layer, Area()))
    return areas


def cheapest_memory(unit: AnyUnit, family: Family, prices: Area) -> AnyUnit:
    if not isinstance(unit, Stores):
        return unit
    kinds = [cast(AnyUnit, replace(unit, in_block=in_block)) for in_block in (False, True)]
    return min(kinds, key=lambda kind: unit_area(kind, family).cost(prices))


@lru_cache(maxsize=1 << 16)
def unit_area(unit: Unit, family: Family, fit: Factors = FITTED) -> Area:
    model = AreaModel(family, fit)
    return model.logic(fit.handshake_logic) + unit.area(model)
