"""The tensor that a model returns, as the graph's output."""

from math import prod

import numpy as np

from tinyde_hls.errors import InputError
from tinyde_hls.frontend.aten.refusal import BatchError
from tinyde_hls.frontend.aten.views import View, is_counting
from tinyde_hls.ir.arrays import Codes, Shape


def output_index(y: View, members: int) -> Codes:
    """One sample's result, as an index into the view's graph tensor."""
    try:
        items = y.items(0)
    except BatchError:
        items = None
    batch = next((batch for batch in _batches(y, members) if y.shape[: len(batch)] == batch), None)
    if items is None or items.order is not None or batch is None:
        raise InputError(
            f"The model returns shape {y.shape} for a batch of {y.rows}, which is not one result "
            "for each sample; return the batch on the first axis."
        )
    shape = y.shape[len(batch) :] or (1,)
    if len(shape) > 1 and y.sample == (1, *shape) and is_counting(items.index):
        shape = y.sample  # a mask without its channel axis, whose rows are not classes
    return items.index.reshape(shape)


def is_over_classes(x: View, axis: int, output: Codes) -> bool:
    """Whether ``axis`` of ``x`` runs over the channels of the output, or over all of it."""
    try:
        vectors = x.with_axes_last((axis % len(x.shape),)).items(1).index
    except BatchError:
        return False
    return len(vectors) == 1 or np.array_equal(vectors, output.reshape(len(output), -1).T)


def _batches(y: View, members: int) -> list[Shape]:
    """The leading axes that the batch may be on."""
    stacked = [(members, y.rows // members)] if members > 1 and y.moved is not None else []
    return [batch for batch in (*stacked, (y.rows,), ()) if prod(batch) == y.rows]
