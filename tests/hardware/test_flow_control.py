"""The structure of the handshakes, in Yosys's netlist."""

import json
from collections import defaultdict
from dataclasses import replace
from graphlib import TopologicalSorter

import pytest
from networks import FanOut, LastState, Residual, compile_module, inputs, random_ensemble, small_mlp
from torch import nn

from tinyde_hls.backends.verilog import write_verilog
from tinyde_hls.design.folder import open_design
from tinyde_hls.kernels.common.recurrence import LoopUnit
from tinyde_hls.kernels.common.unit import Handshake, Valved
from tinyde_hls.schedule import flow_control
from tinyde_hls.schedule.plan import plan
from tinyde_hls.targets.devices import DEVICES
from tinyde_hls.tools import toolchain

PORTS = "ports"


class Square(nn.Module):
    def forward(self, x):
        return x * x


def branching():
    skip = Residual(nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2))
    pools = nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(1)
    return nn.Sequential(skip, Square(), *pools, nn.Flatten(), nn.Linear(2, 4), FanOut())


def recurrent():
    return nn.Sequential(LastState(batch_first=True), nn.BatchNorm1d(4), nn.Linear(4, 1))


# The network, its input, and the options of `generate` and of `plan`.
DESIGNS = {
    "xc7": (branching, (2, 4, 4), {"reloadable": True}, {"interval": 600, "all_outputs": True}),
    "xcup": (small_mlp, (5,), {"head": "values"}, {"unrolled": True, "device": DEVICES["kv260"]}),
    "ecp5": (recurrent, (3, 3), {"head": "values"}, {"device": DEVICES["ecp5-85k"], "lanes": 1}),
}


def schedule_of(family, folder):
    build, shape, options, folding = DESIGNS[family]
    x = inputs(shape, 16)
    design = compile_module(random_ensemble(build, x, 2), x, folder, **options)
    schedule = plan(open_design(design).graph, **folding)
    assert schedule.family.name == family
    return schedule


def netlists(schedule, folder):
    """As written, when each cell's name has its stage's; and with the constants propagated."""
    write_verilog(schedule, folder)
    script = "hierarchy -top tinyde_top; proc -noopt; flatten; json -o 0; opt_expr -fine; json -o 1"
    sources = (folder / "files.f").read_text().split()
    reading = "-f", "verilog -defer -sv -DTDE_INFER_DSPS", *sources
    toolchain.run([toolchain.require("yosys"), "-q", "-p", script, *reading], cwd=folder, what="")
    return [json.loads((folder / n).read_text())["modules"]["tinyde_top"] for n in "01"]


def most_stages_passed(top, schedule):
    """The longest list of stages that one combinational path both enters and leaves."""
    stages = {f"u_{stage.name}" for stage in schedule.stages}
    owners, drivers, reads = {PORTS: PORTS}, {}, defaultdict(set)

    def add(cell, sources, *, is_logic):
        """A register is two nodes: one that ends paths, and one that starts them."""
        end = cell if is_logic else (cell, "end")
        owners[end], reads[end] = owners[cell], sources

    def bits(ports, directions, wanted):
        return {b for name in ports if directions[name] == wanted for b in ports[name]}

    ports = {name: port["bits"] for name, port in top["ports"].items()}
    directions = {name: port["direction"] for name, port in top["ports"].items()}
    drivers |= dict.fromkeys(bits(ports, directions, "input"), PORTS)
    add(PORTS, bits(ports, directions, "output"), is_logic=False)
    for name, cell in top["cells"].items():
        owners[name] = name.removeprefix("$flatten\\").partition(".")[0]
        wiring = cell["connections"], cell.get("port_directions", {})
        drivers |= dict.fromkeys(bits(*wiring, "output"), name)
        add(name, bits(*wiring, "input"), is_logic="dff" not in cell["type"])
    before = {node: {drivers[b] for b in found if b in drivers} for node, found in reads.items()}
    entered, most = defaultdict(list), []
    for node in TopologicalSorter(before).static_order():
        for source in before.get(node, ()):
            way = entered[source]
            if owners[source] != owners[node]:
                most = max(most, way, key=len)
                way = way + [owners[node]] * (owners[node] in stages)
            entered[node] = max(entered[node], way, key=len)
    return most


def stalling(top, schedule):
    """The pipelines of several registers whose enable is not the constant 1."""
    enables = []
    for stage in schedule.stages:
        unit = stage.kernel
        if isinstance(unit, Valved) or unit.handshake is Handshake.JOINING:
            enables.append(f"u_{stage.name}.advance")
        if isinstance(unit, LoopUnit):
            enables.append(f"u_{stage.name}.u_loop.u_dot.in_ready")
        if unit.handshake is Handshake.PIPELINE and unit.latency > 1:
            enables.append(f"u_{stage.name}.in_ready")
    assert enables
    return [net for net in enables if top["netnames"][net]["bits"] != ["1"]]


@pytest.mark.parametrize("family", DESIGNS)
def test_no_path_passes_through_two_stages_and_no_pipeline_stalls(family, tmp_path):
    schedule = schedule_of(family, tmp_path)
    written, simplified = netlists(schedule, tmp_path / "rtl")
    assert len(most_stages_passed(written, schedule)) == 1
    assert stalling(simplified, schedule) == []


def test_plain_wiring_fails_both_checks(tmp_path, monkeypatch):
    monkeypatch.setattr(flow_control, "find_chains", lambda _: [])
    schedule = replace(schedule_of("xcup", tmp_path), slices={})
    written, simplified = netlists(schedule, tmp_path / "rtl")
    assert len(most_stages_passed(written, schedule)) > 5
    assert len(stalling(simplified, schedule)) > 2
