"""Adds or multiplies two streams, code by code."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.int_graph import Combine
from tinyde_hls.kernels.common.options import Flow, Layer, Option, divisors
from tinyde_hls.kernels.common.unit import Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class CombineUnit(Steady, Tableless, kw_only=True):
    items: int
    first_bits: int
    first_signed: bool
    second_bits: int
    second_signed: bool
    out_bits: int
    multiplies: bool
    first_shift: int
    in_pieces: bool = False  # a product of several DSPs, with registers between their adders
    handshake = Handshake.JOINING

    @property
    def latency(self) -> int:
        return 5 if self.in_pieces else 2

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return np.maximum(*arrivals)

    def area(self, model: AreaModel) -> Area:
        if self.multiplies:
            first = self.first_bits + 1 - self.first_signed
            product = model.multiplier(first, self.second_bits + 1 - self.second_signed)
            return (product + model.gates(1, 3) * (self.out_bits * self.in_pieces)) * self.items
        return model.gates(self.out_bits * (not self.first_shift), 2 * self.out_bits) * self.items


def options(op: Combine, layer: Layer) -> Iterator[Option]:
    for width in divisors(layer.x.channels):
        (first, sends), second = layer.flows(width), layer.flow(layer.other, width)
        unit, _ = combine_step(first, second, sends, multiplies=op.multiplies)
        if layer.family.is_deep and unit.area(AreaModel(layer.family)).dsp > unit.items:
            unit = replace(unit, in_pieces=True)
        yield Option(first, ((unit, sends),), reads_other=second)


def combine_step(
    first: Flow, second: Flow, sends: Flow, *, multiplies: bool = False, first_shift: int = 0
) -> tuple[CombineUnit, Flow]:
    unit = CombineUnit(
        items=first.items,
        first_bits=first.range.bits,
        first_signed=first.range.signed,
        second_bits=second.range.bits,
        second_signed=second.range.signed,
        out_bits=sends.range.bits,
        multiplies=multiplies,
        first_shift=first_shift,
    )
    return unit, sends
