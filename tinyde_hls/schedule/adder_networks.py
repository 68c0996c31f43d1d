"""Builds a constant matrix's shared sums from the adders of tde_add and tde_add4.

All values are unsigned, so that no sign is ever extended: a negative term is complemented. Each
value is so a linear form of the inputs, plus a known bias.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.schedule.sharing import Sharing, Term

ADDERS_PER_CYCLE = 5  # in a row, between two registers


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


def build_network(sharing: Sharing, weight: Codes, input_bits: int) -> AdderNetwork:
    """For unsigned inputs of that width."""
    builder = _Builder(sharing.inputs, input_bits)
    built = {value: Term(value) for value in range(sharing.inputs)}

    def resolved(term: Term) -> Term:
        return built[term.value].scaled(term.exponent, term.negative)

    for value, terms in sharing.sums.items():
        built[value] = builder.total([*map(resolved, terms)])
    outputs = tuple(term and resolved(term) for term in sharing.outputs)
    meanings = [builder.meaning(term) if term else (0 * weight[0], 0) for term in outputs]
    assert np.array_equal([form for form, _ in meanings], weight), "the sums are not the matrix"
    biases = tuple(bias for _, bias in meanings)
    return AdderNetwork(sharing.inputs, tuple(builder.adders), tuple(builder.bits), outputs, biases)


class _Builder:
    def __init__(self, inputs: int, input_bits: int) -> None:
        self.adders: list[Adder] = []
        self.bits = [input_bits] * inputs
        self._largest_input = 2**input_bits - 1
        self._forms = list(np.eye(inputs, dtype=np.int64))
        self._biases = [0] * inputs
        self._depths = [0] * inputs

    def meaning(self, term: Term) -> tuple[Codes, int]:
        """The linear form and the bias of a term's bits."""
        form, bias = self._forms[term.value], self._biases[term.value]
        if term.negative:
            form, bias = -form, 2 ** self.bits[term.value] - 1 - bias
        left, right = max(term.exponent, 0), max(-term.exponent, 0)
        return form << left >> right, bias << left >> right

    def total(self, terms: list[Term]) -> Term:
        """Adds in fours, shallow terms first, and with neighbours that cover the same bits."""
        while len(terms) > 1:
            size = 4 if len(terms) >= 4 else 2
            terms.sort(key=lambda term: self._depths[term.value])
            reach = self._depths[terms[size - 1].value] + 1
            ready = [term for term in terms if self._depths[term.value] <= reach]
            ready.sort(key=lambda term: (2 * term.exponent + self.bits[term.value], term.exponent))
            count = len(ready) // size * size
            sums = [self._add(ready[i : i + size]) for i in range(0, count, size)]
            terms = [*sums, *ready[count:], *terms[len(ready) :]]
        return terms[0]

    def _add(self, terms: list[Term]) -> Term:
        """Any term can be the base, if the sum takes its sign."""
        lowest = min(term.exponent for term in terms)
        ways = []
        for i, chosen in enumerate(terms):
            turned = [term.scaled(-lowest, chosen.negative) for term in terms]
            ways.append((self._adder(turned.pop(i), tuple(turned)), chosen.negative))
        adder, negative = min(ways, key=lambda way: way[0].luts)

        meanings = [self.meaning(term) for term in adder.terms]
        form = np.sum([form for form, _ in meanings], axis=0)
        bias = sum(bias for _, bias in meanings) + sum(1 << start for start in adder.starts)
        largest = int(np.maximum(form, 0).sum()) * self._largest_input + bias
        self.adders.append(adder)
        self.bits.append(largest.bit_length())
        self._forms.append(form)
        self._biases.append(bias)
        self._depths.append(max(self._depths[term.value] for term in terms) + len(adder.starts))
        return Term(len(self.bits) - 1, lowest, negative)

    def _adder(self, base: Term, operands: tuple[Term, ...]) -> Adder:
        """A bit needs a LUT where two terms meet, or where one is complemented."""
        covered, *spans = ((1 << self.bits[t.value]) - 1 << t.exponent for t in (base, *operands))
        a, b, c = (*spans, 0, 0)[:3]
        present, shared = a | b | c, a & b | a & c | b & c
        costly = present & covered | shared
        for term, span in zip(operands, spans, strict=True):
            costly |= span * term.negative
        starts = [max(base.exponent, min(term.exponent for term in operands))]
        if operands[1:]:
            starts.append(sorted(term.exponent for term in operands)[1] + 1)
        return Adder(base, operands, tuple(starts), costly.bit_count() + shared.bit_count())
