import re
from collections import OrderedDict
from dataclasses import astuple

import pytest
from networks import compile_module, inputs, random_ensemble, small_cnn, small_mlp
from torch import nn

import tinyde_hls
from tinyde_hls import InputError
from tinyde_hls.design.folder import open_design
from tinyde_hls.kernels.adders import Adders
from tinyde_hls.kernels.common.unit import Stores
from tinyde_hls.kernels.dot import DotUnit
from tinyde_hls.kernels.rescale import RescaleUnit
from tinyde_hls.schedule.area import design_area
from tinyde_hls.schedule.latency import estimate_latencies
from tinyde_hls.schedule.plan import plan
from tinyde_hls.schedule.unrolled import style as unrolled
from tinyde_hls.targets.devices import parse_device


def graph_of(build, shape, folder, members=4, **options):
    x = inputs(shape)
    return open_design(
        compile_module(random_ensemble(build, x, members), x, folder, **options)
    ).graph


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return graph_of(small_cnn, (2, 9, 8), tmp_path_factory.mktemp("devices"))


def fitted(graph, device, **options):
    return plan(graph, device=parse_device(device), **options)


def kernels(schedule, kind):
    return [stage.kernel for stage in schedule.stages if isinstance(stage.kernel, kind)]


@pytest.mark.parametrize(
    "text", ["pynq-z2,dsp=90", " PYNQ_Z2; DSPs = 90 ", "xc7 bram18=280 lut=53200 dsp=90,"]
)
def test_a_budget_may_be_typed_in_several_ways(text):
    device = parse_device(text)
    assert (device.family.name, astuple(device.budget)) == ("xc7", (53_200, 106_400, 90, 280))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pynq-z3", "'pynq-z3' is no device"),
        ("", "'' is no device"),
        ("xc7,lut=9000", "no limit for bram18 or dsp"),
        ("kv260,dsp=-1", "'dsp=-1' is not"),
        ("kv260,dsp=1,dsp=2", "'dsp=2' is not"),
        ("kv260,lut=20,000", "'000' is not"),
    ],
)
def test_a_bad_budget_names_the_cause(text, cause):
    with pytest.raises(InputError, match=re.escape(cause) + ".*kv260"):
        parse_device(text)


def test_a_larger_budget_gives_a_faster_design_that_still_fits(graph):
    intervals = []
    for lut, dsp in [(8_000, 20), (14_000, 40), (53_200, 220)]:
        schedule = fitted(graph, f"pynq-z2,lut={lut},dsp={dsp}")
        area = design_area(schedule)
        assert area.lut <= lut and area.dsp <= dsp
        intervals.append(schedule.interval)
    assert intervals[0] > intervals[1] > intervals[2]


def test_multipliers_move_to_luts_only_when_the_dsps_run_out(graph):
    for dsp, in_luts in [(999, False), (45, True)]:
        schedule = fitted(graph, f"pynq-z2,dsp={dsp}", interval=150)
        assert any(unit.in_luts for unit in kernels(schedule, DotUnit)) == in_luts
        assert schedule.interval <= 150 and design_area(schedule).dsp <= dsp


def test_memories_move_to_blocks_when_those_are_plentiful(graph):
    few, many = (
        fitted(graph, f"xc7,lut=20000,dsp=90,bram18={n}", interval=2000) for n in (10, 2000)
    )
    assert not any(kernel.in_block for kernel in kernels(few, Stores))
    assert any(kernel.in_block for kernel in kernels(many, Stores))


def test_if_nothing_fits_the_message_gives_a_budget_that_does(graph):
    wanted = (
        r"No design fits .* DSPs, of which \d+ in 'uncertainty head', and 2 may .* with (\S+)\."
    )
    with pytest.raises(InputError, match=wanted) as refusal:
        fitted(graph, "pynq-z2,dsp=2")
    budget = re.search(wanted, str(refusal.value))[1]
    assert design_area(fitted(graph, f"pynq-z2,{budget}")).dsp == int(budget.removeprefix("dsp="))


@pytest.mark.parametrize(
    ("bits", "device", "products"), [(8, "pynq-z2", 2), (8, "ecp5-85k", 1), (4, "pynq-z2", 4)]
)
def test_products_in_a_dsp(bits, device, products, tmp_path):
    graph = graph_of(small_cnn, (2, 9, 8), tmp_path, bits=bits)
    unit = kernels(fitted(graph, device, lanes=4, interval=200), DotUnit)[1]
    assert (1 + unit.pair_lanes) * (1 + unit.pair_outputs) == products


