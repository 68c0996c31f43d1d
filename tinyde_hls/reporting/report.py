"""The result of comparing float with fixed point."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from rich.console import Group

from tinyde_hls.ir.model import Task
from tinyde_hls.reporting.tables import Sheet, number, ratio, share, show, title

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Figure:
    """One figure from each engine; None where it is undefined."""

    float_point: float | None
    fixed_point: float | None


@dataclass(frozen=True)
class Score:
    """An uncertainty score. The correlations are between its float and fixed-point values."""

    mean: Figure
    rank_correlation: float | None
    rank_correlation_with_foreign: float | None  # over the data and all foreign sets together


@dataclass(frozen=True)
class ForeignSet:
    samples: int
    auroc: Mapping[str, Figure]  # by score
    relative_change: Figure  # of the mean entropy, or in regression the mean variance
    rejected: Figure | None  # the share that the kernel flags


@dataclass(frozen=True)
class Curves:
    """One list of (x, y) points from each engine."""

    float_point: list[tuple[float, float]]
    fixed_point: list[tuple[float, float]]


@dataclass(frozen=True)
class Layer:
    """A place where the design rounds a float layer's result."""

    name: str
    weight_bits: int | None  # of the weights that lead to it
    bits: int
    format: str | None  # as an fxpmath dtype; None if each channel has a scale of its own
    saturation: float  # the share of float values that the codes do not reach
    snr_db: float | None  # with the error of all layers so far


@dataclass(frozen=True)
class Report:
    task: Task
    samples: int
    quality: Mapping[str, Figure]  # nll and the task's own, such as accuracy, miou or rmse
    label_agreement: float | None
    scores: Mapping[str, Score]
    foreign: Mapping[str, ForeignSet]
    shifts: Mapping[str, ForeignSet]
    disagreement: Mapping[str, Figure]  # the mean max_disagreement where "right" and "wrong"
    accepted: Mapping[str, Figure]  # with a reject flag: their "share", and their "risk"
    reliability: Curves | None  # (confidence, accuracy), or (interval level, coverage)
    risk_coverage: Curves | None  # (share accepted, error rate or RMSE)
    layers: tuple[Layer, ...] = ()
    checksums: Mapping[str, str] = field(default_factory=dict)  # of the "data" and "ood" arrays

    def to_json(self) -> str:
        """The text of ``report.json``."""
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(fields, indent=2, allow_nan=False) + "\n"

    def table(self) -> Group:
        sheets = (self.quality_sheet(), self.auroc_sheet(), self.layer_sheet())
        return Group(*(sheet.table() for sheet in sheets if sheet.sections))

    def quality_sheet(self) -> Sheet:
        sheet = Sheet((f"{self.samples:,} samples", "Float", "Fixed point"))
        for name, figure in self.quality.items():
            sheet.add(title(name), *(show(name, value) for value in _both(figure)))
        if self.label_agreement is not None:
            sheet.add("Labels equal to float's", "", share(self.label_agreement))
        if self.accepted:
            sheet.start("Inputs that the kernel accepts")
            sheet.add("Share", *map(share, _both(self.accepted["share"])))
            risk = "rmse" if self.task == "regression" else "error_rate"
            sheet.add(title(risk), *(show(risk, value) for value in _both(self.accepted["risk"])))
        sheet.start("Mean uncertainty")
        for name, score in self.scores.items():
            sheet.add(title(name), *map(number, _both(score.mean)))
        for outcome, figure in self.disagreement.items():
            sheet.add(f"Max disagreement where {outcome}", *map(number, _both(figure)))
        sheet.start("Rank correlation with float")
        for name, score in self.scores.items():
            sheet.add(title(name), "", ratio(score.rank_correlation))
        if self.foreign:
            sheet.start("Rank correlation, foreign data included")
            for name, score in self.scores.items():
                sheet.add(title(name), "", ratio(score.rank_correlation_with_foreign))
        return sheet

    def auroc_sheet(self) -> Sheet:
        sheet = Sheet(("Unfamiliar inputs", "Float", "Fixed point"))
        for source, found in (*self.foreign.items(), *self.shifts.items()):
            sheet.start(f"AUROC against {source} ({found.samples:,} samples)")
            for name, figure in found.auroc.items():
                sheet.add(title(name), *map(ratio, _both(figure)))
            changes = ("n/a" if v is None else f"{v:+,.0%}" for v in _both(found.relative_change))
            sheet.add(f"Change of mean {next(iter(self.scores))}", *changes)
            if found.rejected:
                sheet.add("Rejected", *map(share, _both(found.rejected)))
        return sheet

    def layer_sheet(self) -> Sheet:
        sheet = Sheet(("Result of", "Weight bits", "Format", "Saturated", "Signal to noise"))
        for layer in self.layers:
            sheet.add(
                layer.name,
                str(layer.weight_bits or ""),
                layer.format or f"{layer.bits} bits, by channel",
                f"{layer.saturation:.3%}",
                "n/a" if layer.snr_db is None else f"{layer.snr_db:.1f} dB",
            )
        return sheet


def _both(figure: Figure) -> tuple[float | None, float | None]:
    return figure.float_point, figure.fixed_point
