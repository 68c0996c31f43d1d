"""Finds, installs and runs the programs that simulation and synthesis need."""

import hashlib
import importlib.util
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

from tinyde_hls.errors import InputError, ToolError

CACHE_VARIABLE = "TINYDE_HLS_CACHE"

_SHOWN_LINES = 12
_SHOWN_COLUMNS = 300


@dataclass(frozen=True)
class _Requirement:
    oldest: str
    package: str  # on conda-forge
    version_flag: str = "--version"


_REQUIREMENTS = {
    "verilator": _Requirement("5.036", "verilator=5.052"),  # the oldest that cocotb 2 supports
    "yosys": _Requirement("0.60", "yosys=0.69", "-V"),
    "g++": _Requirement("9.0", "gxx"),
    "make": _Requirement("3.81", "make"),
}
NAMES = tuple(_REQUIREMENTS)


@dataclass(frozen=True)
class Tool:
    """The copy that is used or, with a ``remedy``, the unsuitable one if there is any."""

    name: str
    version: str | None
    path: Path | None
    remedy: str | None = None

    @property
    def found(self) -> bool:
        return self.remedy is None


def find(name: str) -> Tool:
    """A suitable version on PATH, else the one that ``install`` fetched."""
    oldest = _REQUIREMENTS[name].oldest
    places = [shutil.which(name)]
    if not _unfinished_marker().exists():
        places.append(shutil.which(name, path=_prefix() / "bin"))
    paths = [Path(place).absolute() for place in places if place]
    for path in paths:
        version = _version(name, path, path.stat().st_mtime_ns)
        if version and _numbers(version) >= _numbers(oldest):
            return Tool(name, version, path)

    remedy = f"Run `tinyde-hls doctor --install`, or put {name} {oldest} or newer on PATH."
    if not paths:
        return Tool(name, None, None, remedy)
    return Tool(name, _version(name, paths[0], paths[0].stat().st_mtime_ns), paths[0], remedy)


def require(name: str) -> Path:
    """The path of ``verilator``, ``yosys``, ``g++`` or ``make``. Never downloads."""
    tool = find(name)
    if tool.path is None:
        raise InputError(f"{name} was not found. {tool.remedy}")
    if not tool.found:
        fault = f"is version {tool.version}, which is too old" if tool.version else "does not run"
        raise InputError(f"{tool.path} {fault}. {tool.remedy}")
    return tool.path


def environment() -> dict[str, str]:
    """The environment for child processes, in which each tool's name means the suitable copy."""
    # The prefix comes last because it has its own python3, which breaks cocotb's build.
    folders = [*os.get_exec_path(), str(_prefix() / "bin")]
    for tool in map(find, NAMES):
        if tool.found and tool.path and _is_ours(tool.path) and shutil.which(tool.name):
            folders.insert(0, str(_folder_with_only(tool.path)))
    return _environment_of(find("verilator").path) | {"PATH": os.pathsep.join(folders)}


def hls_include_dir() -> Path:
    """The folder of ``ap_int.h`` and ``hls_stream.h``: Vitis's own, else hls4ml's copy."""
    roots = [os.environ.get(variable) for variable in ("XILINX_HLS", "XILINX_VITIS")]
    folders = [Path(root, "include") for root in roots if root]
    # Importing hls4ml takes seconds.
    if (package := importlib.util.find_spec("hls4ml")) and package.origin:
        folders.append(Path(package.origin).parent / "templates" / "vivado" / "ap_types")
    for folder in folders:
        if (folder / "ap_int.h").is_file():
            return folder
    raise InputError(
        "ap_int.h was not found. Run `pip install hls4ml`, or set XILINX_HLS to Vitis's folder."
    )


