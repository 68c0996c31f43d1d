"""Table images: a reloadable design's tables as its registers take them, and their file."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tinyde_hls.design.folder import Design
from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.ir.int_graph import IntGraph, Op, Rescale
from tinyde_hls.kernels.rescale import HALF_STEP
from tinyde_hls.schedule.registers import Registers

MAGIC, VERSION = b"TDET", 1
_HEADER = struct.Struct("<4sIIII")  # with the design's ID, the count of words, and their CRC-32


def registers_of(design: Design) -> Registers:
    if design.external:
        raise InputError(
            f"{design.path} is tiled, and has its tables in its memory image. `tinyde-hls retune` "
            "writes a design folder with another image: give that folder instead."
        )
    if design.registers is None:
        raise InputError(
            f"The tables of {design.path} are fixed. Generate the design with {Flag.RELOADABLE}."
        )
    return design.registers


def image_of(graph: IntGraph, registers: Registers) -> Array:
    """The 16-bit pieces of a graph's tables."""
    image, tables = np.zeros(registers.pieces, "<u2"), dict(_tables(graph))
    for slot in registers.slots:
        if slot.layout is None:
            assert graph.reject is not None
            rows = np.array(graph.reject.threshold)
        else:
            rows = slot.layout.rows(tables[slot.layer][slot.table])
        image[slot.first : slot.end] = slot.pieces(rows)
    return image


def with_image(design: Design, image: Array) -> Design:
    """The design as it is once ``image`` is loaded."""
    graph, tables = design.graph, dict(_tables(design.graph))
    for slot in registers_of(design).slots:
        if slot.layout is None:
            assert graph.reject is not None
            graph = replace(graph, reject=replace(graph.reject, threshold=int(slot.read(image)[0])))
        else:
            table = tables[slot.layer][slot.table]
            places = slot.layout.rows(np.arange(table.size).reshape(table.shape))
            table.flat[places.ravel()] = slot.read(image)

    def loaded(op: Op) -> Op:
        if not (isinstance(op, Rescale) and op.reload):
            return op
        own = tables[op.name]
        exponent = own["exponents"][0] + op.reload.exponents.low
        return replace(op, scale=own["scales"], shift=own["shifts"] - HALF_STEP, exponent=exponent)

    return replace(design, graph=replace(graph, ops=tuple(map(loaded, graph.ops))), image=image)


def image_file(image: Array, registers: Registers) -> bytes:
    words = image.tobytes()
    return (
        _HEADER.pack(MAGIC, VERSION, registers.design_id, len(words) // 4, zlib.crc32(words))
        + words
    )


def read_table_image(path: Path, design: Design) -> Array:
    registers = registers_of(design)
    try:
        with path.open("rb") as file:
            header, words = file.read(_HEADER.size), file.read(2 * registers.pieces + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a table image.") from error
    remedy = f"Make one with `tinyde-hls retune {design.path} MODEL`."
    if len(header) < _HEADER.size or not header.startswith(MAGIC):
        raise InputError(f"{path} is not a table image. {remedy}")
    _, version, design_id, count, checksum = _HEADER.unpack(header)
    if version > VERSION:
        raise InputError(f"{path} has version {version}, from a later release. Upgrade tinyde-hls.")
    if design_id != registers.design_id:
        raise InputError(f"{path} is for another design than {design.path}. {remedy}")
    if not len(words) == 4 * count == 2 * registers.pieces or zlib.crc32(words) != checksum:
        raise InputError(f"{path} is damaged. {remedy}")
    return np.frombuffer(words, "<u2")


def _tables(graph: IntGraph) -> Iterator[tuple[str, dict[str, Codes]]]:
    """Copies, as the kernel stores them."""
    for op in graph.ops:
        if isinstance(op, Rescale) and op.reload:
            exponents = op.exponent[None] - op.reload.exponents.low
            yield (
                op.name,
                {"shifts": op.shift + HALF_STEP, "exponents": exponents, "scales": op.scale.copy()},
            )
