"""Replaces a design folder all at once, and keeps what the user has put in it."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tinyde_hls.design.claiming import claimed, scratch_folders, unwritable
from tinyde_hls.design.folder import DESCRIPTION, read_description
from tinyde_hls.errors import InputError

_log = logging.getLogger("tinyde_hls")

REPORT, REPORT_PAGE, SYNTHESIS = "report.json", "report.html", "synth.json"
JUNIT, WAVEFORM, VERIFICATION = "verify.xml", "verify.vcd", "verify.json"
BITSTREAM, BITSTREAM_FOLDER = "bitstream.json", "bitstream"
BITSTREAM_FILES = ("system.bit", "system.v", "system.lpf", "netlist.json.gz", "nextpnr.log")


def replaceable_files(folder: Path) -> set[str]:
    """The files that a new design in ``folder`` replaces. Refuses a folder that is not ours."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return set()
    if not (folder / DESCRIPTION).is_file():
        raise InputError(
            f"{folder} exists and is not a design folder. Choose a new or empty folder with -o."
        )
    # Results about the old design would mislead beside the new one.
    results = [REPORT, REPORT_PAGE, SYNTHESIS, JUNIT, WAVEFORM, VERIFICATION, BITSTREAM]
    results += (f"{BITSTREAM_FOLDER}/{name}" for name in BITSTREAM_FILES)
    return {*results, *(path.relative_to(folder).as_posix() for path in design_files(folder))}


def design_files(folder: Path) -> list[Path]:
    listed = read_description(folder).get("files")
    names = listed if isinstance(listed, list) else []
    return [
        folder / name for name in map(str, [DESCRIPTION, *names]) if not Path(name).is_absolute()
    ]


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of ``folder`` if the block succeeds."""
    target = folder.resolve()
    with claimed(folder):  # which also undoes a swap that stops halfway
        ours, (new, old) = replaceable_files(folder), scratch_folders(target)
        try:
            new.mkdir(parents=True)
            yield new
            was_inside = Path.cwd().is_relative_to(target) and Path.cwd()
            if target.exists():
                _carry_over(target, new, ours)
                target.rename(old)
            new.rename(target)
        except OSError as error:
            raise unwritable(folder, error) from error
        for bitstream in target.glob("vivado/*.bit"):
            _log.warning("%s is of the earlier design; build it again", bitstream)
        if was_inside:  # the working directory has just been swapped out
            os.chdir(was_inside)


def _carry_over(old: Path, new: Path, ours: set[str]) -> None:
    def is_ours(path: Path) -> bool:
        if (old / path).is_dir() and not (old / path).is_symlink():
            inside = [is_ours(path / entry.name) for entry in (old / path).iterdir()]
            return bool(inside) and all(inside)
        return path.as_posix() in ours

    def skipped(folder: str, names: list[str]) -> list[str]:
        here = Path(folder).relative_to(old)
        for name in names:
            taken = (new / here / name).is_file() or (old / here / name).is_symlink()
            if taken and (new / here / name).exists() and (here / name).as_posix() not in ours:
                raise InputError(
                    f"The new design would overwrite {old / here / name}, which tinyde-hls did "
                    "not write. Move it, or choose another folder with -o."
                )
        return [name for name in names if is_ours(here / name)]

    shutil.copytree(old, new, symlinks=True, ignore=skipped, dirs_exist_ok=True)