def install() -> None:
    """Fetches the missing tools from conda-forge, if any are. An interrupted run is redone."""
    from tinyde_hls.tools.conda_forge import replace_prefix  # slow to import, and rarely needed

    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(cache_folder() / "tools.lock"):
            tools = [find(name) for name in NAMES]
            if all(tool.found for tool in tools):
                return
            # The prefix is replaced as a whole, so what it supplies now is installed again.
            needed = [t.name for t in tools if not t.found or (t.path and _is_ours(t.path))]
            packages = [_REQUIREMENTS[name].package for name in needed]
            replace_prefix(_prefix(), packages, _unfinished_marker())
    except OSError as error:
        raise _unwritable_cache(error) from error


def run(
    command: Sequence[object],
    *,
    cwd: Path,
    what: str,
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a tool to its end. ``what`` starts the message of a failure: "Compiling the C++"."""
    try:
        result = _capture([*map(str, command)], {**environment(), **(variables or {})}, cwd)
    except OSError as error:
        raise ToolError(f"{what} could not start: {error}. Run `tinyde-hls doctor`.") from error
    if result.returncode == 0:
        return result
    code = result.returncode
    ending = f"exited with status {code}" if code > 0 else f"was ended ({signal.strsignal(-code)})"
    output = _excerpt(f"{result.stdout}\n{result.stderr}")
    raise ToolError(f"{what} failed: {Path(str(command[0])).name} {ending}.\n{output}".rstrip())


def cache_folder() -> Path:
    # Always a folder of our own name, as installing replaces what is in it.
    if parent := os.environ.get(CACHE_VARIABLE):
        return Path(parent).expanduser().absolute() / "tinyde-hls"
    return platformdirs.user_cache_path("tinyde-hls")


def _prefix() -> Path:
    return cache_folder() / "tools"


def _unfinished_marker() -> Path:
    return cache_folder() / "tools.unfinished"


def _is_ours(path: Path) -> bool:
    return path.is_relative_to(cache_folder())


def _unwritable_cache(error: OSError) -> InputError:
    return InputError(
        f"Cannot write to {cache_folder()}: {error.strerror}. "
        f"Set {CACHE_VARIABLE} to a writable folder."
    )


def _folder_with_only(program: Path) -> Path:
    """A folder that can lead PATH to hide an unsuitable copy, without hiding anything else."""
    folder = cache_folder() / "links" / hashlib.sha256(bytes(program)).hexdigest()[:12]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / program.name).symlink_to(program)
    except OSError as error:
        raise _unwritable_cache(error) from error
    return folder


def _environment_of(program: Path | None) -> dict[str, str]:
    variables = dict(os.environ)
    if program and _is_ours(program):
        variables.pop("VERILATOR_ROOT", None)  # it names another copy, and ours would refuse to run
        variables["PATH"] = os.pathsep.join([*os.get_exec_path(), str(_prefix() / "bin")])
    return variables


@cache
def _version(name: str, path: Path, modified_ns: int) -> str | None:
    """None if the program does not run. ``modified_ns`` makes a replaced one be asked again."""
    try:
        result = _capture([path, _REQUIREMENTS[name].version_flag], _environment_of(path), None)
    except OSError:
        return None
    # Distributions put versions of their own in brackets.
    version = re.search(r"\d+(\.\d+)+", re.sub(r"\(.*?\)", "", result.stdout))
    return version[0] if version and result.returncode == 0 else None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _capture(
    command: Sequence[str | os.PathLike[str]], env: dict[str, str], cwd: Path | None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _excerpt(output: str) -> str:
    """The last lines, after the first errors if those have scrolled past: they are the cause."""
    lines = [line[:_SHOWN_COLUMNS] for line in output.splitlines() if line.strip()]
    earlier, tail = lines[:-_SHOWN_LINES], lines[-_SHOWN_LINES:]
    errors = [line for line in earlier if re.search(r"\berror[:-]", line, re.IGNORECASE)]
    return "\n".join([*errors[: _SHOWN_LINES // 2], *(["..."] if earlier else []), *tail])
