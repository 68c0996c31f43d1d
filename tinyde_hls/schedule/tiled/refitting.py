"""Programs an array that has been built already, for another model."""

from dataclasses import asdict, fields
from typing import Any

from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.schedule.memory import External
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.tiled.array import Shape
from tinyde_hls.schedule.tiled.builder import Builder
from tinyde_hls.schedule.tiled.datapath import Datapath
from tinyde_hls.schedule.tiled.fusing import check_supported
from tinyde_hls.targets.area import Area
from tinyde_hls.targets.devices import Device
from tinyde_hls.targets.families import Family


def refitted(graph: IntGraph, built: External, family: Family, *, all_outputs: bool) -> Schedule:
    """A schedule with the ``design_id`` of ``built``. ``Unmet`` says what that hardware lacks."""
    check_supported(graph)
    given: dict[str, Any] = built.array | {"word_bytes": built.word_bytes}
    if not {field.name for kind in (Shape, Datapath) for field in fields(kind)} <= given.keys():
        raise Unmet("The array is from another release.")
    shape = Shape(**{field.name: given[field.name] for field in fields(Shape)})
    path = Datapath(**{field.name: given[field.name] for field in fields(Datapath)})
    device = Device(family.name, family, Area())  # no budget is looked at, as the shape is given
    builder = Builder(graph, built.word_bytes, device, all_outputs=all_outputs, path=path)

    needs = asdict(Datapath.of(builder.lowering))
    wanted = asdict(builder.engine(shape)) | {n: max(given[n], need) for n, need in needs.items()}
    del wanted["design_id"], wanted["cycles"]
    if unlike := [name for name, value in wanted.items() if value != given.get(name)]:
        changes = (f"{n.upper()} = {wanted[n]:d} and not {given.get(n, 0):d}" for n in unlike)
        raise Unmet(f"It needs an array with {', '.join(changes)}.")
    schedule = builder.schedule(builder.trial(shape))
    assert schedule.external
    if schedule.external.design_id != built.design_id:
        raise Unmet("It needs other ports or another head, or the design is from another release.")
    return schedule
