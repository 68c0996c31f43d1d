"""Picks the smallest option of each operator that meets the interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from tinyde_hls.errors import InputError
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.schedule.area import kernel_area
from tinyde_hls.schedule.head_options import HeadOption, head_options
from tinyde_hls.schedule.operator_options import input_options, operator_options
from tinyde_hls.schedule.options import Option, change_width
from tinyde_hls.schedule.records import MAX_CYCLES, MAX_WORD_BITS, Flow

DEFAULT_PRODUCTS_PER_CYCLE = 96  # a design that fits small parts and simulates quickly
HEAD = "uncertainty head"

AnyOption = TypeVar("AnyOption", bound=Option)


@dataclass(frozen=True)
class Folding:
    options: dict[str, Option]  # for the input and each operator
    head: HeadOption


def fold(graph: IntGraph, lanes: int, interval: int | None, *, all_outputs: bool) -> Folding:
    tensors = graph.tensors
    options = {graph.input.name: _buildable(graph.input.name, input_options(graph.input.tensor))}
    for op in graph.ops:
        found = operator_options(
            op, [tensors[name] for name in op.sources], tensors[op.name], lanes
        )
        options[op.name] = _buildable(op.name, found)
    heads = _buildable(HEAD, head_options(graph, lanes, all_outputs=all_outputs))

    every: list[tuple[str, Sequence[Option]]] = [*options.items(), (HEAD, heads)]
    shortest, slowest = max((min(o.cycles for o in found), name) for name, found in every)
    if interval is None:
        interval = max(shortest, graph.multiply_adds // DEFAULT_PRODUCTS_PER_CYCLE)
    if interval < shortest:
        more_lanes = " or raise --lanes" if lanes < graph.members else ""
        raise InputError(
            f"--interval {interval} is out of reach: with --lanes {lanes}, {slowest!r} needs "
            f"{shortest} cycles for each input. Use --interval {shortest} or more{more_lanes}."
        )

    name = graph.input.name
    chosen = {name: _smallest(name, options[name], [], interval)}
    for op in graph.ops:
        sources = [chosen[name].flows[-1] for name in op.sources]
        chosen[op.name] = _smallest(op.name, options[op.name], sources, interval)
    return Folding(chosen, _smallest(HEAD, heads, [chosen[graph.head.source].flows[-1]], interval))


def _buildable(layer: str, options: Iterable[AnyOption]) -> list[AnyOption]:
    found = [option for option in options if option.is_buildable]
    if not found:
        raise InputError(
            f"{layer!r} needs a stream word of more than {MAX_WORD_BITS} bits, the limit of Vitis "
            f"HLS, or more than {MAX_CYCLES:,} cycles. Lower --lanes or --bits, or shrink it."
        )
    return found


def _smallest(
    layer: str, options: list[AnyOption], sources: list[Flow], interval: int
) -> AnyOption:
    costs = {}
    for option in options:
        pairs = zip(sources, option.inputs, strict=False)  # the port has no source
        adapters = tuple(
            step for flow, wanted in pairs for step in change_width(flow, wanted.width)
        )
        if max([option.cycles, *(flow.words for _, flow in adapters)]) <= interval:
            kernels = [kernel for kernel, _ in adapters + option.steps]
            costs[option] = sum(kernel_area(kernel).cost for kernel in kernels)
    if not costs:
        raise InputError(
            f"--interval {interval} is out of reach: {layer!r} would need a stream word of more "
            f"than {MAX_WORD_BITS} bits, the limit of Vitis HLS. Use a longer interval."
        )
    # Of equal costs this takes the first, which has the narrowest port.
    return min(costs, key=costs.__getitem__)
