"""The cycles and areas of the heads' arithmetic, in its deep form and in its short one."""

from tinyde_hls.targets.area import Area, AreaModel, ceil_log2


def curve_cycles(deep: bool) -> int:
    return 10 if deep else 3


def product_cycles(deep: bool) -> int:
    """Of a tde_product of more than two pieces."""
    return 5 if deep else 4


def reduce_cycles(ways: int, steps: int, *, in_a_row: int) -> int:
    """Of a tde_reduce with so many levels in a cycle. Several steps take one more level."""
    return max(1, -(-(ceil_log2(ways) + (steps > 1)) // in_a_row))


def delay_area(bits: int, cycles: int, model: AreaModel) -> Area:
    """On AMD parts, three or more registers in a row are one LUT."""
    if cycles < 3 or model.family.is_ecp5:
        return Area(ff=bits * cycles)
    return Area(lut=bits, ff=bits)
