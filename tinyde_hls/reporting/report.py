"""The result of comparing float with fixed point, as a table and as JSON."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

from rich.table import Column, Table
from rich.text import Text

from tinyde_hls.ir.model import Task

FORMAT_VERSION = 1

_TITLES = {"nll": "NLL", "rmse": "RMSE", "miou": "mIoU", "coverage_95": "95% interval coverage"}
_SHARES = ("accuracy", "pixel_accuracy", "miou", "coverage_95")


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


@dataclass(frozen=True)
class Report:
    task: Task
    samples: int
    quality: Mapping[str, Figure]  # nll and the task's own, such as accuracy, miou or rmse
    label_agreement: float | None
    scores: Mapping[str, Score]
    foreign: Mapping[str, ForeignSet]

    def to_json(self) -> str:
        """The text of ``report.json``."""
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(fields, indent=2, allow_nan=False) + "\n"

    def table(self) -> Table:
        table = Table(
            Column(f"{self.samples:,} samples", overflow="fold"),
            Column("Float", justify="right"),
            Column("Fixed point", justify="right"),
        )
        for name, figure in self.quality.items():
            _add_figure(table, _title(name), figure, _share if name in _SHARES else _number)
        if self.label_agreement is not None:
            table.add_row("Labels equal to float's", "", _share(self.label_agreement))

        _add_heading(table, "Mean uncertainty")
        for name, score in self.scores.items():
            _add_figure(table, f"  {_title(name)}", score.mean, _number)

        _add_heading(table, "Rank correlation with float")
        for name, score in self.scores.items():
            table.add_row(f"  {_title(name)}", "", _ratio(score.rank_correlation))
        if self.foreign:
            _add_heading(table, "Rank correlation, foreign data included")
            for name, score in self.scores.items():
                table.add_row(f"  {_title(name)}", "", _ratio(score.rank_correlation_with_foreign))

        for source, foreign in self.foreign.items():
            _add_heading(table, f"AUROC against {source} ({foreign.samples:,} samples)")
            for name, figure in foreign.auroc.items():
                _add_figure(table, f"  {_title(name)}", figure, _ratio)
        return table


def _add_heading(table: Table, heading: str) -> None:
    table.add_section()
    table.add_row(Text(heading, "bold"))  # as Text, so that a file's name is not read as markup


def _add_figure(
    table: Table, title: str, figure: Figure, show: Callable[[float | None], str]
) -> None:
    table.add_row(title, show(figure.float_point), show(figure.fixed_point))


def _title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def _number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.5g}"


def _ratio(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.4f}"


def _share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2%}"
