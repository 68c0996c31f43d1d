"""Matches the names of columns and classes as a reader would, whatever their case or spacing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tinyde_hls.ir.arrays import Codes

_LISTED_NAMES = 12


def find_name(name: str, names: Sequence[str]) -> int | None:
    """The index of the exact name, else of the only one that is the same name respelled."""
    if name in names:
        return names.index(name)
    key = _key(name)
    alike = [index for index, other in enumerate(names) if _key(other) == key]
    return alike[0] if len(alike) == 1 else None


def index_labels(labels: Sequence[str]) -> tuple[Codes, tuple[str, ...]]:
    """Class indices, and the sorted class names, each in its most common spelling."""
    counts = Counter(labels)
    # Among letters and short codes (a and A, Aa and AA), case is what tells classes apart.
    are_codes = all(len(label) <= 2 for label in counts)
    keys = {label: (_key(label), label if are_codes else "") for label in counts}
    spellings = {keys[label]: label for label, _ in reversed(counts.most_common())}
    order = {key: index for index, key in enumerate(sorted(spellings))}
    indices = np.array([order[keys[label]] for label in labels], dtype=np.int64)
    return indices, tuple(spellings[key] for key in order)


def listed(names: Sequence[str]) -> str:
    """The names for a message, cut short where there are many."""
    shown = ", ".join(repr(name) for name in names[:_LISTED_NAMES])
    hidden = len(names) - _LISTED_NAMES
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def _key(name: str) -> str:
    words = re.sub(r"[\s_\0]+", " ", unicodedata.normalize("NFKC", name))
    return words.strip().rstrip(".").casefold()
