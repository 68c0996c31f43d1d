"""The training loop."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import ceil, cos, isfinite, pi
from typing import Any

import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from torch import Tensor

from tinyde_hls.data import Dataset
from tinyde_hls.errors import InputError
from tinyde_hls.ir.float_graph import FloatGraph, Norm, Weighted
from tinyde_hls.ir.model import Model, Task
from tinyde_hls.nn.graph_module import GraphModule
from tinyde_hls.nn.norm import EnsembleNorm
from tinyde_hls.nn.run import rows_per_batch
from tinyde_hls.training.feed import Feed
from tinyde_hls.training.losses import agreement_loss, head_loss
from tinyde_hls.training.recipe import Recipe

# Rows for each member in a step. Every pixel of a map is an example, so a few maps are plenty.
_BATCH: dict[Task, int] = {"classification": 32, "regression": 32, "segmentation": 8}
_LEARNING_RATE = 0.01
_WARM_UP = 0.1  # share of the steps
_WEIGHT_DECAY = 0.05  # of shared weights only: on the tables it would pull members together
_TABLE_PACE = 0.05  # tables that learn as fast as the weights converge to near copies
_STEPS = 5000  # what the default number of epochs aims at
_FEWEST_EPOCHS = 3
_MOST_EPOCHS: dict[Task, int] = {"classification": 25, "regression": 100, "segmentation": 25}
_STATISTICS_BATCHES = 256


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def default_epochs(task: Task, rows: int) -> int:
    epochs = ceil(_STEPS / ceil(rows / _BATCH[task]))
    return max(_FEWEST_EPOCHS, min(epochs, _MOST_EPOCHS[task]))


def fit(
    model: Model,
    dataset: Dataset,
    recipe: Recipe,
    *,
    only: Iterable[str] | None = None,
    pace: float = 1.0,
    module: GraphModule | None = None,
) -> Model:
    """Train all members together, each on rows of its own.

    ``only`` names the norms to train while all else is frozen. ``pace`` scales the learning rate.
    ``module`` is a variant of the model's own, to train in its place.
    """
    feed = Feed(model, dataset, recipe, _BATCH[model.task])
    epochs = recipe.epochs or default_epochs(model.task, len(dataset.x))
    steps, members = epochs * feed.batches, model.graph.members

    module = (module or GraphModule(model.graph)).eval().requires_grad_(only is None)
    norms = [module.norms()[name] for name in (module.norms() if only is None else only)]
    for norm in norms:
        norm.train().requires_grad_()
    optimizer = _optimizer(module, _hidden_ensembled_norms(model.graph) if only is None else [])

    with _progress() as progress:
        title = f"Training {members} member{'s' if members > 1 else ''}"
        bar = progress.add_task(title, total=steps, status="")
        for step, (x, y) in enumerate(feed.epochs(epochs), start=1):
            for group in optimizer.param_groups:
                group["lr"] = (
                    pace * group.get("pace", 1.0) * _LEARNING_RATE * _schedule(step, steps)
                )
            outputs, labelled = module.forward_each(x), y.shape[1]
            loss = head_loss(model.head, outputs[:, :labelled].flatten(0, 1), y.flatten(0, 1))
            if recipe.outliers:
                loss = loss + recipe.outliers * agreement_loss(model.head, outputs[:, labelled:])
            _check_finite(loss.item(), step)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0, foreach=True)
            optimizer.step()
            status = f"epoch {ceil(step / feed.batches)}/{epochs}  loss {loss.item():.3f}"
            progress.update(bar, completed=step, status=status)
    _settle_statistics(module, norms, feed.survey(_STATISTICS_BATCHES, rows_per_batch(model.graph)))
    return replace(model, graph=module.to_graph())


def _optimizer(module: GraphModule, slow_norms: Iterable[str]) -> torch.optim.Optimizer:
    """A group's ``pace`` is its share of the learning rate."""
    norms = module.norms()
    tables = {table for norm in norms.values() for table in norm.parameters()}
    slow = {table for name in slow_norms for table in norms[name].parameters()}
    trained = [one for one in module.parameters() if one.requires_grad]
    weights = {one for one in trained if one.dim() > 1 and one not in tables}
    groups: list[dict[str, Any]] = [
        {"params": [one for one in trained if one in weights], "weight_decay": _WEIGHT_DECAY},
        {"params": [one for one in trained if one in slow], "pace": _TABLE_PACE},
        {"params": [one for one in trained if one not in weights | slow]},
    ]
    return torch.optim.AdamW(groups, weight_decay=0.0, fused=True)


def _hidden_ensembled_norms(graph: FloatGraph) -> list[str]:
    """Those with weights after them, which can learn what the tables are slow to."""
    weighted = [at for at, node in enumerate(graph.nodes) if isinstance(node, Weighted)]
    hidden = graph.nodes[: max(weighted, default=0)]
    return [node.name for node in hidden if isinstance(node, Norm) and len(node.kinds) > 1]


def _schedule(step: int, steps: int) -> float:
    """A linear rise, then half a cosine down."""
    return min(1.0, step / (_WARM_UP * steps)) * 0.5 * (1 + cos(pi * (step - 1) / steps))


def _settle_statistics(
    module: GraphModule, norms: list[EnsembleNorm], batches: Iterable[Tensor]
) -> None:
    """Replace the running statistics with averages over many rows."""
    with torch.no_grad():
        for count, x in enumerate(batches, start=1):
            for norm in norms:
                norm.momentum = 1 / count
            module(x)


def _check_finite(loss: float, step: int) -> None:
    if not isfinite(loss):
        raise InputError(
            f"The loss became {loss} at step {step}; check the data for extreme values, and that "
            "it is scaled as the model expects (--normalize)."
        )


def _progress() -> Progress:
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(bar_width=24),
        TextColumn("{task.fields[status]}"),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    )
