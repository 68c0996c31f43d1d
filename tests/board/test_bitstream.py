"""`bitstream`: one real build, and with stand-ins for the slow tools all that can go wrong."""

import hashlib
import json
import runpy
import shutil
from dataclasses import replace

import pytest
from board_simulation import build_board, netlist, powered
from measuring import equal_outputs
from networks import compile_module, inputs, random_ensemble
from rich.console import Console
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError, ToolError
from tinyde_hls.cli.main import main
from tinyde_hls.design.folder import open_design
from tinyde_hls.system import plan
from tinyde_hls.targets.boards import BOARDS
from tinyde_hls.tools import nextpnr, toolchain, yosys

BOARD = "ulx3s-85f"
X = inputs((2,))


def generated(folder, **options):
    def build():
        return nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.ReLU(), nn.Linear(2, 1))

    folder.mkdir(exist_ok=True)
    options = {"head": "values", "bits": 4} | options
    return compile_module(random_ensemble(build, X, 2), X, folder, **options)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("ecp5"), device="ecp5-85k", interval=200, clock=80)


@pytest.fixture
def design(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my 'design'; $(x) \"é\" [1]")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Tools:
    """LiteX is the real one."""

    def __init__(self):
        self.kernel_mhz, self.system_mhz = 200.0, 90.0
        self.usage = {"lut": 1, "ff": 1, "dsp": 1, "bram18": 1}
        self.while_routing = lambda: None

    def synthesize(self, sources, top, folder, family, netlist):
        netlist.write_text("{}")
        return self.usage

    def route(self, netlist, target, outputs):
        self.target = target
        self.while_routing()
        netlist.with_name("nextpnr.log").write_text("")
        rates = {"$glbnet$kernel_clk": self.kernel_mhz, "$glbnet$link_clk": self.system_mhz}
        return {net: nextpnr.Clock(rate, 0) for net, rate in rates.items()}

    def pack(self, configuration, bitstream):
        configuration.with_name(bitstream).write_text(str(self.kernel_mhz))


@pytest.fixture
def tools(monkeypatch):
    tools, require = Tools(), toolchain.require
    monkeypatch.setattr(toolchain, "require", lambda name: name == "yosys" or require(name))
    monkeypatch.setattr(yosys, "synthesize", tools.synthesize)
    monkeypatch.setattr(yosys, "flatten", lambda *_: None)
    monkeypatch.setattr(nextpnr, "route", tools.route)
    monkeypatch.setattr(nextpnr, "pack", tools.pack)
    return tools


def test_a_design_becomes_a_bitstream_that_meets_its_clock(design, tmp_path, capsys):
    assert main(["bitstream", str(design), "--board", BOARD]) == 0
    record = json.loads((design / "bitstream.json").read_text())
    assert record["format_version"] == 1 and record["ok"] and record["usage"]["dsp"] > 0
    assert record["clock_mhz"] >= record["wanted_mhz"] == record["running_mhz"] == 80
    assert record["system_mhz"] >= 50
    bit = (design / record["path"]).read_bytes()
    assert b"LFE5U-85F-6CABGA381" in bit[:100]
    assert hashlib.sha256(bit).hexdigest() == record["sha256"]
    log = (design / "bitstream/nextpnr.log").read_text()
    assert f"kernel_clk': {record['clock_mhz']:.2f} MHz (PASS at 80.00 MHz)" in log
    assert "openFPGALoader -b ulx3s" in capsys.readouterr().out

    # The whole netlist, with the bridge, gives the golden model's results at its serial pins.
    opened, board = open_design(design), BOARDS[BOARD]
    simulator = build_board(opened, board, netlist(opened, plan.TOP, tmp_path), tmp_path)
    driver = runpy.run_path(str(design / "host/tinyde_driver.py"))
    with (
        powered(simulator, opened, board.baud) as running,
        driver["SerialTransport"](running.port, timeout=120) as transport,
    ):
        found = driver["Kernel"](transport).predict(X[:8])
    assert len(set(found["mean"].flat)) > 1
    assert equal_outputs(found, tinyde_hls.predict(design, Dataset(X[:8])))


@pytest.mark.parametrize(
    ("clock", "rate", "fault"),
    [("kernel_mhz", 79.9, "kernel misses 80 MHz"), ("system_mhz", 49.9, "system misses")],
)
def test_a_missed_clock_exits_with_1(design, tools, capsys, clock, rate, fault):
    setattr(tools, clock, rate)
    assert main(["bitstream", str(design), "--board", BOARD]) == 1
    record = json.loads((design / "bitstream.json").read_text())
    assert not record["ok"] and record["clock_mhz"] == tools.kernel_mhz
    assert fault in (shown := capsys.readouterr().out) and "openFPGALoader" not in shown


def test_a_design_without_a_device_or_a_clock_gets_advice_and_a_clock_it_meets(tmp_path, tools):
    folder = generated(tmp_path)
    assert tinyde_hls.bitstream(folder, board=BOARD).running_mhz == 50
    tools.kernel_mhz = 40
    result = tinyde_hls.bitstream(folder, board=BOARD)
    assert result.ok and result.wanted_mhz is None and 33 < result.running_mhz <= 34
    assert "--device ecp5-85k --interval" in result.summary()


