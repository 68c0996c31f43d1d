"""``tinyde-hls doctor``: which of the needed programs are there, and how to get the rest."""

from dataclasses import dataclass
from importlib.metadata import version

from rich.table import Column, Table
from rich.text import Text

from tinyde_hls.errors import InputError
from tinyde_hls.system.plan import INSTALL, has_litex
from tinyde_hls.tools import toolchain
from tinyde_hls.tools.toolchain import Tool

_HEADERS = "HLS headers"


@dataclass(frozen=True)
class Diagnosis:
    tools: tuple[Tool, ...]
    extras: tuple[Tool, ...] = ()  # which only some commands need

    @property
    def ok(self) -> bool:
        return all(tool.found for tool in self.tools)

    def table(self) -> Table:
        table = Table("Tool", "Status", "Version", Column("Path or remedy", overflow="fold"))
        for tool in self.tools:
            fault = "unsuitable" if tool.path else "missing"
            status = Text("ok", "green") if tool.found else Text(fault, "red")
            details = "\n".join(str(part) for part in (tool.path, tool.remedy) if part)
            table.add_row(tool.name, status, tool.version, Text(details))
        for extra in self.extras:
            status = Text("ok", "green") if extra.found else Text("optional", "yellow")
            table.add_row(extra.name, status, extra.version, Text(extra.remedy or ""))
        return table


def doctor(install: bool = False) -> Diagnosis:
    """Looks for each tool. With ``install``, first fetches missing ones from conda-forge."""
    if install:
        toolchain.install()
    return Diagnosis((*map(toolchain.find, toolchain.NAMES), _headers()), (_litex(),))


def _litex() -> Tool:
    if has_litex():
        return Tool("LiteX", version("litex"), None)
    return Tool("LiteX", None, None, f"Only `bitstream` needs it. {INSTALL}")


def _headers() -> Tool:
    try:
        return Tool(_HEADERS, None, toolchain.hls_include_dir())
    except InputError as error:
        return Tool(_HEADERS, None, None, str(error))
