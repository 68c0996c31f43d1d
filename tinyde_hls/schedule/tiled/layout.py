"""How a tensor lies in memory, and the runs of words that a box of it takes."""

from dataclasses import dataclass

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.int_graph import Tensor
from tinyde_hls.ir.window import Pair
from tinyde_hls.schedule.tiled.fusing import code_bytes

Box = tuple[range, range, range, range]  # planes, members, rows and columns


@dataclass(slots=True)  # not frozen, as a large program makes millions
class Runs:
    """``count`` runs of ``words``, which start ``stride`` words apart."""

    address: int
    words: int
    count: int = 1
    stride: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Stored:
    """A word has one byte of each channel of a plane. A code's bytes follow, the highest first.

    The order is plane, member, row, column; or, as the ports need it, row, column, member, plane.
    """

    name: str
    members: int
    size: Pair
    planes: int
    places: Codes  # of each channel: its plane times the bytes of a word, plus its byte
    digits: int  # bytes of a code
    signed: bool
    by_position: bool = False

    @staticmethod
    def of(name: str, tensor: Tensor, word_bytes: int, places: Codes | None = None) -> "Stored":
        places = np.arange(tensor.channels) if places is None else places
        return Stored(
            name=name,
            members=tensor.members,
            size=tensor.size,
            planes=int(places[-1]) // word_bytes + 1,
            places=places,
            digits=code_bytes(tensor.range),
            signed=tensor.range.signed,
        )

    @property
    def words(self) -> int:
        return self.planes * self.members * self.size[0] * self.size[1] * self.digits

    @property
    def has_gaps(self) -> bool:
        return bool(self.places[-1] >= len(self.places))

    @property
    def strides(self) -> tuple[int, int, int, int]:
        rows, columns = self.size
        if self.by_position:
            member = self.planes * self.digits
            return self.digits, member, columns * self.members * member, self.members * member
        member = rows * columns * self.digits
        return self.members * member, member, columns * self.digits, self.digits

    def loops(self, box: Box) -> list[tuple[int, int]]:
        """The count and stride of each loop over the box's words, the innermost first."""
        loops = [(self.digits, 1)]
        for span, stride in zip(box[::-1], self.strides[::-1], strict=True):
            count, inner = loops[-1]
            if span.step * stride == count * inner:
                loops[-1] = count * len(span), inner
            elif len(span) != 1:
                loops.append((len(span), span.step * stride))
        return loops

    def runs(self, box: Box, base: int) -> list[Runs]:
        """Of a tensor that starts at the word ``base``."""
        if not all(box):
            return []
        (words, _), *outer = self.loops(box)
        starts = [base + sum(span.start * n for span, n in zip(box, self.strides, strict=True))]
        for rounds, step in outer[:0:-1]:
            starts = [start + n * step for start in starts for n in range(rounds)]
        count, stride = outer[0] if outer else (1, 0)
        return [Runs(start, words, count, stride) for start in starts]
