"""The sizes past which input is refused, before memory is spent on it."""

from math import prod

from tinyde_hls.errors import InputError

MAX_MEMBERS = 256  # keeps M times the sum of squared predictions within 62 bits
MAX_TENSOR_VALUES = 1 << 27  # of one layer's result for one input and member
MAX_PARAMETERS = 1 << 29
MAX_UNPACKED_BYTES = 1 << 34  # of one file or folder


def check_tensor(what: str, shape: tuple[int, ...]) -> None:
    if prod(shape) > MAX_TENSOR_VALUES:
        raise InputError(
            f"{what} has shape {tuple(shape)}, which is {prod(shape):,} values; the limit is "
            f"{MAX_TENSOR_VALUES:,}. Use smaller inputs, or fewer channels."
        )


def check_parameters(what: str, count: int) -> None:
    if count > MAX_PARAMETERS:
        raise InputError(
            f"{what} has {count:,} parameters; the limit is {MAX_PARAMETERS:,}. Use a narrower "
            "network, or smaller inputs."
        )


def check_unpacked(what: object, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{what} unpacks to {size / 2**30:,.1f} GiB or more; the limit is "
            f"{MAX_UNPACKED_BYTES >> 30} GiB. If it is not damaged, split it or use a part of it."
        )
