"""Runs a design's C++ as concurrent processes on bounded FIFOs, to show that it cannot deadlock.

g++ ignores Vitis's pragmas. So a copy of the sources is compiled, in which the pragmas that matter
have become calls of templates/hls/sim/dataflow/dataflow.h, line for line.
"""

import re
from collections.abc import Iterable

from tinyde_hls.backends.rendering import TEMPLATES
from tinyde_hls.engines.simulators import CppSimulator
from tinyde_hls.errors import ToolError
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.tools import gxx

_STAND_INS = TEMPLATES / "hls" / "sim"
_REPORT_VARIABLE = "TDE_DATAFLOW"
_PRAGMA = r"^[ \t]*#\s*pragma\s+(?i:HLS\s+{})\b(.*?)(?://.*)?$"
_REGION = _PRAGMA.format("DATAFLOW") + r"(?P<body>(?s:.*?))^\}"
_DECLARATION = r"^(\s*(?:hls::stream<.*>|\w*tde::Link) (\w+));"
_CALL = r"^([ \t]*)((?:\w*tde::)?(\w+)<(\w+)[^;()]*>\(([\w,\s]*)\);)"
_OPTION = r"(\w+)\s*=\s*(.+?)\s*(?=\b\w+\s*=|\b(?:rewind|enable_flush)\b|$)"


class Deadlock(ToolError):
    """Its message names the processes that wait for each other."""


class DataflowSimulator(CppSimulator):
    """One program serves ``run`` and ``run_concurrently``, as compiling is most of the cost."""

    def _build(self) -> None:
        source, copy = self.design.path.absolute() / "hls", self._program.with_name("hls")
        for path in (source / "kernel.cpp", *source.glob("lib/*.h"), *source.glob("tiled/*.h")):
            name = path.relative_to(source)
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            text = instrumented(path.read_text(errors="replace"), f"hls/{name}")
            (copy / name).write_text(text)
        for path in (*source.iterdir(), *source.glob("lib/*")):
            if not (link := copy / path.relative_to(source)).exists():
                link.symlink_to(path)
        headers = _STAND_INS / "dataflow", _STAND_INS
        gxx.build(copy, self._program, self._optimization, headers=headers)

    @property
    def predates_flushing(self) -> bool:
        """Whether the C++ is from a release that had only stalling pipelines."""
        return b"PIPELINE_DEPTH" not in (self.design.path / "hls/kernel.cpp").read_bytes()

    def run_concurrently(self, batches: Iterable[Codes]) -> Array:
        report = self._program.with_name("deadlock.txt")
        self._variables = {_REPORT_VARIABLE: str(report)}
        try:
            return self.run(batches)
        except ToolError as error:
            if not report.exists():
                raise
            waits = "; ".join(report.read_text().splitlines())
            raise Deadlock(f"These processes stall: {waits}") from error
        finally:
            self._variables = {}


def instrumented(text: str, file: str) -> str:
    def pipeline(pragma: re.Match[str]) -> str:
        if re.search(r"\boff\b", pragma[1]):
            return ""
        options, line = _options(pragma[1]), text.count("\n", 0, pragma.start()) + 1
        flushes = options.get("style") in ("flp", "frp") or "enable_flush" in pragma[1]
        arguments = f'"{file}:{line}", {int(flushes)}, {options.get("ii", 1)}'
        return f"const dataflow::Iteration dataflow_iteration({arguments});"

    edited = re.sub(_PRAGMA.format("PIPELINE"), pipeline, text, flags=re.MULTILINE)
    edited = re.sub(_PRAGMA.format("STREAM"), _depth, edited, flags=re.MULTILINE)
    return re.sub(_REGION, _region, edited, flags=re.MULTILINE)


def _options(text: str) -> dict[str, str]:
    return {name.lower(): value for name, value in re.findall(_OPTION, text)}


def _depth(pragma: re.Match[str]) -> str:
    options = _options(pragma[1])
    has_depth = {"variable", "depth"} <= options.keys()
    return f"{options['variable']}.depth = {options['depth']};" if has_depth else ""


def _region(region: re.Match[str]) -> str:
    body = re.sub(_DECLARATION, r'\1("\2");', region["body"], flags=re.MULTILINE)
    return re.sub(_CALL, _process, body, flags=re.MULTILINE) + "dataflow::join(); }"


def _process(call: re.Match[str]) -> str:
    """The top function's processes are named after their stages, and others by their functions."""
    indent, statement, function, config, arguments = call.groups()
    is_stage = config.endswith("_config") and function != "status"
    name, body = config.removesuffix("_config") if is_stage else function, f"body_{call.start()}"
    fifos = ", ".join(f"dataflow::fifo_of({word})" for word in re.findall(r"\w+", arguments))
    return (
        f"{indent}auto {body} = [&] {{ {statement} }}; "
        f'dataflow::start("{name}", dataflow::pipeline_depth<{config}>(0), {{{fifos}}}, {body});'
    )
