"""Designs with names of their own share a Verilog project and a C++ program."""

import re
import shutil
from itertools import combinations

import numpy as np
import pytest
from networks import bayesian_checkpoint, compile_module, inputs, random_ensemble, small_mlp
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.backends import hls
from tinyde_hls.backends.naming import check_name
from tinyde_hls.backends.rendering import TEMPLATES
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.tools import toolchain, verilator
from tinyde_hls.verification.dataflow import instrumented

X = inputs((5,))
TOOLS_MACROS = {"AP_INT_MAX_W", "YOSYS"}  # named by Vitis and by Yosys
SWITCHES = {"TDE_TRACE", "TDE_INFER_DSPS", "SYNTHESIS"}  # set from outside, for all designs
OPTIONS = {
    "jet": {"reloadable": True, "coverage": 0.9, "interval": 100},
    "Fast2": {"style": "unrolled"},
    "jet_tiled": {"style": "tiled", "device": "pynq-z2,dsp=64"},
    None: {"device": "ecp5-85k", "interval": 100},  # which defines a macro
}


@pytest.fixture(scope="module")
def designs(tmp_path_factory):
    """Of unlike weights, but with the same layers, whose names would clash."""
    made = {}
    for seed, (name, options) in enumerate(OPTIONS.items()):
        module, folder = random_ensemble(small_mlp, X, 2, seed=seed), tmp_path_factory.mktemp("d")
        made[name] = compile_module(module, X, folder, head="values", name=name, **options)
    model = bayesian_checkpoint(small_mlp, X, folder, samples=2, head="values")
    options = {"name": "noisy", "device": "ecp5-85k", "interval": 100}
    made["noisy"] = tinyde_hls.generate(model, folder / "noisy", **options).path
    return {name: open_design(folder) for name, folder in made.items()}


@pytest.mark.parametrize("name", ["jet", "jet_tiled"])
def test_a_named_design_passes_verify(designs, name):
    checks = tinyde_hls.verify(designs[name].path).checks
    assert designs[name].top == f"{name}_top"
    assert {"no deadlock", "host driver"} <= {check.name for check in checks}
    assert [check for check in checks if check.failure] == []


def test_the_dataflow_model_still_finds_a_named_design_s_processes(designs):
    kernel = (designs["jet"].path / "hls/kernel.cpp").read_text()
    model = instrumented(kernel, "kernel.cpp")
    assert model.count("dataflow::start(") == len(re.findall(r"_config.*>\(", kernel)) > 5
    assert not re.search(r"::Link \w+;", model)


def global_names(design):
    """Modules, macros and files, but for the switches and the stand-ins for Vitis."""
    files = [*design.path.glob("rtl/*"), *design.path.glob("vivado/*.v")]
    files += [*design.path.glob("*.core"), *design.path.glob("host/*.h")]
    headers = [path for path in design.path.glob("hls/**/*.h") if "without_vitis" not in path.parts]
    text = "".join(path.read_text() for path in files + headers)
    words = re.findall(r"^(?:module|package|[`#]define|`ifn?def) (\w+)", text, re.MULTILINE)
    assert not SWITCHES & {*re.findall(r"[`#]define (\w+)", text)}
    shared = {"files.f", *SWITCHES, *TOOLS_MACROS}
    return {*words, *(path.name for path in files)} - shared


def test_no_two_designs_have_a_name_in_common(designs):
    for first, second in combinations(designs.values(), 2):
        assert global_names(first) & global_names(second) == set()
    assert {"JET_TOP", "JET_DESIGN_ID", "jet_ip", "jet.core"} <= global_names(designs["jet"])


def test_every_library_name_is_of_a_kind_that_is_renamed():
    folders = ("verilog/lib", "verilog/tiled", "hls/lib", "hls/tiled")
    text = "".join(path.read_text() for name in folders for path in (TEMPLATES / name).iterdir())
    declared = r"^\s*(?:module|package|interface|[`#]define|`ifn?def|`elsif) (\w+)"
    words = set(re.findall(declared, text, re.MULTILINE))
    assert {word for word in words if not word.lower().startswith("tde_")} == TOOLS_MACROS


