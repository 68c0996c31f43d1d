"""Limits each channel to bounds of its own: a ReLU that comes before its norm."""

from collections.abc import Iterator

import numpy as np

from tinyde_hls.ir.int_graph import Clamp
from tinyde_hls.kernels.common.options import Layer, Option, divisors
from tinyde_hls.kernels.common.unit import Handshake, Steady, Table
from tinyde_hls.targets.area import Area, AreaModel


class ClampUnit(Steady, kw_only=True):
    lanes: int
    items: int
    folds: int
    in_bits: int
    in_signed: bool
    out_bits: int
    latency = 2
    handshake = Handshake.PIPELINE

    def area(self, model: AreaModel) -> Area:
        bit = model.gates(model.fit.clamp_luts_per_bit, self.latency)
        bounds = model.table(self.folds, 2 * self.items * (self.in_bits + 1))
        return bit * (self.lanes * self.items * self.in_bits) + bounds

    def tables(self, op: Clamp) -> list[Table]:
        rows = np.hstack([bound.reshape(self.folds, -1) for bound in (op.low, op.high)])
        return [Table("bounds", rows, self.in_bits + 1, signed=True)]


def options(layer: Layer) -> Iterator[Option]:
    for width in divisors(layer.x.channels):
        reads, sends = layer.flows(width)
        unit = ClampUnit(
            lanes=reads.lanes,
            items=width,
            folds=layer.x.channels // width,
            in_bits=reads.range.bits,
            in_signed=reads.range.signed,
            out_bits=sends.range.bits,
        )
        yield Option(reads, ((unit, sends),))
