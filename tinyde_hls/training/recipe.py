"""What a user may choose about a training."""

from dataclasses import dataclass
from math import inf
from typing import get_args

from tinyde_hls.errors import InputError
from tinyde_hls.ir.float_graph import NormKind

AUGMENTATIONS = ("shift", "flip", "noise")


@dataclass(frozen=True)
class Recipe:
    epochs: int | None = None
    augment: tuple[str, ...] = ()
    bootstrap: bool = False
    norms: tuple[str, ...] = ()  # the kinds of the added members, in turn
    outliers: float = 0.0  # the weight of the loss on them

    def __post_init__(self) -> None:
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"Cannot train for {self.epochs} epochs; give --epochs 1 or more.")
        if not 0 <= self.outliers < inf:
            raise InputError(f"--outliers is {self.outliers}; give a weight of 0 or more.")
        choices = (
            ("--augment", self.augment, AUGMENTATIONS),
            ("--norms", self.norms, get_args(NormKind)),
        )
        for option, names, known in choices:
            for name in set(names) - set(known):
                raise InputError(f"There is no {option} {name!r}; use {', '.join(known)}.")
