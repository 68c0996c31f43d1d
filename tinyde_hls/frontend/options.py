"""What a user can say about a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any, get_args

from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Shape
from tinyde_hls.ir.model import Head, Task

_TASK_OF_HEAD = {
    "logits": "classification",
    "binary": "classification",
    "values": "regression",
    "mean-variance": "regression",
}


@dataclass(frozen=True)
class ModelOptions:
    """The options of every command that takes a model. They are checked on construction."""

    arch: str | None = None  # a built-in name, or FILE.py:CLASS
    arch_args: Mapping[str, Any] | None = None  # keyword arguments for the architecture
    trust: bool = False  # allow files that can run code when loaded
    input_shape: Shape | None = None  # of one sample, channels first
    task: str | None = None
    head: str | None = None
    # The mean and deviation that the network's inputs were scaled with: one, or one a channel.
    normalize: tuple[Sequence[float], Sequence[float]] | None = None

    def __post_init__(self) -> None:
        self._check_task()
        self._check_arch()
        self._check_inputs()

    @property
    def stated_task(self) -> str | None:
        """The task, if it was given or follows from the head."""
        return self.task if self.head is None else _TASK_OF_HEAD[self.head]

    def _check_task(self) -> None:
        if self.task not in (None, *get_args(Task)):
            raise InputError(
                f"The task {self.task!r} is not supported; use --task classification or regression."
            )
        if self.head not in (None, *get_args(Head)):
            raise InputError(
                f"There is no head {self.head!r}; use one of {', '.join(get_args(Head))}."
            )
        if self.task not in (None, self.stated_task):
            raise InputError(
                f"--head {self.head} is for {self.stated_task}, not {self.task}; drop --task or "
                "change the head."
            )

    def _check_arch(self) -> None:
        if self.arch_args is None:
            return
        if not isinstance(self.arch_args, Mapping):
            raise InputError(
                f"--arch-args is {self.arch_args!r}; give an object such as '{{\"hidden\": 100}}'."
            )
        if self.arch is None:
            raise InputError("--arch-args has no architecture to go to; add --arch.")

    def _check_inputs(self) -> None:
        shape = self.input_shape
        if shape is not None and not (1 <= len(shape) <= 3 and min(shape) >= 1):
            raise InputError(
                f"The input shape {tuple(shape)} is not supported; give one to three positive "
                "sizes without the batch, such as 3,32,32."
            )
        if self.normalize is not None:
            mean, std = self.normalize
            if not all(map(isfinite, [*mean, *std])) or any(value <= 0 for value in std):
                raise InputError(
                    f"--normalize has mean {list(mean)} and deviation {list(std)}; give finite "
                    "numbers, with deviations above 0."
                )
