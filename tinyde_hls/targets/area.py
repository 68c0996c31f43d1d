"""The area of logic, multipliers and memories on each family, as Yosys maps them."""

from dataclasses import astuple, dataclass, fields
from math import ceil

from tinyde_hls.targets.factors import FITTED, Factors
from tinyde_hls.targets.families import DSP_NARROW_BITS, Family

BRAM18_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
BRAM36_SHAPES = ((512, 72), *((2 * rows, bits) for rows, bits in BRAM18_SHAPES))
DEEPEST_LUT_TABLE = 256  # the library's rule, where the schedule does not choose


@dataclass(frozen=True)
class Area:
    lut: float = 0
    ff: float = 0
    dsp: float = 0
    bram18: float = 0

    def __add__(self, other: "Area") -> "Area":
        return Area(
            self.lut + other.lut,
            self.ff + other.ff,
            self.dsp + other.dsp,
            self.bram18 + other.bram18,
        )

    def __mul__(self, copies: float) -> "Area":
        return Area(self.lut * copies, self.ff * copies, self.dsp * copies, self.bram18 * copies)

    def cost(self, prices: "Area") -> float:
        blocks = self.dsp * prices.dsp + self.bram18 * prices.bram18
        return self.lut * prices.lut + self.ff * prices.ff + blocks

    def counts(self) -> dict[str, int]:
        return dict(zip(RESOURCES, map(round, astuple(self)), strict=True))


RESOURCES = tuple(field.name for field in fields(Area))
RESOURCE_NAMES = dict(zip(RESOURCES, ("LUTs", "FFs", "DSPs", "BRAM18s"), strict=True))
# In LUTs. A typical part has about 200 of them for each DSP and each BRAM18.
TYPICAL_PRICES = Area(lut=1, ff=0.25, dsp=200, bram18=200)


def ceil_log2(count: int) -> int:
    return (count - 1).bit_length()


@dataclass(frozen=True)
class AreaModel:
    family: Family
    fit: Factors = FITTED

    @property
    def _is_ecp5(self) -> bool:
        return self.family.name == "ecp5"

    def gates(self, luts: float, registers: float = 0) -> Area:
        """``luts`` of six inputs. An ECP5's have four."""
        return Area(luts * (self.fit.ecp5_luts_per_lut if self._is_ecp5 else 1), registers)

    def logic(self, bits: float) -> Area:
        """Registered adders or multiplexers."""
        return self.gates(bits, bits)

    def counter(self, count: int) -> Area:
        return self.logic(ceil_log2(count) + 2) * (count > 1)

    def multiplexer(self, ways: int, width: int) -> Area:
        ecp5_luts = (ways - 1) * self.fit.ecp5_multiplexer_luts_per_way
        return Area(lut=width * (ecp5_luts if self._is_ecp5 else ceil((ways - 1) / 3)))

    def multiplier(self, a_bits: int, b_bits: int) -> Area:
        """Of signed operands. Yosys moves registers and adders into 7-series DSPs only."""

        def pieces(bits: int, port: int) -> int:
            return 1 + ceil(max(0, bits - port) / (DSP_NARROW_BITS - 1))

        wide, narrow = max(a_bits, b_bits), min(a_bits, b_bits)
        count = pieces(wide, self.family.dsp_wide_bits) * pieces(narrow, DSP_NARROW_BITS)
        bits, fit = a_bits + b_bits, self.fit
        if self.family.name == "xc7":
            return Area((count - 1) * bits * fit.xc7_split_product_luts_per_bit, 0, count)
        luts = (count - 1) * bits * fit.split_product_luts_per_bit
        return Area(luts, fit.product_ffs_per_bit * bits, count)

    def divider(self, bits: int, divisor: int) -> Area:
        by_reciprocal = self.multiplier(bits + 2, bits + 3) * (divisor.bit_count() > 1)
        return self.gates(self.fit.divider_luts, bits) + by_reciprocal

    def rom(self, depth: int, width: int, in_block: bool | None = None) -> Area:
        if depth == 1:
            return Area()
        if depth > DEEPEST_LUT_TABLE if in_block is None else in_block:
            return self._blocks(depth, width, writable=False)
        is_wide = width >= 32  # see tde_rom
        if self.family.name == "xcup" and is_wide and 16 < depth <= 256:
            return Area(width * 2 ** ceil_log2(depth) / 64, width)
        width = min(width, 2 ** min(depth, 16))  # equal columns are built once
        banks = ceil(depth / 64)
        if self._is_ecp5:
            luts = self.fit.ecp5_rom_luts_per_16_bits * ceil(depth / 16)
            return Area(width * luts, width) + self.multiplexer(banks, width)
        # Yosys takes three LUTs for a column of 33 to 64 rows that it does not map alone.
        luts = 3 if 32 < depth <= 64 and not is_wide else banks + (banks % 4 == 3)
        return Area(width * luts, width) + self.multiplexer(ceil(depth / 256), width)

    def table(self, depth: int, width: int, in_block: bool | None = None) -> Area:
        return self.rom(depth, width, in_block) + self.counter(depth)

    def ram(self, depth: int, width: int, in_block: bool | None = None) -> Area:
        if depth > DEEPEST_LUT_TABLE if in_block is None else in_block:
            return self._blocks(depth, width, writable=True)
        if self._is_ecp5:
            rows, bits, luts = 16, 4, 6
        else:
            rows, luts = 32 if depth <= 32 else 64, 4 if self.family.name == "xc7" else 8
            bits = (luts - 1) * 64 // rows
        banks = ceil(depth / rows)
        return Area(banks * (luts * ceil(width / bits) + 1), width) + self.multiplexer(banks, width)

    def partial_sums(self, folds: int, width: int) -> Area:
        return (self.ram(folds, width, in_block=False) + self.counter(folds) * 2) * (folds > 1)

    def _blocks(self, depth: int, width: int, *, writable: bool) -> Area:
        """A block may hold several ranges of rows side by side; a RAM's only in whole bytes."""
        kinds = [(1, BRAM18_SHAPES), *[(2, BRAM36_SHAPES)] * (not self._is_ecp5)]
        choices = []
        for halves, shapes in kinds:
            for rows, bits in shapes:
                slices, unit = ceil(depth / rows), min(bits, 9) if writable else 1
                blocks = ceil(slices * ceil(width / unit) / (bits // unit))
                cost = blocks * (128 * halves + 1) + (slices - 1) * (width + writable) / 2
                choices.append((cost, blocks * halves, slices))
        _, blocks, slices = min(choices)
        return Area(bram18=blocks) + self.multiplexer(slices, width)
