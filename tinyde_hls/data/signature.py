"""What a model asks of its data."""

from dataclasses import dataclass
from math import prod
from typing import Self

from tinyde_hls.ir.arrays import Shape
from tinyde_hls.ir.model import Model, Task


@dataclass(frozen=True)
class Signature:
    """Plain values only: ``Signature(**json.loads(json.dumps(asdict(s))))`` equals ``s``."""

    input_shape: Shape
    task: Task
    outputs: int  # classes, or regression targets
    feature_names: tuple[str, ...] | None = None
    target_name: str | None = None
    class_names: tuple[str, ...] | None = None
    map_shape: Shape = ()  # of the labels in segmentation
    ignore_label: int | None = None
    window: int | None = None  # steps of a time series in one sample
    brightest: int | None = None  # as in Model

    def __post_init__(self) -> None:
        # JSON gives lists back, and a list never equals a tuple.
        for field in ("input_shape", "feature_names", "class_names", "map_shape"):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, tuple(value))

    @classmethod
    def of(cls, model: Model) -> Self:
        shape = tuple(int(size) for size in model.graph.output_shape)
        map_shape = shape[1:] if model.task == "segmentation" else ()
        raw_outputs = prod(shape) // prod(map_shape)
        outputs = {"binary": 2, "mean-variance": raw_outputs // 2}.get(model.head, raw_outputs)
        return cls(
            input_shape=tuple(int(size) for size in model.graph.input_shape),
            task=model.task,
            outputs=outputs,
            feature_names=model.feature_names,
            target_name=model.target_name,
            class_names=model.class_names,
            map_shape=map_shape,
            ignore_label=model.ignore_label,
            window=model.window,
            brightest=model.brightest,
        )