def test_lanes_share_a_norms_multiplier_when_there_is_time(graph):
    fast, relaxed = (kernels(plan(graph, 4, i), RescaleUnit)[0].lanes for i in (300, 9000))
    assert (fast, relaxed) == (4, 1)


def test_an_unrolled_design_takes_a_member_a_cycle_and_its_trunk_takes_digits(tmp_path):
    def build():
        return nn.Sequential(nn.Linear(12, 40), nn.ReLU(), nn.BatchNorm1d(40), nn.Linear(40, 2))

    schedule = plan(graph_of(build, (12,), tmp_path, members=8), unrolled=True)
    trunk, members = kernels(schedule, Adders)
    assert (schedule.lanes, schedule.interval, members.in_bits) == (1, 8, 8)
    assert trunk.in_bits < 12 and not kernels(schedule, DotUnit)


def test_too_many_weights_to_unroll_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"100,000 weights.* in '0'. Use --style folded"):
        compile_module(
            nn.Sequential(nn.Linear(400, 300)), inputs((400,)), tmp_path, style="unrolled"
        )


def test_the_layers_estimates_add_up(tmp_path):
    x = inputs((5,))
    model = tinyde_hls.save(
        random_ensemble(small_mlp, x, 4), tmp_path / "m.pt", calibration=x, head="logits"
    )
    design = tinyde_hls.generate(model, tmp_path / "build", device="kv260", style="unrolled")
    facts, layers = design.description, design.description["layers"]
    for resource, total in facts["estimate"].items():
        assert sum(layer["estimate"][resource] for layer in layers) == pytest.approx(
            total, abs=len(layers) / 2
        )
    assert max(layer["interval_cycles"] for layer in layers) == facts["interval_cycles"]
    assert layers[-1]["latency_cycles"] == facts["latency_cycles"]
    assert "of 1,248 DSPs" in design.summary()


def test_a_device_does_not_lengthen_an_unrolled_designs_latency(tmp_path):
    graph = graph_of(small_mlp, (5,), tmp_path, members=8)
    free, on_device = plan(graph, unrolled=True), fitted(graph, "pynq-z2", unrolled=True, lanes=1)
    assert estimate_latencies(on_device) == estimate_latencies(free)


def test_a_layer_too_wide_to_unroll_is_refused_with_its_width(tmp_path):
    wanted = "'0' needs a stream word of 400 codes and 4,800 bits.* Use --style folded"
    with pytest.raises(InputError, match=wanted):
        compile_module(nn.Sequential(nn.Linear(400, 4)), inputs((400,)), tmp_path, style="unrolled")


def test_an_interval_out_of_reach_is_refused_with_that_of_the_best_lanes(graph):
    with pytest.raises(InputError, match=r"with --lanes 4, .* Use --interval 72 or more\."):
        fitted(graph, "zcu104", interval=1)


def test_a_large_unrolled_network_shows_its_progress(tmp_path, monkeypatch, capsys):
    def compiled():
        layers = OrderedDict({"[red]": nn.Linear(5, 4), "act": nn.ReLU(), "last": nn.Linear(4, 2)})
        compile_module(nn.Sequential(layers), inputs((5,)), tmp_path, style="unrolled")
        return capsys.readouterr().err

    assert "Unrolling" not in compiled()
    monkeypatch.setattr(unrolled, "QUICK_WEIGHTS", 27)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert re.search(r"Unrolling 28 weights.*layer '\[red\]'.*layer 'last'", compiled(), re.DOTALL)


def test_a_smaller_budget_gives_no_faster_design(tmp_path):
    """With 220 DSPs, the two layers that are cheapest to move to LUTs are too large together."""

    def build():
        hidden = [[nn.Linear(n, 15), nn.ReLU(), nn.BatchNorm1d(15)] for n in (64, 15)]
        return nn.Sequential(*hidden[0], *hidden[1], nn.Linear(15, 10))

    graph = graph_of(build, (64,), tmp_path)
    budgets = (parse_device(f"pynq-z2,dsp={count}") for count in (180, 200, 220))
    few, more, whole = (plan(graph, 2, device=budget).interval for budget in budgets)
    assert few > more >= whole
