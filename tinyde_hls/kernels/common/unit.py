"""What the schedule and the back ends ask of a hardware unit. See docs/adding-a-unit.md."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, dataclass_transform

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.kernels.common.timing import evenly
from tinyde_hls.targets.area import Area, AreaModel

SPARE_WORDS = 2  # in a FIFO, for the rounding of each word's time to a cycle
_LONGEST_VECTOR = 32  # in words


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # that of the unit's parameter, until the schedule prefixes the stage's
    rows: Codes  # [rows, entries]
    bits: int
    signed: bool


@dataclass(frozen=True, kw_only=True)
class Buffering:
    """What a unit needs of the FIFOs around it."""

    lag: float = 0  # the share of a frame that it must have before its output can flow evenly
    bursts: Mapping[str, int] = field(default_factory=dict)  # FIFO depths, by port
    cpp_backlog: int = 0  # words of the next frame that must wait while its C++ ends this one


class Handshake(Enum):
    """How a unit's input ready comes about."""

    CHAINED = auto()  # it may follow its output's ready within a cycle
    REGISTERED = auto()  # it follows only the unit's registers
    # As CHAINED, but with its output always ready, each result leaves after a fixed delay, and the
    # unit makes an input wait only while it sends more words than it took.
    PIPELINE = auto()
    JOINING = auto()  # a pipeline whose input waits for a second word, which it is paired with


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Unit(ABC):
    """Each subclass becomes a frozen dataclass, so that the schedule can compare and cache it.

    Its integer fields are the parameters of its Verilog and its C++.
    """

    reloadable = False
    side_ports: tuple[str, ...] = ()  # of its Verilog, besides the clock, reset and streams

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        dataclass(frozen=True, kw_only=kw_only)(cls)

    @property
    def module(self) -> str:
        """kernels/NAME.py describes the Verilog's tde_NAME and the C++'s tde::NAME."""
        return type(self).__module__.rpartition(".")[2]

    @property
    @abstractmethod
    def latency(self) -> int:
        """Cycles from the last word that a result needs to that result."""

    @property
    @abstractmethod
    def busy_cycles(self) -> int:
        """Cycles for a frame if the unit is slower than its streams, and 0 if it is not."""

    @abstractmethod
    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        """The cycles, without latency, at which equal runs of a frame's output ``words`` end."""

    @abstractmethod
    def buffering(self, words: int) -> Buffering:
        """For a frame of ``words`` on the first input."""

    @abstractmethod
    def area(self, model: AreaModel) -> Area: ...

    @abstractmethod
    def tables(self, op: Any, /) -> list[Table]:
        """The constants of the operator that it computes, in the order that it reads them."""

    @property
    def handshake(self) -> Handshake:
        return Handshake.CHAINED

    @property
    def drain_cycles(self) -> int:
        """From a pipeline's last input to its last result."""
        return self.latency + self.burst - 1

    @property
    def burst(self) -> int:
        """The words of a pipeline that belong together, and may leave in successive cycles."""
        return 1

    def alternatives(self) -> Iterator["Unit"]:
        """The unit built from other resources, with the same words and no longer a latency."""
        return iter(())


class Steady(Unit):
    """A unit that keeps up with its streams, and sends each word once its inputs are there."""

    busy_cycles = 0

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return evenly(arrivals[0], words)

    def buffering(self, words: int) -> Buffering:
        return Buffering()


class Vectors(Unit):
    """A pipeline that works on whole vectors, each of which is a burst."""

    busy_cycles = 0

    @property
    def handshake(self) -> Handshake:
        """With long vectors it stalls, as a run's buffer would need room for six of them."""
        return Handshake.PIPELINE if self.burst <= _LONGEST_VECTOR else Handshake.CHAINED


class Tableless(Unit):
    def tables(self, op: object) -> list[Table]:
        return []


class Stores(Unit, kw_only=True):
    """A unit with one large memory, which is in block RAM or in LUTs."""

    in_block: bool = False

    def alternatives(self) -> Iterator[Unit]:
        yield replace(self, in_block=not self.in_block)


class Valved(Unit, kw_only=True):
    """A unit that reads a ring into a pipeline, which never stalls if the reads pass a valve."""

    group: int = 0  # that of the valve; 0 for none
    period: int = 0
    handshake = Handshake.REGISTERED


class Reloads(Unit, kw_only=True):
    """A unit whose tables may come from the control unit's image."""

    reloadable: bool = False
    first_piece: int = 0
