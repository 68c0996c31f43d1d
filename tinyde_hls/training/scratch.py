"""A new, untrained single network that fits some data."""

from dataclasses import replace
from math import prod

from tinyde_hls.data import Dataset, fit_shape
from tinyde_hls.errors import InputError
from tinyde_hls.frontend.architectures import Architecture
from tinyde_hls.frontend.importer import import_module, shapes_to_try
from tinyde_hls.frontend.meaning import as_model
from tinyde_hls.frontend.options import ModelOptions
from tinyde_hls.ir.model import Model
from tinyde_hls.training.scaling import measure_scaling
from tinyde_hls.training.targets import infer_task, labels_of, with_class_indices


def new_model(
    architecture: Architecture, dataset: Dataset, options: ModelOptions
) -> tuple[Model, Dataset]:
    """The model, standardized for the data, and the data in the model's shape and classes."""
    if options.input_shape is not None:
        dataset = fit_shape(dataset, options.input_shape)
    task = options.stated_task or infer_task(dataset)
    dataset = with_class_indices(dataset) if task == "classification" else _with_targets(dataset)
    needed = _output_counts(task, dataset, options.head)

    shape = dataset.x.shape[1:]
    if architecture.name == "tiny-cnn" and len(shape) == 2:
        shape = (1, *shape)  # grey images without their channel axis
    network = architecture.build(shape, next(iter(needed.values())))
    imported = import_module(network, shapes_to_try(network, [shape]))
    dataset = fit_shape(dataset, imported.graph.input_shape)

    outputs = prod(imported.graph.output_shape)
    head = next((head for head, count in needed.items() if count == outputs), None)
    if head is None and "logits" in needed and outputs > needed["logits"]:
        head = None if dataset.class_names else "logits"  # the data may lack the last classes
    if head is None:
        choices = " or ".join(f"{count} for --head {head}" for head, count in needed.items())
        raise InputError(
            f"{architecture.name} has {outputs} outputs, but this data needs {choices}; change "
            "its last layer, or check --task."
        )
    model = as_model(imported, replace(options, task=task, head=head))
    y = labels_of(dataset)
    return replace(
        model,
        inputs=model.inputs if options.normalize else measure_scaling(dataset.x),
        targets=measure_scaling(y.reshape(len(y), -1)) if task == "regression" else None,
        feature_names=dataset.feature_names,
        target_name=dataset.target_name,
        class_names=dataset.class_names,
    ), dataset


def _with_targets(dataset: Dataset) -> Dataset:
    if dataset.class_names is not None:
        raise InputError(
            f"The labels are names, such as {dataset.class_names[0]!r}, and regression needs "
            "numbers; use --task classification, or choose another column with --target."
        )
    return dataset


def _output_counts(task: str, dataset: Dataset, stated_head: str | None) -> dict[str, int]:
    """The outputs that each possible head needs, the preferred head first."""
    y = labels_of(dataset)
    if task == "regression":
        counts = {"mean-variance": 2 * y[0].size, "values": y[0].size}
    else:
        classes = len(dataset.class_names) if dataset.class_names else int(y.max()) + 1
        counts = {"logits": classes} | ({"binary": 1} if classes == 2 else {})
    if stated_head is None:
        return counts
    if stated_head not in counts:
        raise InputError(
            f"--head binary needs 2 classes, and there are {counts['logits']}; use --head logits."
        )
    return {stated_head: counts[stated_head]}
