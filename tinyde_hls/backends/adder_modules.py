"""Names the wires and registers of an unrolled layer's Verilog module."""

from collections.abc import Iterator
from dataclasses import dataclass

from tinyde_hls.kernels.adders import Adder, Adders, Term
from tinyde_hls.schedule.records import Schedule, Stage


@dataclass(frozen=True)
class _Value:
    bits: int
    names: list[str]  # as it is made, and after each register


@dataclass(frozen=True)
class _Input:
    name: str
    place: int  # in a word, for the first lane


@dataclass(frozen=True)
class _Adder:
    module: str
    parameters: dict[str, int]
    ports: dict[str, str]


def unrolled_stages(schedule: Schedule) -> dict[Stage, Adders]:
    """The stages whose code is generated, and not the library's."""
    return {stage: stage.kernel for stage in schedule.stages if isinstance(stage.kernel, Adders)}


def module_values(kernel: Adders) -> dict[str, object]:
    network = kernel.network
    lifetimes, bits = kernel.pipeline.lifetimes, network.bits
    values = [_Value(bits[n], [f"v{n}_{c}" for c in life]) for n, life in enumerate(lifetimes)]
    adders: list[_Adder] = []
    timed = zip(network.adders, kernel.pipeline.chains, strict=True)
    for value, (adder, cycles) in enumerate(timed, network.inputs):
        adders += _instances(adder, value, cycles, bits[value])
        if cycles[0] != cycles[-1]:
            values.append(_Value(bits[value], [f"p{value}_{cycle}" for cycle in cycles]))
    places = (divmod(value, kernel.items) for value in range(network.inputs))
    return {
        "kernel": kernel,
        "values": values,
        "inputs": [
            _Input(f"v{n}_0", tap * kernel.lanes * kernel.items + item)
            for n, (tap, item) in enumerate(places)
        ],
        "adders": adders,
        "outputs": [_bits(term, kernel.latency, kernel.out_bits) for term in network.outputs],
    }


def _instances(adder: Adder, value: int, cycles: tuple[int, ...], bits: int) -> Iterator[_Adder]:
    """A tde_add4 with a register between its carry chains is written as its two halves."""
    first, last = cycles[0], cycles[-1]
    base, *operands = (_bits(term, first, bits) for term in adder.terms)

    def add(base: str, operand: str, start: int, result: str) -> _Adder:
        ports = {"base": base, "operand": operand, "sum": result}
        return _Adder("tde_add", {"BITS": bits, "START": start}, ports)

    if len(operands) == 1:
        yield add(base, operands[0], adder.starts[0], f"v{value}_{last}")
    elif first == last:
        starts = dict(zip(("START", "CARRY_START"), adder.starts, strict=True))
        ports = dict(
            zip(("base", *"abc", "sum"), (base, *operands, f"v{value}_{last}"), strict=True)
        )
        yield _Adder("tde_add4", {"BITS": bits, **starts}, ports)
    else:
        a, b, c = (_bits(term, last, bits) for term in adder.operands)
        carries = f"({a} & {b} | {a} & {c} | {b} & {c}) << 1"
        yield add(base, " ^ ".join(operands), adder.starts[0], f"p{value}_{first}")
        yield add(f"p{value}_{last}", carries, adder.starts[1], f"v{value}_{last}")


def _bits(term: Term | None, cycle: int, width: int) -> str:
    if term is None:
        return "'0"
    name = f"{'~' * term.negative}v{term.value}_{cycle}"
    parts = f"{{{name}, {term.exponent}'b0}}" if term.exponent > 0 else f"{{{name}}}"
    return f"{width}'({parts}{f' >> {-term.exponent}' * (term.exponent < 0)})"
