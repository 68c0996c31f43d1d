"""design.json: what a host, a script or a person needs to know about a design."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from tinyde_hls.backends.rendering import TOP
from tinyde_hls.data import Signature
from tinyde_hls.design.beats import BAD_FRAME_BIT, REJECT_BIT
from tinyde_hls.ir.formats import Format
from tinyde_hls.ir.int_graph import IntGraph, Op, RegressionHead, Rescale
from tinyde_hls.schedule.area import design_area
from tinyde_hls.schedule.latency import estimate_latency
from tinyde_hls.schedule.records import Schedule

FORMAT = "tinyde-hls design"
FORMAT_VERSION = 1


def describe(
    graph: IntGraph, schedule: Schedule, signature: Signature, bits: int
) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "generator": f"tinyde-hls {version('tinyde-hls')}",
        "top": TOP,
        "members": schedule.members,
        "lanes": schedule.lanes,
        "bits": bits,
        "interval_cycles": schedule.interval,
        "latency_cycles": estimate_latency(schedule),
        "multiply_adds": graph.multiply_adds,
        "weight_bits": _stored_bits(schedule, {"weights"}),
        "table_bits": _stored_bits(schedule, {"scales", "shifts", "exponents"}),
        "estimate": {name: round(count) for name, count in asdict(design_area(schedule)).items()},
        "model": asdict(signature),
        "input": _input(graph, schedule),
        "output": _output(graph, schedule),
        "layers": [_layer(graph, schedule, op) for op in graph.ops],
        "probes": [
            {"stream": s.name, "layer": s.tensor, "lanes": s.flow.lanes, "width": s.flow.width}
            for s in schedule.streams
            if s.tensor is not None
        ],
        "tables": [
            {"name": table.name, "layer": stage.layer, "bits": table.bits, "signed": table.signed}
            for stage in schedule.stages
            for table in stage.tables.values()
        ],
    }


def _stored_bits(schedule: Schedule, kinds: set[str]) -> int:
    tables = (t for stage in schedule.stages for kind, t in stage.tables.items() if kind in kinds)
    return sum(table.rows.size * table.bits for table in tables)


def _input(graph: IntGraph, schedule: Schedule) -> dict[str, Any]:
    spec = graph.input
    return asdict(schedule.input_port) | {
        "order": "channels first" if spec.flattened else "channels last",
        "low": spec.range.low,
        "high": spec.range.high,
        "scale": spec.scale.tolist(),
        "offset": spec.offset.tolist(),
    }


def _output(graph: IntGraph, schedule: Schedule) -> dict[str, Any]:
    port, head = schedule.output_port, graph.head
    output = asdict(port) | {
        "position_slots": port.position_slots,
        "slots": {name: places.tolist() for name, places in port.slots.items()},
        "fraction_bits": {name: graph.fraction_bits[name] for name in port.slots},
        "status": {"slot": port.status_slot, "reject": REJECT_BIT, "bad_frame": BAD_FRAME_BIT},
    }
    if isinstance(head, RegressionHead):
        output |= {"scale": head.targets.std.tolist(), "offset": head.targets.mean.tolist()}
    return output


def _layer(graph: IntGraph, schedule: Schedule, op: Op) -> dict[str, Any]:
    tensor = graph.tensors[op.name]
    stages = [stage for stage in schedule.stages if stage.layer == op.name]
    fraction_bits = op.fraction_bits if isinstance(op, Rescale) else None
    return {
        "name": op.name,
        "operator": type(op).__name__,
        "shape": [tensor.channels, *tensor.size],
        "members": tensor.members,
        "bits": tensor.range.bits,
        "format": None if fraction_bits is None else Format(tensor.range, fraction_bits).fxp,
        "cycles": max(stage.cycles for stage in stages),
    }
