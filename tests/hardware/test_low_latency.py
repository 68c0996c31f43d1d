"""--latency as a target, and an interval of 1."""

import re

import pytest
from networks import compile_module, inputs, random_ensemble, small_cnn, small_mlp

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.design.folder import open_design
from tinyde_hls.ir.scores import with_scores
from tinyde_hls.schedule.area import design_area
from tinyde_hls.schedule.latency import design_latency
from tinyde_hls.schedule.plan import plan
from tinyde_hls.targets.area import TYPICAL_PRICES
from tinyde_hls.targets.devices import parse_device


def graph_of(build, shape, folder):
    x = inputs(shape, 32)
    return open_design(compile_module(random_ensemble(build, x, 2), x, folder)).graph


@pytest.fixture(scope="module")
def mlp(tmp_path_factory):
    return graph_of(lambda: small_mlp(3), (5,), tmp_path_factory.mktemp("mlp"))


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    return graph_of(small_cnn, (2, 9, 8), tmp_path_factory.mktemp("cnn"))


def cost(schedule):
    return design_area(schedule).cost(TYPICAL_PRICES)


def shortest(graph, **options):
    with pytest.raises(InputError, match="--latency 1 is out of reach") as refusal:
        plan(graph, latency=1, **options)
    (cycles,) = re.findall(r"takes (\d+) cycles\. Use --latency \1 or more", str(refusal.value))
    return int(cycles)


@pytest.mark.parametrize(
    ("network", "options"),
    [
        ("mlp", {}),
        ("mlp", {"unrolled": True}),
        ("mlp", {"unrolled": True, "lanes": 1, "interval": 4}),
        ("mlp", {"device": parse_device("xc7,lut=4000,dsp=30,bram18=20")}),
    ],
)
def test_the_shortest_latency_is_met_and_more_time_saves_area(request, network, options):
    graph = request.getfixturevalue(network)
    least = shortest(graph, **options)
    with pytest.raises(InputError, match=f"takes {least} cycles"):
        plan(graph, latency=least - 1, **options)
    fast, slow = (plan(graph, latency=cycles, **options) for cycles in (least, 2 * least))
    assert design_latency(fast) == least < design_latency(slow) <= 2 * least
    assert cost(slow) < cost(fast)
    assert slow.interval <= options.get("interval", slow.interval)
    assert fast.lanes == options.get("lanes", fast.lanes)
    if device := options.get("device"):
        assert design_area(fast).dsp <= device.budget.dsp


def test_no_interval_gives_a_smaller_design_that_is_in_time(cnn):
    others = [plan(cnn, lanes, interval) for lanes in (1, 2) for interval in (300, 900, 2700)]
    for other in others:
        assert cost(plan(cnn, latency=design_latency(other))) <= cost(other)


@pytest.mark.slow
def test_a_tiled_design_meets_its_latency(cnn):
    least = shortest(cnn, tiled=True)
    fast, slow = (plan(cnn, latency=cycles, tiled=True) for cycles in (least, 3 * least))
    assert design_latency(fast) <= least < design_latency(slow) <= 3 * least
    assert cost(slow) < cost(fast)


def test_the_remedies_work(mlp):
    one_score = with_scores(mlp, {"": ("entropy",)})
    latency = shortest(one_score, unrolled=True, lanes=1)
    with pytest.raises(InputError, match=r"or more, or --lanes 2, or --scores entropy\.$"):
        plan(mlp, 1, latency=latency, unrolled=True)
    with pytest.raises(InputError, match=r"--interval 1 is out of reach.* --lanes 2"):
        plan(mlp, 1, 1, latency=1000)


def test_a_refusal_names_the_style_and_the_second_wish_that_fails(mlp):
    with pytest.raises(InputError, match="the fastest folded design takes"):
        plan(mlp, latency=5)
    with pytest.raises(InputError, match=r"Drop --latency, .* and use --interval 3 or more\.$"):
        plan(mlp, 2, 1, latency=5, all_outputs=True)


def test_a_latency_is_positive(tmp_path):
    with pytest.raises(InputError, match="--latency is 0; it must be a positive number"):
        tinyde_hls.generate("model.pt", tmp_path, latency=0)


def test_the_status_keeps_its_own_beat_unless_asked(mlp):
    assert plan(mlp, 2, unrolled=True).output_port.beats == 2
    assert plan(mlp, None, 1).output_port.beats == 1
    with pytest.raises(InputError, match="'uncertainty head' needs 3 cycles"):
        plan(mlp, 2, 1, all_outputs=True)


def test_one_input_and_one_result_in_every_cycle(tmp_path):
    x = inputs((5,), 400)
    module = random_ensemble(lambda: small_mlp(3), x, 2)
    options = {"style": "unrolled", "interval": 1, "scores": ["entropy"], "coverage": 0.8}
    folder = compile_module(module, x, tmp_path, clock=200, **options)
    design = open_design(folder)
    assert (design.interval, design.output_port.beats, design.output_port.status_slot) == (1, 1, 7)
    assert "STATUS_BYTE 28u" in (folder / "host/tinyde_registers.h").read_text()
    verification = tinyde_hls.verify(folder, Dataset(x))
    assert verification.ok
    (timing,) = (c for c in verification.checks if (c.backend, c.name) == ("rtl", "interval"))
    assert timing.detail == f"1 cycles; latency {design.latency}"
