"""What a tiled design keeps in external memory, and the registers that say where."""

from dataclasses import dataclass

from tinyde_hls.schedule.registers import START

# As Vitis HLS lays them out. The address has 64 bits, and its low word comes first.
OFFSETS = {"design_id": 0x20, "memory": 0x30, "size": 0x40}
ADDRESS_BITS = 7
ERROR_BIT = 3  # of the status word


@dataclass(frozen=True, kw_only=True)
class PassEstimate:
    layers: tuple[str, ...]  # none, for the pass that feeds the head
    steps: int
    cycles: int  # from the end of the pass before
    array_cycles: int
    bytes_moved: int
    limit: str  # "arithmetic" or "memory"


@dataclass(frozen=True, kw_only=True)
class KeptTensor:
    """One that is still in memory after a frame."""

    layer: str
    address: int
    strides: tuple[int, ...]  # in bytes, of its planes, members, rows and columns
    digits: int
    second_half: int  # the channel at which a concatenation starts a new plane early, or 0


@dataclass(frozen=True, kw_only=True)
class External:
    design_id: int
    image_bytes: int
    checksum: int  # the image's own
    size: int  # in bytes, with the tensors that follow the image
    word_bytes: int
    bytes_per_cycle: int
    latency: int
    array: dict[str, int]  # its parameters, which `retune` builds on, and some figures
    weight_bytes_read: int
    passes: tuple[PassEstimate, ...]
    tensors: tuple[KeptTensor, ...]

    def writes(self, base: int) -> list[tuple[int, int]]:
        """The address and value of each write that starts a kernel with its image at ``base``."""
        high, low = divmod(base, 1 << 32)
        at = OFFSETS["memory"]
        return [(at, low), (at + 4, high), (OFFSETS["size"], self.size), START]
