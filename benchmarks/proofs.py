"""Proves the stream and bus modules for all time, at larger parameters than the tests do.

    python benchmarks/proofs.py

hw_tests/proofs/prove_NAME.sv has the properties of tde_NAME. Yosys makes a circuit of them, and
ABC's `pdr` finds an invariant that implies them all, or a trace that breaks one.
"""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from tinyde_hls import hw_tests
from tinyde_hls.backends.verilog import library_closure, library_file
from tinyde_hls.tools import toolchain

PROPERTIES = Path(hw_tests.__file__).with_name("proofs")
LARGER: list[tuple[str, dict[str, int]]] = [
    ("fifo", {"DEPTH": 8}),
    ("fifo", {"DEPTH": 7, "IN_BLOCK": 1}),
    ("fifo", {"DEPTH": 7, "SLACK": 4, "FALLS_THROUGH": 1}),
    ("valve", {"GROUP": 5, "PERIOD": 24}),
    ("fork", {"WIDTH": 32}),
    ("slice", {"WIDTH": 32}),
    ("widen", {"LANES": 3, "LANE_BITS": 2, "RATIO": 8}),
    ("narrow", {"LANES": 3, "LANE_BITS": 2, "RATIO": 8}),
    ("receive", {"ITEMS": 2, "BITS": 4, "BEATS": 8}),
    ("send", {"BEATS": 8}),
    ("axi_lite", {"ADDRESS_BITS": 12}),
]

_HELPERS = ("any_reset.sv", "any_source.sv", "checked_stream.sv")
_SECONDS = 600
# A RAM's Verilog gives the old word in the cycle that writes it. Its contract promises nothing.
_COLLISION = {
    "tde_ram.sv": ("<= words[read_at]", "<= write && write_at == read_at ? 'x : words[read_at]")
}
_CIRCUIT = "delete -output; techmap; opt_clean; dffunmap; aigmap; opt_clean; write_aiger -zinit"

Edits = Mapping[str, tuple[str, str]]  # for a file, some of its text and what replaces that


def faults(module: str, parameters: Mapping[str, int], bugs: Edits | None = None) -> list[str]:
    """The assertions that fail, or else the covers that are never reached. Empty for a proof."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(PROPERTIES, Path(scratch, "proof")))
        _write_circuits(folder, module, parameters, bugs or {})
        failing = [name for name, has_trace in _solve(folder, "asserts").items() if has_trace]
        covers = {} if failing else _solve(folder, "covers")
    return failing + [f"never {name}" for name, has_trace in covers.items() if not has_trace]


def _write_circuits(folder: Path, module: str, parameters: Mapping[str, int], bugs: Edits) -> None:
    top, own = f"prove_{module}", f"tde_{module}.sv"
    library = [own, *library_closure(library_file(own).read_text())]
    for name in library:
        shutil.copy(library_file(name), folder)
    for name, (old, new) in {**(_COLLISION if "tde_ram.sv" in library else {}), **bugs}.items():
        text = (folder / name).read_text()
        if old not in text:
            raise LookupError(f"{name} no longer has the text {old!r}")
        (folder / name).write_text(text.replace(old, new))
    values = "".join(f"chparam -set {name} {value} {top}; " for name, value in parameters.items())
    script = [
        f"read_verilog -formal -sv -defer {' '.join([*library, *_HELPERS, top])}.sv",
        f"{values}hierarchy -check -top {top}",
        # What is undefined or undriven takes any value, in every cycle.
        "proc; flatten; memory_collect; memory_map; setundef -undriven -anyseq; chformal -lower",
        "select -assert-none t:$assume",
        "design -save both",
        f"chformal -cover -remove; {_CIRCUIT} -ywmap asserts.json asserts.aig",
        "design -load both",
        "chformal -assert -remove; techmap -map cover_as_assert.v",
        f"{_CIRCUIT} -ywmap covers.json covers.aig",
    ]
    command = [toolchain.require("yosys"), "-q", "-p", "; ".join(script)]
    toolchain.run(command, cwd=folder, what="Yosys")


def _solve(folder: Path, circuit: str) -> dict[str, bool]:
    """For each property, whether any trace from power-up, however long, trips it."""
    abc = toolchain.require("yosys").resolve().with_name("yosys-abc")
    script = f"read {circuit}.aig; strash; scorr; pdr -a -T {_SECONDS}"
    said = toolchain.run([abc, "-c", script], cwd=folder, what="ABC").stdout
    names = json.loads((folder / f"{circuit}.json").read_text())["asserts"]
    found = {int(number) for number in re.findall(r"Output +(\d+) .*was .*asserted", said)}
    if f"Proved = {len(names) - len(found)}. Disproved = {len(found)}. Undecided = 0" not in said:
        raise TimeoutError(said)
    return {".".join(path).replace("\\", ""): n in found for n, path in enumerate(names)}


if __name__ == "__main__":
    for case in LARGER:
        start = time.monotonic()
        if wrong := faults(*case):
            raise SystemExit(f"{case}: {', '.join(wrong)}")
        print(*case, f"proved in {time.monotonic() - start:.0f} s", flush=True)
