"""Reads ``.npz`` and ``.npy`` files, without unpickling."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tinyde_hls.data.dataset import Dataset
from tinyde_hls.data.names import listed
from tinyde_hls.errors import InputError

ARRAY_SUFFIXES = (".npz", ".npy")

# What numpy and zipfile raise for a cut or altered file. A wrong header can ask for any size.
_DAMAGE = (
    EOFError,
    MemoryError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_arrays(path: Path, *, with_labels: bool) -> Dataset:
    """The arrays as they are stored, not yet checked."""
    try:
        with path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return Dataset(stored)
            if "x" not in stored:
                raise InputError(
                    f"{path} has no array named 'x'; it holds {listed(stored.files) or 'nothing'}. "
                    "Save it with np.savez(file, x=inputs, y=labels)."
                )
            return Dataset(stored["x"], stored.get("y") if with_labels else None)
    except _DAMAGE as error:
        # numpy's own words would advise allowing pickles.
        cause = "it is not made of plain arrays" if "pickle" in str(error) else str(error)
        raise InputError(
            f"{path} is damaged or is not a NumPy file of numbers ({cause}). "
            "Copy it again, or save numeric arrays with np.savez(file, x=inputs, y=labels)."
        ) from error
