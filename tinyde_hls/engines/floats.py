"""The float engine. It loads torch only when it runs, so that the others start quickly."""

from dataclasses import replace

from tinyde_hls.design.folder import MODEL, Design
from tinyde_hls.engines.batches import gather, host_flags
from tinyde_hls.ir.arrays import Array
from tinyde_hls.ir.host import rejected
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.ir.model import Model
from tinyde_hls.ir.outputs import all_qualified
from tinyde_hls.ir.scores import left_out
from tinyde_hls.passes.members import take_members

_FLOAT_BATCH = 4096


def float_model(design: Design) -> Model:
    """With the design's members only."""
    from tinyde_hls.model_io.checkpoint import read_checkpoint

    model = read_checkpoint(design.path / MODEL)
    return replace(model, graph=take_members(model.graph, design.graph.members))


def run_float(
    model: Model, x: Array, first: int = 0, graph: IntGraph | None = None
) -> dict[str, Array]:
    """With the scores and the flags that the kernel of ``graph`` has."""
    from tinyde_hls.nn.run import run_members
    from tinyde_hls.reporting.uncertainty import float_outputs

    outputs, places = model.by_output(), model.raw_places()

    def compute(rows: slice) -> dict[str, Array]:
        members = run_members(model, x[rows], first + rows.start)
        return all_qualified(
            {
                name: float_outputs(members[:, :, places[name]], one.head, one.targets)
                for name, one in outputs.items()
            }
        )

    results = gather(len(x), _FLOAT_BATCH, compute)
    if graph is None:
        return results
    results = {name: one for name, one in results.items() if name not in left_out(graph)}
    results |= host_flags(graph, x)
    return results | ({"reject": rejected(graph, results)} if graph.reject else {})
