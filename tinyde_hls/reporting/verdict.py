"""Turns a report's figures into a verdict in plain words. docs/reports.md lists the rules."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import assert_never

from tinyde_hls.data.names import listed
from tinyde_hls.errors import Flag
from tinyde_hls.ir.model import NUMERIC_TASKS
from tinyde_hls.reporting.findings import LEVELS, Finding, Level, Verdict
from tinyde_hls.reporting.intervals import Estimate
from tinyde_hls.reporting.quality import FIGURES
from tinyde_hls.reporting.report import OutputFigures, Report
from tinyde_hls.reporting.subject import Subject
from tinyde_hls.reporting.tables import ratio, share, show, span, title
from tinyde_hls.targets.area import RESOURCE_NAMES

_MOST_SHARE_LOST = 0.01  # of accuracy or mIoU: one point
_MOST_RMSE_GROWTH = 0.05
_MOST_CLASS_LOSS = 0.1  # of a class's recall or precision in float
_MOST_OUTPUT_ERROR = 0.1
_SLIGHT_OUTPUT_ERROR = 0.03
_MOST_AUROC_LOST = 0.02
_LEAST_RANK_CORRELATION = 0.9
_MOST_OUT_OF_RANGE = 0.01
_MOST_SATURATED = 0.01
_MOST_COVERAGE_MISS = 0.05
_FEWEST_ROWS = 100
_NAMED = 5  # classes or outputs with a sentence of their own, for each level

_HEADLINES: dict[Level, str] = {
    "fail": "Do not use this design as it is.",
    "warn": "Settle the points below before you use this design.",
    "pass": "This design keeps the model's quality on the test data, and is verified.",
}
_REMEDY = f"Generate with a higher {Flag.BITS}, or with {Flag.DATA} that is like the test data."
_CHANCE = " On so few rows that may be chance."


def judge(report: Report, subject: Subject, *, coverage: float | None) -> Verdict:
    """``coverage`` is the share of inputs that the reject flag was set to accept."""
    numbers = [
        Finding(one.level, f"{name!r}: {one.text}") if name else one
        for name, own in report.by_output().items()
        for one in (*_headline(own), *_classes(own), *_outputs(own), *_uncertainty(own))
    ]
    remedy = _remedy(report) if any(one.level == "fail" for one in numbers) else None
    findings = [
        *numbers,
        *_flags(report, coverage),
        *_hardware(subject),
        *_evidence(report, subject),
    ]
    findings.sort(key=lambda one: LEVELS.index(one.level))
    return Verdict(findings[0].level, _HEADLINES[findings[0].level], findings, remedy)


def _loss_level(figure: Estimate, allowed: float, *, higher_is_better: bool) -> Level:
    """A loss past its limit fails if its interval excludes "no change", and warns otherwise."""
    sign = -1 if higher_is_better else 1
    if figure.change is None or sign * figure.change <= allowed + 1e-12:
        return "pass"
    is_clear = figure.change_interval and min(sign * end for end in figure.change_interval) > 0
    return "fail" if is_clear else "warn"


def _rmse_finding(whose: str, rmse: Estimate, outputs: Sequence[OutputFigures]) -> Finding:
    level = _loss_level(rmse, _MOST_RMSE_GROWTH * (rmse.float_point or 0), higher_is_better=False)
    sentence = f"{whose} is {_both('rmse', rmse)}."
    # Where float is nearly exact, the least rounding multiplies the RMSE.
    if level == "fail" and all((one.error or 0) <= _SLIGHT_OUTPUT_ERROR for one in outputs):
        return Finding("warn", f"{sentence} That is a slight change beside the targets' spread.")
    return _finding(level, sentence)


def _both(name: str, figure: Estimate) -> str:
    interval = f" ({span(name, figure.fixed_interval)})" if figure.fixed_interval else ""
    fixed, exact = show(name, figure.fixed_point), show(name, figure.float_point)
    return f"{fixed}{interval} in fixed point, against {exact} in float"


def _finding(level: Level, sentence: str) -> Finding:
    return Finding(level, sentence + _CHANCE * (level == "warn"))


def _headline(report: Report) -> Iterator[Finding]:
    name = FIGURES[report.task][0]
    figure = report.intervals.get(name)
    if figure and report.task in NUMERIC_TASKS:
        yield _rmse_finding("RMSE", figure, report.outputs)
    elif figure:
        level = _loss_level(figure, _MOST_SHARE_LOST, higher_is_better=True)
        yield _finding(level, f"{title(name)} is {_both(name, figure)}.")
    elif report.label_agreement is not None:
        yield Finding("pass", f"{share(report.label_agreement)} of the labels equal float's.")


def _classes(report: Report) -> Iterator[Finding]:
    findings = []
    for one in report.classes:
        levels = {
            name: _loss_level(f, _MOST_CLASS_LOSS * (f.float_point or 0), higher_is_better=True)
            for name, f in one.figures.items()
            if name != "iou"
        }
        name = min(levels, key=lambda name: LEVELS.index(levels[name]))
        if levels[name] != "pass":
            fate = "vanishes" if one.figures["recall"].fixed_point == 0 else "suffers"
            text = f"Class {one.name!r} {fate}: its {name} is {_both(name, one.figures[name])}."
            findings.append(_finding(levels[name], text))
    yield from _shortened(findings, "classes")
    if report.classes and not findings:
        limit = f"{_MOST_CLASS_LOSS:.0%}"
        yield Finding("pass", f"No class loses more than {limit} of its recall or precision.")
    if names := [one.name for one in report.classes if one.figures["recall"].float_point == 0]:
        yield Finding("warn", f"Even the float model never finds these classes: {listed(names)}.")
    if names := [one.name for one in report.classes if not one.samples]:
        yield Finding("warn", f"The test data shows nothing of these classes: {listed(names)}.")


def _outputs(report: Report) -> Iterator[Finding]:
    findings = []
    for one in report.outputs:
        name, rmse = f"Output {one.name!r}", one.figures.get("rmse")
        growth = rmse and _rmse_finding(f"The RMSE of output {one.name!r}", rmse, [one])
        if one.is_constant:
            findings.append(
                Finding("fail", f"{name} is constant in fixed point, but not in float.")
            )
        elif (one.error or 0) > _MOST_OUTPUT_ERROR:
            text = f"{name} differs from float by {one.error:.0%} of its deviation."
            findings.append(Finding("fail", text))
        elif growth and growth.level != "pass" and len(report.outputs) > 1:
            findings.append(growth)
        elif (one.worst_error or 0) > _MOST_OUTPUT_ERROR:
            text = f"{name} differs from float by {one.worst_error:.0%} of its range on some row."
            findings.append(Finding("warn", text))
    yield from _shortened(findings, "outputs")
    errors = [one.error for one in report.outputs if one.error is not None]
    if errors and not findings:
        yield Finding("pass", f"No output is off float by over {max(errors):.1%} of its deviation.")


def _shortened(findings: Sequence[Finding], plural: str) -> Iterator[Finding]:
    for level in LEVELS:
        found = [one for one in findings if one.level == level]
        yield from found[:_NAMED]
        if found[_NAMED:]:
            yield Finding(level, f"More {plural} are like these: {len(found) - _NAMED:,}.")


def _uncertainty(report: Report) -> Iterator[Finding]:
    if (name := next(iter(report.scores), None)) is None:
        return
    score = report.scores[name]
    if score.mean.float_point and not score.mean.fixed_point:
        yield Finding("warn", f"The {name} is 0 for every input in fixed point, but not in float.")
    elif (found := score.rank_correlation) is not None and found < _LEAST_RANK_CORRELATION:
        text = f"The {name} orders the inputs unlike float's: the rank correlation is {found:.2f}."
        yield Finding("warn", text)
    for source, other in (*report.foreign.items(), *report.shifts.items()):
        # Only each engine's best score counts, as that is the one a user would act on.
        exact = max(figure.float_point or 0.5 for figure in other.auroc.values())
        fixed = max(figure.fixed_point or 0.5 for figure in other.auroc.values())
        # A clipped input may get a low score, but the kernel flags it anyway.
        flagged = other.out_of_range.share if other.out_of_range else 0
        if exact - fixed > _MOST_AUROC_LOST + flagged:
            yield Finding(
                "warn",
                f"Against {source}, the best AUROC falls from {ratio(exact)} in float to "
                f"{ratio(fixed)} in fixed point.",
            )


def _remedy(report: Report) -> str:
    """Names the layer that saturates, or else the one that adds the most noise."""
    measured = [(one.name, one.snr_db) for one in report.layers if one.snr_db is not None]
    clipped = max(report.layers, key=lambda one: one.saturation, default=None)
    if clipped and clipped.saturation > _MOST_SATURATED:
        return f"{clipped.saturation:.1%} of the values of {clipped.name!r} saturate. {_REMEDY}"
    falls = {name: before - snr for (_, before), (name, snr) in pairwise(measured)}
    if not falls:
        return _REMEDY
    return f"The noise grows most at {max(falls, key=falls.__getitem__)!r}. {_REMEDY}"


def _flags(report: Report, coverage: float | None) -> Iterator[Finding]:
    if report.out_of_range and report.out_of_range.share > _MOST_OUT_OF_RANGE:
        yield Finding(
            "warn",
            f"The kernel flags {share(report.out_of_range.share)} of the test inputs as out of "
            f"range. Check them, or generate with {Flag.DATA} that has such values.",
        )
    accepted = report.intervals.get("accepted_share")
    if coverage is not None and accepted and accepted.fixed_point is not None:
        is_off = abs(accepted.fixed_point - coverage) > _MOST_COVERAGE_MISS
        yield Finding(
            "warn" if is_off else "pass",
            f"The kernel accepts {share(accepted.fixed_point)} of the test inputs, and was set to "
            f"accept {coverage:.0%}.",
        )


def _hardware(subject: Subject) -> Iterator[Finding]:
    status, detail = subject.verification.status, subject.verification.detail
    again = "Run `tinyde-hls verify`, and report again."
    match status:
        case "passed":
            yield Finding("pass", f"`verify` passed: {detail}.")
        case "failed":
            yield Finding("fail", f"`verify` failed: {detail}.")
        case "stale":
            yield Finding("warn", f"The result of `verify` is stale: {detail}. {again}")
        case "not run":
            yield Finding("warn", f"The hardware is not verified: {detail}. {again}")
        case _:
            assert_never(status)
    for warning in subject.verification.warnings:
        yield Finding("warn", f"`verify` warned: {warning}")
    area = subject.utilization
    if area.available:
        room, basis = area.available, "by Yosys" if area.counted_by == "Yosys" else "by estimate"
        name = max(area.used, key=lambda name: area.used[name] / max(room[name], 0.5))
        fits = area.used[name] <= room[name]
        yield Finding(
            "pass" if fits else "fail",
            f"It {'fits' if fits else 'does not fit'} {area.device} {basis}, where it takes "
            f"{area.used[name]:,} of {room[name]:,} {RESOURCE_NAMES[name]}.",
        )


def _evidence(report: Report, subject: Subject) -> Iterator[Finding]:
    if any(FIGURES[own.task][0] not in own.intervals for own in report.by_output().values()):
        yield Finding("warn", "The test data has no labels, so quality is not measured.")
    if report.samples < _FEWEST_ROWS:
        yield Finding(
            "warn",
            f"There are only {report.samples} test rows. Use {_FEWEST_ROWS} or more.",
        )
    if subject.has_calibration_rows:
        yield Finding(
            "warn",
            "The test data has the rows that the design was calibrated on, so its figures may be "
            "too good. Report on data that neither `train` nor `generate` has seen.",
        )
    for warning in subject.generate_check.warnings if subject.generate_check else ():
        yield Finding("warn", f"`generate` warned: {warning}")
