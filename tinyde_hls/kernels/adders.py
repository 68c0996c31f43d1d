"""An unrolled layer's weights, as a network of adders. Its Verilog and C++ are generated."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

from tinyde_hls.kernels.common.unit import Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel

ADDERS_PER_CYCLE = 5  # in a row, between two registers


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
    def lifetimes(self) -> list[range]:
        """For each value, the cycles from the one that makes it to the last that reads it."""
        ends = [0] * self.inputs  # in adders, from the start of the first cycle
        for adder in self.adders:
            start, chains = max(ends[term.value] for term in adder.terms), len(adder.starts)
            is_late = start % ADDERS_PER_CYCLE + chains > ADDERS_PER_CYCLE
            ends.append(start + is_late * (-start % ADDERS_PER_CYCLE) + chains)
        born = [max(0, end - 1) // ADDERS_PER_CYCLE for end in ends]
        last = list(born)
        for value, adder in enumerate(self.adders, self.inputs):
            for term in adder.terms:
                last[term.value] = max(last[term.value], born[value])
        for term in filter(None, self.outputs):
            last[term.value] = max(1, ceil(max(ends) / ADDERS_PER_CYCLE))
        return [range(first, end + 1) for first, end in zip(born, last, strict=True)]

    @cached_property
    def cycles(self) -> int:
        return max(1, *(life[-1] for life in self.lifetimes))

    @cached_property
    def luts(self) -> int:
        inverted = (self.bits[term.value] for term in self.outputs if term and term.negative)
        return sum(adder.luts for adder in self.adders) + sum(inverted)

    @cached_property
    def registers(self) -> int:
        return sum(n * (len(life) - 1) for n, life in zip(self.bits, self.lifetimes, strict=True))


class Adders(Steady, Tableless):
    lanes: int
    taps: int
    items: int
    outputs: int
    in_bits: int
    out_bits: int
    lowest_code: int  # which tde_digits took off the inputs
    network: AdderNetwork
    handshake = Handshake.PIPELINE

    @property
    def latency(self) -> int:
        return self.network.cycles

    def area(self, model: AreaModel) -> Area:
        luts = model.fit.adders_luts_per_counted_lut * self.network.luts
        return Area(luts, self.network.registers) * self.lanes
