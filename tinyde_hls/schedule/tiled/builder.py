"""Builds the tiled designs of one word size: the array, between the usual ports and head."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, cast

from tinyde_hls.ir.float_graph import Layer
from tinyde_hls.ir.int_graph import IntGraph, Op, Tensor
from tinyde_hls.ir.plain import digest
from tinyde_hls.kernels.common.options import Flow, Option
from tinyde_hls.kernels.fifo import Fifo
from tinyde_hls.schedule.area import design_area, unit_area
from tinyde_hls.schedule.connection import connect
from tinyde_hls.schedule.fitting import fits
from tinyde_hls.schedule.folding import Catalogue
from tinyde_hls.schedule.records import ARRAY, Schedule
from tinyde_hls.schedule.style import Style
from tinyde_hls.schedule.tiled.array import ECP5_TABLE_ROWS, TABLE_ROWS, Memory, Shape
from tinyde_hls.schedule.tiled.datapath import Datapath
from tinyde_hls.schedule.tiled.engine import ULTRA_ROWS, Engine
from tinyde_hls.schedule.tiled.external import external_of
from tinyde_hls.schedule.tiled.image import image_of
from tinyde_hls.schedule.tiled.passes import Lowering
from tinyde_hls.schedule.tiled.program import Program, write_program
from tinyde_hls.schedule.tiled.tiling import Tiler
from tinyde_hls.schedule.tiled.timing import Timing, estimate
from tinyde_hls.targets.area import TYPICAL_PRICES
from tinyde_hls.targets.devices import Device

_INPUT_WORDS = (16384, 8192, 4096, 2048, 1024, 512)
_WEIGHT_ROWS = (8192, 4096, 2048, 1024, 512)
_HEAD_CYCLES = 32  # a faster head is several times as large, and a program takes hundreds


@dataclass(frozen=True, eq=False)
class _Outline(IntGraph):
    """The graph as the streams see it: one layer, from the input to the raw outputs."""

    raw: Tensor | None = None

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        assert self.raw
        return {self.input.name: self.input.tensor, ARRAY: self.raw}


@dataclass(frozen=True)
class Trial:
    builder: "Builder"
    shape: Shape
    program: Program
    timing: Timing

    @property
    def cycles(self) -> int:
        return round(self.timing.retired[-1])


class Builder:
    """All that follows from the size of a memory word. ``path`` may have more than it needs."""

    def __init__(
        self,
        graph: IntGraph,
        word_bytes: int,
        device: Device,
        *,
        all_outputs: bool,
        path: Datapath | None = None,
    ) -> None:
        self._device, x, raw = device, graph.input.tensor, graph.tensors[graph.raw_tensors[0]]
        self.memory = Memory(bytes_per_cycle=device.memory_bytes)
        self.lowering = Lowering(graph, word_bytes)
        self.path = path or Datapath.of(self.lowering)
        reads, sends = self.lowering.frame, Flow.of(raw, 1, 1)
        self._streams: dict[str, Any] = {
            "items": reads.width,
            "in_bits": x.range.bits,
            "in_signed": x.range.signed,
            "in_words": reads.words,
            "out_bits": raw.range.bits,
            "channels": raw.channels,
            "out_codes": sends.words,
        }
        pieces = (piece for one in self.lowering.passes for piece in one.pieces)
        rows = (
            max(len(block.weights) for piece in pieces for block in piece.blocks) // word_bytes**2
        )
        self._most_rows = max(4 * rows, _WEIGHT_ROWS[-1])  # a small model gains nothing from more
        smallest = Shape(
            word_bytes=word_bytes,
            lanes=1,
            input_words=_INPUT_WORDS[-1],
            weight_rows=min((n for n in _WEIGHT_ROWS if n >= rows), default=_WEIGHT_ROWS[0]),
            skip_words=_INPUT_WORDS[-1],
            table_rows=ECP5_TABLE_ROWS if device.family.is_ecp5 else TABLE_ROWS,
        )
        option = Option(reads, ((self.engine(smallest), sends),))
        layer = cast(Op, Layer(ARRAY, graph.input.name))
        parts: dict[str, Any] = {
            "members": graph.members,
            "input": graph.input,
            "map_shape": graph.map_shape,
        }
        head = replace(graph.heads[""], source=ARRAY)
        outline = _Outline(**parts, ops=(layer,), head=head, reject=graph.reject, raw=raw)
        style = Style(graph=outline, options=lambda *_: iter([option]), lanes=1, interval=0)
        catalogue = Catalogue(style, 1, device.family, all_outputs=all_outputs)
        interval = max(catalogue.intervals[0], _HEAD_CYCLES)
        self._outline = connect(catalogue, interval, TYPICAL_PRICES, latency_price=0)
        self._around = (
            design_area(self._outline) + unit_area(option.steps[0][0], device.family) * -1
        )
        self.smallest = smallest

    def engine(self, shape: Shape) -> Engine:
        sizes, family = asdict(shape), self._device.family
        sizes["bytes"] = sizes.pop("word_bytes")
        sizes |= {"dsp_bits": family.dsp_wide_bits, "deep": family.is_deep}
        return Engine(**sizes, **asdict(self.path), **self._streams)

    def shapes(self, lanes: int) -> Iterator[Shape]:
        """Those that fit the device, and whose buffers could not both be larger."""
        device, passes = self._device, self.lowering.passes
        most_words = max(4 * max(one.source.words for one in passes), _INPUT_WORDS[-1])
        found: list[Shape] = []
        for words, weight_rows, in_ultra in product(_INPUT_WORDS, _WEIGHT_ROWS, (False, True)):
            shape = replace(
                self.smallest,
                lanes=lanes,
                input_words=words,
                weight_rows=weight_rows,
                skip_words=ULTRA_ROWS if in_ultra else max(words // 4, self.smallest.skip_words),
                in_ultra=in_ultra,
            )
            shape = self._within_dsps(shape)
            engine = self.engine(shape)
            if (
                words <= most_words
                and self.smallest.weight_rows <= weight_rows <= self._most_rows
                and not any(other.weight_rows >= weight_rows for other in found)
                and engine.ultra_rams <= device.ultra_rams
                and fits(self._around + unit_area(engine, device.family), device)
            ):
                found.append(shape)
        return iter(found[:2])

    def _within_dsps(self, shape: Shape) -> Shape:
        """Up to half a lane may be built of LUTs."""
        for pairs in range(shape.word_bytes // 4 + 1):
            shape = replace(shape, lut_pairs=pairs)
            area = self._around + unit_area(self.engine(shape), self._device.family)
            if area.dsp <= self._device.budget.dsp:
                break
        return shape

    def trial(self, shape: Shape, tiler: Tiler | None = None) -> Trial:
        program = write_program(self.lowering, self.path, tiler or Tiler(shape, self.memory))
        # The ports and the head move at most a word a cycle.
        place = next(n for n, s in enumerate(self._outline.stages) if isinstance(s.kernel, Engine))
        before, after = self._outline.stages[:place], self._outline.stages[place + 1 :]
        ends = max(stage.cycles for stage in before), max(stage.cycles for stage in after)
        timing = estimate(program, self.engine(shape), self.memory, ends=ends)
        return Trial(self, shape, program, timing)

    def with_engine(self, engine: Engine) -> Schedule:
        stages = (
            replace(s, kernel=engine) if isinstance(s.kernel, Engine) else s
            for s in self._outline.stages
        )
        return replace(self._outline, stages=tuple(stages))

    def schedule(self, trial: Trial) -> Schedule:
        engine = self.engine(trial.shape)
        # Two models with one ID have the same hardware, so each can take the other's image.
        bare = self.with_engine(engine)
        fifos: list[tuple[str, Fifo]] = sorted(bare.fifos.items())
        facts = [[stage.kernel for stage in bare.stages], fifos, [t.rows for t in bare.tables]]
        design_id = int(digest(facts)[:8], 16) >> 1
        engine = replace(engine, design_id=design_id, cycles=float(trial.cycles))
        image = image_of(trial.program, engine.bytes, design_id)
        external = external_of(
            self.lowering, trial.program, trial.timing, engine, image=image, memory=self.memory
        )
        return replace(self.with_engine(engine), external=external, memory_image=image)
