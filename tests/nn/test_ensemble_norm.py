import pytest
import torch
from torch import nn

from tinyde_hls.errors import InputError
from tinyde_hls.nn import EnsembleNorm

TORCH_LAYERS = {
    "batch": lambda: nn.BatchNorm2d(6),
    "layer": lambda: nn.GroupNorm(1, 6),
    "instance": lambda: nn.InstanceNorm2d(6, affine=True),
    "group": lambda: nn.GroupNorm(3, 6),
}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def assert_members_equal_layers(norm, layers, shape):
    for member, layer in enumerate(layers):
        layer.weight.data = norm.weight[member].detach().clone()
        layer.bias.data = norm.bias[member].detach().clone()
    # Evaluation comes second, so it also checks the running statistics that training left.
    for training in (True, False):
        x = 3 * torch.randn(len(layers), *shape) + 1
        pairs = zip(layers, x, strict=True)
        expected = torch.cat([layer.train(training)(rows) for layer, rows in pairs])
        torch.testing.assert_close(norm.train(training)(x.flatten(0, 1)), expected)


@pytest.mark.parametrize("kinds", [*([kind] * 3 for kind in TORCH_LAYERS), list(TORCH_LAYERS)])
def test_each_member_is_torchs_layer_of_its_kind(kinds):
    norm = EnsembleNorm(6, len(kinds), kinds, groups=3)
    assert_members_equal_layers(norm, [TORCH_LAYERS[kind]() for kind in kinds], (5, 6, 4, 3))


def test_vectors_keep_statistics_for_each_member():
    assert_members_equal_layers(EnsembleNorm(6, 3), [nn.BatchNorm1d(6) for _ in range(3)], (5, 6))


def test_the_counter_routes_to_each_member_in_turn_and_wraps():
    norm = EnsembleNorm(6, 3, ["batch", "layer", "group"], groups=2).eval()
    x = torch.randn(4, 6)
    together = norm(x.repeat(3, 1)).view(3, 4, 6)
    norm.sequential = True
    for member in (0, 1, 2, 0):
        assert norm.counter == member
        torch.testing.assert_close(norm(x), together[member])


def test_a_sequential_step_trains_only_the_current_member():
    norm = EnsembleNorm(6, 3)
    norm.sequential = True
    norm(torch.randn(4, 6) + 5).square().sum().backward()
    assert norm.running_mean.ne(0).any(dim=1).tolist() == [True, False, False]
    assert norm.weight.grad.ne(0).any(dim=1).tolist() == [True, False, False]


def test_members_start_apart_with_positive_gammas():
    norm = EnsembleNorm(50, 8)
    assert (norm.weight > 0).all()
    assert torch.pdist(norm.weight).min() > 1
    assert torch.pdist(norm.bias).min() > 1


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: EnsembleNorm(6, 0), "cannot have 0 members"),
        (lambda: EnsembleNorm(6, 2, "rms"), "no norm kind 'rms'; use one of batch"),
        (lambda: EnsembleNorm(6, 3, ["batch", "layer"]), "2 norm kinds for 3 members"),
        (lambda: EnsembleNorm(6, 2, "group", groups=4), "6 channels do not split into 4"),
        (lambda: EnsembleNorm(6, 2)(torch.ones(5, 6)), "2 members but got 5 rows"),
        (lambda: EnsembleNorm(6, 2)(torch.ones(4, 7)), r"6 channels but got shape \(4, 7\)"),
        (lambda: EnsembleNorm(6, 2, "instance")(torch.ones(4, 6)), "needs positions"),
    ],
)
def test_misuse_is_explained(action, message):
    with pytest.raises(InputError, match=message):
        action()
