"""design.json: what a host, a script or a person needs to know about a design."""

import json
import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from importlib.metadata import version
from typing import Any

from tinyde_hls.backends.naming import own_name
from tinyde_hls.backends.rendering import TOP
from tinyde_hls.data import Signature
from tinyde_hls.ir.formats import Format, Range
from tinyde_hls.ir.heads import RegressionHead
from tinyde_hls.ir.int_graph import Dot, IntGraph, Rescale, Tensor
from tinyde_hls.ir.outputs import all_qualified
from tinyde_hls.kernels.send import STATUS_BITS
from tinyde_hls.schedule.area import design_area, layer_areas
from tinyde_hls.schedule.latency import estimate_latencies
from tinyde_hls.schedule.memory import ERROR_BIT, OFFSETS
from tinyde_hls.schedule.records import ARRAY, CONTROL, HEAD, Schedule
from tinyde_hls.schedule.registers import Registers
from tinyde_hls.targets.area import Area
from tinyde_hls.targets.devices import Device

FORMAT = "tinyde-hls design"
FORMAT_VERSION = 3


@dataclass(frozen=True)
class Settings:
    """What the user asked for."""

    bits: int
    style: str
    device: Device | None
    layer_bits: dict[str, int] = field(default_factory=dict)
    sources: tuple[dict[str, str | None], ...] = ()  # each model file's name and sha256
    name: str | None = None


def width_span(description: dict[str, Any]) -> str:
    """Such as "8", or "3 to 6" where layers have widths of their own."""
    widths = sorted({description["bits"], *description["layer_bits"].values()})
    return f"{widths[0]} to {widths[-1]}" if widths[1:] else str(widths[0])


def describe(
    graph: IntGraph, schedule: Schedule, signature: Signature, settings: Settings
) -> dict[str, Any]:
    latencies, device = estimate_latencies(schedule), settings.device
    facts = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "generator": f"tinyde-hls {version('tinyde-hls')}",
        "sources": list(settings.sources),
        "name": settings.name,
        "top": own_name(settings.name, TOP),
        "members": schedule.members,
        "lanes": schedule.lanes,
        "bits": settings.bits,
        "layer_bits": settings.layer_bits,
        "style": settings.style,
        "family": schedule.family.name,
        "part": schedule.family.part,
        "clock_mhz": schedule.family.clock_mhz,
        "device": device and {"name": device.name, **device.budget.counts()},
        "interval_cycles": schedule.interval,
        "latency_cycles": latencies[schedule.stages[-1].name],
        "multiply_adds": graph.multiply_adds,
        "bit_products": graph.bit_products,
        "weight_bits": _stored_bits(schedule, {"weights"}) + _bits_outside_tables(graph, settings),
        "table_bits": _stored_bits(schedule, {"scales", "shifts", "exponents"})
        + _loaded_bits(schedule),
        "estimate": design_area(schedule).counts(),
        "model": {key: one for key, one in asdict(signature).items() if one or key != "parts"},
        "input": _input(graph, schedule),
        "output": _output(graph, schedule),
        "registers": schedule.registers and _registers(schedule.registers),
        "layers": _layers(graph, schedule, latencies),
        "probes": [
            {"stream": s.name, "layer": s.tensor, "lanes": s.flow.lanes, "width": s.flow.width}
            for s in schedule.streams
            if s.tensor is not None
        ],
        "tables": [
            {"name": own_name(settings.name, table.name), "layer": stage.layer}
            | {"bits": table.bits, "signed": table.signed}
            for stage in schedule.stages
            for table in stage.tables.values()
        ],
    }
    return _with_memory(facts, graph, schedule) if schedule.external else facts


def _with_memory(facts: dict[str, Any], graph: IntGraph, schedule: Schedule) -> dict[str, Any]:
    """A pass's cycles count for its first layer, and all area but the ports' for the array."""
    assert schedule.external
    layers, elapsed = {layer["name"]: layer for layer in facts["layers"]}, 0
    for one in schedule.external.passes:
        elapsed += one.cycles
        own = [layers[name] for name in one.layers if name in layers]
        if own and own[0]["operator"] != "Input":
            own[0]["interval_cycles"] += one.cycles
        for layer in own:
            layer["latency_cycles"] = elapsed
    *others, head = facts["layers"]
    array = head | {"name": ARRAY, "layer": ARRAY, "operator": "Array", "format": None}
    array |= {"interval_cycles": schedule.interval, "latency_cycles": elapsed}
    array["estimate"] = layer_areas(schedule)[ARRAY].counts()
    tables = (t for op in graph.ops if isinstance(op, Rescale) for t in (op.scale, op.shift))
    facts["output"]["status"]["memory_error"] = ERROR_BIT
    return facts | {
        "lanes": schedule.external.array["lanes"],
        "table_bits": sum(table.size * Range.holding(table).signed_bits for table in tables),
        "layers": [*others, array, head],
        "probes": [],
        "memory": asdict(schedule.external) | {"offsets": OFFSETS},
    }


