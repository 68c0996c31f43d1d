"""A GRU: its cell, in the recurrent loop."""

from collections.abc import Iterator

from tinyde_hls.ir.formats import CELL_FRACTION_BITS, Range
from tinyde_hls.ir.int_graph import GruRecurrence
from tinyde_hls.kernels.common.options import Layer, Option
from tinyde_hls.kernels.common.recurrence import LoopUnit, loop_options
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.targets.area import Area, AreaModel


class GruUnit(LoopUnit, kw_only=True):
    bias_bits: int
    recalled_bits: int
    fraction_bits: int = CELL_FRACTION_BITS

    @property
    def cell_cycles(self) -> int:
        return 32 if self.deep else 22

    def area(self, model: AreaModel) -> Area:
        bits, fit = self.fraction_bits + 2, model.fit
        products = model.multiplier(self.recalled_bits, bits) + model.multiplier(bits + 1, bits)
        rest = model.gates(fit.gru_cell_luts, fit.gru_cell_ffs)
        if model.family.is_ecp5:  # it has no shift registers in LUTs for the cell's long delays
            rest += Area(ff=11 * self.recalled_bits + 15 * (self.term_bits + bits - 1))
        cell = self.sigmoid.area(model, bits - 1, self.curve_cycles) * 3 + products + rest
        return self.area_with(model, cell, bits) + model.rom(self.folds, self.bias_bits)

    def tables(self, op: GruRecurrence) -> list[Table]:
        biases = Table("biases", op.bias[:, None], self.bias_bits, signed=True)
        return [*self.loop_tables(op), biases]


def options(op: GruRecurrence, layer: Layer) -> Iterator[Option]:
    """With an idle fourth gate, the three others can pair up in two DSPs."""
    bias_bits, recalled_bits = Range.holding(op.bias).signed_bits, op.recalled.signed_bits
    for outputs in (op.gates, op.gates + 1):
        yield from loop_options(
            GruUnit, op, layer, outputs=outputs, bias_bits=bias_bits, recalled_bits=recalled_bits
        )
