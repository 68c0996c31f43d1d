from tinyde_hls.reporting.comparison import compare_engines
from tinyde_hls.reporting.condensing import condensed


def compared(task, floats, fixeds, y, ood):
    """The report on whole outputs, or on their batches."""

    def both(pair, labels):
        return tuple(condensed(task, [r] if isinstance(r, dict) else r, labels) for r in pair)

    foreign = {name: both(pair, None) for name, pair in ood.items()}
    return compare_engines(task, both((floats, fixeds), y), y, foreign, {})
