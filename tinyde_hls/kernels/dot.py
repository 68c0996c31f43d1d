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
from tinyde_hls.kernels.window import line_buffer, tiles
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2
from tinyde_hls.targets.families import DSP_NARROW_BITS, Family

_NARROW_BITS = 2  # a product with such an operand is one adder, and never gets a DSP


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
    def is_paired(self) -> bool:
        return self.pair_lanes or self.pair_outputs

    @property
    def stored_bits(self) -> int:
        return self.weight_bits

    @property
    def latency(self) -> int:
        return ceil_log2(self.taps * self.items) + 4 + self.is_paired + self.distant

    def area(self, model: AreaModel) -> Area:
        inputs, sums, fit = self.taps * self.items, self.lanes * self.outputs, model.fit
        x_bits, packed = self.in_bits + 1, (1 + self.pair_lanes) * (1 + self.pair_outputs)
        product = model.multiplier(x_bits - self.in_signed, self.weight_bits)
        packers = 0.0
        if self.is_paired:
            product = product + Area(lut=1) + Area(dsp=product.dsp / packed - product.dsp)
            packers = self.pair_outputs * self.outputs * (self.weight_bits + 1) / 2
            packers += self.pair_lanes * self.in_signed * self.lanes * x_bits / 2
        elif self.in_luts and min(self.in_bits, self.weight_bits) <= _NARROW_BITS:
            product = model.logic(self.product_bits) + Area(ff=self.stored_bits / self.lanes)
        elif self.in_luts:
            luts = fit.dot_luts_per_partial_product * (x_bits + 1) * self.weight_bits
            product = Area(luts, fit.dot_ffs_per_product_bit * self.product_bits)
        # A 7-series DSP that holds one whole product also adds its neighbour's.
        adds = model.family.name == "xc7" and not self.is_paired and product.dsp == 1
        outside = inputs - 1 - inputs // 2 * adds
        adders = model.logic(outside * (self.product_bits + 2) + self.out_bits) * sums
        row_bits = self.outputs * inputs * self.stored_bits
        weights = model.table(self.folds * self.steps, row_bits, self.in_block)
        held = model.gates(inputs * packers + fit.dot_luts, self.lanes * inputs * self.in_bits)
        held += Area(ff=held.ff + row_bits) * self.distant
        return product * (inputs * sums) + adders + weights + held + model.counter(self.steps)


class DotUnit(Products, Steady, kw_only=True):
    bipolar: bool = False  # every weight is -1 or 1, so only its sign is stored
    handshake = Handshake.PIPELINE

    @property
    def stored_bits(self) -> int:
        return 1 if self.bipolar else self.weight_bits

    def tables(self, op: Dot) -> list[Table]:
        (rows, columns), tile = op.window.size, self.tile
        by_tile = (rows // tile[0], tile[0], columns // tile[1], tile[1])
        split = op.weight.reshape((self.folds, self.outputs, *by_tile, -1, self.items))
        # Of each pair of axes above, the first runs in time and the second within a row.
        weights = split.transpose((0, 2, 4, 6, 1, 3, 5, 7)).reshape(self.folds * self.steps, -1)
        if self.bipolar:
            return [Table("weights", (weights < 0).astype(np.int64), 1, signed=False)]
        return [Table("weights", weights, self.weight_bits, signed=True)]

    def alternatives(self) -> Iterator[Unit]:
        yield from super().alternatives()
        if self.weight_bits > 1:
            yield replace(self, in_luts=True, pair_lanes=False, pair_outputs=False)


def options(op: Dot, layer: Layer) -> Iterator[Option]:
    """Over the input channels, the window's taps and the outputs that a cycle handles."""
    x, y, weights = layer.x, layer.y, Range.holding(op.weight)
    inputs, outputs = x.channels // op.groups, y.channels // op.groups
    bipolar = op.is_bipolar
    for width, tile, out_width in product(divisors(inputs), tiles(op.window), divisors(outputs)):
        reads, taps = layer.flow(x, width), tile[0] * tile[1]
        if out_width * taps * width > MAX_WORD_ITEMS:
            continue
        words, repeats, sends = inputs // width, outputs // out_width, layer.flow(y, out_width)
        unit = dot_unit(
            replace(reads, taps=taps),
            weights,
            sends,
            family=layer.family,
            steps=op.window.taps // taps * words,
            folds=y.channels // out_width,
            tile=tile,
        )
        steps: list[Step] = []
        if op.window != Window():
            steps = [line_buffer(reads, x.size, op.window, words=words, repeats=repeats, tile=tile)]
        elif repeats > 1:
            steps = [repeat_step(reads, x.size, words=words, times=repeats)]
        yield Option(reads, (*steps, (replace(unit, bipolar=bipolar), sends)))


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
        distant=family.is_ecp5,
        tile=tile,
    )
