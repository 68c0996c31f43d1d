"""What happens to a float graph before it is quantized."""

from tinyde_hls.errors import InputError
from tinyde_hls.ir.float_graph import FloatGraph
from tinyde_hls.passes.members import find_trunk, take_members


def prepare(graph: FloatGraph, members: int) -> FloatGraph:
    graph = take_members(graph, members)
    _check_compilable(graph)
    return find_trunk(graph)


def _check_compilable(graph: FloatGraph) -> None:
    refused = [f"{name!r} {shape}" for name, shape in graph.shapes().items() if len(shape) > 3]
    if refused:
        raise InputError(
            f"These layers give results with more than three axes: {', '.join(refused)}. "
            "Reshape each to channels, rows and columns before anything else reads it."
        )
