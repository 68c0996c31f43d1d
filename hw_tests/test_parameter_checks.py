"""Each library module refuses parameters that it cannot honour, and says why."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tinyde_hls.backends.verilog import LIBRARY, TILED_LIBRARY
from tinyde_hls.errors import ToolError
from tinyde_hls.tools import toolchain, verilator, yosys

# For each $error in a module, in its order, the changes to the defaults that set it off.
BAD_PARAMETERS = {
    "tde_add": ["START=10"],
    "tde_add4": ["CARRY_START=0"],
    "tde_append": ["ITEMS=0", "OUT_BITS=7"],
    "tde_axi_lite": ["ADDRESS_BITS=1"],
    "tde_binary": ["LANES=0"],
    "tde_clamp": ["LANES=0"],
    "tde_class_head": ["FOLDS=0", "ITEMS=1 FOLDS=1", "OUT_BITS=23"],
    "tde_combine": ["ITEMS=0", "MULTIPLIES=1 FIRST_SHIFT=1"],
    "tde_control": ["WIDTH=0", "PIECES=5", "COUNTERS=5", "TABLES_OFFSET=148", "ADDRESS_BITS=7"],
    "tde_counter": ["COUNT=0", "BITS=1"],
    "tde_curve": ["X_BITS=0", "STEP_BITS=-1", "INPUT_BITS=4 STEP_BITS=0", "CYCLES=4"],
    "tde_delay": ["WIDTH=0"],
    "tde_digits": ["ITEMS=0", "DIGITS=2"],
    "tde_divide": ["DIVISOR=0", "X_BITS=2", "X_BITS=124"],
    "tde_dot": ["LANES=0", "LANES=3", "IN_LUTS=1", "BIPOLAR=1"],
    "tde_dsp": ["A_BITS=28", "SUM_BITS=49"],
    "tde_fetch": ["PERIOD=2"],
    "tde_fifo": ["DEPTH=1"],
    "tde_fork": ["WIDTH=0"],
    "tde_fraction_product": ["FRACTION_BITS=0"],
    "tde_gate": ["TERM_BITS=0"],
    "tde_gather": ["IN_WORDS=0", "WEIGHT_BITS=-1"],
    "tde_gaussian": ['QUANTILES=""'],
    "tde_gru": ["OUTPUTS=6"],
    "tde_gru_cell": ["STATE_BITS=17", "RECALLED_BITS=13"],
    "tde_horner": ["LANES=0", "IN_BITS=17"],
    "tde_last": ["COUNT=0"],
    "tde_loaded_table": ["ENTRIES=0", "FIRST=16777215"],
    "tde_lookup": ["ITEMS=0", "CURVE_INPUT_BITS=9"],
    "tde_lstm": ["OUTPUTS=2"],
    "tde_lstm_cell": ["STATE_BITS=0", "GATE_FRACTION_BITS=15"],
    "tde_multiply": ["A_BITS=0"],
    "tde_multiply_chain": ["XS=3", "FIELD_BITS=8"],
    "tde_multiply_luts": ["A_BITS=0", "B_BITS=1"],
    "tde_multiply_narrow": ["X_BITS=0", "X_BITS=3 W_BITS=3"],
    "tde_multiply_packed": ["XS=3", "PRODUCT_BITS=4"],
    "tde_multiply_piece": ["A_BITS=0"],
    "tde_narrow": ["LANES=0"],
    "tde_pick": ["STRIDE=0", "TAIL=4"],
    "tde_pool": ["OUT_BITS=9"],
    "tde_probe": ["ITEMS=0"],
    "tde_product": ["A_BITS=0", "CYCLES=6"],
    "tde_ram": ["DEPTH=1"],
    "tde_receive": ["ITEMS=0", "ITEMS=5"],
    "tde_recurrence": ["FOLDS=5", "NEW_CYCLES=7"],
    "tde_reduce": ["STEPS=0"],
    "tde_regression_head": ["ITEMS=0", "FRACTION_BITS=0"],
    "tde_reject": ["SLOT_BITS=0", "FIRST=5"],
    "tde_repeat": ["WIDTH=0"],
    "tde_rescale": [
        "LANES=0",
        "IN_LANES=3",
        "TABLE_ROWS=3",
        "PRODUCT_CYCLES=1",
        "FIXED_SCALE=4 PRODUCT_CYCLES=0",
        "LOW=256",
    ],
    "tde_rom": ["WIDTH=0"],
    "tde_rom_banks": ["DEPTH=1"],
    "tde_sample": ["LANES=0", "IN_LANES=3"],
    "tde_saturate": ["IN_BITS=0"],
    "tde_select": ["PARTS=0"],
    "tde_send": ["BEATS=0", "BEAT_BITS=48"],
    "tde_slice": ["BACKWARD=0"],
    "tde_slots": ["ITEMS=0", "BITS=33"],
    "tde_softmax": ["LANES=0"],
    "tde_spread": ["INPUT_BITS=23"],
    "tde_table": ["WIDTH=0"],
    "tde_taps": ["WIDTH=0"],
    "tde_tile_array": ["SUM_BITS=18"],
    "tde_tile_buffer": ["DEPTH=500"],
    "tde_tile_bursts": ["BYTES=12"],
    "tde_tile_chain": ["SPACING=17"],
    "tde_tile_curve": ["INPUT_BITS=33"],
    "tde_tile_delay": ["WIDTH=0"],
    "tde_tile_dot": ["BYTES=6"],
    "tde_tile_field": ["FIRST=63"],
    "tde_tile_finish": ["SKIP_BYTES=4", "SKIP_BYTES=0"],
    "tde_tile_frames": ["OUT_CODES=21"],
    "tde_tile_loader": ["PAGE_LOADS=1"],
    "tde_tile_loop": ["BITS=1"],
    "tde_tile_multiply": ["PIECES=0"],
    "tde_tile_positions": ["LANES=0"],
    "tde_tile_product": ["OTHER_BITS=7"],
    "tde_tile_registers": ["DESIGN_ID=-1"],
    "tde_tile_rescale": ["SHIFT_BITS=20"],
    "tde_tile_saturate": ["IN_BITS=31"],
    "tde_tile_shift": ["BITS=0"],
    "tde_tile_storer": ["DEPTH=200"],
    "tde_tile_taps": ["STEP_GAP=0"],
    "tde_tiled": ["BYTES=4", "LANES=9"],
    "tde_tree": ["ITEMS=0", 'OPERATION="avg"', "OUT_BITS=7", "CYCLES=4"],
    "tde_valid_delay": ["CYCLES=-1"],
    "tde_valve": ["PERIOD=1"],
    "tde_widen": ["LANES=0"],
    "tde_window": ["ROWS=0", "ROW_STRIDE=0", "TILE_COLUMNS=2"],
    "tde_with_total": ["LANES=0"],
}
SOURCES = sorted([*LIBRARY.iterdir(), *TILED_LIBRARY.iterdir()])


def write_parent(folder, cases):
    """A module with an instance uN for case N."""
    lines = ["module parent;"]
    for number, (module, changes) in enumerate(cases):
        bindings = ", ".join(".{}({})".format(*change.split("=")) for change in changes.split())
        lines.append(f"  {module} #({bindings}) u{number} ();")
    (folder / "parent.sv").write_text("\n".join([*lines, "endmodule\n"]))
    return folder / "parent.sv"


def test_every_module_has_a_check():
    assert [path.stem for path in SOURCES if "$error(" not in path.read_text()] == []


def test_each_check_fires(tmp_path):
    cases, expected = [], set()
    for path in SOURCES:
        reasons = re.findall(r'\$error\("(.+)"\);', path.read_text())
        assert len(BAD_PARAMETERS.get(path.stem, [])) == len(reasons), f"list {path.stem} above"
        for changes, reason in zip(BAD_PARAMETERS[path.stem], reasons, strict=True):
            expected.add((path.stem, reason))
            cases.append((path.stem, changes))
    command = [toolchain.require("verilator"), "--lint-only", "-Wno-lint", "--error-limit", "9999"]
    result = subprocess.run(
        [*command, "-y", LIBRARY, "-y", TILED_LIBRARY, write_parent(tmp_path, cases)],
        env=toolchain.environment(),
        capture_output=True,
        text=True,
    )
    assert expected - set(re.findall(r"USERERROR: .*/(\w+)\.sv:\S+ (.+)", result.stderr)) == set()


def test_a_check_stops_simulation_and_synthesis(tmp_path):
    parent = write_parent(tmp_path, [("tde_fork", "WIDTH=0")])
    sources = [parent, Path(shutil.copy(LIBRARY / "tde_fork.sv", tmp_path))]
    main, quiet = LIBRARY.parent / "sim" / "harness.cpp", "-Wno-lint"
    with pytest.raises(ToolError, match="WIDTH must be at least 1"):
        verilator.build(sources, "parent", main, tmp_path / "build", quiet, optimization="-O0")
    with pytest.raises(ToolError, match="WIDTH must be at least 1"):
        yosys.synthesize([source.name for source in sources], "parent", tmp_path)


def test_no_width_is_a_bare_number():
    bare = r"\[ *\d+:\d+\]|\+:\d\d+\]|\b\d\d+'[(hd]"
    assert [path.name for path in SOURCES if re.search(bare, path.read_text())] == []
