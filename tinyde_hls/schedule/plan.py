"""Connects the chosen kernels with streams and FIFOs."""

import re
from dataclasses import replace

from tinyde_hls.errors import InputError
from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.int_graph import ClassHead, IntGraph, Op, RegressionHead, Rescale, Tensor
from tinyde_hls.schedule.folding import HEAD, fold
from tinyde_hls.schedule.head_options import HeadOption, output_port
from tinyde_hls.schedule.kernels import Append, Fork, Kernel, Receive, Send, Slots
from tinyde_hls.schedule.options import Option, Step, change_width, divisors
from tinyde_hls.schedule.records import Flow, InputPort, Schedule, Stage, Stream, Table
from tinyde_hls.schedule.tables import kernel_tables


def check_folding(members: int, lanes: int, interval: int | None) -> None:
    if lanes not in divisors(members):
        choices = ", ".join(map(str, divisors(members)))
        raise InputError(f"--lanes {lanes} does not divide M = {members}. Use one of {choices}.")
    if interval is not None and interval < 1:
        raise InputError(f"--interval is {interval}; it must be a positive number of cycles.")


def plan(
    graph: IntGraph, lanes: int, interval: int | None = None, *, all_outputs: bool = False
) -> Schedule:
    """A design that takes an input at least every ``interval`` cycles; a modest one if None."""
    check_folding(graph.members, lanes, interval)
    folding = fold(graph, lanes, interval, all_outputs=all_outputs)
    chosen = [*folding.options.values(), folding.head]
    wiring = _Wiring()

    name = graph.input.name
    ((receive, flow),) = folding.options[name].steps
    assert isinstance(receive, Receive)
    x = Stream("x", folding.options[name].reads)
    bad = Stream("bad_frame", Flow(Range(0, 1), 1, 1), depth=_frames_in_flight(chosen))
    streams = {name: Stream("s0_input", flow, tensor=name)}
    outputs = {"out": streams[name], "bad": bad}
    summary = _describe(graph.input.tensor)
    wiring.stages.append(Stage("s0_input", name, summary, receive, {"in": x}, outputs))

    for op in graph.ops:
        option = folding.options[op.name]
        source = wiring.adapt(op.name, streams[op.source], option)
        summary = _describe(graph.tensors[op.name])
        if isinstance(op, Rescale) and op.fraction_bits is not None:
            summary += f", {Format(op.result, op.fraction_bits).ap_fixed}"
        streams[op.name] = wiring.chain(op.name, summary, op, source, option.steps, tensor=op.name)

    raw = wiring.adapt(HEAD, streams[graph.head.source], folding.head)
    beats = _wire_head(wiring, graph.head, raw, folding.head)
    port = output_port(graph, folding.head)
    y = Stream("y", replace(beats.flow, words=port.beats))
    send, inputs = Send(port.beat_bits, beats.flow.words), {"in": beats, "bad": bad}
    wiring.stages.append(Stage(wiring.name("output"), HEAD, "", send, inputs, {"out": y}))
    input_port = InputPort(receive.beat_bits, receive.slot_bits, receive.beats, receive.items)
    return Schedule(graph.members, lanes, tuple(wiring.stages), input_port, port)


class _Wiring:
    def __init__(self) -> None:
        self.stages: list[Stage] = []

    def name(self, text: str) -> str:
        """The number keeps names distinct from each other and from every keyword."""
        return "_".join([f"s{len(self.stages)}", *re.findall("[A-Za-z0-9]+", text)])

    def add(
        self,
        layer: str,
        step: Step,
        inputs: dict[str, Stream],
        *,
        summary: str = "",
        tables: tuple[Table, ...] = (),
        depth: int = 0,
        tensor: str | None = None,
    ) -> Stream:
        """Adds a stage with one output, and returns that."""
        kernel, flow = step
        name = self.name(kernel.module if layer == HEAD else f"{layer[-32:]} {kernel.module}")
        out = Stream(name, flow, depth, tensor)
        named = {table.name: replace(table, name=f"{name}_{table.name}") for table in tables}
        self.stages.append(Stage(name, layer, summary, kernel, inputs, {"out": out}, named))
        return out

    def adapt(self, layer: str, stream: Stream, reader: Option) -> Stream:
        for step in change_width(stream.flow, reader.reads.width):
            stream = self.add(layer, step, {"in": stream})
        return stream

    def chain(
        self,
        layer: str,
        summary: str,
        op: Op | ClassHead | RegressionHead,
        stream: Stream,
        steps: tuple[Step, ...],
        *,
        depth: int = 0,
        tensor: str | None = None,
    ) -> Stream:
        """Adds an operator's kernels. ``summary``, ``depth`` and ``tensor`` go with the last."""
        previous: Kernel | None = None
        for step in steps[:-1]:
            tables = tuple(kernel_tables(op, step[0], previous))
            stream, previous = self.add(layer, step, {"in": stream}, tables=tables), step[0]
        tables = tuple(kernel_tables(op, steps[-1][0], previous))
        return self.add(
            layer,
            steps[-1],
            {"in": stream},
            summary=summary,
            tables=tables,
            depth=depth,
            tensor=tensor,
        )


def _wire_head(
    wiring: _Wiring, head: ClassHead | RegressionHead, raw: Stream, option: HeadOption
) -> Stream:
    """The beats of a result, but for its status."""
    raw_beats = None
    if option.raw_slots:
        name = wiring.name("fork")
        # The next frames' raw outputs wait here while the head finishes this one.
        depth = 3 * raw.flow.words + sum(kernel.latency for kernel, _ in option.steps)
        kept, scored = Stream(f"{name}_kept", raw.flow, depth), Stream(name, raw.flow)
        outputs = {"first": kept, "second": scored}
        wiring.stages.append(Stage(name, HEAD, "", Fork(raw.flow.bits), {"in": raw}, outputs))
        raw, raw_beats = scored, wiring.add(HEAD, _slots_step(option.raw_slots), {"in": kept})
    # The scores come in a burst during the last pass.
    depth = option.score_slots.words + 1
    scores = wiring.chain(HEAD, "", head, raw, option.steps, depth=depth)
    beats = wiring.add(HEAD, _slots_step(option.score_slots), {"in": scores})
    if raw_beats is None:
        return beats
    append = Append(beats.flow.bits, raw_beats.flow.words, beats.flow.words)
    both = replace(beats.flow, words=raw_beats.flow.words + beats.flow.words)
    return wiring.add(HEAD, (append, both), {"first": raw_beats, "second": beats})


def _slots_step(kernel: Slots) -> Step:
    slot = Range.of_width(kernel.slot_bits, signed=False)
    return kernel, Flow(slot, kernel.total_beats, kernel.slots)


def _frames_in_flight(options: list[Option]) -> int:
    """A bound: a kernel holds back at most a frame, and what fills its pipeline."""
    kernels = [kernel for option in options for kernel, _ in option.steps]
    cycles = sum(kernel.latency + 2 for kernel in kernels)
    return len(kernels) + cycles // max(option.cycles for option in options) + 4


def _describe(tensor: Tensor) -> str:
    shape = (tensor.channels, *(tensor.size if tensor.positions > 1 else ()))
    who = f"{tensor.members} members" if tensor.members > 1 else "shared"
    codes = tensor.range
    return f"{'x'.join(map(str, shape))}, {who}, codes {codes.low}..{codes.high}"
