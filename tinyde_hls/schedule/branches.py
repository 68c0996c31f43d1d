"""The ways to fold one output's uncertainty head, and where each of its results then lands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tinyde_hls.ir.arrays import Codes
from tinyde_hls.ir.heads import ClassHead, ErrorHead, LabelHead, OneHead
from tinyde_hls.ir.int_graph import Tensor
from tinyde_hls.kernels.binary import Binary
from tinyde_hls.kernels.class_head import class_step
from tinyde_hls.kernels.common.options import Flow, Option, Step, divisors
from tinyde_hls.kernels.pick import pick_step
from tinyde_hls.kernels.regression_head import regression_step
from tinyde_hls.kernels.repeat import repeat_step
from tinyde_hls.kernels.select import Select
from tinyde_hls.kernels.slots import Slots
from tinyde_hls.kernels.softmax import softmax_step


@dataclass(frozen=True, eq=False)
class Branch(Option):
    """``steps`` ends with the scores. The raw outputs, if wanted, branch off from ``reads``."""

    score_slots: Slots
    raw_slots: Slots | None
    positions: int

    @property
    def beats(self) -> int:
        raw_beats = self.raw_slots.total_beats if self.raw_slots else 0
        return self.positions * (raw_beats + self.score_slots.total_beats)

    @property
    def scored_words(self) -> int:
        """The more words the scores take, the less of their arithmetic runs side by side."""
        return max(flow.words for flow in self.flows)


def foldings(
    head: OneHead, raw: Tensor, lanes: int, *, rejects: bool, deep: bool
) -> Iterator[Option]:
    # A prediction and its variance must meet in one word, and so must the scores to reject on.
    whole = not isinstance(head, ClassHead) and (head.softplus or rejects)
    widths = [raw.channels] if whole else divisors(raw.channels)
    for head_lanes, width in product(divisors(lanes), widths):
        reads, scored = Flow.of(raw, lanes, width), Flow.of(raw, head_lanes, width)
        passes, folds = raw.members // head_lanes, raw.channels // width
        steps: list[Step] = []
        if head_lanes < lanes:
            parts = lanes // head_lanes
            steps.append(repeat_step(reads, raw.size, words=folds, times=parts))
            steps.append((Select(parts, scored.bits, folds), scored))
        steps += _score_steps(head, scored, passes=passes, folds=folds, deep=deep)
        yield Option(reads, tuple(steps))


def in_slots(
    head: OneHead, folding: Option, positions: int, *, slots: int, slot_bits: int, all_outputs: bool
) -> Branch:
    tail = len(head.summary) if isinstance(head, ClassHead) else 0
    score_slots = _slots(folding.flows[-1], positions, slots, slot_bits, tail=tail)
    raw_slots = _slots(folding.reads, positions, slots, slot_bits) if all_outputs else None
    return Branch(folding.reads, folding.steps, score_slots, raw_slots, positions)


def result_slots(head: OneHead, branch: Branch, members: int) -> dict[str, Codes]:
    """For the first position, counted from the branch's first slot."""
    slots: dict[str, Codes] = {}
    first = 0
    if raw := branch.raw_slots:
        reads = branch.reads
        by_word = raw.item_slots().reshape(members // reads.lanes, -1, reads.lanes, reads.width)
        slots["members"] = by_word.swapaxes(1, 2).reshape(members, -1)
        first = raw.total_beats * raw.slots
    items = first + branch.score_slots.item_slots()
    if isinstance(head, ClassHead):
        after = {name: items[-1, -1] + 1 + i for i, name in enumerate(head.summary)}
        return slots | {"mean": items.ravel()} | after
    if isinstance(head, ErrorHead):
        return slots | dict(zip(head.scores, items[0], strict=True))
    names = "mean", *head.scores
    parts = np.split(items, len(names), axis=1)
    return slots | {name: part.ravel() for name, part in zip(names, parts, strict=True)}


def _score_steps(head: OneHead, raw: Flow, *, passes: int, folds: int, deep: bool) -> list[Step]:
    if isinstance(head, LabelHead):
        return _label_steps(head, raw, passes=passes, folds=folds, deep=deep)
    if isinstance(head, ClassHead):
        logits = replace(raw, width=2) if head.binary else raw
        return [
            *[(Binary(raw.lanes, raw.range.bits), logits)] * head.binary,
            softmax_step(head, logits, folds=folds, deep=deep),
            class_step(head, logits, passes=passes, folds=folds, deep=deep),
        ]
    return [regression_step(head, raw, passes=passes, folds=folds, deep=deep)]


def _label_steps(
    head: LabelHead, logits: Flow, *, passes: int, folds: int, deep: bool
) -> list[Step]:
    """Each logit becomes two classes with a softmax of their own, as if it had its own lane."""
    pairs = replace(logits, lanes=logits.items, width=2)
    softmax, probabilities = softmax_step(head, pairs, folds=1, deep=deep)
    classes = replace(probabilities, lanes=logits.lanes, width=2 * logits.width)
    scores = class_step(head, classes, passes=passes, folds=folds, deep=deep)
    sent = pick_step(scores[1], range(1, classes.width, 2), tail=len(head.summary))
    return [(Binary(pairs.lanes, pairs.range.bits), pairs), (softmax, classes), scores, sent]


def _slots(flow: Flow, positions: int, slots: int, slot_bits: int, *, tail: int = 0) -> Slots:
    return Slots(
        items=flow.items - tail,
        tail=tail,
        words=flow.words // positions,
        bits=flow.range.bits,
        signed=flow.range.signed,
        slots=slots,
        slot_bits=slot_bits,
    )
