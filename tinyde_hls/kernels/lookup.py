"""Applies a function to each code: from a plain table, or along a piecewise-linear curve."""

from collections.abc import Iterator

from tinyde_hls.ir.int_graph import Lookup
from tinyde_hls.kernels.common.curves import CurveShape
from tinyde_hls.kernels.common.options import Layer, Option, divisors
from tinyde_hls.kernels.common.unit import Handshake, Steady, Table
from tinyde_hls.targets.area import Area, AreaModel


class LookupUnit(Steady):
    items: int
    in_bits: int
    in_signed: bool
    out_bits: int
    curve: CurveShape
    deep: bool = False  # more registers, for a fast clock
    handshake = Handshake.PIPELINE

    @property
    def latency(self) -> int:
        return 6 + 4 * self.deep if self.curve.share_bits else 1 + self.deep

    def area(self, model: AreaModel) -> Area:
        if self.curve.share_bits:
            return self.curve.area(model, self.out_bits, self.latency) * self.items
        table = model.rom(self.curve.segments, self.out_bits) + Area(ff=self.out_bits * self.deep)
        return table * self.items

    def tables(self, op: Lookup) -> list[Table]:
        bases, rises = self.curve.tables("curve", op.curve, self.out_bits)
        return [bases, rises] if self.curve.share_bits else [bases]


def options(op: Lookup, layer: Layer) -> Iterator[Option]:
    codes, curve = layer.x.range, CurveShape.of(op.curve)
    for width in divisors(layer.x.channels):
        reads, sends = layer.flows(width)
        unit = LookupUnit(
            reads.items,
            codes.bits,
            codes.signed,
            sends.range.bits,
            curve,
            deep=layer.family.is_deep,
        )
        yield Option(reads, ((unit, sends),))
