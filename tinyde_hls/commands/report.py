"""``tinyde-hls report``."""

from tinyde_hls.commands.arguments import File, Files, as_paths, writing
from tinyde_hls.commands.predict import run_design
from tinyde_hls.data import Data, read_data_for
from tinyde_hls.design.folder import open_design
from tinyde_hls.design.replacing import REPORT
from tinyde_hls.ir.arrays import Array
from tinyde_hls.reporting.comparison import Outputs, compare_engines
from tinyde_hls.reporting.report import Report


def report(folder: File, data: Data, *, ood: Files = (), target: str | None = None) -> Report:
    """Set a design's float model beside its fixed-point one, and write ``report.json`` there.

    Each file of ``ood`` is a set of foreign inputs, for the uncertainty to tell from ``data``.
    """
    design = open_design(folder)
    dataset = read_data_for(data, design.signature, target=target)
    foreign = {
        str(path): read_data_for(path, design.signature, target=target, labels="ignored").x
        for path in as_paths(ood)
    }

    def both(x: Array) -> tuple[Outputs, Outputs]:
        return run_design(design, x, "float"), run_design(design, x, "golden")

    foreign_outputs = {name: both(x) for name, x in foreign.items()}
    result = compare_engines(design.signature.task, *both(dataset.x), dataset.y, foreign_outputs)
    with writing(design.path / REPORT) as partial:
        partial.write_text(result.to_json())
    return result
