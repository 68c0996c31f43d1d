"""Makes a design's names its own, so that two designs can share a project or a program.

The libraries and templates spell every global name with ``tde`` or ``tinyde`` in front, or declare
it in a generated C++ file. So the written files are renamed by those two rules, and a new
module, macro or table needs no entry here.
"""

import re
from collections.abc import Collection
from pathlib import Path

from pygments.lexers.c_cpp import CppLexer
from pygments.lexers.hdl import SystemVerilogLexer
from pygments.token import Keyword

from tinyde_hls.errors import Flag, InputError

LONGEST = 32  # with a layer's name after it, and Vivado's folders before it, a path stays short
_OURS = ("tinyde", "tde")
# Switches that the user sets, and the driver, which is the same for all designs.
_SHARED = {"TDE_TRACE", "tde_trace", "TDE_DUMP", "TDE_INFER_DSPS"}
_SHARED |= {"TINYDE_BOARD_FILES", "tinyde_driver"}
_TEXTS = (".sv", ".v", ".f", ".h", ".cpp", ".tcl", ".cfg", ".core")
_GENERATED_CPP = ("kernel.h", "kernel.cpp", "networks.h", "tables.h")
_GLOBAL = re.compile(r"^(?:#define |\w[\w: ]* )(\w+)(?=[ (\[\n])", re.MULTILINE)
# A layer's name in a comment and the compiler's own are matched whole, so that they stay.
_WORD = re.compile(r'[Ll]ayer "(?:\\.|[^"\\])*"|tinyde-hls|\b[A-Za-z]\w*')


def check_name(name: str) -> None:
    languages = {"SystemVerilog": SystemVerilogLexer(), "C++": CppLexer()}
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        fault = "is not a letter, and then letters and digits with single underscores between them"
    elif len(name) > LONGEST:
        fault = f"has {len(name)} characters, and the limit is {LONGEST}"
    elif name.lower() in _OURS:
        fault = "would collide with the names of a design that has none"
    elif keyword := [n for n, one in languages.items() if next(one.get_tokens(name))[0] in Keyword]:
        fault = f"is a keyword of {' and '.join(keyword)}"
    else:
        return
    raise InputError(f"{Flag.NAME} {name[: 2 * LONGEST]!r} {fault}. Give one such as jet_tagger.")


def own_name(name: str | None, word: str) -> str:
    """What a global identifier or a file is called in the design ``name``."""
    if name is None:
        return word
    prefix = name.upper() if word.isupper() else name
    first, rest = word[: len("tinyde")], word[len("tinyde") :]
    return prefix + rest if first.lower() == "tinyde" else f"{prefix}_{word}"


def rename(folder: Path, name: str, tables: Collection[str]) -> None:
    """Rewrites the sources and scripts in a new design folder, and renames their files."""
    cpp = "".join((folder / "hls" / file).read_text() for file in _GENERATED_CPP)
    declared = {*_GLOBAL.findall(cpp)}
    # The stand-ins for Vitis's headers are shared by all designs, as those are.
    paths = (path for path in folder.rglob("*") if path.parent.name != "without_vitis")
    for path in [*filter(Path.is_file, paths)]:
        if path.suffix in _TEXTS:
            words = declared if path.is_relative_to(folder / "hls") else tables
            path.write_text(_renamed(path.read_text(), name, words))
        path.rename(path.with_stem(_renamed(path.stem, name, tables)))


def _renamed(text: str, name: str, others: Collection[str]) -> str:
    def replacement(found: re.Match[str]) -> str:
        word = found[0]
        is_ours = word.partition("_")[0].lower() in _OURS and word not in _SHARED
        return own_name(name, word) if is_ours or word in others else word

    return _WORD.sub(replacement, text)
