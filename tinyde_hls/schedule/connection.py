"""Connects the chosen units with streams and FIFOs."""

from collections import Counter
from dataclasses import replace

import numpy as np

from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.heads import OneHead
from tinyde_hls.ir.int_graph import IntGraph, Rescale, Tensor
from tinyde_hls.ir.outputs import output_of
from tinyde_hls.kernels.append import append_step
from tinyde_hls.kernels.common.options import Flow, Step
from tinyde_hls.kernels.control import Control
from tinyde_hls.kernels.receive import FAULTS, Receive
from tinyde_hls.kernels.send import Send
from tinyde_hls.kernels.slots import Slots
from tinyde_hls.schedule.area import cheapest_memory
from tinyde_hls.schedule.branches import Branch
from tinyde_hls.schedule.flow_control import control_flow
from tinyde_hls.schedule.folding import Catalogue
from tinyde_hls.schedule.heads import HeadOption, output_port
from tinyde_hls.schedule.records import (
    CONTROL,
    HEAD,
    InputPort,
    OutputPort,
    Schedule,
    Stage,
    Stream,
)
from tinyde_hls.schedule.reloading import with_control
from tinyde_hls.schedule.wiring import Wiring, change_width, stage_tables
from tinyde_hls.targets.area import Area, ceil_log2


def connect(catalogue: Catalogue, interval: int, prices: Area, *, latency_price: float) -> Schedule:
    """The cheapest design that takes an input every ``interval`` cycles."""
    graph, family = catalogue.style.graph, catalogue.family
    options, head = catalogue.fold(interval, prices, latency_price=latency_price)
    wiring = Wiring()

    name = graph.input.name
    ((receive, flow),) = options[name].steps
    assert isinstance(receive, Receive)
    x, bad = Stream("x", options[name].reads), Stream("bad_frame", FAULTS)
    streams = {name: Stream("s0_input", flow, tensor=name)}
    outputs, summary = {"out": streams[name], "bad": bad}, _describe(graph.input.tensor)
    wiring.stages.append(Stage("s0_input", name, receive, {"in": x}, outputs, summary=summary))
    if graph.is_reloadable:
        control = Control(flow.bits, flow.words)
        streams[name] = wiring.chain(CONTROL, [(control, flow)], streams[name])

    unread = Counter([*graph.raw_tensors, *(name for op in graph.ops for name in op.sources)])

    def read(layer: str, tensor: str, wanted: Flow) -> Stream:
        stream = streams[tensor]
        unread[tensor] -= 1
        if unread[tensor]:
            stream, streams[tensor] = wiring.fork(tensor, stream)
        return wiring.chain(layer, change_width(stream.flow, wanted.width), stream)

    for op in graph.ops:
        option = options[op.name]
        inputs = [read(op.name, *pair) for pair in zip(op.sources, option.inputs, strict=True)]
        summary = _describe(graph.tensors[op.name])
        if isinstance(op, Rescale) and op.fraction_bits is not None:
            summary += f", {Format(op.result, op.fraction_bits).ap_fixed}"
        streams[op.name] = wiring.chain(op.name, option.steps, *inputs, op=op, summary=summary)

    beats, *others = (
        _wire_head(
            wiring, own, read(HEAD, own.source, head.branches[name].reads), head.branches[name]
        )
        for name, own in graph.heads.items()
    )
    for other in others:
        beats = wiring.chain(HEAD, [append_step(beats.flow, other.flow, 1)], beats, other)
    port, name = output_port(graph, head), wiring.name(HEAD, "output")
    y, send = Stream("y", replace(beats.flow, words=port.beats)), _send(graph, port, head)
    tables = stage_tables(name, send, graph.reject)
    last = Stage(name, HEAD, send, {"in": beats, "bad": bad}, {"out": y}, tables=tables)
    stages, registers = (*wiring.stages, last), None
    if graph.is_reloadable:
        stages, registers = with_control(stages, graph)
    # Only a style that values latency spends logic delay on it, and only where no clock is asked.
    is_quick = catalogue.style.latency_price > 0 and not (family.clock_mhz or family.is_ecp5)
    linked = control_flow(stages, falls_through=is_quick, deep=family.is_deep)
    stages = tuple(
        replace(s, kernel=cheapest_memory(s.kernel, family, prices)) for s in linked.stages
    )
    return Schedule(
        members=graph.members,
        lanes=catalogue.lanes,
        family=family,
        stages=stages,
        fifos={name: cheapest_memory(fifo, family, prices) for name, fifo in linked.fifos.items()},
        slices=linked.slices,
        runs=linked.runs,
        input_port=InputPort(receive.beat_bits, receive.slot_bits, receive.beats, receive.items),
        output_port=port,
        registers=registers,
    )


def _send(graph: IntGraph, port: OutputPort, head: HeadOption) -> Send:
    send = Send(port.beat_bits, max(1, port.beats - 1), port.slot_bits, one_beat=head.shares_status)
    if graph.reject is None:
        return send
    slots = np.atleast_1d(port.slots[graph.reject.score])
    bits = head.branches[output_of(graph.reject.score)].score_slots.bits
    return replace(
        send,
        reloadable=graph.is_reloadable,
        position_beats=send.beats // port.positions,
        first_score=int(slots[0]),
        scores=len(slots),
        sum_bits=bits + ceil_log2(port.positions * len(slots)),
    )


def _wire_head(wiring: Wiring, head: OneHead, raw: Stream, option: Branch) -> Stream:
    """The beats of one output's results."""

    def slots_step(unit: Slots) -> Step:
        slot = Range.of_width(unit.slot_bits, signed=False)
        return unit, Flow(slot, option.positions * unit.total_beats, unit.slots)

    steps = (*option.steps, slots_step(option.score_slots))
    if option.raw_slots is None:
        return wiring.chain(HEAD, steps, raw, op=head)
    kept, scored = wiring.fork(HEAD, raw)
    first = wiring.chain(HEAD, [slots_step(option.raw_slots)], kept)
    second = wiring.chain(HEAD, steps, scored, op=head)
    both = append_step(first.flow, second.flow, option.positions)
    return wiring.chain(HEAD, [both], first, second)


def _describe(tensor: Tensor) -> str:
    shape = (tensor.channels, *(tensor.size if tensor.positions > 1 else ()))
    who = f"{tensor.members} members" if tensor.members > 1 else "shared"
    return f"{'x'.join(map(str, shape))}, {who}, codes {tensor.range.low}..{tensor.range.high}"
