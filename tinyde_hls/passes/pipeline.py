"""What happens to a float graph before it is quantized."""

from tinyde_hls.errors import InputError
from tinyde_hls.ir.float_graph import FloatGraph, Norm
from tinyde_hls.passes.members import find_trunk, take_members


def prepare(graph: FloatGraph, members: int) -> FloatGraph:
    graph = take_members(graph, members)
    _check_compilable(graph)
    return find_trunk(graph)


def _check_compilable(graph: FloatGraph) -> None:
    refused = [
        f"{node.name!r} ({', '.join(sorted(kinds))})"
        for node in graph.nodes
        if isinstance(node, Norm) and (kinds := set(node.kinds) - {"batch"})
    ]
    if refused:
        raise InputError(
            f"These norms take their statistics at run time, which does not compile: "
            f"{'; '.join(refused)}. Use batch norms in their place."
        )
    if len(graph.output_shape) != 1:
        raise InputError(
            f"Layer {graph.nodes[-1].name!r} gives a result of shape {graph.output_shape}, and "
            "the head needs a vector. End the model with a flatten or a Linear."
        )
