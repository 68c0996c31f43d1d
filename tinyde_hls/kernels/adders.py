"""An unrolled layer's weights, as a network of adders. Its Verilog and C++ are generated."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tinyde_hls.kernels.common.unit import Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Term(NamedTuple):
    """A numbered value times ``2**exponent``, or the negative of that."""

    value: int
    exponent: int = 0
    negative: bool = False

    def scaled(self, exponent: int, negative: bool) -> "Term":
        return Term(self.value, self.exponent + exponent, self.negative != negative)


class Adder(NamedTuple):
    """``base`` and one or three ``operands``. ``starts`` has the lowest bit of each carry chain."""

    base: Term
    operands: tuple[Term, ...]
    starts: tuple[int, ...]
    luts: int

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.base, *self.operands


@dataclass(frozen=True, eq=False)
class AdderNetwork:
    """Values are the inputs, and then the adders' sums. An output is its product plus its bias."""

    inputs: int
    adders: tuple[Adder, ...]
    bits: tuple[int, ...]  # of each value
    outputs: tuple[Term | None, ...]
    biases: tuple[int, ...]  # of each output

    @property
    def out_bits(self) -> int:
        return max([1, *(self.bits[term.value] + term.exponent for term in self.outputs if term)])

    @cached_property
    def luts(self) -> int:
        inverted = (self.bits[term.value] for term in self.outputs if term and term.negative)
        return sum(adder.luts for adder in self.adders) + sum(inverted)


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Where a network's registers are. Its last cycle ends only after tde_horner's adder."""

    chains: tuple[tuple[int, ...], ...]  # for each adder, the cycle of each of its carry chains
    lifetimes: tuple[range, ...]  # for each value, from the cycle that makes it to its last use
    cycles: int
    registers: int


class Adders(Steady, Tableless):
    lanes: int
    taps: int
    items: int
    outputs: int
    in_bits: int
    out_bits: int
    lowest_code: int  # which tde_digits took off the inputs
    network: AdderNetwork
    pipeline: Pipeline
    handshake = Handshake.PIPELINE

    @property
    def latency(self) -> int:
        return self.pipeline.cycles

    def area(self, model: AreaModel) -> Area:
        luts = model.fit.adders_luts_per_counted_lut * self.network.luts
        return Area(luts, self.pipeline.registers) * self.lanes
