"""The width of each layer."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from tinyde_hls.data.names import listed
from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.float_graph import FloatGraph, Quantizer, Weighted
from tinyde_hls.ir.formats import Format

MIN_BITS, MAX_BITS = 2, 16
EXTRA_FINE_BITS = 8  # before a model's own quantizer, which turns a small error into a whole step


def check_bits(bits: int, option: str = Flag.BITS) -> None:
    if not MIN_BITS <= bits <= MAX_BITS:
        raise InputError(f"{option} is {bits}; it must be from {MIN_BITS} to {MAX_BITS}.")


@dataclass(frozen=True)
class Widths:
    """All by the name of a float layer, or of the input."""

    layers: Mapping[str, int]  # of what a layer reads, and of all that is not listed below
    results: Mapping[str, int] = field(default_factory=dict)  # of a layer's rounded result
    inner: Mapping[str, int] = field(default_factory=dict)  # of its weights, or its arithmetic
    given: frozenset[str] = frozenset()  # the layers that the user named
    raw: Format | None = None  # of the outputs, for a head that is built already


def has_layer(graph: FloatGraph, name: str) -> bool:
    """A step of a layer is named as in messages and in the Verilog, such as "fc (rescale)"."""
    names = (graph.input_name, *(node.name for node in graph.nodes))
    return any(name == layer or name.startswith(f"{layer} (") for layer in names)


def choose_widths(graph: FloatGraph, bits: int, layer_bits: Mapping[str, int]) -> Widths:
    """A layer with weights has its own width, for them and for the activations that it reads.

    Any other has the widest of the layers that it feeds. Naming it sets its result's width alone.
    """
    weighted = [node.name for node in graph.nodes if isinstance(node, Weighted)]
    for name, width in layer_bits.items():
        if not has_layer(graph, name):
            raise InputError(
                f"{Flag.LAYER_BITS} names {name!r}, which is not a layer. The model's are "
                f"{listed(weighted)}, with weights, and the results that `report` lists."
            )
        check_bits(width, f"{Flag.LAYER_BITS} for {name!r}")
    widths: dict[str, int] = {}
    wanted: dict[str, list[int]] = defaultdict(list)
    fine: set[str] = set()
    for node in reversed(graph.nodes):
        usual = bits
        if isinstance(node, Quantizer) or node.name in fine:
            fine.update(node.sources)
            usual = min(bits + EXTRA_FINE_BITS, MAX_BITS)
        own = layer_bits.get(node.name, usual)
        is_own = node.name in weighted or isinstance(node, Quantizer)
        widths[node.name] = own if is_own else max(wanted[node.name], default=bits)
        for source in node.sources:
            wanted[source].append(widths[node.name])
    results = {name: width for name, width in layer_bits.items() if name not in weighted}
    return Widths(
        widths | {graph.input_name: max(wanted[graph.input_name])},
        results,
        given=frozenset(layer_bits),
    )
