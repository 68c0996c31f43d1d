"""The largest code of each window, or each channel's sum over a whole map."""

from collections.abc import Iterator
from itertools import product

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.int_graph import Pool
from tinyde_hls.kernels.common.options import Flow, Layer, Option, Step, divisors
from tinyde_hls.kernels.common.unit import Buffering, Handshake, Steady, Tableless
from tinyde_hls.kernels.window import line_buffer, tiles
from tinyde_hls.targets.area import Area, AreaModel, ceil_log2


class PoolUnit(Steady, Tableless, kw_only=True):
    taps: int
    items: int
    steps: int
    folds: int
    sums: bool
    bits: int
    signed: bool
    out_bits: int
    handshake = Handshake.PIPELINE

    @property
    def burst(self) -> int:
        return self.folds

    @property
    def latency(self) -> int:
        return ceil_log2(self.taps) + 1

    def send_times(self, arrivals: list[Codes], words: int) -> Codes:
        return arrivals[0][-words:] if self.sums else super().send_times(arrivals, words)

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=1, bursts={"out": self.folds + 1}) if self.sums else Buffering()

    def area(self, model: AreaModel) -> Area:
        width = self.items * self.out_bits
        bit = model.gates(1 if self.sums else model.fit.max_pool_luts_per_bit, 1)
        partial = model.partial_sums(self.folds, width)
        return bit * (width * self.taps) + partial + model.counter(self.steps)


def max_options(op: Pool, layer: Layer) -> Iterator[Option]:
    size, signed = layer.x.size, layer.x.range.signed
    for width, tile in product(divisors(layer.x.channels), tiles(op.window)):
        reads, sends = layer.flows(width)
        buffer, taps = line_buffer(reads, size, op.window, words=1, tile=tile, pad_lowest=signed)
        yield Option(reads, ((buffer, taps), _step(taps, sends, steps=buffer.steps, sums=False)))


def sum_options(layer: Layer) -> Iterator[Option]:
    for width in divisors(layer.x.channels):
        reads, sends = layer.flows(width)
        yield Option(reads, (_step(reads, sends, steps=layer.x.positions, sums=True),))


def _step(reads: Flow, sends: Flow, *, steps: int, sums: bool) -> Step:
    unit = PoolUnit(
        taps=reads.taps,
        items=sends.items,
        steps=steps,
        folds=sends.words if sums else 1,
        sums=sums,
        bits=reads.range.bits,
        signed=reads.range.signed,
        out_bits=(sends if sums else reads).range.bits,
    )
    return unit, sends
