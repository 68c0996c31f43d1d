import pytest
import torch
from torch import nn

from tinyde_hls.errors import InputError
from tinyde_hls.nn import EnsembleNorm, ensemble, mlp, tiny_cnn


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def every_kind():
    network = nn.Sequential(
        nn.Conv2d(2, 4, 2),
        nn.BatchNorm2d(4),
        nn.GroupNorm(2, 4),
        nn.LayerNorm(3),
        nn.InstanceNorm2d(4),
        nn.LayerNorm([4, 4, 3]),
        nn.Flatten(),
        nn.Linear(48, 5),
        nn.BatchNorm1d(5, affine=False),
    )
    for parameter in network.parameters():
        nn.init.normal_(parameter)
    network(torch.randn(8, 2, 5, 4))
    return network.eval()


class DefinedBackwards(nn.Module):
    def __init__(self):
        super().__init__()
        self.late = nn.BatchNorm1d(3)
        self.early = nn.BatchNorm1d(3)

    def forward(self, x):
        return self.late(self.early(x).relu())


def test_member_0_is_the_original_and_no_member_is_a_copy():
    network, x = every_kind(), torch.randn(3, 2, 5, 4)
    y = ensemble(network, 4)(x)
    assert y.shape == (4, 3, 5)
    torch.testing.assert_close(y[0], network(x), atol=1e-4, rtol=1e-4)
    assert torch.pdist(y.flatten(1)).min() > 0.1
    assert not any(isinstance(layer, EnsembleNorm) for layer in network)


def test_sequential_mode_gives_the_single_shot_results():
    members, x = ensemble(every_kind(), 4), torch.randn(3, 2, 5, 4)
    together = members(x)
    for members.sequential in (True, True, False):
        torch.testing.assert_close(members(x), together, atol=1e-4, rtol=1e-4)


def test_last_counts_in_the_order_of_calls():
    network = ensemble(DefinedBackwards(), 3, last=1).network
    assert isinstance(network.late, EnsembleNorm)
    assert isinstance(network.early, nn.BatchNorm1d)


def test_a_norm_called_twice_runs_single_shot_and_is_refused_in_sequence():
    norm, x = nn.BatchNorm1d(3), torch.randn(4, 3)
    members = ensemble(nn.Sequential(norm, nn.ReLU(), norm), 2).eval()
    assert members.network[0] is members.network[2]
    assert members(x).shape == (2, 4, 3)
    members.sequential = True
    with pytest.raises(InputError, match="'0' is called more than once"):
        members(x)


def test_members_add_only_norm_tables():
    def count(module):
        return sum(parameter.numel() for parameter in module.parameters())

    network = tiny_cnn((1, 28, 28), 10)
    assert count(network) == 80 + 1168 + 25664 + 650 + 2 * (8 + 16 + 64)
    assert count(ensemble(network, 8)) == count(network) + 7 * 2 * (8 + 16 + 64)


def test_the_zoo_takes_its_smallest_and_non_square_inputs():
    assert tiny_cnn((3, 10, 17), 4)(torch.randn(2, 3, 10, 17)).shape == (2, 4)
    assert mlp((2, 3), 4, hidden=7)(torch.randn(2, 2, 3)).shape == (2, 4)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: ensemble(nn.Linear(2, 2), 2), "no norm layer .* train --from"),
        (lambda: ensemble(mlp((2,), 2), 2, last=3), "last 3 norm layers: the model has 2"),
        (lambda: ensemble(nn.Sequential(EnsembleNorm(2, 3)), 2), "'0' already has 3 members"),
        (
            lambda: ensemble(nn.Sequential(nn.BatchNorm1d(2, track_running_stats=False)), 2),
            "'0' keeps no running statistics",
        ),
        (lambda: tiny_cnn((1, 8, 8), 10), r"at least 10x10 .* \(1, 8, 8\); use --arch mlp"),
        (lambda: mlp((2,), 2, hidden=0), "cannot have 0 hidden units"),
    ],
)
def test_misuse_is_explained(action, message):
    with pytest.raises(InputError, match=message):
        action()
