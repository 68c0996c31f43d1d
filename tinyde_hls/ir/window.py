"""The geometry that convolutions and pools share."""

from dataclasses import dataclass

Pair = tuple[int, int]


@dataclass(frozen=True)
class Window:
    """A sliding window, as (rows, columns) pairs. A 1-D window has one row."""

    size: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    pad_before: Pair = (0, 0)
    pad_after: Pair = (0, 0)

    @property
    def taps(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def is_padded(self) -> bool:
        return any(self.pad_before + self.pad_after)

    def reach(self, axis: int) -> int:
        """Input positions from the first tap to the last, both included."""
        return (self.size[axis] - 1) * self.dilation[axis] + 1

    def output_size(self, size: Pair) -> Pair:
        def along(axis: int) -> int:
            padded = self.pad_before[axis] + size[axis] + self.pad_after[axis]
            return (padded - self.reach(axis)) // self.stride[axis] + 1

        return along(0), along(1)
