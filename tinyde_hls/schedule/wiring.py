"""Collects stages, and names them and their streams."""

import re
from dataclasses import replace

from tinyde_hls.ir.int_graph import ClassHead, Op, RegressionHead
from tinyde_hls.schedule.folding import HEAD
from tinyde_hls.schedule.kernels import Fork, Kernel
from tinyde_hls.schedule.options import Step, change_width
from tinyde_hls.schedule.records import Flow, Stage, Stream
from tinyde_hls.schedule.tables import kernel_tables

_NAME_LENGTH = 32  # of a layer's name that goes into an identifier


class Wiring:
    def __init__(self) -> None:
        self.stages: list[Stage] = []

    def name(self, layer: str, role: str) -> str:
        """The number keeps names distinct from each other and from every keyword."""
        words = [] if layer == HEAD else re.findall("[A-Za-z0-9]+", layer[-_NAME_LENGTH:])
        return "_".join([f"s{len(self.stages)}", *words, *([] if role in words else [role])])

    def chain(
        self,
        layer: str,
        steps: tuple[Step, ...],
        *inputs: Stream,
        op: Op | ClassHead | RegressionHead | None = None,
        summary: str = "",
    ) -> Stream:
        """Adds kernels one after another. With a ``summary``, the last sends the layer's tensor."""
        previous: Kernel | None = None
        for count, (kernel, flow) in enumerate(steps, 1):
            name, told = self.name(layer, kernel.module), summary if count == len(steps) else ""
            out = Stream(name, flow, layer if told else None)
            tables = {
                table.name: replace(table, name=f"{name}_{table.name}")
                for table in (kernel_tables(op, kernel, previous) if op is not None else ())
            }
            ports = dict(zip(("first", "second") if inputs[1:] else ("in",), inputs, strict=True))
            self.stages.append(Stage(name, layer, told, kernel, ports, {"out": out}, tables))
            inputs, previous = (out,), kernel
        return inputs[0]

    def adapt(self, layer: str, stream: Stream, wanted: Flow) -> Stream:
        return self.chain(layer, change_width(stream.flow, wanted.width), stream)

    def fork(self, layer: str, stream: Stream) -> tuple[Stream, Stream]:
        name = self.name(layer, Fork.module)
        outputs = {port: Stream(f"{name}_{port}", stream.flow) for port in ("first", "second")}
        self.stages.append(Stage(name, layer, "", Fork(stream.flow.bits), {"in": stream}, outputs))
        return outputs["first"], outputs["second"]
