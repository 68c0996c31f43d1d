"""A report's tables, for the terminal and for the page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from tinyde_hls.ir.model import NUMERIC_TASKS
from tinyde_hls.reporting.findings import LEVEL_WORDS, Verdict
from tinyde_hls.reporting.intervals import Estimate
from tinyde_hls.reporting.subject import Subject
from tinyde_hls.reporting.tables import Sheet, number, ratio, share, show, span, title
from tinyde_hls.targets.area import RESOURCE_NAMES

if TYPE_CHECKING:
    from tinyde_hls.reporting.report import Figure, Report

_ENGINES = ("Float", "Fixed point", "95% interval")
_COLOURS = {"fail": "red", "warn": "yellow", "pass": "green"}
_TERMINAL_ROWS = 20  # of classes or outputs; the page has all


class _Row(NamedTuple):
    """One class or output."""

    cells: tuple[str, ...]
    figures: Mapping[str, Estimate]
    loss: float


def for_terminal(report: Report) -> Group:
    parts: list[RenderableType] = []
    for name, own in report.by_output().items():
        sheets = [
            quality_sheet(own, brief=True),
            class_sheet(own, brief=True),
            output_sheet(own, brief=True),
            score_sheet(own),
            auroc_sheet(own),
        ]
        parts += [Text(f"Output {name!r}", "bold")] * bool(name)
        parts += [sheet.table() for sheet in sheets if sheet.sections]
    parts += [layer_sheet(report).table()] * bool(report.layers)
    if verdict := report.verdict:
        headline = Text(f"Verdict: {verdict.headline}", f"bold {_COLOURS[verdict.level]}")
        # Once more at the end, as the tables push the beginning off the screen.
        parts = [headline, _findings(verdict), *parts, headline]
    return Group(*parts)


def _findings(verdict: Verdict) -> Table:
    table = Table(Column(no_wrap=True), Column(overflow="fold"), box=None, show_header=False)
    for one in verdict.findings:
        table.add_row(Text(LEVEL_WORDS[one.level], _COLOURS[one.level]), Text(one.text))
    if verdict.remedy:
        table.add_row("Remedy", Text(verdict.remedy))
    return table


def quality_sheet(report: Report, *, brief: bool = False) -> Sheet:
    """``brief`` leaves out the last column, for which a terminal is too narrow."""
    header = (f"{report.samples:,} samples", *_ENGINES, "Change, 95% interval")
    sheet = Sheet(header[:-1] if brief else header)

    def row(*cells: str) -> None:
        sheet.add(*cells[: len(sheet.header)])

    def add(label: str, kind: str, figure: Figure, found: Estimate | None) -> None:
        row(label, *(show(kind, value) for value in _both(figure)), *_spans(kind, found))

    for name, figure in report.quality.items():
        add(title(name), name, figure, report.intervals.get(name))
    if report.label_agreement is not None:
        interval = _spans("share", report.intervals.get("label_agreement"))[0]
        row("Labels equal to float's", "", share(report.label_agreement), interval, "")
    if flagged := report.out_of_range:
        row("Out of range", "", share(flagged.share), span("share", flagged.interval), "")
    if report.accepted:
        sheet.start("Inputs that the kernel accepts")
        add("Share", "share", report.accepted["share"], report.intervals.get("accepted_share"))
        risk = "rmse" if report.task in NUMERIC_TASKS else "error_rate"
        add(title(risk), risk, report.accepted["risk"], report.intervals.get("accepted_risk"))
    return sheet


def class_sheet(report: Report, *, brief: bool = False) -> Sheet:
    counted = "Pixels" if report.task == "segmentation" else "Rows"
    rows = [
        _Row((one.name, f"{one.samples:,}"), one.figures, -(one.figures["recall"].change or 0))
        for one in report.classes
    ]
    return _one_by_one(("Class", counted), rows, brief=brief)


def output_sheet(report: Report, *, brief: bool = False) -> Sheet:
    rows = []
    for one in report.outputs:
        error = "constant" if one.is_constant else share(one.error)
        rows.append(_Row((one.name, error, share(one.worst_error)), one.figures, one.error or 0))
    return _one_by_one(("Output", "Error", "Worst error"), rows, brief=brief)


def _one_by_one(titles: tuple[str, ...], rows: list[_Row], *, brief: bool) -> Sheet:
    """``brief`` keeps to the first figure, and to the rows that lose the most."""
    names = [*rows[0].figures][: 1 if brief else None] if rows else []
    if brief and len(rows) > _TERMINAL_ROWS:
        titles = (f"{titles[0]}, the worst {_TERMINAL_ROWS}", *titles[1:])
        rows = sorted(rows, key=lambda row: -row.loss)[:_TERMINAL_ROWS]
    columns = (text for name in names for text in (f"{title(name)}, float", *_ENGINES[1:]))
    sheet = Sheet((*titles, *columns))
    for row in rows:
        sheet.add(*row.cells, *(cell for name in names for cell in _cells(name, row.figures[name])))
    return sheet


def score_sheet(report: Report) -> Sheet:
    sheet = Sheet(("Scores", "Float", "Fixed point"))
    if not report.scores:
        return sheet
    sheet.start("Mean uncertainty")
    for name, score in report.scores.items():
        sheet.add(title(name), *map(number, _both(score.mean)))
    for outcome, figure in report.disagreement.items():
        sheet.add(f"Max disagreement where {outcome}", *map(number, _both(figure)))
    sheet.start("Rank correlation with float")
    for name, score in report.scores.items():
        sheet.add(title(name), "", ratio(score.rank_correlation))
    if report.foreign:
        sheet.start("Rank correlation, foreign data included")
        for name, score in report.scores.items():
            sheet.add(title(name), "", ratio(score.rank_correlation_with_foreign))
    return sheet


def auroc_sheet(report: Report) -> Sheet:
    sheet = Sheet(("Unfamiliar inputs", *_ENGINES))
    for source, found in (*report.foreign.items(), *report.shifts.items()):
        sheet.start(f"AUROC against {source} ({found.samples:,} samples)")
        for name, figure in found.auroc.items():
            sheet.add(title(name), *map(ratio, _both(figure)), span("auroc", found.intervals[name]))
        changes = ("n/a" if v is None else f"{v:+,.0%}" for v in _both(found.relative_change))
        if report.scores:
            sheet.add(f"Change of mean {next(iter(report.scores))}", *changes, "")
        if found.rejected:
            interval = span("share", found.intervals["rejected"])
            sheet.add("Rejected", *map(share, _both(found.rejected)), interval)
        if flagged := found.out_of_range:
            sheet.add("Out of range", "", share(flagged.share), span("share", flagged.interval))
    return sheet


def layer_sheet(report: Report) -> Sheet:
    sheet = Sheet(("Result of", "Weight bits", "Format", "Saturated", "Signal to noise"))
    for layer in report.layers:
        sheet.add(
            layer.name,
            str(layer.weight_bits or ""),
            layer.format or f"{layer.bits} bits, by channel",
            f"{layer.saturation:.3%}",
            "n/a" if layer.snr_db is None else f"{layer.snr_db:.1f} dB",
        )
    return sheet


def hardware_sheet(subject: Subject) -> Sheet:
    area = subject.utilization
    used = "By Yosys" if area.counted_by == "Yosys" else "Estimated"
    sheet = Sheet(("Resource", used, *(("Available", "Utilization") if area.available else ())))
    for name, count in area.used.items():
        room = area.available[name] if area.available else None
        cells = () if room is None else (f"{room:,}", f"{count / room:.1%}" if room else "")
        sheet.add(RESOURCE_NAMES[name], f"{count:,}", *cells)
    return sheet


def subject_facts(report: Report, subject: Subject) -> list[tuple[str, list[tuple[str, str]]]]:
    """Named facts under headings."""
    area, verified, check = subject.utilization, subject.verification, subject.generate_check
    files = [
        (one.role, one.name + (f"\nSHA-256 {one.sha256}" if one.sha256 else ""))
        for one in subject.sources
    ]
    files.append(("Test rows as read", f"{report.samples:,}\nSHA-256 {report.checksums['data']}"))
    hardware = [
        ("Device", f"{area.device or 'None was chosen'}, family {area.family}"),
        ("An input every", f"{area.interval_cycles:,} cycles"),
        ("Latency", f"{area.latency_cycles:,} cycles, estimated"),
        ("Clock", f"{area.clock_mhz:.1f} MHz, by nextpnr" if area.clock_mhz else "Not measured"),
    ]
    when = f", {verified.date}" if verified.date else ""
    checks = [("verify", f"{verified.status.capitalize()}{when}: {verified.detail}")]
    if check:
        agreement = (
            "" if check.agreement is None else f", and {share(check.agreement)} of labels equal"
        )
        checks.append(
            (
                "generate",
                f"Against float on {check.rows:,} rows, the worst output is off by "
                f"{share(check.worst_error)} of its spread (limit {check.limit:.0%}){agreement}",
            )
        )
    return [
        ("Model and data", [("Network", subject.model), *files]),
        ("Checks", checks),
        ("Options", [*subject.options.items()]),
        ("Hardware", hardware),
        ("Versions", [*subject.versions.items()]),
    ]


def _cells(name: str, figure: Estimate) -> tuple[str, str, str]:
    exact, fixed = show(name, figure.float_point), show(name, figure.fixed_point)
    return exact, fixed, span(name, figure.fixed_interval)


def _spans(name: str, figure: Estimate | None) -> tuple[str, str]:
    if figure is None:
        return "", ""
    return span(name, figure.fixed_interval), span(name, figure.change_interval, signed=True)


def _both(figure: Figure) -> tuple[float | None, float | None]:
    return figure.float_point, figure.fixed_point
