"""``tinyde-hls compare``."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tinyde_hls.commands.arguments import File, Files, as_paths, check_not_an_input, writing
from tinyde_hls.commands.synth import FORMAT_VERSION as SYNTHESIS_VERSION
from tinyde_hls.data import Data
from tinyde_hls.design.description import width_span
from tinyde_hls.design.folder import DAMAGE, read_description
from tinyde_hls.design.replacing import REPORT, SYNTHESIS
from tinyde_hls.errors import InputError
from tinyde_hls.ir.outputs import qualified
from tinyde_hls.reporting import metrics
from tinyde_hls.reporting.comparison import telling_score
from tinyde_hls.reporting.designs import Comparison, Entry
from tinyde_hls.reporting.limits import Limits, exceeded
from tinyde_hls.reporting.page import render_page
from tinyde_hls.reporting.report import FORMAT_VERSION as REPORT_VERSION


def compare(
    folders: Files,
    output: File = "compare.html",
    *,
    data: Data | None = None,
    ood: Files = (),
    target: str | None = None,
    max_regression: Limits | Iterable[tuple[str, float | str]] = (),
) -> Comparison:
    """Set designs side by side, from their reports, and write the page ``output``.

    With ``data``, the reports are made first. ``max_regression`` limits how much worse than the
    first design the others may be in a figure: by an amount, or by a share such as "5%".
    """
    paths, page, limits = as_paths(folders), Path(output), dict(max_regression)
    if len(paths) < 2:
        raise InputError("Give at least two design folders to compare; the first is the baseline.")
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The output {page} is a web page. Give it a name that ends in .html.")
    if data is None and as_paths(ood):
        raise InputError("--ood needs --data, the familiar inputs to tell it from.")
    check_not_an_input(page, "compare.html", inputs=[data, ood])
    descriptions = [read_description(path) for path in paths]
    if data is not None:
        from tinyde_hls.commands.report import report  # torch loads only when it is needed

        for path in paths:
            report(path, data, ood=ood, target=target)
    reports = [_read_report(path) for path in paths]
    # Yosys's counts are used only if every design has them for the same family. Beside estimates,
    # or another family's counts, they would show differences that the designs do not have.
    syntheses = [_read(p / SYNTHESIS, SYNTHESIS_VERSION) for p in paths if (p / SYNTHESIS).exists()]
    is_measured = len(syntheses) == len(paths) and len({s.get("family") for s in syntheses}) == 1
    try:
        _check_same_data(paths, reports)
        areas = [s["usage"] for s in syntheses] if is_measured else None
        areas = areas or [description["estimate"] for description in descriptions]
        entries = tuple(map(partial(_entry, every=reports), paths, descriptions, reports, areas))
    except DAMAGE as error:
        raise InputError(
            f"A {REPORT} or {SYNTHESIS} is damaged ({type(error).__name__}: {error}). "
            "Run `report` and `synth` again."
        ) from error
    source = "by Yosys" if is_measured else "estimated"
    regressions = (
        f"{entry.folder}: {problem}"
        for entry in entries[1:]
        for problem in exceeded(limits, entries[0].figures, entry.figures, entries[0].folder)
    )
    result = Comparison(entries, source, tuple(regressions), page)
    text = render_page("Designs compared", f"The baseline is {paths[0]}.", result.sections())
    with writing(page) as file:
        file.write_text(text, encoding="utf-8", errors="replace")
    return result


def _read_report(folder: Path) -> dict[str, Any]:
    if not (folder / REPORT).exists():
        raise InputError(
            f"{folder} has no {REPORT}. Give test data with --data, or run `report` first."
        )
    return _read(folder / REPORT, REPORT_VERSION)


def _read(path: Path, latest: int) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = record["format_version"] > latest
    except DAMAGE as error:
        raise InputError(f"{path} is damaged ({error}). Run its command again.") from error
    if is_newer:
        raise InputError(f"{path} is from a later release. Upgrade tinyde-hls.")
    return record


def _check_same_data(paths: list[Path], reports: list[dict[str, Any]]) -> None:
    def subject(report: dict[str, Any]) -> object:
        return (
            report["task"],
            report["checksums"],
            None if report["foreign"] else [*report["shifts"]],
        )

    for path, report in zip(paths, reports, strict=True):
        if subject(report) != subject(reports[0]):
            raise InputError(
                f"The reports in {paths[0]} and {path} are on different data, so their figures do "
                "not compare. Add --data, and any --ood, to report on the same."
            )


def _entry(
    folder: Path,
    facts: dict[str, Any],
    report: dict[str, Any],
    area: dict[str, int],
    *,
    every: Sequence[dict[str, Any]],
) -> Entry:
    settings = {
        "Members": facts["members"],
        "Bits": width_span(facts),
        "Lanes": facts["lanes"],
        "Style": facts["style"],
        "Family": facts["family"],
        "Scores": ", ".join(_scores(report)),
        "Verdict": report.get("verdict", {"level": "n/a"})["level"],  # early reports have none
    }
    if all(_scores(other) == _scores(report) for other in every):
        del settings["Scores"]
    quality = {name: _number(figure["fixed_point"]) for name, figure in report["quality"].items()}
    cost = {**area, "interval": facts["interval_cycles"], "latency": facts["latency_cycles"]}
    return Entry(
        str(folder),
        {name: str(value) for name, value in settings.items()},
        quality | {"auroc": _mean_auroc(report, facts["members"], every)},
        {name: int(count) for name, count in cost.items()},
    )


def _scores(report: dict[str, Any]) -> list[str]:
    parts = report.get("parts") or {"": report}
    return [qualified(name, score) for name, part in parts.items() for score in part["scores"]]


def _mean_auroc(
    report: dict[str, Any], members: int, every: Sequence[dict[str, Any]]
) -> float | None:
    """By a score that ``every`` design builds, as two scores' AUROCs do not compare."""
    if parts := report.get("parts"):
        others = {name: [o["parts"][name] for o in every if name in o["parts"]] for name in parts}
        return metrics.mean_of([_mean_auroc(parts[n], members, others[n]) for n in parts])
    usual = telling_score(report["task"], members), *report["scores"]
    score = next((name for name in usual if all(name in one["scores"] for one in every)), None)
    if score is None:
        return None
    sets = (report["foreign"] or report["shifts"]).values()
    return metrics.mean_of([_number(found["auroc"][score]["fixed_point"]) for found in sets])


def _number(value: Any) -> float | None:
    return None if value is None else float(value)
