"""The uncertainty heads of the integer graph, and the results that each one gives."""

from dataclasses import dataclass, field
from typing import ClassVar

from tinyde_hls.ir.curve import Curve
from tinyde_hls.ir.formats import PROBABILITY_BITS
from tinyde_hls.ir.model import Standardization
from tinyde_hls.ir.plain import OPTIONAL

CLASS_SUMMARY = (
    "label",
    "entropy",
    "mutual_information",
    "max_disagreement",
    "aleatoric",
    "epistemic",
)
REGRESSION_OUTPUTS = ("mean", "variance", "aleatoric", "epistemic")
RECONSTRUCTION_SCORES = ("reconstruction_error", "epistemic")


@dataclass(frozen=True, eq=False)
class _Head:
    source: str
    # The scores that are built, if not all are.
    wanted: tuple[str, ...] | None = field(default=None, kw_only=True, metadata=OPTIONAL)
    # The results that measure uncertainty, the usual one first.
    all_scores: ClassVar[tuple[str, ...]]

    @property
    def scores(self) -> tuple[str, ...]:
        """Those that are built."""
        return tuple(s for s in self.all_scores if self.wanted is None or s in self.wanted)


@dataclass(frozen=True, eq=False)
class ClassHead(_Head):
    fraction_bits: int  # of the logits
    binary: bool  # the one logit z stands for the two classes [0, z]
    exp: Curve  # exp(-x)
    reciprocal: Curve  # 1 / (1 + x)
    entropy: Curve  # -x ln x
    all_scores = CLASS_SUMMARY[1:]

    @property
    def summary(self) -> tuple[str, ...]:
        """What the kernel sends after the means."""
        return "label", *self.scores

    @property
    def formats(self) -> dict[str, int]:
        """The fractional bits of each result, the members' raw outputs included."""
        scores = dict.fromkeys(("mean", *self.scores), PROBABILITY_BITS)
        return scores | {"label": 0, "members": self.fraction_bits}


@dataclass(frozen=True, eq=False)
class LabelHead(ClassHead):
    """Multi-label: each logit z stands for two classes [0, z] of its own."""

    @property
    def summary(self) -> tuple[str, ...]:
        return self.scores


@dataclass(frozen=True, eq=False)
class RegressionHead(_Head):
    fraction_bits: int  # of the predictions; variances have twice as many
    softplus: Curve | None  # ln(1 + exp(-x)); None without a variance output
    targets: Standardization  # applied by the host
    all_scores: ClassVar[tuple[str, ...]] = REGRESSION_OUTPUTS[1:]

    @property
    def formats(self) -> dict[str, int]:
        raw = self.fraction_bits
        return dict.fromkeys(self.scores, 2 * raw) | {"mean": raw, "members": raw}


@dataclass(frozen=True, eq=False)
class ErrorHead(RegressionHead):
    """The mean and the variance of the members' reconstruction errors. They need no scale."""

    all_scores = RECONSTRUCTION_SCORES

    @property
    def scores(self) -> tuple[str, ...]:
        """The error stands in the place of a mean, so it is always built."""
        return tuple(dict.fromkeys(("reconstruction_error", *super().scores)))

    @property
    def formats(self) -> dict[str, int]:
        return super().formats | {"reconstruction_error": self.fraction_bits}


OneHead = ClassHead | RegressionHead


@dataclass(frozen=True, eq=False)
class NamedHeads:
    """Of a model with several outputs. Each reads a vector."""

    names: tuple[str, ...]
    heads: tuple[OneHead, ...]
