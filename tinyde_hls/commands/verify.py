"""``tinyde-hls verify``."""

import logging
import tempfile
from pathlib import Path

from tinyde_hls.commands.arguments import File, check_not_an_input, writing
from tinyde_hls.data import Data, read_data_for
from tinyde_hls.design.evidence import hardware_files, verification_record
from tinyde_hls.design.folder import open_design
from tinyde_hls.design.replacing import JUNIT, VERIFICATION, WAVEFORM, design_files
from tinyde_hls.design.table_images import read_table_image, with_image
from tinyde_hls.engines.rtl_sources import other_rtl, own_rtl
from tinyde_hls.errors import InputError
from tinyde_hls.tools import toolchain
from tinyde_hls.verification.driver_job import other_tables
from tinyde_hls.verification.outcome import Verification
from tinyde_hls.verification.tiled import verifier_of

_log = logging.getLogger("tinyde_hls")


def verify(
    folder: File,
    data: Data | None = None,
    *,
    target: str | None = None,
    samples: int = 1000,
    junit: File | None = None,
    waves: bool = False,
    rtl: File | None = None,
    tables: File | None = None,
) -> Verification:
    """Check a design's C++ and Verilog against its golden model, and write JUnit XML.

    It runs the first ``samples`` rows of ``data``, or else inputs that the design keeps. With
    ``waves`` it leaves a waveform in the folder. A mismatch is reported, and not raised.

    ``rtl`` is a folder of other Verilog to check in place of both, such as Vitis HLS makes of the
    C++. ``tables`` is the image to reload a reloadable design with, in place of a made-up one.
    """
    if samples < 1:
        raise InputError(f"--samples is {samples}; it must be 1 or more.")
    design = open_design(folder)
    verilog = own_rtl(design) if rtl is None else other_rtl(design, Path(rtl))
    reloaded = other_tables(design) if design.registers else None
    if tables is not None:
        reloaded = with_image(design, read_table_image(Path(tables), design))
    x = None
    if data is not None:
        x = read_data_for(data, design.signature, target=target, labels="ignored").x
        if len(x) > samples:
            _log.info("Using the first %d of %d rows; --samples sets how many", samples, len(x))
        x = x[:samples]
    for tool in ("g++", "make", "verilator"):
        toolchain.require(tool)

    waveform = design.path / WAVEFORM if waves else None
    report = design.path / JUNIT if junit is None else Path(junit)
    check_not_an_input(report, JUNIT, inputs=[data, tables, rtl, design_files(design.path)])
    files = hardware_files(design.path)  # before the checks, so that an edit during them shows
    with writing(report) as partial, tempfile.TemporaryDirectory() as workspace:
        partial.touch()  # fail now if it cannot be written
        verifier = verifier_of(design, x, Path(workspace), verilog, reloaded)
        if verilog.is_own:
            verifier.check_cpp()
        verifier.check_rtl()
        verifier.check_protocol(waveform)
        verification = Verification(tuple(verifier.checks), report, waveform)
        partial.write_bytes(verification.to_junit())
    if verilog.is_own:
        _record(verification, design.path, files, rows=None if x is None else verifier.rows)
    return verification


def _record(
    verification: Verification, folder: Path, files: dict[str, str | None], *, rows: int | None
) -> None:
    """Leaves the result for ``report``."""
    checks = verification.checks
    text = verification_record(
        files,
        failed=[f"{one.backend}: {one.name}" for one in checks if one.failure is not None],
        warnings=[one.warning for one in checks if one.warning],
        checks=len(checks),
        rows=rows,
        tools={name: toolchain.find(name).version for name in ("verilator", "g++")},
    )
    try:
        with writing(folder / VERIFICATION) as partial:
            partial.write_text(text)
    except InputError as error:  # with --junit elsewhere, a read-only design can still be checked
        _log.warning("`report` will not know of this run. %s", error)
