"""The ways to fold the uncertainty head and the output port, and where each result then lands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import ceil, log

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.formats import CERTAIN, Range
from tinyde_hls.ir.int_graph import (
    CLASS_SUMMARY,
    REGRESSION_OUTPUTS,
    ClassHead,
    IntGraph,
    RegressionHead,
)
from tinyde_hls.schedule.kernels import (
    Binary,
    ClassScores,
    CurveShape,
    RegressionScores,
    Select,
    Slots,
    Softmax,
)
from tinyde_hls.schedule.line_buffers import repeat_step
from tinyde_hls.schedule.options import MAX_BEAT_BITS, Option, Step, divisors, tensor_flow
from tinyde_hls.schedule.records import Flow, OutputPort


@dataclass(frozen=True, eq=False)
class HeadOption(Option):
    """``steps`` ends with the scores. The raw outputs, if wanted, branch off from ``reads``."""

    score_slots: Slots
    raw_slots: Slots | None
    positions: int

    @property
    def beats(self) -> int:
        """Of one result, with its status beat."""
        raw_beats = self.raw_slots.total_beats if self.raw_slots else 0
        return self.positions * (raw_beats + self.score_slots.total_beats) + 1

    @cached_property
    def cycles(self) -> int:
        return max(self.beats, *(flow.words for flow in self.flows))

    @property
    def delay(self) -> int:
        return self.flows[-2].words + self.beats


def head_options(graph: IntGraph, lanes: int, *, all_outputs: bool) -> Iterator[HeadOption]:
    head, raw = graph.head, graph.tensors[graph.head.source]
    # A prediction and its variance must meet in one word, and so must the scores to reject on.
    whole = isinstance(head, RegressionHead) and (head.softplus or graph.reject)
    for head_lanes, width in product(
        divisors(lanes), [raw.channels] if whole else divisors(raw.channels)
    ):
        reads, scored = tensor_flow(raw, lanes, width), tensor_flow(raw, head_lanes, width)
        passes, folds = graph.members // head_lanes, raw.channels // width
        steps: list[Step] = []
        if head_lanes < lanes:
            parts = lanes // head_lanes
            steps.append(repeat_step(reads, raw.size, words=folds, times=parts))
            steps.append((Select(parts, scored.bits, folds), scored))
        if isinstance(head, ClassHead):
            steps += _class_steps(head, scored, passes, folds)
        else:
            steps.append(_regression_step(head, scored, passes, folds))
        scores = steps[-1][1]
        tail = len(CLASS_SUMMARY) if isinstance(head, ClassHead) else 0
        slot_bits = 32 if scores.range.signed_bits <= 32 else 64
        slots = 1
        while slots * slot_bits <= MAX_BEAT_BITS:
            score_slots = _slots(scores, raw.positions, tail, slots, slot_bits)
            raw_slots = _slots(reads, raw.positions, 0, slots, slot_bits) if all_outputs else None
            yield HeadOption(reads, tuple(steps), score_slots, raw_slots, raw.positions)
            slots *= 2


def output_port(graph: IntGraph, option: HeadOption) -> OutputPort:
    scores, raw = option.score_slots, option.raw_slots
    slots: dict[str, Codes] = {}
    first = 0
    if raw:
        reads = option.reads
        by_word = _item_slots(raw).reshape(
            graph.members // reads.lanes, -1, reads.lanes, reads.width
        )
        slots["members"] = by_word.swapaxes(1, 2).reshape(graph.members, -1)
        first = raw.total_beats * raw.slots
    items = first + _item_slots(scores)
    if isinstance(graph.head, ClassHead):
        slots["mean"] = items.ravel()
        slots |= {name: np.array(items[-1, -1] + 1 + i) for i, name in enumerate(CLASS_SUMMARY)}
    else:
        parts = np.split(items, len(REGRESSION_OUTPUTS), axis=1)
        slots |= {name: part.ravel() for name, part in zip(REGRESSION_OUTPUTS, parts, strict=True)}
    return OutputPort(
        scores.slots * scores.slot_bits, scores.slot_bits, option.beats, option.positions, slots
    )


def _item_slots(kernel: Slots) -> Codes:
    word_slots = kernel.beats(kernel.items) * kernel.slots
    return np.arange(kernel.words)[:, None] * word_slots + np.arange(kernel.items)


def _slots(flow: Flow, positions: int, tail: int, slots: int, slot_bits: int) -> Slots:
    codes, words = flow.range, flow.words // positions
    return Slots(flow.items - tail, tail, words, codes.bits, codes.signed, slots, slot_bits)


def _class_steps(head: ClassHead, logits: Flow, passes: int, folds: int) -> list[Step]:
    steps: list[Step] = []
    lanes, codes = logits.lanes, logits.range
    if head.binary:
        logits = replace(logits, width=2)
        steps.append((Binary(lanes, codes.bits), logits))
    exp, reciprocal = CurveShape.of(head.exp), CurveShape.of(head.reciprocal)
    softmax = Softmax(lanes, logits.width, folds, codes.bits, codes.signed, exp, reciprocal)
    # The entropy is at most the logarithm of the class count, give or take the curves' errors.
    scores = Range(0, ceil(log(logits.width * folds) + 1) * CERTAIN)
    summary = ClassScores(
        lanes, passes, logits.width, folds, scores.bits, CurveShape.of(head.entropy)
    )
    return [
        *steps,
        (softmax, replace(logits, range=Range(0, CERTAIN))),
        (summary, Flow(scores, logits.words // passes, logits.width + len(CLASS_SUMMARY))),
    ]


def _regression_step(head: RegressionHead, raw: Flow, passes: int, folds: int) -> Step:
    codes = raw.range
    largest = max(codes.magnitude, (codes.high - codes.low) ** 2 // 4 + 1)
    if head.softplus:
        largest += (codes.high << head.fraction_bits) + int(head.softplus.knots.max())
    scores = Range(-largest, largest)
    kernel = RegressionScores(
        lanes=raw.lanes,
        passes=passes,
        items=raw.width // 2 if head.softplus else raw.width,
        folds=folds,
        in_bits=codes.bits,
        in_signed=codes.signed,
        out_bits=scores.bits,
        has_variance=head.softplus is not None,
        fraction_bits=head.fraction_bits,
        softplus=CurveShape.of(head.softplus) if head.softplus else None,
    )
    return kernel, Flow(scores, folds, len(REGRESSION_OUTPUTS) * kernel.items)
