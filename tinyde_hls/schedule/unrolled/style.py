"""Puts networks of adders in the place of the folded style's multipliers."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from math import ceil

import numpy as np

from tinyde_hls.errors import Flag
from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Clamp, Dot, IntGraph, Op, Rescale
from tinyde_hls.ir.window import Window
from tinyde_hls.kernels import rescale
from tinyde_hls.kernels.adders import AdderNetwork, Adders
from tinyde_hls.kernels.common.options import Flow, Layer, Option, Step
from tinyde_hls.kernels.digits import Digits
from tinyde_hls.kernels.horner import Horner
from tinyde_hls.kernels.operators import operator_options
from tinyde_hls.kernels.window import line_buffer
from tinyde_hls.progress import progress_bar
from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.style import Style
from tinyde_hls.schedule.unrolled.networks import build_network
from tinyde_hls.schedule.unrolled.registers import place_registers
from tinyde_hls.schedule.unrolled.sharing import Sharing, share_subexpressions
from tinyde_hls.targets.families import Family

MAX_WEIGHTS = 100_000  # about a million LUTs at 8 bits. The zeros between groups count
MAX_DIGITS = 4  # with more, the accumulators outweigh what narrower adders save
LUTS_PER_CYCLE = 1000  # of latency
QUICK_WEIGHTS = 1000  # the solver needs at most seconds for these, so it shows no progress


def unrolled_style(graph: IntGraph, family: Family) -> Style:
    sizes = {op.name: op.weight.size * op.groups for op in graph.ops if isinstance(op, Dot)}
    if sum(sizes.values()) > MAX_WEIGHTS:
        largest = max(sizes, key=sizes.__getitem__)
        raise Unmet(
            f"{Flag.STYLE} unrolled takes up to {MAX_WEIGHTS:,} weights, and this model has "
            f"{sum(sizes.values()):,}, of which {sizes[largest]:,} in {largest!r}."
        )
    rewritten, clamps = _without_clamps(graph, family)

    def options(op: Op, layer: Layer) -> Iterator[Option]:
        if isinstance(op, Rescale):
            return rescale.options(op, layer, clamp=clamps.get(op.name), low_latency=True)
        if isinstance(op, Dot):
            registered = family.is_ecp5 or not _feeds_a_multiplier(op, rewritten)
            return _dot_options(op, layer, graph, registered=registered)
        return operator_options(op, layer)

    return Style(
        graph=rewritten,
        options=options,
        lanes=1,
        interval=1,
        latency_price=LUTS_PER_CYCLE,
    )


def _without_clamps(graph: IntGraph, family: Family) -> tuple[IntGraph, dict[str, Clamp]]:
    """Takes out each Clamp whose norm can apply it, and returns those by their norms' names."""
    readers = Counter([*graph.raw_tensors, *(name for op in graph.ops for name in op.sources)])
    ops: dict[str, Op] = {}
    clamps = {}
    for op in graph.ops:
        clamp = ops.get(op.source)
        if (
            isinstance(op, Rescale)
            and not (op.reload or op.ties_to_even)
            and isinstance(clamp, Clamp)
            and readers[clamp.name] == 1
            and graph.tensors[clamp.source].range.signed_bits <= family.dsp_wide_bits
        ):
            del ops[clamp.name]
            op, clamps[op.name] = replace(op, source=clamp.source), clamp
        ops[op.name] = op
    return replace(graph, ops=tuple(ops.values())), clamps


def _feeds_a_multiplier(op: Dot, graph: IntGraph) -> bool:
    """Such a reader starts with a register, so the layer need not end with one."""
    readers = [other for other in graph.ops if op.name in other.sources]
    is_sole = len(readers) == 1 and op.name not in graph.raw_tensors
    return is_sole and isinstance(readers[0], Rescale) and bool(np.ptp(readers[0].scale))


def _dot_options(op: Dot, layer: Layer, graph: IntGraph, *, registered: bool) -> Iterator[Option]:
    """A layer with cycles to spare, such as the trunk, takes its inputs a digit at a time."""
    x, y = layer.x, layer.y
    reads = flow = layer.flow(x, x.channels)
    before: list[Step] = []
    if op.window != Window():
        before = [line_buffer(reads, x.size, op.window, words=1, tile=op.window.size)]
        flow = before[0][1]
    sends, bits, deep = layer.flow(y, y.channels), x.range.bits, layer.family.is_deep
    if not (flow.is_buildable and sends.is_buildable):
        yield Option(
            flow, (), reads_other=sends
        )  # the refusal then names the word that is too wide
        return
    for digit_bits in sorted({ceil(bits / n) for n in range(1, MAX_DIGITS + 1)}, reverse=True):
        digits, network = ceil(bits / digit_bits), _network(graph, op, digit_bits)
        steps, words = list(before), flow.words * digits
        if digits > 1 or x.range.signed:
            split = Digits(flow.items, bits, x.range.signed, digits, digit_bits, deep=deep)
            digit = Range.of_width(digit_bits, signed=False)
            steps.append((split, replace(flow, range=digit, words=words)))
        sum_bits = min(network.out_bits, y.range.bits)
        sums = replace(sends, range=Range.of_width(sum_bits, signed=False), words=words)
        adders = Adders(
            lanes=flow.lanes,
            taps=flow.taps,
            items=x.channels,
            outputs=y.channels,
            in_bits=digit_bits,
            out_bits=sum_bits,
            lowest_code=x.range.lowest_code,
            network=network,
            pipeline=place_registers(
                network,
                layer.family,
                sum_bits=y.range.bits,
                digits=digits,
                ends_in_dsp=not registered,
            ),
        )
        horner = Horner.after(adders, bits=y.range.bits, digits=digits, registered=registered)
        yield Option(reads, (*steps, (adders, sums), (horner, sends)))


@lru_cache(maxsize=64)
def _network(graph: IntGraph, op: Dot, digit_bits: int) -> AdderNetwork:
    return build_network(_sharings(graph)[op], _matrix(op), digit_bits)


@lru_cache(maxsize=4)
def _sharings(graph: IntGraph) -> dict[Dot, Sharing]:
    """Of all layers at once, under one progress bar. Those that will be refused are left out."""

    def fits_a_word(op: Dot) -> bool:
        x, y = graph.tensors[op.source], graph.tensors[op.name]
        taps = replace(Flow.of(x, 1, x.channels), taps=op.window.taps)
        return taps.is_buildable and Flow.of(y, 1, y.channels).is_buildable

    dots = [op for op in graph.ops if isinstance(op, Dot) and fits_a_word(op)]
    total, sharings = sum(op.weight.size * op.groups for op in dots), {}
    with progress_bar(disable=total <= QUICK_WEIGHTS) as bar:
        task = bar.add_task(f"Unrolling {total:,} weights", total=total, status="")

        def solved(weights: int) -> None:
            bar.update(task, advance=weights, refresh=True)

        for op in dots:
            bar.update(task, status=f"layer {op.name!r}", refresh=True)
            bits = graph.tensors[op.source].range.bits
            sharings[op] = share_subexpressions(_matrix(op), bits, solved)
    return sharings


def _matrix(op: Dot) -> Codes:
    """[outputs, taps and channels], with zeros where an output does not see a channel's group."""
    outputs, rows, columns, inputs = op.weight.shape
    sees = np.repeat(np.eye(op.groups, dtype=np.int64), outputs // op.groups, axis=0)
    by_group = op.weight.reshape(outputs, rows * columns, 1, inputs) * sees[:, None, :, None]
    return by_group.reshape(outputs, -1)
