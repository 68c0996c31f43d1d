"""Installs packages from conda-forge into a folder of their own, with no conda on the machine."""

import asyncio
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler import exceptions

from tinyde_hls.errors import ToolError

_CHANNEL = "conda-forge"
_FAILURES = (
    OSError,
    exceptions.ExtractError,
    exceptions.FetchRepoDataError,
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.IoError,
    exceptions.LinkError,
    exceptions.SolverError,
    exceptions.TransactionError,
)


def replace_prefix(prefix: Path, specs: Sequence[str], unfinished: Path) -> None:
    """Makes ``prefix`` hold the packages alone. ``unfinished`` exists for as long as it does not.

    Packages record their own location, so they cannot be installed aside and then moved.
    """
    try:
        machine = rattler.VirtualPackage.detect()
        records = asyncio.run(rattler.solve([_CHANNEL], specs, virtual_packages=machine))
        unfinished.touch()
        if prefix.exists():
            shutil.rmtree(prefix)
        asyncio.run(rattler.install(records, prefix, show_progress=sys.stderr.isatty()))
        unfinished.unlink()
    except _FAILURES as error:
        cause = " ".join(str(error).split())
        raise ToolError(
            f"Could not install {', '.join(specs)} from conda-forge: {cause}. Check the network "
            "and that 3 GB of disk are free, then run `tinyde-hls doctor --install` again; "
            "or install these programs yourself and put them on PATH."
        ) from error