def test_a_tiled_design_is_not_advised_the_interval_of_a_faster_memory(tmp_path, tools):
    result = tinyde_hls.bitstream(generated(tmp_path, style="tiled"), board=BOARD)
    assert "With --device ecp5-85k, it would" in result.summary()


def test_a_clock_that_the_pll_cannot_make_is_rounded_down_but_still_to_be_met(design, tools):
    edit(design / "design.json", clock_mhz=101)
    tools.kernel_mhz = 100.5
    result = tinyde_hls.bitstream(design, board=BOARD)
    assert result.running_mhz == 100 and not result.ok


def test_a_failure_keeps_the_earlier_bitstream(design, tools):
    tinyde_hls.bitstream(design, board=BOARD)
    before, tools.kernel_mhz = files(design), 150

    def fail():
        raise ToolError("no route")

    tools.while_routing = fail
    assert main(["bitstream", str(design), "--board", BOARD]) == 1
    tools.usage = tools.usage | {"dsp": 157}
    with pytest.raises(InputError, match="With its system, the design needs 157 DSPs"):
        tinyde_hls.bitstream(design, board=BOARD)
    assert files(design) == before


def test_generate_removes_the_bitstream_and_keeps_the_users_files(design, original, tools):
    model = original.with_name("model.pt")
    tinyde_hls.bitstream(design, board=BOARD)
    (design / "bitstream/notes.txt").write_text("mine")
    identity = json.loads((design / "host/interface.json").read_text())["hardware_id"]
    tools.while_routing = lambda: tinyde_hls.generate(model, design, bits=5)
    with pytest.raises(InputError, match="changed during the build"):
        tinyde_hls.bitstream(design, board=BOARD)
    assert [path.name for path in design.glob("bitstream*/*")] == ["notes.txt"]
    assert not (design / "bitstream.json").exists()
    assert json.loads((design / "host/interface.json").read_text())["hardware_id"] != identity


def test_a_board_is_one_record(design, tools, monkeypatch):
    small = replace(
        BOARDS[BOARD],
        name="ulx3s-25f",
        device="ecp5,lut=24288,dsp=28,bram18=56",
        part="--25k --package CABGA381 --speed 6",
        platform_options={"device": "LFE5U-25F"},
    )
    monkeypatch.setitem(BOARDS, small.name, small)
    assert tinyde_hls.bitstream(design, board=small.name).ok and "--25k" in tools.target
    assert "LFE5U-25F" in (design / "bitstream/system.v").read_text()


def test_what_cannot_be_built_is_refused_before_any_tool_runs(design, tmp_path, monkeypatch):
    def refused(folder, cause, board=BOARD):
        before = files(folder)
        with pytest.raises(InputError, match=cause):
            tinyde_hls.bitstream(folder, board=board)
        assert files(folder) == before

    monkeypatch.setattr(toolchain, "run", None)
    refused(design, "no --board 'pynq-z2'. Use one of ulx3s-85f", "pynq-z2")
    refused(tmp_path / "nothing", "does not exist")
    refused(generated(tmp_path / "a", device="pynq-z2"), "family.* --device ecp5-85k")
    refused(generated(tmp_path / "b", part="xc7a35tcpg236-1"), "family.* --device ecp5-85k")

    tiled = generated(tmp_path / "c", style="tiled")
    memory = json.loads((tiled / "design.json").read_text())["memory"]
    edit(tiled / "design.json", memory=memory | {"size": 40 << 20})
    refused(tiled, "41,943,040 bytes of DRAM")

    monkeypatch.setattr(plan, "find_spec", lambda name: None)
    refused(design, r"pip install '\.\[bitstream\]'")
    (design / "bitstream").write_text("mine")
    refused(design, "is not a folder")
    interface = json.loads((design / "host/interface.json").read_text())
    del interface["hardware_id"]  # as in earlier releases
    (design / "host/interface.json").write_text(json.dumps(interface))
    refused(design, "no serial transport. Generate the design again")
    edit(design / "design.json", clock_mhz=500)
    refused(design, "--clock 500, and ulx3s-85f takes 5 to 400 MHz")
    edit(design / "design.json", estimate={"lut": 1, "ff": 1, "dsp": 1, "bram18": 209})
    refused(design, "209 BRAM18s, and ulx3s-85f has 208.* --device ecp5-85k")


def test_the_doctor_tells_of_the_extra_and_does_not_need_it(monkeypatch):
    monkeypatch.setattr(plan, "find_spec", lambda name: None)
    console, diagnosis = Console(width=200, record=True), tinyde_hls.doctor()
    console.print(diagnosis.table())
    assert "LiteX" not in [tool.name for tool in diagnosis.tools]
    assert "optional" in (shown := console.export_text()) and ".[bitstream]" in shown
