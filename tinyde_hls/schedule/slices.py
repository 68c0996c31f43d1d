"""Places the register slices, so that no combinational path passes through two stages."""

from collections.abc import Collection, Sequence

from tinyde_hls.kernels.common.unit import Handshake
from tinyde_hls.kernels.slice import Slice
from tinyde_hls.schedule.records import Stage


def place_slices(
    stages: Sequence[Stage], *, free: Collection[str], queued: Collection[str], deep: bool
) -> dict[str, Slice]:
    """By stream. The ``free`` streams are always ready, and the ``queued`` ones have a FIFO.

    In a ``deep`` design, a slice after a stage with no registers cuts both ways.
    """

    def passes_ready(stage: Stage) -> bool:
        is_free = all(stream.name in free for stream in stage.outputs.values())
        return stage.kernel.handshake is not Handshake.REGISTERED and not is_free

    writers = {stream.name: stage for stage in stages for stream in stage.outputs.values()}
    slices = {}
    for reader in stages:
        # A pipeline with two inputs passes the valid of each on to the ready of the other.
        joins = reader.kernel.handshake is Handshake.JOINING and len(reader.inputs) > 1
        for stream in reader.inputs.values():
            if (writer := writers.get(stream.name)) and stream.name not in queued:
                backward = passes_ready(writer) and (joins or passes_ready(reader))
                goes_on = joins or reader.kernel.latency == 0 or (deep and backward)
                forward = writer.kernel.latency == 0 and goes_on
                if backward or forward:
                    width = stream.flow.bits
                    slices[stream.name] = Slice(width=width, backward=backward, forward=forward)
    return slices