def test_all_designs_link_into_one_program_and_give_their_own_results(designs, tmp_path):
    """As one translation unit, in which any shared symbol, type or macro is an error."""
    lines = [f'#include "{one.path}/hls/kernel.cpp"' for one in designs.values()]
    for number, one in enumerate(designs.values()):
        bench = (one.path / "hls/testbench.cpp").read_text()
        bench = re.sub('#include "kernel.h"', f"namespace bench{number} {{", bench)
        lines.append(f"{bench}}}")
    lines.append("#include <unistd.h>\nint main(int argc, char** argv) { int failed = 0;")
    for number, one in enumerate(designs.values()):
        lines.append(f'failed |= chdir("{one.path}/hls") || bench{number}::main(argc, argv);')
    (tmp_path / "all.cpp").write_text("\n".join([*lines, "return failed; }"]))
    folders = [designs[None].path / "hls/without_vitis", toolchain.hls_include_dir()]
    command = [toolchain.require("g++"), "-std=c++14", "-Werror", "all.cpp"]
    command += [f"-isystem{folder}" for folder in folders]
    toolchain.run(command, cwd=tmp_path, what="g++")
    said = toolchain.run([tmp_path / "a.out"], cwd=tmp_path, what="The program").stdout
    assert said.count("8 results equal the golden model's") == len(designs)


BENCH = """
  logic [{x}-1:0] x{n}[{frames}];
  logic [{y}-1:0] y{n}[{results}], data{n};
  int sent{n} = 0, taken{n} = 0;
  logic ready{n}, valid{n};
  initial begin $readmemh("input{n}.hex", x{n}); $readmemh("expected{n}.hex", y{n}); end
  {top} u{n} (
      .ap_clk(clk), .ap_rst_n(cycle > 1), .x_TVALID(cycle > 2 && sent{n} < {frames}),
      .x_TREADY(ready{n}), .x_TDATA(x{n}[sent{n}]), .x_TLAST((sent{n} + 1) % {beats} == 0),
      .y_TVALID(valid{n}), .y_TREADY(1'b1), .y_TDATA(data{n}));
  always @(posedge clk) if (cycle > 2) begin
    if (ready{n} && sent{n} < {frames}) sent{n} <= sent{n} + 1;
    if (valid{n} && data{n} == y{n}[taken{n}]) taken{n} <= taken{n} + 1;
  end
  final if (taken{n} == {results}) $display("{top} is right");
"""
MAIN = """#include "Vtop.h"
int main() { Vtop top; for (int i = 0; i < 8000; ++i) top.clk ^= 1, top.eval(); top.final(); }
"""


def test_all_designs_share_a_folder_and_a_top_and_give_their_own_results(designs, tmp_path):
    on_chip = [one for one in designs.values() if not one.external]  # this top has no memory
    top = "module both(input wire clk); int cycle = 0; always @(posedge clk) cycle <= cycle + 1;"
    sources = []
    for n, one in enumerate(on_chip):
        shutil.copytree(one.path / "rtl", tmp_path, dirs_exist_ok=True)
        sources += [tmp_path / path.name for path in rtl_sources(one, with_probe=False)]
        x, y = one.input_port, one.output_port
        for name, port in (("input", x), ("expected", y)):
            beats = np.fromfile(one.path / f"hls/{name}.bin", np.uint8).reshape(-1, port.beat_bytes)
            np.savetxt(tmp_path / f"{name}{n}.hex", beats[:, ::-1], "%02x", "")
        sizes = {"x": x.beat_bits, "y": y.beat_bits, "frames": 8 * x.beats, "results": 8 * y.beats}
        top += BENCH.format(n=n, top=one.top, beats=x.beats, **sizes)
    (tmp_path / "both.sv").write_text(f"{top}endmodule\n")
    (tmp_path / "main.cpp").write_text(MAIN)
    program = verilator.build(
        [*sources, tmp_path / "both.sv"],
        "both",
        tmp_path / "main.cpp",
        tmp_path / "build",
        "-Werror-MODDUP",
        optimization="-O0",
    )
    said = toolchain.run([program], cwd=tmp_path, what="The simulation").stdout
    assert set(said.splitlines()) == {f"{one.top} is right" for one in on_chip}


