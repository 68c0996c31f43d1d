"""Joins an unrolled layer's sums for each digit, and takes the adders' biases off them."""

import numpy as np

from tinyde_hls.ir.int_graph import Dot
from tinyde_hls.kernels.adders import Adders
from tinyde_hls.kernels.common.unit import Handshake, Steady, Table
from tinyde_hls.targets.area import Area, AreaModel


class Horner(Steady, kw_only=True):
    lanes: int
    items: int
    in_bits: int
    bits: int
    digits: int
    digit_bits: int
    adders: Adders | None = None  # the unit before it, on which its table depends
    registered: bool = False
    handshake = Handshake.PIPELINE

    @property
    def latency(self) -> int:
        return int(self.registered)

    @staticmethod
    def after(adders: Adders, *, bits: int, digits: int, registered: bool) -> "Horner":
        return Horner(
            lanes=adders.lanes,
            items=adders.outputs,
            in_bits=adders.out_bits,
            bits=bits,
            digits=digits,
            digit_bits=adders.in_bits,
            adders=adders,
            registered=registered,
        )

    def area(self, model: AreaModel) -> Area:
        bits = self.lanes * self.items * self.bits
        luts = model.fit.horner_luts_per_bit * bits
        return Area(
            luts if self.digits > 1 else bits / 2, bits * ((self.digits > 1) + self.latency)
        )

    def tables(self, op: Dot) -> list[Table]:
        """Each output's offset undoes the bias of its adders, and the shift of signed inputs."""
        assert self.adders is not None
        places = sum(1 << digit * self.digit_bits for digit in range(self.digits))
        totals = op.weight.reshape(len(op.weight), -1).sum(axis=1).tolist()
        pairs = zip(totals, self.adders.network.biases, strict=True)
        row = [(w * self.adders.lowest_code - bias * places) % 2**self.bits for w, bias in pairs]
        return [Table("offsets", np.array([row]), self.bits, signed=False)]
