"""Finds narrow widths for the layers, within what a caller accepts."""

from collections.abc import Callable

from tinyde_hls.quantize.widths import MIN_BITS


def cost(products: dict[str, int], widths: dict[str, int]) -> int:
    """Bit products, with which a multiplier's area grows."""
    return sum(count * widths[name] ** 2 for name, count in products.items())


def narrowest_widths(
    products: dict[str, int], bits: int, accepts: Callable[[dict[str, int]], bool]
) -> dict[str, int]:
    """From ``bits``, which must be accepted, take a bit at a time where it saves the most.

    A layer that once refuses keeps its width. The result is one that ``accepts`` has passed.
    """
    widths, open_layers = dict.fromkeys(products, bits), list(products)
    while open_layers := [name for name in open_layers if widths[name] > MIN_BITS]:
        name = max(open_layers, key=lambda name: products[name] * (2 * widths[name] - 1))
        trial = widths | {name: widths[name] - 1}
        if accepts(trial):
            widths = trial
        else:
            open_layers.remove(name)
    return widths
