"""Reshapes samples where that cannot change which value goes where."""

from dataclasses import replace
from math import prod

from tinyde_hls.data.dataset import Dataset
from tinyde_hls.errors import InputError
from tinyde_hls.ir.arrays import Shape


def fit_shape(dataset: Dataset, shape: Shape, *, source: str = "The data") -> Dataset:
    """Gives each sample ``shape``. Axes of 1 may come and go, and either side may be flat."""
    found, shape = dataset.x.shape[1:], tuple(shape)
    if found == shape:
        return dataset
    found_axes, axes = _long_axes(found), _long_axes(shape)
    is_flat = len(found) == 1 or len(shape) == 1
    if min(shape, default=0) > 0 and prod(found) == prod(shape) and (is_flat or found_axes == axes):
        return replace(dataset, x=dataset.x.reshape(len(dataset.x), *shape))
    raise InputError(
        f"{source} has samples of shape {found}, but the model's input has shape {shape}. "
        + _remedy(dataset.x.shape, shape)
    )


def _long_axes(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _remedy(array_shape: Shape, shape: Shape) -> str:
    found = array_shape[1:]
    if (found[-1], *found[:-1]) == shape:
        return "Put the channels first: save np.moveaxis(x, -1, 1)."
    if _long_axes(array_shape) == _long_axes(shape):
        return "If the array is one sample, save x[np.newaxis]."
    if prod(found) == prod(shape):
        return "The order of the values is ambiguous: reshape or transpose the array yourself."
    return "Give data of the model's shape, or check --input-shape."
