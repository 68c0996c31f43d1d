"""The array's shapes, and the memory that its cycle counts assume."""

from dataclasses import dataclass

BURST_WORDS, OUTSTANDING_BURSTS = 16, 8
TABLE_ROWS, ECP5_TABLE_ROWS = 64, 16  # as deep as the family's LUT RAM
MOST_LANES = 8
WORD_BYTES = (8, 16, 32)


@dataclass(frozen=True, kw_only=True)
class Memory:
    bytes_per_cycle: int  # reads and writes together
    latency: int = 40  # of a read's first word, and of a write's response

    @property
    def burst_cycles(self) -> float:
        """The least that a burst takes on average, as only a few may be outstanding."""
        return (self.latency + 5) / OUTSTANDING_BURSTS

    def word_cycles(self, word_bytes: int) -> float:
        return max(1, word_bytes / self.bytes_per_cycle)


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Each cycle, every lane multiplies a word of inputs by the same square block of weights."""

    word_bytes: int
    lanes: int
    input_words: int
    weight_rows: int
    skip_words: int
    table_rows: int = TABLE_ROWS
    lut_pairs: int = 0  # of outputs whose multipliers are in LUTs, where a few DSPs are lacking
    in_ultra: bool = False  # the inputs and the skips
