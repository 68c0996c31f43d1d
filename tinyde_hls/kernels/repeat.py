"""Sends each word several times."""

from dataclasses import replace

from tinyde_hls.ir.window import Pair, Window
from tinyde_hls.kernels.common.options import Flow, Step
from tinyde_hls.kernels.common.unit import Buffering, Handshake, Steady, Tableless
from tinyde_hls.kernels.window import line_buffer
from tinyde_hls.targets.area import Area, AreaModel


class Repeat(Steady, Tableless):
    width: int
    times: int
    latency = 1
    handshake = Handshake.PIPELINE

    @property
    def burst(self) -> int:
        return self.times

    def buffering(self, words: int) -> Buffering:
        return Buffering(lag=1 / words)

    def area(self, model: AreaModel) -> Area:
        return Area(ff=self.width)


def repeat_step(flow: Flow, size: Pair, *, words: int, times: int) -> Step:
    """Sends each run of ``words`` of a map so many times. A longer run needs a line buffer."""
    if words == 1:
        return Repeat(flow.bits, times), replace(flow, words=flow.words * times)
    return line_buffer(flow, size, Window(), words=words, repeats=times)
