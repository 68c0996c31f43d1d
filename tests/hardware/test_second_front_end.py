"""slang, which keeps to the standard more strictly than Verilator and Yosys, reads all Verilog."""

import pytest
from networks import bayesian_checkpoint, inputs, small_mlp
from pyslang import DiagnosticEngine
from pyslang.driver import Driver

import tinyde_hls
from tinyde_hls.backends.verilog import LIBRARY, TILED_LIBRARY
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.rtl_sources import rtl_sources

FILES = [*sorted(LIBRARY.glob("*.sv")), *sorted(TILED_LIBRARY.glob("*.sv"))]


def complaints(sources, *options):
    """slang's errors and default warnings, as text."""
    driver = Driver()
    driver.addStandardArgs()
    # The library shifts all bits out of a value on purpose: that is 0, where a select is illegal.
    words = ["slang", "--single-unit", "-Wno-shift-count-overflow", *options, *sources]
    assert driver.parseCommandLine(" ".join(f'"{word}"' for word in words))
    assert driver.processOptions() and driver.parseAllSources()
    compilation = driver.createCompilation()
    found = [
        one
        for one in compilation.getAllDiagnostics()
        if driver.diagEngine.getSeverity(one.code, one.location).name != "Ignored"
    ]
    return DiagnosticEngine.reportAll(driver.sourceManager, found)


def test_every_library_module_elaborates_alone():
    assert complaints(FILES, *(f"--top={path.stem}" for path in FILES)) == ""


def test_designs_of_every_style_elaborate_together(cnn_checkpoint, tmp_path):
    noisy = bayesian_checkpoint(small_mlp, inputs((5,)), tmp_path, samples=2, head="values")
    cases = {
        "folded": (cnn_checkpoint, {"reloadable": True, "coverage": 0.9, "clock": 200}),
        "lattice": (noisy, {"device": "ecp5-85k", "interval": 100}),
        "unrolled": (noisy, {"style": "unrolled"}),
        "tiled": (noisy, {"style": "tiled"}),
    }
    sources = []
    for name, (model, options) in cases.items():
        folder = tinyde_hls.generate(model, tmp_path / name, name=name, **options).path
        sources += rtl_sources(open_design(folder))
    assert complaints(sources, "-DTDE_TRACE", *(f"--top={name}_top" for name in cases)) == ""


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("assign y = late; logic late;", "before its declaration"),
        ("tde_fifo #(.DEPTH(1)) u ();", "DEPTH must be at least 2"),
        ("logic [3:0] x; assign y = x[4];", "cannot refer to element 4"),
    ],
)
def test_slang_finds_a_fault(tmp_path, body, complaint):
    (tmp_path / "top.sv").write_text(f"module top(output logic y); {body} endmodule\n")
    assert complaint in complaints([*FILES, tmp_path / "top.sv"], "--top=top")
