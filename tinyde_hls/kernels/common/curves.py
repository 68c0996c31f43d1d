"""The parameters, area and tables of tde_curve, the piecewise-linear function in several units."""

from dataclasses import dataclass

import numpy as np

from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.formats import Range
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.targets.area import Area, AreaModel


@dataclass(frozen=True)
class CurveShape:
    input_bits: int
    segment_bits: int
    step_bits: int
    rise_bits: int

    @staticmethod
    def of(curve: Curve) -> "CurveShape":
        rise_bits = Range.holding(np.diff(curve.knots)).signed_bits
        return CurveShape(curve.input_bits, curve.segment_bits, curve.step_bits, rise_bits)

    @property
    def share_bits(self) -> int:
        """Of an input's place within the widest segment. With none, the curve is a plain table."""
        return self.input_bits - self.segment_bits - 1

    @property
    def segments(self) -> int:
        return (self.share_bits - self.step_bits + 2) << self.segment_bits

    def area(self, model: AreaModel, out_bits: int, cycles: int = 6) -> Area:
        rows = model.rom(self.segments, out_bits) + model.rom(self.segments, self.rise_bits)
        product = model.multiplier(self.rise_bits, self.share_bits + 1)
        adder = out_bits * (model.family.name != "xc7")  # there Yosys adds the base in the DSP
        luts = model.fit.curve_luts_per_input_bit * self.input_bits + adder
        ffs = model.fit.curve_ffs_per_bit * (self.input_bits + out_bits) - model.fit.curve_ffs_saved
        return rows + product + model.gates(luts, ffs * (cycles - 3) / 3)

    def tables(self, name: str, curve: Curve, out_bits: int) -> list[Table]:
        knots = curve.knots
        return [
            Table(f"{name}_bases", knots[:-1, None], out_bits, signed=bool(knots.min() < 0)),
            Table(f"{name}_rises", np.diff(knots)[:, None], self.rise_bits, signed=True),
        ]
