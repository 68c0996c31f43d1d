"""Multiplies by a convolution's or a Linear's weights, and adds up the products."""

from collections.abc import Iterator
from dataclasses import field, replace
from itertools import product

import numpy as np

from tinyde_hls.ir.formats import Range
from tinyde_hls.ir.int_graph import Dot
from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.kernels.common.options import MAX_WORD_ITEMS, Flow, Layer, Option, Step, divisors
from tinyde_hls.kernels.common.unit import Handshake, Steady, Stores, Table, Unit
from tinyde_hls.kernels.repeat import repeat_step
from tinyde_hls.kernels.widen import Widen
from tinyde_hls.kernels.window import line_buffer, tiles
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2
from tinyde_hls.targets.families import DSP_NARROW_BITS, Family

_NARROW_BITS = 2  # a product with such an operand is one adder, and never gets a DSP
_DSP_SUM_BITS = 48
_LONGEST_CHAIN = (
    4  # a longer one costs more flip-flops, to delay its operands, than it saves adders
)
_MOST_LUT_CYCLES = 4  # enough for 8-bit weights; a product in a DSP must take as long


class Products(Stores, kw_only=True):
    """The parameters of tde_dot, which is also a part of tde_recurrence."""

    lanes: int
    taps: int
    items: int
    outputs: int  # in a word
    steps: int  # input words to a sum
    folds: int  # words to all the outputs
    in_bits: int
    in_signed: bool
    weight_bits: int
    product_bits: int
    out_bits: int
    pair_lanes: bool
    pair_outputs: bool
    in_luts: bool = False
    distant: bool = False  # one more register before the multipliers
    tile: Pair = field(default=(1, 1), compare=False)  # the rows and columns of a word's taps

    @property
    def inputs(self) -> int:
        return self.taps * self.items

    @property
    def packed(self) -> int:
        """The products of one multiplier."""
        return (1 + self.pair_lanes) * (1 + self.pair_outputs)

    @property
    def is_narrow(self) -> bool:
        return min(self.in_bits, self.weight_bits) <= _NARROW_BITS

    @property
    def operand_bits(self) -> int:
        return self.inputs * (self.lanes * self.in_bits + self.outputs * self.stored_bits)

    @property
    def is_paired(self) -> bool:
        return self.pair_lanes or self.pair_outputs

    @property
    def stored_bits(self) -> int:
        return self.weight_bits

    def weights_area(self, model: AreaModel, width: int) -> Area:
        return model.table(self.folds * self.steps, width, self.in_block)

    @property
    def latency(self) -> int:
        return ceil_log2(self.inputs) + 4 + self.is_paired + self.distant

    def area(self, model: AreaModel) -> Area:
        sums, fit = self.lanes * self.outputs, model.fit
        x_bits = self.in_bits + 1
        product = model.multiplier(x_bits - self.in_signed, self.weight_bits)
        packers = 0.0
        if self.is_paired:
            product = product + Area(lut=1) + Area(dsp=product.dsp / self.packed - product.dsp)
            packers = self.pair_outputs * self.outputs * (self.weight_bits + 1) / 2
            packers += self.pair_lanes * self.in_signed * self.lanes * x_bits / 2
        elif self.in_luts and self.is_narrow:
            product = model.logic(self.product_bits) + Area(ff=self.stored_bits / self.lanes)
        elif self.in_luts:
            luts = fit.dot_luts_per_partial_product * (x_bits + 1) * self.weight_bits
            product = Area(luts, fit.dot_ffs_per_product_bit * self.product_bits)
        # A 7-series DSP that holds one whole product also adds its neighbour's.
        adds = model.family.name == "xc7" and not self.is_paired and product.dsp == 1
        outside = self.inputs - 1 - self.inputs // 2 * adds
        adders = model.logic(outside * (self.product_bits + 2) + self.out_bits) * sums
        products = product * (self.inputs * sums) + model.gates(self.inputs * packers)
        return products + adders + self.operands_area(model)

    def operands_area(self, model: AreaModel) -> Area:
        """Of the weights, the registers before the multipliers, and the control."""
        weights = self.weights_area(model, self.outputs * self.inputs * self.stored_bits)
        held = model.gates(model.fit.dot_luts, self.lanes * self.inputs * self.in_bits)
        return (
            weights + held + Area(ff=self.operand_bits * self.distant) + model.counter(self.steps)
        )


