"""The steps around a kernel at which members part, or at which lanes take turns."""

from dataclasses import replace

from tinyde_hls.ir.int_graph import Tensor
from tinyde_hls.schedule.kernels import Kernel, Narrow, Widen
from tinyde_hls.schedule.line_buffers import repeat_step
from tinyde_hls.schedule.options import Step
from tinyde_hls.schedule.records import Flow


def to_passes(reads: Flow, x: Tensor, sends: Flow) -> list[Step]:
    """Where the trunk ends, each pass needs the position again."""
    passes, folds = sends.words // reads.words, x.channels // reads.width
    return [repeat_step(reads, x.size, words=folds, times=passes)] if passes > 1 else []


def in_turns(kernel: Kernel, reads: Flow, x: Tensor, sends: Flow, turns: int) -> list[Step]:
    """``kernel`` serves the lanes of each word in so many turns."""
    if turns == 1:
        return [(kernel, sends)]
    turn = replace(sends, lanes=sends.lanes // turns, words=sends.words * turns)
    split: Step = Narrow(1, turn.lanes * x.range.bits, turns), replace(turn, range=x.range)
    if reads.lanes == 1:
        split = repeat_step(replace(reads, words=sends.words), x.size, words=1, times=turns)
    return [split, (kernel, turn), (Widen(1, turn.bits, turns), sends)]
