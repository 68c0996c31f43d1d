"""What holds for every file of the Verilog library."""

import importlib
import re
from pathlib import Path

import pytest

from tinyde_hls import templates

LIBRARY = Path(templates.__file__).parent / "verilog" / "lib"
MODULES = sorted(path.stem for path in LIBRARY.iterdir())
WITHOUT_A_BENCH = {
    "tde_probe",  # has no outputs; it writes the traces that `verify` compares
    "tde_dsp",  # is one link of tde_multiply_chain, whose bench has both its forms
    "tde_axi_lite",  # is tde_control's port, and that module's bench stalls all its channels
    "tde_fetch",  # is a part of the line buffers: their benches stall it, and designs run it free
    "tde_rom_banks",  # has no clock; tde_rom's bench reads every row of one bank and of three
    "tde_recurrence",  # is a loop only with its cells, as in tde_lstm's and tde_gru's benches
}


@pytest.mark.parametrize("module", MODULES)
def test_the_module_lints_alone(lint, module):
    lint(module)


def test_every_module_has_a_bench_case():
    benched = set()
    for path in Path(__file__).parent.glob("test_*.py"):
        tests = vars(importlib.import_module(f"tinyde_hls.hw_tests.{path.stem}"))
        for name, test in tests.items():
            if name.startswith("test_"):
                marks = getattr(test, "pytestmark", [])
                benched |= {mark.args[0] for mark in marks if mark.name == "module"}
    assert benched - {"tde_tile_array"} == set(MODULES) - WITHOUT_A_BENCH


def test_no_unary_operator_stands_before_a_size_cast():
    """Yosys applies it to the size, and so makes +x of -Bits'(x). Simulators do not."""
    misread = re.compile(r"([~!]|[(,=?:{<>+*&|^]\s*[-&|^])[\w$]+'\(")
    assert misread.search(".c(-Bits'(x))") and not misread.search("y = a - Bits'(x) | Bits'(-x)")
    sources = [path for path in LIBRARY.parent.rglob("*.sv*") if misread.search(path.read_text())]
    assert sources == []