class DotUnit(Products, Steady, kw_only=True):
    bipolar: bool = False  # every weight is -1 or 1, so only its sign is stored
    padded: bool = False  # a block RAM has a power of two of rows, and so no multiplexer
    chain: int = 0  # the most DSPs that add their products themselves; with 0, LUTs add them all
    field_bits: int = 0  # of a chain's sum
    wide_bits: int = 0  # of a chain's multipliers
    lut_cycles: int = 2  # of a product in LUTs, and the least of any other
    handshake = Handshake.PIPELINE

    @property
    def stored_bits(self) -> int:
        return 1 if self.bipolar else self.weight_bits

    def weights_area(self, model: AreaModel, width: int) -> Area:
        if not (self.padded and self.in_block):
            return super().weights_area(model, width)
        rows = 1 << ceil_log2(self.folds * self.steps)
        memory = model.ram if rows > 2048 else model.rom  # as in tde_rom
        return memory(rows, width, True) + model.counter(rows)

    @property
    def chains(self) -> int:
        return -(-self.inputs // max(self.chain, 1))

    @property
    def pre_adds(self) -> bool:
        return self.pair_outputs or (self.pair_lanes and self.in_signed)

    @property
    def latency(self) -> int:
        product = 3 + self.pre_adds if self.chain else 2 + self.is_paired
        links = max(self.chain - 1, 0)
        return 2 + self.distant + max(product, self.lut_cycles) + links + ceil_log2(self.chains)

    def area(self, model: AreaModel) -> Area:
        sums, fit = self.lanes * self.outputs, model.fit
        if not self.chain:
            stage_ffs: float = self.operand_bits
            if self.in_luts:
                stage_ffs += self.inputs * sums * fit.dot_ffs_per_staged_product
            return super().area(model) + Area(ff=stage_ffs * (self.lut_cycles - 2))
        dsps = self.inputs * sums // self.packed
        # Each link takes its operands a cycle after the one before it.
        skews = sum(self.chain - 1 - i // self.chains for i in range(self.inputs))
        adders = model.logic((self.chains - 1) * (self.field_bits + 2) + self.out_bits) * sums
        rest = Area(lut=self.chains * sums * self.is_paired, dsp=dsps)
        rest += Area(ff=skews * self.operand_bits / self.inputs)
        if self.packed == 4 and self.in_signed:
            rest += Area(lut=self.inputs * self.lanes * (self.in_bits + 1) / 2)
        return adders + rest + self.operands_area(model)

    def tables(self, op: Dot) -> list[Table]:
        (rows, columns), tile = op.window.size, self.tile
        by_tile = (rows // tile[0], tile[0], columns // tile[1], tile[1])
        split = op.weight.reshape((self.folds, self.outputs, *by_tile, -1, self.items))
        # Of each pair of axes above, the first runs in time and the second within a word of the
        # line buffer. A step may join several such words.
        in_order = split.transpose((0, 1, 2, 4, 6, 3, 5, 7))
        by_step = in_order.reshape(self.folds, self.outputs, self.steps, -1).swapaxes(1, 2)
        weights = by_step.reshape(self.folds * self.steps, -1)
        if self.bipolar:
            return [Table("weights", (weights < 0).astype(np.int64), 1, signed=False)]
        return [Table("weights", weights, self.weight_bits, signed=True)]

    def alternatives(self) -> Iterator[Unit]:
        yield from super().alternatives()
        if self.padded and self.in_block:
            yield replace(self, padded=False)
        if self.weight_bits > 1:
            yield replace(self, in_luts=True, pair_lanes=False, pair_outputs=False, chain=0)


def options(op: Dot, layer: Layer) -> Iterator[Option]:
    """Over the input channels, the window's taps and the outputs that a cycle handles."""
    x, y, weights = layer.x, layer.y, Range.holding(op.weight)
    inputs, outputs = x.channels // op.groups, y.channels // op.groups
    bipolar = op.is_bipolar
    for width, tile, out_width in product(divisors(inputs), tiles(op.window), divisors(outputs)):
        reads, sends = layer.flow(x, width), layer.flow(y, out_width)
        words, repeats = inputs // width, outputs // out_width
        tile_steps = op.window.taps // (tile[0] * tile[1])
        for joined in divisors(tile_steps) if repeats > 1 else (1,):
            taps = tile[0] * tile[1] * joined
            if out_width * taps * width > MAX_WORD_ITEMS:
                continue
            unit = dot_unit(
                replace(reads, taps=taps),
                weights,
                sends,
                family=layer.family,
                steps=tile_steps // joined * words,
                folds=y.channels // out_width,
                tile=tile,
            )
            unit = _pipelined(replace(unit, bipolar=bipolar), x.range, weights, layer.family)
            steps: list[Step] = []
            if joined > 1:
                buffer = line_buffer(reads, x.size, op.window, words=words, tile=tile)
                steps = [buffer, *_joined(buffer[1], y.size, unit, repeats=repeats)]
            elif op.window != Window():
                steps = [
                    line_buffer(reads, x.size, op.window, words=words, repeats=repeats, tile=tile)
                ]
            elif repeats > 1:
                steps = [repeat_step(reads, x.size, words=words, times=repeats)]
            yield Option(reads, (*steps, (unit, sends)))


def _joined(windows: Flow, size: Pair, unit: DotUnit, *, repeats: int) -> list[Step]:
    """Joins a line buffer's words into the unit's, and repeats each window from a small buffer.

    A line buffer needs a copy of its rows for each tap of a word. If it sends each window only
    once, it has the time to send fewer taps in a word.
    """
    ratio = unit.taps // windows.taps
    wide = replace(windows, words=windows.words // ratio, taps=unit.taps)
    again, _ = repeat_step(wide, size, words=unit.steps, times=repeats)
    return [
        (Widen(1, windows.bits, ratio), wide),
        (again, replace(wide, words=wide.words * repeats)),
    ]


def _pipelined(unit: DotUnit, x: Range, weights: Range, family: Family) -> DotUnit:
    """With the longest chains that the DSPs allow, and stages that suit the clock."""
    unit = replace(unit, padded=family.is_deep and not family.is_ecp5)
    if family.is_deep and not unit.is_narrow:
        rows = 3 if family.is_ecp5 else 2  # of a product in LUTs, in a cycle
        unit = replace(unit, lut_cycles=min(-(-unit.weight_bits // rows), _MOST_LUT_CYCLES))
        unit = replace(unit, lut_cycles=max(unit.lut_cycles, 2))
    if unit.in_luts or family.is_ecp5:
        return unit
    pairs = [(unit.pair_lanes, unit.pair_outputs)]
    if (
        unit.packed == 2 and unit.outputs % 2 == 0
    ):  # two weights may leave more room than two inputs
        pairs.append((False, True))
    for longest in range(min(_LONGEST_CHAIN, unit.inputs), 0, -1):
        chain = -(-unit.inputs // -(-unit.inputs // longest))
        field_bits = max((x * weights * Range(1, chain)).signed_bits, unit.product_bits)
        for pair_lanes, pair_outputs in pairs:
            chained = replace(
                unit,
                pair_lanes=pair_lanes,
                pair_outputs=pair_outputs,
                chain=chain,
                field_bits=field_bits,
                wide_bits=family.dsp_wide_bits,
            )
            if _fits_chain(chained, x, weights):
                return chained
    return unit


def _fits_chain(unit: DotUnit, x: Range, weights: Range) -> bool:
    """Whether a link's operands fit a DSP: see tde_multiply_chain."""

    def packed_bits(codes: Range, shift: int) -> int:
        return (codes * Range(1 << shift, 1 << shift) + codes).signed_bits

    x_bits, weight_bits = x.bits + 1 - x.signed, unit.weight_bits
    if unit.pair_outputs:
        wide = packed_bits(weights, unit.field_bits << unit.pair_lanes)
        narrow = x.bits + 1 + unit.field_bits if unit.pair_lanes else x_bits
    elif unit.pair_lanes:
        wide, narrow = packed_bits(x, unit.field_bits), weight_bits
    else:
        narrow, wide = sorted((x_bits, weight_bits))
    fits = wide <= unit.wide_bits and narrow <= DSP_NARROW_BITS
    return fits and unit.packed * unit.field_bits <= _DSP_SUM_BITS


def dot_unit(
    reads: Flow, weights: Range, sums: Flow, *, family: Family, steps: int, folds: int, tile: Pair
) -> DotUnit:
    """With as many products in each DSP as fit it."""
    x, weight_bits = reads.range, weights.signed_bits
    product_bits = max((x * weights).signed_bits, weight_bits, x.bits + 1)

    is_narrow = min(x.bits, weights.bits) <= _NARROW_BITS

    def packs(xs: int, ws: int) -> bool:
        """Whether a DSP can multiply so many inputs by so many weights: see tde_multiply_packed."""
        x_bits = x.bits + 1 + (xs - 1) * product_bits
        narrow, wide = sorted((x_bits, weight_bits + (ws - 1) * (1 + xs * product_bits)))
        fits = wide <= family.dsp_wide_bits and narrow <= DSP_NARROW_BITS
        return fits and not is_narrow and reads.lanes % xs == 0 and sums.width % ws == 0

    xs, ws = next((ways for ways in ((2, 2), (2, 1), (1, 2)) if packs(*ways)), (1, 1))
    return DotUnit(
        lanes=reads.lanes,
        taps=reads.taps,
        items=reads.width,
        outputs=sums.width,
        steps=steps,
        folds=folds,
        in_bits=x.bits,
        in_signed=x.signed,
        weight_bits=weight_bits,
        product_bits=product_bits,
        out_bits=sums.range.bits,
        pair_lanes=xs == 2,
        pair_outputs=ws == 2,
        in_luts=is_narrow,
        distant=family.is_deep,
        tile=tile,
    )
