"""What a design would take of a device, by the estimates."""

from contextlib import suppress
from dataclasses import dataclass, replace

from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.int_graph import Dot, IntGraph
from tinyde_hls.schedule.area import design_area
from tinyde_hls.schedule.latency import estimate_latencies
from tinyde_hls.schedule.plan import plan
from tinyde_hls.schedule.unrolled.style import MAX_WEIGHTS
from tinyde_hls.targets.area import TYPICAL_PRICES, Area
from tinyde_hls.targets.devices import Device

_QUICK_WEIGHTS = 8000  # unrolling more takes over half a minute for each design
_LEAST_LUTS_PER_WEIGHT_BIT = 0.3  # well under the usual 1, so that nothing that fits is left out


@dataclass(frozen=True)
class Build:
    """As design.json would have them."""

    interval_cycles: int
    latency_cycles: int
    estimate: dict[str, int]


@dataclass(frozen=True)
class Target:
    """The options of ``generate`` that change the hardware, but no result."""

    device: Device | None
    style: str = "folded"
    all_outputs: bool = False
    may_tile: bool = False  # where no design of that style fits the device

    def fitted(self, graph: IntGraph) -> tuple["Target", Build]:
        """With the style that was taken."""
        try:
            return self, self.build(graph)
        except InputError:
            if self.may_tile and self.device:
                tiled = replace(self, style="tiled")
                with suppress(InputError):
                    return tiled, tiled.build(graph)
            raise

    def build(self, graph: IntGraph, interval: int | None = None) -> Build:
        """Raises ``InputError``, with advice, if there is none."""
        schedule = plan(
            graph,
            interval=interval,
            unrolled=self.style == "unrolled",
            tiled=self.style == "tiled",
            device=self.device,
            all_outputs=self.all_outputs,
        )
        latency = estimate_latencies(schedule)[schedule.stages[-1].name]
        return Build(schedule.interval, latency, design_area(schedule).counts())

    def unrolled(self) -> "Target":
        return replace(self, style="unrolled")

    @property
    def prices(self) -> Area:
        return self.device.prices if self.device else TYPICAL_PRICES

    def price(self, build: Build) -> float:
        """All resources as one number, in LUTs."""
        return Area(**build.estimate).cost(self.prices)

    def bar_to_unrolling(self, graph: IntGraph) -> str | None:
        """Why it is not worth the time of a trial, if it is not."""
        dots = [op for op in graph.ops if isinstance(op, Dot)]
        weights = sum(op.weight.size * op.groups for op in dots)
        bits = sum(int((op.weight != 0).sum()) * op.weight_bits for op in dots)
        if weights > MAX_WEIGHTS:
            return f"it has {weights:,} weights, and that style takes up to {MAX_WEIGHTS:,}"
        if self.device and _LEAST_LUTS_PER_WEIGHT_BIT * bits > self.device.budget.lut:
            return f"its {weights:,} weights would take more LUTs than {self.device.name} has"
        if weights > _QUICK_WEIGHTS:
            return f"its {weights:,} weights would take long; {Flag.STYLE} unrolled tries it"
        return None
