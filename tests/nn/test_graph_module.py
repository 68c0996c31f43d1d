import numpy as np
import pytest
import torch

from tinyde_hls.ir.float_graph import FloatGraph, Linear, Norm, Relu
from tinyde_hls.ir.model import Model, Standardization
from tinyde_hls.nn import run
from tinyde_hls.nn.graph_module import GraphModule
from tinyde_hls.nn.members import join_members
from tinyde_hls.passes.members import take_members


@pytest.fixture
def graph():
    random = np.random.default_rng(0)

    def norm(name, source, rows):
        return Norm(name, source, ("batch",) * rows, *random.uniform(0.5, 2, (4, rows, 4)), 1e-5)

    nodes = (
        Linear("fc", "x", random.normal(size=(4, 2)), None),
        norm("shared", "fc", 1),
        Relu("relu", "shared"),
        norm("own", "relu", 3),
    )
    return FloatGraph("x", (2,), nodes, 3)


def by_hand(graph, x):
    def normalize(norm, x):
        scale = norm.gamma / np.sqrt(norm.variance + norm.eps)
        return (x - norm.mean[:, None]) * scale[:, None] + norm.beta[:, None]

    fc, shared, _, own = graph.nodes
    return normalize(own, np.maximum(normalize(shared, x @ fc.weight.T), 0))


def test_run_members_scales_images_and_joins_its_batches(graph, monkeypatch):
    monkeypatch.setattr(run, "rows_per_batch", lambda graph: 3)
    inputs = Standardization(np.array([0.5, 0.1]), np.array([0.2, 2.0]))
    x = np.random.default_rng(1).integers(0, 256, (7, 2), dtype=np.uint8)
    found = run.run_members(Model(graph, "logits", inputs), x)
    assert found.dtype == np.float32
    expected = by_hand(graph, (x / 255 - inputs.mean) / inputs.std)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_trunk_is_computed_once(graph):
    values = GraphModule(graph).eval().activations(torch.ones(5, 2), 5)
    assert [len(values[name]) for name in ("fc", "shared", "relu", "own")] == [5, 5, 5, 15]


def test_members_can_take_batches_of_their_own(graph):
    x = np.random.default_rng(1).normal(size=(3, 5, 2)).astype(np.float32)
    found = GraphModule(graph).eval().forward_each(torch.from_numpy(x))
    np.testing.assert_allclose(found.detach(), by_hand(graph, x), atol=1e-5)


def test_training_reaches_the_new_graph_and_not_the_old(graph):
    before = graph.nodes[0].weight.copy()
    module = GraphModule(graph)
    module.layers[0].weight.data += 1
    np.testing.assert_allclose(module.to_graph().nodes[0].weight, before + 1, atol=1e-6)
    np.testing.assert_array_equal(graph.nodes[0].weight, before)


def test_joining_keeps_member_order_and_shared_norms(graph):
    joined = join_members([graph, take_members(graph, 2)])
    x = np.ones((1, 2))
    assert joined.members == 5
    assert len(joined.nodes[1].kinds) == 1
    np.testing.assert_array_equal(by_hand(joined, x), by_hand(graph, x)[[0, 1, 2, 0, 1]])
