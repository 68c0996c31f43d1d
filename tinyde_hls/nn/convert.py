"""Replacing torch's own norm layers with EnsembleNorm."""

from math import prod

import torch
from torch import Tensor, nn

from tinyde_hls.errors import InputError
from tinyde_hls.nn.norm import EnsembleNorm, scatter

_BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d
_InstanceNorm = nn.InstanceNorm1d | nn.InstanceNorm2d | nn.InstanceNorm3d
TorchNorm = _BatchNorm | _InstanceNorm | nn.GroupNorm | nn.LayerNorm


class TrailingNorm(EnsembleNorm):
    """The ensembled ``nn.LayerNorm``, which works on the last axes and not on axis 1."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.reshape(-1, self.channels)).reshape(x.shape)


def ensemble_layer(network: nn.Module, name: str, members: int) -> None:
    """Swap the named norm for an EnsembleNorm whose member 0 evaluates as the old layer did."""
    old = network.get_submodule(name)
    new = _counterpart(name, old, members).train(old.training)
    # Take the device and type from the network, as the layer itself may hold no tensor.
    new.to(next(network.parameters(), new.weight))
    with torch.no_grad():
        for key, table in new.state_dict().items():
            if (value := getattr(old, key, None)) is not None:
                table[:] = value.flatten()
        new.weight[1:], new.bias[1:] = scatter(new.weight[0], new.bias[0], members - 1)
    for alias, layer in list(network.named_modules(remove_duplicate=False)):
        if layer is old:
            network.set_submodule(alias, new)


def _counterpart(name: str, layer: nn.Module, members: int) -> EnsembleNorm:
    if isinstance(layer, nn.LayerNorm):
        return TrailingNorm(prod(layer.normalized_shape), members, "layer", eps=layer.eps)
    if isinstance(layer, nn.GroupNorm):
        return EnsembleNorm(
            layer.num_channels, members, "group", groups=layer.num_groups, eps=layer.eps
        )
    assert isinstance(layer, _BatchNorm | _InstanceNorm)
    if layer.track_running_stats:
        momentum = 0.1 if layer.momentum is None else layer.momentum
        return EnsembleNorm(layer.num_features, members, eps=layer.eps, momentum=momentum)
    if isinstance(layer, _InstanceNorm):
        return EnsembleNorm(layer.num_features, members, "instance", eps=layer.eps)
    raise InputError(
        f"Layer '{name}' keeps no running statistics, so its result depends on the batch; "
        "build it with track_running_stats=True."
    )
