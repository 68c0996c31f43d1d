"""The queues between the host's 32-bit words and the kernel's two streams."""

from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import ClockDomainsRenamer, If, Signal

from tinyde_hls.system.plan import KERNEL

_WORD_BITS = 32
_BYTE, _WORD = [("data", 8)], [("data", _WORD_BITS)]
_WORD_BYTES = _WORD_BITS // 8
_FEWEST_WORDS, _MOST_WORDS = 16, 256  # a deeper queue saves the host few round trips

_in_kernel = ClockDomainsRenamer(KERNEL)


def _queue(words: int) -> stream.SyncFIFO:
    depth = min(max(1 << (words - 1).bit_length(), _FEWEST_WORDS), _MOST_WORDS)
    return stream.SyncFIFO(_WORD, depth)


class Frames(LiteXModule):
    """From ``queue`` to ``source``. A frame starts with a new word, and ends with `last`."""

    def __init__(self, beat_bits: int, beats: int) -> None:
        frame_bytes = beats * beat_bits // 8
        words = -(-frame_bytes // _WORD_BYTES)
        self.queue = _queue(words)
        self.to_bytes = stream.Converter(_WORD_BITS, 8)
        self.crossing = stream.ClockDomainCrossing(_BYTE, "sys", KERNEL)
        self.buffer = _in_kernel(stream.Buffer(_BYTE, pipe_ready=True))
        self.to_beats = _in_kernel(stream.Converter(8, beat_bits))
        self.source = self.to_beats.source

        at = Signal(max=words * _WORD_BYTES)
        byte, framed = self.to_bytes.source, self.crossing.sink
        self.comb += [
            self.queue.source.connect(self.to_bytes.sink),
            byte.connect(framed, keep={"data", "ready"}),
            framed.valid.eq(byte.valid & (at < frame_bytes)),
            framed.last.eq(at == frame_bytes - 1),
            self.crossing.source.connect(self.buffer.sink),
            self.buffer.source.connect(self.to_beats.sink),
        ]
        self.sync += If(
            byte.valid & byte.ready, at.eq(at + 1), If(at == words * _WORD_BYTES - 1, at.eq(0))
        )


class Results(LiteXModule):
    """From ``sink`` to ``queue``. A beat is one or more whole words."""

    def __init__(self, beat_bits: int, beats: int) -> None:
        self.to_words = _in_kernel(stream.Converter(beat_bits, _WORD_BITS))
        self.buffer = _in_kernel(stream.Buffer(_WORD, pipe_ready=True))
        self.crossing = stream.ClockDomainCrossing(_WORD, KERNEL, "sys")
        self.queue = _queue(beats * beat_bits // _WORD_BITS)
        self.sink = self.to_words.sink
        self.comb += [
            self.to_words.source.connect(self.buffer.sink),
            self.buffer.source.connect(self.crossing.sink),
            self.crossing.source.connect(self.queue.sink),
        ]
