"""The two ways to read data: as it comes, for training, or to fit an existing model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np

from tinyde_hls.data.array_files import ARRAY_SUFFIXES, read_arrays
from tinyde_hls.data.cifar_files import is_cifar, read_cifar
from tinyde_hls.data.csv_columns import model_columns, training_columns
from tinyde_hls.data.csv_numbers import is_number
from tinyde_hls.data.csv_table import Table, read_table
from tinyde_hls.data.csv_values import read_numbers, read_values
from tinyde_hls.data.dataset import Dataset, Origin, Split, checked, narrowed
from tinyde_hls.data.image_folders import is_picture, read_images
from tinyde_hls.data.index_columns import Drop, dropped_columns, without_columns
from tinyde_hls.data.joining import join, with_features
from tinyde_hls.data.labels import fit_labels, with_zero_labels
from tinyde_hls.data.mnist_files import mnist_images, read_mnist
from tinyde_hls.data.names import find_name
from tinyde_hls.data.one_hot import with_label_columns
from tinyde_hls.data.output_labels import joined_labels, named_labels
from tinyde_hls.data.scales import at_model_scale, warn_of_another_scale
from tinyde_hls.data.series import model_windows, training_windows
from tinyde_hls.data.shapes import fit_shape, from_channels_last
from tinyde_hls.data.signature import Signature
from tinyde_hls.errors import Flag, InputError
from tinyde_hls.ir.arrays import Array, Shape

Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Dataset
Labels = Literal["optional", "required", "ignored"]


def read_data(
    data: Data,
    *,
    target: str | None = None,
    window: int | None = None,
    shape: Shape | None = None,
    drop: Drop = (),
    labelled: bool = True,
) -> Dataset:
    """Reads files and folders, and concatenates them. Of a download, it takes the training part.

    ``target`` names the label column of a table; by default it is the last one of the first file.
    With ``window``, each table is a time series, and a sample is so many of its steps. Images in a
    folder are resized to ``shape``. ``drop`` has the names or numbers of columns to leave out.
    Unless the data is ``labelled``, a table has no label column but one that ``target`` names.
    """
    if window is not None and window < 1:
        raise InputError(f"A window cannot have {window} steps; give {Flag.WINDOW} 1 or more.")
    drop = [drop] if isinstance(drop, str | int) else drop
    parts: list[tuple[Dataset, Origin]] = []
    for source in _sources(data):
        with _reporting_os_errors(source):
            if isinstance(source, Path) and _is_table(source):
                first = parts[0][0] if parts else None
                parts.append(
                    _read_table(
                        source, first, target=target, window=window, drop=drop, labelled=labelled
                    )
                )
            elif window is not None:
                raise InputError(
                    f"{Flag.WINDOW} cuts a time series in a CSV file, and this data is arrays. "
                    f"Give a CSV with one step a line, or drop {Flag.WINDOW} if x holds the "
                    "windows already."
                )
            else:
                dataset, origin = _read_arrays(source, "train", shape, with_labels=labelled)
                parts.append((without_columns(dataset, drop, origin), origin))
    dataset = join(parts)
    if target is None and window is None and parts[0][1].lines is not None:
        dataset = with_label_columns(dataset, parts[0][1].name)
    return _with_narrow_labels(replace(dataset, x=narrowed(dataset.x)))


def read_data_for(
    data: Data,
    signature: Signature,
    *,
    target: str | None = None,
    labels: Labels = "optional",
    split: Split = "test",
) -> Dataset:
    """Reads data for an existing model: ``x`` has its input shape, and ``y`` its classes.

    With ``labels="ignored"``, for prediction and foreign data, ``y`` is not read and is None.
    An autoencoder needs no labels, and gets the error that it aims at: 0.
    """
    if signature.task == "reconstruction" and labels != "ignored":
        dataset = read_data_for(data, signature, target=target, labels="ignored", split=split)
        return with_zero_labels(dataset)
    parts: list[tuple[Dataset, Origin]] = []
    for source in _sources(data):
        with _reporting_os_errors(source):
            if isinstance(source, Path) and _is_table(source):
                dataset, origin = _read_table_for(source, signature, target, labels)
            else:
                dataset, origin = _read_arrays(
                    source, split, signature.input_shape, with_labels=labels != "ignored"
                )
                dataset = _with_model_features(dataset, signature, origin)
            if signature.parts and labels != "ignored":
                named = named_labels(source, [*signature.by_output()])
                y = joined_labels(dataset, named, signature, origin, required=labels == "required")
                dataset = replace(dataset, y=y, class_names=None)
        has_shape = dataset.x.shape[1:] == signature.input_shape
        if signature.channels_last and not (has_shape and _is_pictures(source)):
            dataset = from_channels_last(dataset, signature.input_shape)
        x = fit_shape(dataset, signature.input_shape, source=origin.name).x
        x = at_model_scale(x, signature, origin)
        if x.dtype != np.uint8:
            x = x.astype(np.float64 if signature.reads_float64 else np.float32, copy=False)
        warn_of_another_scale(x, signature, origin)
        if labels == "required" and dataset.y is None:
            raise InputError(
                f"{origin.name} has no labels, and they are needed here. Give a .npz with an "
                f"array 'y', or a CSV with the target column, which {Flag.TARGET} can name."
            )
        dataset = replace(dataset, x=x, feature_names=signature.feature_names)
        parts.append((fit_labels(dataset, signature, origin), origin))
    return _with_narrow_labels(join(parts))


def read_named_labels(data: Data, outputs: Sequence[str]) -> dict[str, Array]:
    """Of the first file, as it has them: the arrays that are named after a model's ``outputs``."""
    source = _sources(data)[0]
    with _reporting_os_errors(source):
        return named_labels(source, outputs)


