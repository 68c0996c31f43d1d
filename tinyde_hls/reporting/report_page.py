"""What ``report.html`` shows."""

from collections.abc import Iterator, Mapping

import numpy as np

from tinyde_hls.data import Dataset, Signature
from tinyde_hls.errors import Flag
from tinyde_hls.reporting import plots, sheets
from tinyde_hls.reporting.comparison import SCORES, per_sample, telling_score
from tinyde_hls.reporting.condensing import Outputs
from tinyde_hls.reporting.page import Plot, Section
from tinyde_hls.reporting.report import Report
from tinyde_hls.reporting.subject import Subject
from tinyde_hls.reporting.tables import title

_BAND_SAMPLES = 300
_MAPS = 4


def subject_sections(report: Report, subject: Subject) -> list[Section]:
    return [
        Section(
            "What was tested",
            "The checksums tell later whether a file is still the one that this report is of.",
            facts=sheets.subject_facts(report, subject),
        ),
        Section(
            "Utilization",
            "Of the Verilog. Vivado maps differently, and the rest of your system needs room too.",
            sheets.hardware_sheet(subject),
        ),
    ]


def report_sections(
    report: Report,
    signature: Signature,
    dataset: Dataset,
    outputs: Outputs,
    foreign: Mapping[str, Outputs],
) -> list[Section]:
    """The outputs are the fixed-point engine's."""
    stand_in = " There are no labels, so float's answers count as the truth." * (dataset.y is None)
    return [
        Section(
            "Quality",
            "Float is the trained model. Fixed point is what the hardware computes, bit for bit. "
            "An interval shows how far chance in the choice of test data could move the "
            "fixed-point figure, or its change from float.",
            sheets.quality_sheet(report),
            list(_trust_plots(report)),
        ),
        Section(
            "Classes",
            "Recall is the share of a class that is found, and precision the share of such answers "
            f"that are right.{stand_in}",
            sheets.class_sheet(report),
        ),
        Section(
            "Outputs",
            "The error is the RMS distance of fixed point from float, as a share of the output's "
            "deviation. The worst error is that of any one row, as a share of the output's range.",
            sheets.output_sheet(report),
        ),
        Section(
            "Predictions", "In fixed point.", plots=list(_examples(signature, dataset, outputs))
        ),
        Section(
            "Scores",
            "A rank correlation of 1 means that fixed point orders the inputs as float does.",
            sheets.score_sheet(report),
        ),
        Section(
            "Uncertainty",
            "AUROC is the chance that an unfamiliar input scores higher than a test input: 0.5 is "
            "guessing, and 1 is perfect. The histograms are in fixed point.",
            sheets.auroc_sheet(report),
            list(_histograms(report, outputs, foreign)),
        ),
    ]


def layer_section(report: Report) -> Section:
    return Section(
        "Layers",
        "Each place where the design rounds. The noise is that of all layers so far, so a "
        "sharp drop marks the layer that needs more bits. "
        f"{Flag.LAYER_BITS} takes these names.",
        sheets.layer_sheet(report),
    )


def _trust_plots(report: Report) -> Iterator[Plot]:
    is_regression = report.task == "regression"
    if report.reliability:
        titles = ("Predicted interval", "Targets inside")
        titles = titles if is_regression else ("Confidence", "Accuracy")
        svg = plots.curves(report.reliability, *titles, diagonal=True, shares=True)
        yield Plot("Reliability. Below the dotted line, the model is too sure.", svg)
    if report.risk_coverage:
        titles = ("Coverage", "RMSE" if is_regression else "Error rate")
        svg = plots.curves(report.risk_coverage, *titles, diagonal=False, shares=not is_regression)
        score = next(iter(report.scores))
        yield Plot(f"Risk against coverage, when the highest {score} is rejected first.", svg)


def _histograms(report: Report, outputs: Outputs, foreign: Mapping[str, Outputs]) -> Iterator[Plot]:
    if (whole := next(iter(report.scores), None)) is None:
        return
    names = [name for name in report.scores if name in (whole, telling_score(report.task, 2))]
    sets: Mapping[str, Outputs | None] = foreign or {"": None}
    for source, other in sets.items():
        scores = {
            title(name): (per_sample(name, outputs), per_sample(name, other) if other else None)
            for name in names
            if outputs[name].any() or name == whole
        }
        caption = f"Test data against {source}." if other else "The test data."
        yield Plot(caption, plots.histograms(scores, "Unfamiliar"))


def _examples(signature: Signature, dataset: Dataset, outputs: Outputs) -> Iterator[Plot]:
    if signature.task == "segmentation":
        labels = {} if dataset.y is None else {"Truth": dataset.y[:_MAPS]}
        labels["Label"] = outputs["label"][:_MAPS]
        names = [name for name in SCORES[signature.task] if name in outputs][:2]
        scores = {title(name): outputs[name][:_MAPS] for name in names}
        svg = plots.maps(dataset.x[:_MAPS], labels, scores, signature.outputs)
        yield Plot("The first inputs, their labels and their uncertainty.", svg)
    elif signature.task == "regression":
        level = 0 if dataset.baseline is None else dataset.baseline
        mean, variance = outputs["mean"][:, 0] + level, outputs.get("variance")
        rows, axis = np.arange(len(mean))[:_BAND_SAMPLES], "Step"
        if signature.window is None:
            places = np.linspace(0, len(mean) - 1, len(rows)).astype(int)
            rows, axis = np.argsort(mean)[places], "Inputs, in the order of their predictions"
        truth = (
            None if dataset.y is None else (dataset.y.reshape(len(mean), -1)[:, 0] + level)[rows]
        )
        target = signature.target_name or (
            "The first target" if signature.outputs > 1 else "Target"
        )
        svg = plots.band(mean[rows], None if variance is None else variance[rows, 0], truth, axis)
        yield Plot(f"{target}, for {len(rows)} of {len(mean):,} inputs.", svg)
