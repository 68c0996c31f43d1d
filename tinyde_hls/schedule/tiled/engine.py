"""The array, its buffers and its memory port, as one unit between the input port and the head."""

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.kernels.common.unit import Buffering, Handshake, Table, Unit
from tinyde_hls.kernels.sample import QUANTILES_TABLE
from tinyde_hls.schedule.tiled.instructions import LOAD_BYTES, QUEUED_STEPS, STEP_BYTES
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2
from tinyde_hls.targets.families import DSP_NARROW_BITS

ULTRA_ROWS, ULTRA_BITS = 4096, 72
_RESULT_WORDS = 512
_PIECE_BITS = 17  # as in tde_tile_multiply
_CHAIN_CYCLES = {18: 3, 25: 6, 27: 5}  # beside a tree's, by the DSP's wide port
_LUT_CYCLES = 5
_LINKS, _APART_BITS = 4, 27  # as in tde_tile_chain: its DSPs, and a port on which no sums overlap


class Engine(Unit, kw_only=True):
    """tde_tiled.sv explains the parameters."""

    design_id: int = 0
    bytes: int
    lanes: int
    lut_pairs: int
    dsp_bits: int
    deep: bool
    input_words: int
    weight_rows: int
    table_rows: int
    skip_words: int
    in_ultra: bool
    sum_bits: int
    scale_bits: int
    shift_bits: int
    skip_bytes: int
    clamps: bool
    maxima: bool
    lifts: bool
    curve_bits: int
    fraction_bits: int
    knot_bits: int
    knots: int
    factor_bits: int
    draws: bool
    items: int
    in_bits: int
    in_signed: bool
    in_words: int
    out_bits: int
    channels: int
    out_codes: int
    cycles: float = (
        0.0  # the program's, by estimate: no parameter, as the hardware suits others too
    )
    module = "tiled"
    handshake = Handshake.REGISTERED
    latency = 1

    @property
    def busy_cycles(self) -> int:
        return round(self.cycles)

    @property
    def array_cycles(self) -> int:
        """From a window's last tap to its sums."""
        dot = max(_CHAIN_CYCLES[self.dsp_bits], _LUT_CYCLES * (self.lut_pairs > 0))
        return 5 + 3 * self.deep + ceil_log2(self.bytes) + dot

    @property
    def finish_cycles(self) -> int:
        """From a position's sums to its first word."""
        deep = self.deep
        cycles = 9 + 2 * deep + self._pieces(self.sum_bits, self.scale_bits)
        cycles += (1 + deep) * (self.clamps + self.draws) + (4 + 2 * deep) * bool(self.skip_bytes)
        if self.curve_bits:
            cycles += 11 + 3 * deep + self._pieces(self.knot_bits, self.fraction_bits + 1)
        if self.factor_bits:
            cycles += 3 + self._pieces(self.factor_bits, 8 * self.skip_bytes + 1)
        return cycles

    def _pieces(self, a_bits: int, b_bits: int) -> int:
        return 1 + max(0, -((self.dsp_bits - max(a_bits, b_bits)) // _PIECE_BITS))

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return np.asarray(arrivals[0][0] + self.busy_cycles - words + np.arange(words))

    def tables(self, op: object) -> list[Table]:
        return [QUANTILES_TABLE] * self.draws

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=1)

    @property
    def _buffers(self) -> list[int]:
        """The words of those that may be in UltraRAM."""
        return [self.input_words] * self.lanes + [self.skip_words] * (self.skip_bytes > 0)

    @property
    def ultra_rams(self) -> int:
        blocks = sum(-(-words // ULTRA_ROWS) for words in self._buffers)
        return blocks * -(-8 * self.bytes // ULTRA_BITS) * self.in_ultra

    def area(self, model: AreaModel) -> Area:
        fit, word = model.fit, 8 * self.bytes
        area = model.ram(self.weight_rows, word, in_block=True) * self.bytes
        area += model.ram(_RESULT_WORDS >> self.in_ultra, word + 2) + model.gates(word, 5 * word)
        for words in [] if self.in_ultra else self._buffers:
            area += model.ram(words, word, in_block=True)
        area += Area(ff=(word + 24) * (self.bytes + len(self._buffers) + 2) * self.deep)
        area += model.ram(QUEUED_STEPS, 8 * (STEP_BYTES + LOAD_BYTES), in_block=False)
        area += model.gates(fit.tiled_control_luts, fit.tiled_control_ffs)
        area += model.logic(fit.tiled_logic_per_lane) * self.lanes
        return area + self._array(model) + self._finish(model)

    def _array(self, model: AreaModel) -> Area:
        fit, size, packs = model.fit, self.bytes, self.dsp_bits > DSP_NARROW_BITS

        def tree(ways: int, bits: int) -> Area:
            levels = range(1, ceil_log2(ways) + 1)
            adders = sum((ways >> level) * (bits + level) for level in levels)
            return Area(adders, adders + bits + len(levels))

        # Each of these is the dot products of two outputs.
        in_dsps = (Area(ff=33, dsp=1) * size + tree(size, 16)) * 2
        if packs:
            overlap = Area(25, 46) * (self.dsp_bits < _APART_BITS)
            in_dsps = (Area(dsp=_LINKS) + overlap) * (size / _LINKS) + tree(size // _LINKS, 18) * 2
        product = model.gates(fit.tiled_luts_per_lut_product, fit.tiled_ffs_per_lut_product)
        in_luts = (product * size + tree(size, 16)) * 2
        area = in_luts * self.lut_pairs + in_dsps * (self.lanes * size / 2 - self.lut_pairs)

        registers = self.deep + packs * (_LINKS - 1) / 2  # of each operand
        area += Area(9 * packs, 17 * registers) * (size**2 / 2)
        sums = model.gates(fit.tiled_luts_per_sum_bit + self.maxima + self.lifts, 3) * self.sum_bits
        return area + (Area(8, 9 * registers) + sums) * (size * self.lanes)

    def _multiplier(self, model: AreaModel, a_bits: int, b_bits: int) -> Area:
        pieces, (narrow, wide) = self._pieces(a_bits, b_bits), sorted((a_bits, b_bits))
        top = model.multiplier(wide - _PIECE_BITS * (pieces - 1), narrow)
        lower = model.multiplier(_PIECE_BITS + 1, narrow) + Area(ff=2 * _PIECE_BITS + narrow)
        if model.family.name != "xc7":  # Yosys leaves the adders outside the DSPs
            top, lower = top + Area(ff=wide), lower + Area(wide, wide + narrow)
        return top + lower * (pieces - 1)

    def _shifter(self, model: AreaModel, bits: int) -> Area:
        """With the adder that follows it."""
        return model.gates(model.fit.tiled_luts_per_product_bit, 2 + self.deep) * bits

    def _finish(self, model: AreaModel) -> Area:
        def rescale(in_bits: int, product_bits: int, out_bits: int, scale_bits: int) -> Area:
            area = self._shifter(model, product_bits) + model.gates(2, 1 + self.deep) * out_bits
            area += self._multiplier(model, in_bits, scale_bits) if scale_bits else Area()
            fields = self.bytes * (6 + self.shift_bits + scale_bits) + 2 * out_bits
            return area * self.bytes + model.ram(self.table_rows, fields, in_block=False)

        sums, term = self.sum_bits, 8 * self.skip_bytes + 1
        area = rescale(sums, sums + self.scale_bits, sums, self.scale_bits)
        area += model.gates(sums + self.out_bits, 2 * sums + self.out_bits) * self.bytes
        if self.skip_bytes:
            area += rescale(term, term + 12, term, 0) * 2
            area += model.gates(2 * sums + term, 2 * term) * self.bytes
            if model.family.is_ecp5:  # which has no shift registers
                area += Area(ff=6 * sums * self.bytes)
        if self.clamps:
            area += model.ram(self.table_rows, 2 * sums * self.bytes, in_block=False)
            area += model.gates(2, 1 + 3 * self.deep) * (sums * self.bytes)
        return area + self._functions(model) * self.bytes

    def _functions(self, model: AreaModel) -> Area:
        """The curve and the product of one channel."""
        area, fit, term = Area(), model.fit, 8 * self.skip_bytes + 1
        delays = Area(ff=self.sum_bits * model.family.is_ecp5)  # for each cycle
        if self.curve_bits:
            area += model.ram(self.knots, 2 * self.knot_bits, in_block=True)
            area += self._multiplier(model, self.knot_bits, self.fraction_bits + 1)
            area += self._shifter(model, self.curve_bits + self.knot_bits + self.fraction_bits)
            area += model.logic(4 * self.sum_bits) + delays * 22
        if self.factor_bits:
            area += self._multiplier(model, self.factor_bits, term)
            area += model.logic(3 * self.sum_bits) + delays * 6
        if self.draws:
            area += model.gates(fit.sample_generator_luts, fit.sample_generator_ffs)
            area += model.rom(len(QUANTILES_TABLE.rows), QUANTILES_TABLE.bits)
            area += self._shifter(model, self.factor_bits + term)
        return area