def _with_narrow_labels(dataset: Dataset) -> Dataset:
    return dataset if dataset.y is None else replace(dataset, y=narrowed(dataset.y))


def _with_model_features(dataset: Dataset, signature: Signature, origin: Origin) -> Dataset:
    """By name if both sides have names, or else without the columns that training dropped."""
    dropped, width = signature.dropped, dataset.x.shape[1]
    is_named = dataset.feature_names and signature.feature_names
    sizes = (signature.input_shape[0], prod(signature.input_shape))
    if dropped and not is_named and max(dropped) < width and width - len(dropped) in sizes:
        dataset = without_columns(dataset, [place + 1 for place in dropped], origin)
    return with_features(dataset, signature.feature_names, origin)


def _sources(data: Data) -> Sequence[Path | Dataset]:
    if isinstance(data, Dataset):
        return [data]
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(paths, Sequence) or not all(isinstance(p, str | os.PathLike) for p in paths):
        raise InputError(
            f"This {type(data).__name__} is not data that can be read. "
            "Give a path, a list of paths, or arrays as Dataset(x, y)."
        )
    if not paths:
        raise InputError(f"No data file was given. Name one with {Flag.DATA}.")
    return [Path(path) for path in paths]


def _is_table(path: Path) -> bool:
    if path.suffix.lower() == ".parquet":  # which may be a folder of parts
        return True
    is_download = is_cifar(path) or (not path.is_dir() and mnist_images(path, "train"))
    return not (
        path.suffix.lower() in ARRAY_SUFFIXES or is_picture(path) or path.is_dir() or is_download
    )


def _is_pictures(source: Path | Dataset) -> bool:
    """Their reader puts the channels first, which a shape such as 3 by 3 by 3 would not show."""
    return (
        isinstance(source, Path)
        and not _is_table(source)
        and (source.is_dir() or is_picture(source))
    )


@contextmanager
def _reporting_os_errors(source: Path | Dataset) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot read {source}: {error.strerror or error}. "
            "Give the path of a readable data file or folder."
        ) from error


def _read_arrays(
    source: Path | Dataset, split: Split, shape: Shape | None, *, with_labels: bool
) -> tuple[Dataset, Origin]:
    if isinstance(source, Dataset):
        given: object = source.y  # labels by output are read once the outputs are known
        dataset = replace(source, y=None) if isinstance(given, Mapping) else source
    elif images := mnist_images(source, split):
        dataset = read_mnist(images, with_labels=with_labels)
    elif is_cifar(source):
        dataset = read_cifar(source, split)
    elif source.is_dir() or is_picture(source):
        dataset = read_images(source, shape)
    else:
        dataset = read_arrays(source, split, with_labels=with_labels)
    origin = Origin("The dataset" if isinstance(source, Dataset) else str(source))
    dataset = dataset if with_labels else replace(dataset, y=None, class_names=None)
    return checked(dataset, origin), origin


def _read_table(
    path: Path,
    first: Dataset | None,
    *,
    target: str | None,
    window: int | None,
    drop: Drop,
    labelled: bool,
) -> tuple[Dataset, Origin]:
    """A later file with a header has the target and the features of the ``first``."""
    names = first.feature_names if first else None
    words = [name for name in (target, *drop) if isinstance(name, str) and not is_number(name)]
    table = read_table(path, names or words[:1])
    if first and table.header:
        target = target or first.target_name
    if first and names and table.header is None:
        drop = [place + 1 for place in first.dropped]
    elif names and table.header:
        drop = [one for one in drop if find_name(str(one), table.header) is not None or window]
    dropped = dropped_columns(drop, table.header, table.width, str(path))
    if window is not None:
        dataset, origin = training_windows(table, window, target, dropped)
        return replace(dataset, dropped=tuple(dropped)), origin
    features, labels = training_columns(table, target, names, dropped, labelled=labelled)
    dataset, origin = _read_columns(table, features, labels, labels_optional=False)
    unused = set(range(table.width)) - {*features, *labels} if dropped else ()
    return replace(dataset, dropped=tuple(sorted(unused))), origin


def _read_table_for(
    path: Path, signature: Signature, target: str | None, labels: Labels
) -> tuple[Dataset, Origin]:
    table = read_table(path, signature.feature_names or ())
    with_labels = labels != "ignored"
    if signature.window is not None:
        return model_windows(table, signature, signature.window, target, with_labels=with_labels)
    features, columns = model_columns(table, signature, target, must_find_target=with_labels)
    return _read_columns(table, features, columns if with_labels else [], labels_optional=True)


def _read_columns(
    table: Table, features: list[int], labels: list[int], *, labels_optional: bool
) -> tuple[Dataset, Origin]:
    label = labels[0] if len(labels) == 1 else None
    dataset, origin = read_values(table, features, label, labels_optional=labels_optional)
    if len(labels) > 1:
        name = table.header and ",".join(table.header[column] for column in labels)
        y = read_numbers(table, table.rows(), labels)
        dataset = replace(dataset, y=y, target_name=name or None)
    return dataset, origin
