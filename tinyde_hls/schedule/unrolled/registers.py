"""Puts as few registers into a network of adders as its clock allows.

Carry chains in a row overlap, and many of their bits have few inputs. So every bit is timed, by the
delays of Yosys's 7-series cells, and as if each signal took the slowest pin of its LUT.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

from tinyde_hls.kernels.adders import AdderNetwork, Pipeline, Term
from tinyde_hls.targets.families import Family

# In nanoseconds.
_REGISTER = 0.399  # from the clock to its output
_SET_UP = 0.254  # of a DSP's input register
_LUT = (0, 0.127, 0.238, 0.407, 0.472)  # by its inputs
# Of a CARRY4, to each of its four sums and then to its carry: from the carry, and from each input.
_FROM_CARRY = (0.222, 0.334, 0.239, 0.313, 0.114)
_FROM_INPUT = (
    (0.223,),
    (0.400, 0.205),
    (0.523, 0.558, 0.226),
    (0.582, 0.618, 0.330, 0.227),
    (0.508, 0.528, 0.378, 0.380),
)
_CELL_BITS = 4


class _Signal(NamedTuple):
    cycle: int
    arrivals: dict[int, float]  # within that cycle, of each bit that is not always zero
    follows_a_chain: bool = True

    def shifted(self, exponent: int) -> "_Signal":
        return self._replace(arrivals={bit + exponent: t for bit, t in self.arrivals.items()})

    def read_in(self, cycle: int) -> dict[int, float]:
        return self.arrivals if cycle == self.cycle else dict.fromkeys(self.arrivals, _REGISTER)


@lru_cache(maxsize=64)
def place_registers(
    network: AdderNetwork, family: Family, *, sum_bits: int, digits: int, ends_in_dsp: bool
) -> Pipeline:
    """The keywords describe tde_horner. An ECP5 has time for only one chain in a cycle."""
    limit = 0 if family.is_ecp5 else family.logic_ns
    # In its short form, tde_digits chooses between its input and its register.
    first = _REGISTER + _LUT[3] * (digits > 1 and not family.is_deep)
    widths = network.bits[: network.inputs]
    signals = [_Signal(0, dict.fromkeys(range(bits), first), False) for bits in widths]

    def signal(term: Term) -> _Signal:
        return signals[term.value].shifted(term.exponent)

    chains = []
    for value, adder in enumerate(network.adders, network.inputs):
        total, *operands = map(signal, adder.terms)
        cycles = []
        # The second chain of a tde_add4 adds the operands' carries, which are one bit further up.
        for shift, start in enumerate(adder.starts):
            inputs = [total, *(operand.shifted(shift) for operand in operands)]
            total = _added(inputs, range(start, network.bits[value]), limit)
            cycles.append(total.cycle)
        signals.append(total)
        chains.append(tuple(cycles))

    earlier = [_Signal(0, dict.fromkeys(range(sum_bits), _REGISTER), False)] * (digits > 1)
    last_limit = limit - _SET_UP * ends_in_dsp
    outputs = (signal(term) for term in network.outputs if term)
    ends = (_added([one, *earlier], range(sum_bits), last_limit).cycle for one in outputs)
    return _pipeline(network, chains, latency=max([1, *ends]))


def _added(inputs: Sequence[_Signal], chain: range, limit: float) -> _Signal:
    """In the cycle of its last input if there is time, and otherwise in the next."""
    cycle = max(one.cycle for one in inputs)
    arrivals = _through_chain([one.read_in(cycle) for one in inputs], chain)
    is_first = not any(one.follows_a_chain and one.cycle == cycle for one in inputs)
    if not is_first and max(arrivals.values()) > limit:
        cycle += 1
        arrivals = _through_chain([one.read_in(cycle) for one in inputs], chain)
    return _Signal(cycle, {bit: t for bit, t in arrivals.items() if bit < chain.stop})


def _through_chain(inputs: list[dict[int, float]], chain: range) -> dict[int, float]:
    """With the spare sums of the last cell, which Yosys times too."""

    def after_lut(bit: int) -> float:
        times = [one[bit] for one in inputs if bit in one]
        return max(times, default=-inf) + _LUT[len(times)]

    arrivals = {bit: t for bit in range(chain.start) if (t := after_lut(bit)) > -inf}
    carry = 0.0
    for lowest in chain[::_CELL_BITS]:
        times = [after_lut(lowest + place) for place in range(_CELL_BITS)]
        *sums, carry = (
            max(carry + ripple, *map(float.__add__, times, delays))
            for ripple, delays in zip(_FROM_CARRY, _FROM_INPUT, strict=True)
        )
        arrivals.update(enumerate(sums, lowest))
    return arrivals


def _pipeline(network: AdderNetwork, chains: list[tuple[int, ...]], *, latency: int) -> Pipeline:
    born = [0] * network.inputs + [cycles[-1] for cycles in chains]
    last, registers = list(born), 0
    sum_bits = network.bits[network.inputs :]
    for adder, cycles, bits in zip(network.adders, chains, sum_bits, strict=True):
        last[adder.base.value] = max(last[adder.base.value], cycles[0])
        for term in adder.operands:
            last[term.value] = max(last[term.value], cycles[-1])
        registers += bits * (cycles[-1] - cycles[0])
    for term in filter(None, network.outputs):
        last[term.value] = latency
    lifetimes = tuple(range(first, end + 1) for first, end in zip(born, last, strict=True))
    registers += sum(n * (len(life) - 1) for n, life in zip(network.bits, lifetimes, strict=True))
    return Pipeline(tuple(chains), lifetimes, latency, registers)