def test_the_other_commands_open_a_named_design(designs, tmp_path):
    folder, data = designs["jet"].path, Dataset(X, X[:, :2])
    image = tinyde_hls.retune(folder, folder / "model.pt", tmp_path / "tables.bin").path
    assert tinyde_hls.predict(folder, data, tables=image)["mean"].shape == (64, 2)
    tinyde_hls.report(folder, data)
    assert (folder / "report.html").is_file()


def test_a_large_table_s_file_has_the_name_too(designs, tmp_path, monkeypatch):
    monkeypatch.setattr(hls, "MAX_INLINE_ENTRIES", 8)
    folder = tinyde_hls.generate(designs[None].path / "model.pt", tmp_path, name="big").path / "hls"
    read = set(re.findall(r'"tables/(big_\w+\.inc)"', (folder / "tables.h").read_text()))
    assert read == {path.name for path in folder.glob("tables/*")} != set()


def test_the_scripts_name_only_the_design_s_own_files_and_modules(designs):
    design = designs["jet"]
    verilator.lint([*rtl_sources(design), design.path / "vivado/jet_ip.v"], "jet_ip", "-DTDE_TRACE")
    scripts = [*design.path.glob("*/*.tcl"), *design.path.glob("*/*.cfg"), design.path / "jet.core"]
    text = "".join(path.read_text() for path in scripts)
    files = {path.name for path in design.path.rglob("*")}
    assert set(re.findall(r"\w+\.(?:sv|v|mem)\b", text)) <= files
    assert set(re.findall(r"(?i)\btinyde[\w-]*", text)) == {"tinyde-hls", "TINYDE_BOARD_FILES"}
    assert all(word in text for word in ("set_top jet_top", ":jet_top:", "::jet:", "jet.bit"))


def test_synth_s_switch_for_another_family_keeps_its_name(designs, tmp_path):
    tinyde_hls.generate(designs[None].path / "model.pt", tmp_path, name="a", device="kv260")
    defines = (tmp_path / "rtl/a_defines.sv").read_text()
    assert "`ifndef TDE_INFER_DSPS" in defines and "`define A_TDE_DSP48E2" in defines


def test_a_layer_s_name_stays_as_it_is(tmp_path):
    def build():
        layers = nn.Sequential()
        layers.add_module("tde_dot", nn.Linear(5, 2))
        return layers.append(nn.BatchNorm1d(2))

    folder = compile_module(random_ensemble(build, X, 2), X, tmp_path, name="a")
    assert 'tde_dot", dot' in (folder / "rtl/a_top.sv").read_text().replace("a_tde_dot", "")
    compile_module(random_ensemble(build, X, 2), X, tmp_path)
    assert not [*folder.rglob("a[_.]*")]


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *((name, "is not a letter") for name in ("", "2jet", "my-net", "_a", "a__b", "a_", "jét")),
        ("jet\n", "is not a letter"),
        ("module", "keyword of SystemVerilog"),
        ("namespace", r"keyword of C\+\+"),
        ("int", r"keyword of SystemVerilog and C\+\+"),
        ("a" * 33, "limit is 32"),
        ("TinyDE", "would collide"),
        ("tde", "would collide"),
    ],
)
def test_a_bad_name_is_refused_before_the_model_is_read(tmp_path, name, fault):
    with pytest.raises(InputError, match=f"--name .*{fault}"):
        tinyde_hls.generate(tmp_path / "missing.pt", tmp_path / "build", name=name)


def test_a_name_may_start_with_a_keyword():
    for name in ("int8_net", "input_stage", "module2", "tde_a", "a" * 32):
        check_name(name)
