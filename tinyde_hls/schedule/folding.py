"""Picks the cheapest option of each operator that meets an interval."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.kernels import receive
from tinyde_hls.kernels.common.options import (
    MAX_CYCLES,
    MAX_WORD_BITS,
    MAX_WORD_ITEMS,
    Layer,
    Option,
)
from tinyde_hls.kernels.common.unit import Unit
from tinyde_hls.schedule.area import cheapest_memory, unit_area
from tinyde_hls.schedule.heads import HeadOption, head_options
from tinyde_hls.schedule.records import HEAD
from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.style import Style
from tinyde_hls.schedule.wiring import change_width
from tinyde_hls.targets.area import Area
from tinyde_hls.targets.families import Family

AnyOption = TypeVar("AnyOption", bound=Option)


class Catalogue:
    """Every option of every operator, for one number of lanes."""

    def __init__(self, style: Style, lanes: int, family: Family, *, all_outputs: bool) -> None:
        self.style, self.lanes, self.family, graph = style, lanes, family, style.graph
        name, tensors = graph.input.name, graph.tensors
        self._options = {name: self._buildable(name, receive.options(graph.input))}
        for op in graph.ops:
            x, other = tensors[op.source], tensors[op.sources[-1]]
            layer = Layer(x, other, tensors[op.name], lanes, family)
            self._options[op.name] = self._buildable(op.name, style.options(op, layer))
        heads = [*head_options(graph, lanes, all_outputs=all_outputs, deep=family.is_deep)]
        if style.shares_status:
            heads += [replace(one, shares_status=True) for one in heads if one.has_a_spare_slot]
        self._heads = self._buildable(HEAD, heads)

        every: list[tuple[str, Sequence[Option]]] = [*self._options.items(), (HEAD, self._heads)]
        shortest, self._slowest = max((min(o.cycles for o in found), n) for n, found in every)
        cycles = {option.cycles for _, found in every for option in found}
        self.intervals = sorted(count for count in cycles if count >= shortest)

    def fold(
        self, interval: int, prices: Area, *, latency_price: float
    ) -> tuple[dict[str, Option], HeadOption]:
        """The options of the input and of each operator, and that of the head."""
        graph, shortest = self.style.graph, self.intervals[0]
        longer = [count for count in self.intervals if count > interval]
        if interval < shortest:
            raise Unmet(
                f"{Flag.INTERVAL} {interval} is out of reach: with {Flag.LANES} {self.lanes}, "
                f"{self._slowest!r} needs {shortest} cycles for each input.",
                intervals=longer,
            )
        chosen: dict[str, Option] = {}

        def cheapest(layer: str, options: list[AnyOption], sources: Sequence[str]) -> AnyOption:
            positions = graph.tensors[sources[0] if layer == HEAD else layer].positions
            flows, costs = [chosen[source].flows[-1] for source in sources], {}
            for option in (option for option in options if option.cycles <= interval):
                pairs = zip(flows, option.inputs, strict=False)  # the port has no source
                adapters = [step for flow, to in pairs for step in change_width(flow, to.width)]
                if all(flow.words <= interval for _, flow in adapters):
                    units = (unit for unit, _ in (*adapters, *option.steps))
                    area = sum(_cost(unit, self.family, prices) for unit in units)
                    costs[option] = area + latency_price / positions * option.delay
            if not costs:
                raise Unmet(
                    f"{Flag.INTERVAL} {interval} is out of reach: {layer!r} would need a stream "
                    f"word of more than {MAX_WORD_BITS} bits, the limit of Vitis HLS.",
                    intervals=longer,
                )
            # Of equal costs this takes the first, which has the narrowest port.
            return min(costs, key=costs.__getitem__)

        sources = {op.name: op.sources for op in graph.ops}
        for name, options in self._options.items():
            chosen[name] = cheapest(name, options, sources.get(name, ()))
        return chosen, cheapest(HEAD, self._heads, graph.raw_tensors)

    def _buildable(self, layer: str, options: Iterable[AnyOption]) -> list[AnyOption]:
        offered = [*options]
        if found := [option for option in offered if option.is_buildable]:
            return found
        words = (max(option.flows, key=lambda flow: flow.bits) for option in offered)
        word = min(words, key=lambda flow: flow.bits)
        need = f"more than {MAX_CYCLES:,} cycles for each input"
        if not word.is_buildable:
            need = (
                f"a stream word of {word.items:,} codes and {word.bits:,} bits, and Vitis HLS "
                f"allows {MAX_WORD_ITEMS:,} and {MAX_WORD_BITS:,}"
            )
        raise Unmet(f"{layer!r} needs {need}.", is_too_wide=not word.is_buildable)


def catalogues(
    style: Style, lanes: Sequence[int], family: Family, *, all_outputs: bool
) -> list[Catalogue]:
    """For each of those lane counts that can be built."""
    found: list[Catalogue] = []
    for count in lanes:
        try:
            found.append(Catalogue(style, count, family, all_outputs=all_outputs))
        except InputError:  # more lanes only make the words wider
            if not found:
                raise
            break
    return found


@lru_cache(maxsize=1 << 16)
def _cost(unit: Unit, family: Family, prices: Area) -> float:
    return unit_area(cheapest_memory(unit, family, prices), family).cost(prices)
