from tinyde_hls.reporting.comparison import compare_engines
from tinyde_hls.reporting.condensing import condensed


def compared(task, floats, fixeds, y, ood):
    """The report on whole outputs, or on their batches."""
    data = condensed(task, floats, y), condensed(task, fixeds, y)
    foreign = {name: tuple(condensed(task, one, None) for one in ood[name]) for name in ood}
    return compare_engines(task, data, y, foreign, {})
