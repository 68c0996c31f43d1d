"""An LSTM: its cell, in the recurrent loop."""

from collections.abc import Iterator

from tinyde_hls.ir.formats import CELL_FRACTION_BITS, GATE
from tinyde_hls.ir.int_graph import Recurrence
from tinyde_hls.kernels.common.options import Layer, Option
from tinyde_hls.kernels.common.recurrence import LoopUnit, loop_options
from tinyde_hls.kernels.common.unit import Table
from tinyde_hls.targets.area import Area, AreaModel


class LstmUnit(LoopUnit, kw_only=True):
    gate_fraction_bits: int = GATE.fraction_bits
    fraction_bits: int = CELL_FRACTION_BITS

    @property
    def cell_cycles(self) -> int:
        return 32 if self.deep else 21

    def area(self, model: AreaModel) -> Area:
        bits = self.fraction_bits + 2
        products = model.multiplier(bits + 4, bits) + model.multiplier(bits, bits) * 2
        sigmoid = self.sigmoid.area(model, bits - 1, self.curve_cycles)
        cell = sigmoid * 5 + products + Area(ff=model.fit.lstm_cell_ffs + 5 * bits * self.deep)
        return self.area_with(model, cell, bits + 4)

    def tables(self, op: Recurrence) -> list[Table]:
        return self.loop_tables(op)


def options(op: Recurrence, layer: Layer) -> Iterator[Option]:
    return loop_options(LstmUnit, op, layer, outputs=op.gates)