def _stored_bits(schedule: Schedule, kinds: set[str]) -> int:
    tables = (t for stage in schedule.stages for kind, t in stage.tables.items() if kind in kinds)
    return sum(table.rows.size * table.bits for table in tables)


def _loaded_bits(schedule: Schedule) -> int:
    slots = schedule.registers.slots if schedule.registers else ()
    return sum(slot.entries * slot.bits for slot in slots if slot.layout)


def _registers(registers: Registers) -> dict[str, Any]:
    sizes = {"address_bits": registers.address_bits, "table_words": registers.pieces // 2}
    facts = sizes | {"offsets": registers.offsets} | asdict(registers)
    return facts | {"checksum": registers_checksum(facts)}


def registers_checksum(facts: dict[str, Any]) -> int:
    """An image that follows a changed map would load without a fault, and compute nonsense."""
    mapped = [facts[part] for part in ("design_id", "counters", "slots")]
    return zlib.crc32(json.dumps(mapped, sort_keys=True).encode())


def _bits_outside_tables(graph: IntGraph, settings: Settings) -> int:
    weights = [op.weight for op in graph.ops if isinstance(op, Dot) and settings.style != "folded"]
    return sum(weight.size * Range.holding(weight).signed_bits for weight in weights)


def _input(graph: IntGraph, schedule: Schedule) -> dict[str, Any]:
    spec = graph.input
    return asdict(schedule.input_port) | {
        "order": "channels first" if spec.flattened else "channels last",
        "low": spec.range.low,
        "high": spec.range.high,
        "flags_extremes": spec.flags_extremes,
        "scale": spec.scale.tolist(),
        "offset": spec.offset.tolist(),
    }


def _output(graph: IntGraph, schedule: Schedule) -> dict[str, Any]:
    port = schedule.output_port
    output = asdict(port) | {
        "position_slots": port.position_slots,
        "slots": {name: places.tolist() for name, places in port.slots.items()},
        "fraction_bits": {name: graph.fraction_bits[name] for name in port.slots},
        "status": {"slot": port.status_slot, **STATUS_BITS},
        "reject": graph.reject and asdict(graph.reject),
    }
    for name, head in graph.heads.items():
        if type(head) is RegressionHead:
            units = {"scale": head.targets.std.tolist(), "offset": head.targets.mean.tolist()}
            output |= all_qualified({name: units})
    return output


def _layers(graph: IntGraph, schedule: Schedule, latencies: dict[str, int]) -> list[dict[str, Any]]:
    """With the input port and the head. A Clamp that is part of its norm has no stage."""
    areas, tensors = layer_areas(schedule), graph.tensors
    # A result that is rounded after a norm and its ReLU goes by the ReLU's name in `report`.
    results = {one.tensor: one.layer for one in reversed(graph.readings)}
    for op in graph.ops:  # and a step such as "add (input)" by its layer's
        owner = op.name.rpartition(" (")[0]
        if owner in results.values() or owner in graph.tensors:
            results.setdefault(op.name, owner)
    stages = defaultdict(list)
    for stage in schedule.stages:
        stages[stage.layer].append(stage)

    def layer(
        name: str, operator: str, tensor: Tensor, fraction_bits: int | None
    ) -> dict[str, Any]:
        return {
            "name": name,
            "layer": results.get(name, name),
            "operator": operator,
            "shape": [tensor.channels, *tensor.size],
            "members": tensor.members,
            "bits": tensor.range.bits,
            "format": None if fraction_bits is None else Format(tensor.range, fraction_bits).fxp,
            "interval_cycles": max((stage.cycles for stage in stages[name]), default=0),
            "latency_cycles": max((latencies[stage.name] for stage in stages[name]), default=0),
            "estimate": areas.get(name, Area()).counts(),
        }

    layers = [layer(graph.input.name, "Input", graph.input.tensor, None)]
    if schedule.registers:
        layers.append(layer(CONTROL, "Control", graph.input.tensor, None))
    for op in graph.ops:
        fraction_bits = op.fraction_bits if isinstance(op, Rescale) else None
        layers.append(layer(op.name, type(op).__name__, tensors[op.name], fraction_bits))
    raw = [tensors[name] for name in graph.raw_tensors]
    codes = reduce(Range.__or__, (one.range for one in raw))
    whole = replace(raw[0], channels=sum(one.channels for one in raw), range=codes)
    return [*layers, layer(HEAD, "Head", whole, graph.fraction_bits.get("members"))]
