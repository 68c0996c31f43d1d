"""Reads the IDX files that MNIST and its relatives are downloaded as, gzipped or not."""

import gzip
import logging
import re
import struct
import zlib
from math import prod
from pathlib import Path

import numpy as np

from tinyde_hls.data.dataset import Dataset, Split
from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Array
from tinyde_hls.limits import check_unpacked

_log = logging.getLogger("tinyde_hls")

_NAME = re.compile(r"(.*)(images[-.]idx3|labels[-.]idx1)-ubyte(\.gz)?", re.IGNORECASE)
_UNSIGNED_BYTES = b"\0\0\x08"


def mnist_images(path: Path, split: Split) -> Path | None:
    """The file of images that ``path`` is, belongs to or holds, if it is such a download."""
    if not path.is_dir():
        name = _NAME.fullmatch(path.name)
        return name and (path if "3" in name[2] else _partner(path, "labels", "images") or path)
    words = ("train",) if split == "train" else ("t10k", "test")
    for file in sorted([*path.iterdir(), *path.glob("raw/*"), *path.glob("*MNIST/raw/*")]):
        name = _NAME.fullmatch(file.name)
        if name and "3" in name[2] and file.is_file() and any(w in name[1].lower() for w in words):
            _log.info("Reading %s", file)
            return file
    return None


def read_mnist(images: Path, *, with_labels: bool) -> Dataset:
    labels = _partner(images, "images", "labels") if with_labels else None
    return Dataset(_read_idx(images, 3)[:, None], _read_idx(labels, 1) if labels else None)


def _partner(path: Path, own: str, wanted: str) -> Path | None:
    start = path.name.lower().rpartition(own)[0] + wanted
    files = (file for file in sorted(path.parent.iterdir()) if file.name.lower().startswith(start))
    return next((file for file in files if file.is_file() and _NAME.fullmatch(file.name)), None)


def _read_idx(path: Path, axes: int) -> Array:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            if file.read(4) != _UNSIGNED_BYTES + bytes([axes]):
                raise ValueError(f"it does not start as {'images' if axes > 1 else 'labels'} do")
            shape = struct.unpack(f">{axes}I", file.read(4 * axes))
            check_unpacked(path, prod(shape))
            return np.frombuffer(file.read(prod(shape) + 1), np.uint8).reshape(shape)
    except (EOFError, ValueError, gzip.BadGzipFile, struct.error, zlib.error) as error:
        raise InputError(
            f"{path} is damaged or is not an IDX file of bytes ({error}). Download it again, and "
            "keep the files of images and labels in one folder."
        ) from error
