"""What ``verify`` and ``synth`` found, tied to the files that they found it of."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tinyde_hls.data.names import listed
from tinyde_hls.design.folder import DAMAGE, Design
from tinyde_hls.design.replacing import SYNTHESIS, VERIFICATION, design_files
from tinyde_hls.reporting.subject import Utilization, Verified
from tinyde_hls.targets.area import RESOURCES

_FORMAT_VERSION = 1
# No simulation reads these. Users edit the vendor scripts, and may leave out the float model.
_NOT_HARDWARE = (".tcl", ".cfg", ".xdc", ".lpf", ".core", ".sh", ".pt")


def file_sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_sources(paths: Sequence[Path]) -> tuple[dict[str, str | None], ...]:
    """As design.json lists them."""
    return tuple({"name": path.name, "sha256": file_sha256(path)} for path in paths)


def hardware_files(folder: Path) -> dict[str, str | None]:
    """The checksum of each of the design's files, as it is now; None if it is missing."""
    paths = (path for path in design_files(folder) if path.suffix not in _NOT_HARDWARE)
    return {path.relative_to(folder).as_posix(): file_sha256(path) for path in paths}


def design_sha256(files: Mapping[str, str | None]) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()


def verification_record(
    files: Mapping[str, str | None],
    *,
    failed: Sequence[str],
    warnings: Sequence[str] = (),
    checks: int,
    rows: int | None,
    tools: Mapping[str, str | None],
) -> str:
    """The text of verify.json. ``rows`` is None if the design's own inputs were used."""
    record = {
        "format_version": _FORMAT_VERSION,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "checks": checks,
        "failed": failed,
        "warnings": warnings,
        "rows": rows,
        "tools": tools,
        "files": files,
    }
    return json.dumps(record, indent=2) + "\n"


def read_verification(
    folder: Path, files: Mapping[str, str | None]
) -> tuple[Verified, dict[str, str]]:
    """Also gives the versions of the tools that ran it."""
    if not (folder / VERIFICATION).exists():
        return Verified("not run", "the folder has no record of a `verify`"), {}
    try:
        record = json.loads((folder / VERIFICATION).read_bytes())
        if record["format_version"] > _FORMAT_VERSION:
            return Verified("not run", f"{VERIFICATION} is from a later release"), {}
        tools = {name: str(version) for name, version in record["tools"].items()}
        return _verified(record, files), tools
    except DAMAGE:
        return Verified("not run", f"{VERIFICATION} is damaged"), {}


def _verified(record: dict[str, Any], files: Mapping[str, str | None]) -> Verified:
    date, checked = str(record["date"]), record["files"]
    if changed := sorted(
        name for name in {*checked, *files} if checked.get(name) != files.get(name)
    ):
        return Verified("stale", f"the design has changed since, in {listed(changed)}", date)
    if record["failed"] != []:
        failed = ", ".join(record["failed"])
        return Verified("failed", f"the hardware differs from the golden model in {failed}", date)
    rows = record["rows"]
    inputs = "the design's own inputs" if rows is None else f"{rows:,} rows of data"
    detail = f"the C++ and the Verilog equal the golden model in {record['checks']} checks"
    return Verified("passed", f"{detail}, on {inputs}", date, [*map(str, record["warnings"])])


def read_utilization(design: Design, sha256: str) -> tuple[Utilization, dict[str, str]]:
    """By Yosys if ``synth`` has run on these files, for the design's family; else the estimate.

    Also gives the versions of the tools that counted.
    """
    device = design.device
    found = Utilization(
        device=device["name"] if device else None,
        family=design.family,
        counted_by="estimate",
        used=design.estimate,
        available={name: device[name] for name in RESOURCES} if device else None,
        interval_cycles=design.interval,
        latency_cycles=design.latency,
        clock_mhz=None,
    )
    with suppress(*DAMAGE):
        record = json.loads((design.path / SYNTHESIS).read_bytes())
        # Earlier releases recorded no checksum, but `generate` removes an old design's record.
        if record["family"] == design.family and record.get("design_sha256", sha256) == sha256:
            used = {name: int(record["usage"][name]) for name in RESOURCES}
            clock = record["clock_mhz"] and float(record["clock_mhz"])
            tools = {name: str(version) for name, version in record.get("tools", {}).items()}
            return replace(found, counted_by="Yosys", used=used, clock_mhz=clock), tools
    return found, {}
