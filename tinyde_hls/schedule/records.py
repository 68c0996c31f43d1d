"""What a schedule is: stages that are joined by streams."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.outputs import is_by_member
from tinyde_hls.kernels.common.options import Flow
from tinyde_hls.kernels.common.unit import Buffering, Table, Unit
from tinyde_hls.kernels.fifo import Fifo
from tinyde_hls.kernels.slice import Slice
from tinyde_hls.kernels.valve import Valve
from tinyde_hls.schedule.memory import External
from tinyde_hls.schedule.registers import Registers
from tinyde_hls.targets.families import Family

# The layers that are not the user's.
HEAD, CONTROL, ARRAY = "uncertainty head", "table control", "tiled array"


@dataclass(frozen=True)
class Stream:
    name: str
    flow: Flow
    tensor: str | None = None  # the integer graph's tensor that it carries whole


@dataclass(frozen=True, eq=False)
class Stage:
    name: str  # a legal identifier, unique in the design
    layer: str  # the user's text
    kernel: Unit
    inputs: dict[str, Stream]  # by the unit's port names
    outputs: dict[str, Stream]
    _: KW_ONLY
    summary: str = ""
    tables: dict[str, Table] = field(default_factory=dict)  # by the unit's parameter names

    @property
    def cycles(self) -> int:
        """For one frame. A unit moves at most a word a cycle on each of its streams."""
        streams = (*self.inputs.values(), *self.outputs.values())
        return max(self.kernel.busy_cycles, *(stream.flow.words for stream in streams))

    @property
    def frame_words(self) -> int:
        return next(iter(self.inputs.values())).flow.words

    @cached_property
    def buffering(self) -> Buffering:
        return self.kernel.buffering(self.frame_words)


@dataclass(frozen=True, kw_only=True)
class Run:
    """Stages that never stall, between a valve and a buffer. See schedule/runs.py."""

    name: str  # that of its first stage
    valve: Valve | None  # None if that stage has it inside
    start: str  # the stream that the stage reads
    streams: tuple[str, ...]  # those that its stages send


@dataclass(frozen=True, eq=False)
class Port:
    beat_bits: int
    slot_bits: int
    beats: int  # of a frame, or of a result with its status word

    @property
    def beat_bytes(self) -> int:
        return self.beat_bits // 8

    @property
    def slots_per_beat(self) -> int:
        return self.beat_bits // self.slot_bits


@dataclass(frozen=True, eq=False)
class InputPort(Port):
    codes_per_beat: int


@dataclass(frozen=True, eq=False)
class OutputPort(Port):
    positions: int  # more than 1 in segmentation, where each has all the outputs
    slots: dict[str, Codes]  # for each output of the first position, its codes' slot numbers

    @property
    def position_slots(self) -> int:
        return self.status_slot // self.positions

    @property
    def has_members(self) -> bool:
        return any(map(is_by_member, self.slots))

    def places(self, name: str) -> Codes:
        """An output's slots for all positions, which are its first axis after any members."""
        by_position = np.add.outer(
            np.arange(self.positions) * self.position_slots, self.slots[name]
        )
        return by_position.swapaxes(0, 1) if is_by_member(name) else by_position

    @property
    def status_slot(self) -> int:
        """The first of a beat of its own, or the last of a result that has only one beat."""
        return (self.beats - 1) * self.slots_per_beat or self.slots_per_beat - 1


@dataclass(frozen=True, eq=False)
class Schedule:
    """Stages come writer first. The first reads port ``x``, and the last writes port ``y``."""

    members: int
    lanes: int
    family: Family
    stages: tuple[Stage, ...]
    fifos: dict[str, Fifo]  # for each stream that has one before its reader
    slices: dict[str, Slice]  # likewise; no stream has both
    runs: tuple[Run, ...]
    input_port: InputPort
    output_port: OutputPort
    registers: Registers | None = None  # of a reloadable design
    external: External | None = None  # of a tiled design
    memory_image: bytes = b""

    @property
    def interval(self) -> int:
        return max(stage.cycles for stage in self.stages)

    def link(self, stream: str) -> Fifo | Slice | None:
        return self.fifos.get(stream) or self.slices.get(stream)

    @property
    def control(self) -> Stage | None:
        """The stage with a reloadable design's registers."""
        return self.stages[1] if self.registers else None

    @property
    def streams(self) -> list[Stream]:
        """The internal ones."""
        return [stream for stage in self.stages[:-1] for stream in stage.outputs.values()]

    @property
    def tables(self) -> list[Table]:
        return [table for stage in self.stages for table in stage.tables.values()]
