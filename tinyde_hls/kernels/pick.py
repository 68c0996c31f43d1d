"""Keeps some of each word's codes: those of a head's results that the port sends."""

from dataclasses import replace

from tinyde_hls.kernels.common.options import Flow, Step
from tinyde_hls.kernels.common.unit import Handshake, Steady, Tableless
from tinyde_hls.targets.area import Area, AreaModel


class Pick(Steady, Tableless, kw_only=True):
    in_items: int
    first: int
    stride: int
    items: int
    tail: int
    bits: int
    latency = 1
    handshake = Handshake.PIPELINE

    def area(self, model: AreaModel) -> Area:
        return Area(ff=(self.items + self.tail) * self.bits)


def pick_step(flow: Flow, places: range, *, tail: int = 0) -> Step:
    """Keeps the codes at ``places``, and then the word's last ``tail``."""
    unit = Pick(
        in_items=flow.items,
        first=places.start,
        stride=places.step,
        items=len(places),
        tail=tail,
        bits=flow.range.bits,
    )
    return unit, replace(flow, width=len(places) + tail)
