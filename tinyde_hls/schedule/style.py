"""What a style of hardware decides. The rest of this package is the same for all styles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tinyde_hls.ir.int_graph import IntGraph, Op
from tinyde_hls.kernels.common.options import Layer, Option


@dataclass(frozen=True, kw_only=True)
class Style:
    graph: IntGraph  # it may be rewritten, with the same results
    options: Callable[[Op, Layer], Iterator[Option]]
    lanes: int  # where the user gives none
    interval: int  # likewise; a design that cannot be so fast takes its shortest
    latency_price: float = 0  # LUTs that a cycle of latency is worth, if no interval is given
    shares_status: bool = False  # whether a result of one beat may have the status word in it
