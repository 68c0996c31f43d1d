"""A float graph as a torch module, so that a checkpoint runs and trains without a user's class."""

from dataclasses import replace
from math import inf
from typing import assert_never

import torch
from torch import Tensor, nn
from torch.nn import functional

from tinyde_hls.ir.arrays import Reals
from tinyde_hls.ir.float_graph import Conv, Flatten, FloatGraph, Linear, MaxPool, Node, Norm, Relu
from tinyde_hls.ir.window import Window
from tinyde_hls.nn.norm import EnsembleNorm


class GraphModule(nn.Module):
    """Maps ``[B, ...]`` to ``[M, B, ...]``, computing the trunk once."""

    def __init__(self, graph: FloatGraph) -> None:
        super().__init__()
        self._graph = graph
        self.layers = nn.ModuleList(_layer(node) for node in graph.nodes)

    @property
    def members(self) -> int:
        return self._graph.members

    def forward(self, x: Tensor) -> Tensor:
        return self._output(x, len(x))

    def forward_each(self, x: Tensor) -> Tensor:
        """Map ``[M, B, ...]`` to ``[M, B, ...]``: every member gets a batch of its own."""
        return self._output(x.flatten(0, 1), x.shape[1])

    def activations(self, x: Tensor, batch: int) -> dict[str, Tensor]:
        """Every node's result: ``batch`` rows while members share it, then M times as many."""
        values = {self._graph.input_name: x}
        for node, layer in zip(self._graph.nodes, self.layers, strict=True):
            source = values[node.source]
            if isinstance(node, Norm) and len(node.kinds) > 1:
                source = self._for_every_member(source, batch)
            values[node.name] = layer(source)
        return values

    def norms(self) -> dict[str, EnsembleNorm]:
        pairs = zip(self._graph.nodes, self.layers, strict=True)
        return {node.name: layer for node, layer in pairs if isinstance(layer, EnsembleNorm)}

    def to_graph(self) -> FloatGraph:
        """The graph with this module's present parameters."""
        pairs = zip(self._graph.nodes, self.layers, strict=True)
        return replace(self._graph, nodes=tuple(_updated(node, layer) for node, layer in pairs))

    def _output(self, x: Tensor, batch: int) -> Tensor:
        y = self._for_every_member(self.activations(x, batch)[self._graph.nodes[-1].name], batch)
        return y.reshape(self.members, batch, *y.shape[1:])

    def _for_every_member(self, x: Tensor, batch: int) -> Tensor:
        return x if len(x) == self.members * batch else torch.cat([x] * self.members)


def to_array(tensor: Tensor) -> Reals:
    """A float32 copy that later training leaves alone."""
    return tensor.detach().to("cpu", torch.float32).numpy().copy()


class _Weighted(nn.Module):
    def __init__(self, node: Linear | Conv) -> None:
        super().__init__()
        self.weight = nn.Parameter(_to_tensor(node.weight))
        self.bias = None if node.bias is None else nn.Parameter(_to_tensor(node.bias))


class _Linear(_Weighted):
    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


class _Conv(_Weighted):
    def __init__(self, node: Conv) -> None:
        super().__init__(node)
        self.window = node.window
        self.groups = node.groups

    def forward(self, x: Tensor) -> Tensor:
        window = self.window
        image = _padded_image(x, window, 0.0)
        y = functional.conv2d(
            image, self.weight, self.bias, window.stride, 0, window.dilation, self.groups
        )
        return y if x.dim() == 4 else y.squeeze(2)


class _MaxPool(nn.Module):
    def __init__(self, node: MaxPool) -> None:
        super().__init__()
        self.window = node.window

    def forward(self, x: Tensor) -> Tensor:
        window = self.window
        image = _padded_image(x, window, -inf)
        y: Tensor = functional.max_pool2d(image, window.size, window.stride, 0, window.dilation)
        return y if x.dim() == 4 else y.squeeze(2)


def _padded_image(x: Tensor, window: Window, fill: float) -> Tensor:
    image = x if x.dim() == 4 else x.unsqueeze(2)
    if window.is_padded:
        (top, left), (bottom, right) = window.pad_before, window.pad_after
        image = functional.pad(image, (left, right, top, bottom), value=fill)
    # torch's CPU pools and narrow convolutions are several times faster in this layout.
    return image.to(memory_format=torch.channels_last)


def _layer(node: Node) -> nn.Module:
    match node:
        case Linear():
            return _Linear(node)
        case Conv():
            return _Conv(node)
        case Norm():
            return _norm(node)
        case Relu():
            return nn.ReLU() if node.ceiling is None else nn.Hardtanh(0.0, node.ceiling)
        case MaxPool():
            return _MaxPool(node)
        case Flatten():
            return nn.Flatten()
        case _:
            assert_never(node)


def _norm(node: Norm) -> EnsembleNorm:
    rows, channels = node.gamma.shape
    with torch.random.fork_rng(devices=[]):  # running a model must not disturb a caller's seed
        norm = EnsembleNorm(channels, rows, node.kinds, groups=node.groups, eps=node.eps)
    norm.weight = nn.Parameter(_to_tensor(node.gamma))
    norm.bias = nn.Parameter(_to_tensor(node.beta))
    norm.running_mean = _to_tensor(node.mean)
    norm.running_var = _to_tensor(node.variance)
    return norm


def _updated(node: Node, layer: nn.Module) -> Node:
    if isinstance(node, Linear | Conv) and isinstance(layer, _Weighted):
        bias = None if layer.bias is None else to_array(layer.bias)
        return replace(node, weight=to_array(layer.weight), bias=bias)
    if isinstance(node, Norm) and isinstance(layer, EnsembleNorm):
        return replace(
            node,
            gamma=to_array(layer.weight),
            beta=to_array(layer.bias),
            mean=to_array(layer.running_mean),
            variance=to_array(layer.running_var),
        )
    return node


def _to_tensor(array: Reals) -> Tensor:
    return torch.from_numpy(array.astype("float32", order="C"))
