"""The pages' plots, as SVG. No text of the user's goes into one: captions carry it."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from tinyde_hls.ir.arrays import Array, as_reals
from tinyde_hls.reporting.report import Curves

BLUE, ORANGE, GREY = "#0b6e99", "#c2571a", "#8a9199"
_PANEL = (4.2, 3.0)  # inches
_BINS = 40
_DECADES = 7  # of a histogram; smaller scores share its first bin
_BAND_DEVIATIONS = 1.96
_LABEL_ROOM = np.array([0.04, 0.07])  # of a panel's width and height


@dataclass(frozen=True, kw_only=True)
class Mark:
    """A design in a plot of its quality against its costs."""

    number: int
    x: Sequence[float]  # one for each panel
    y: float
    interval: tuple[float, float]
    is_baseline: bool
    is_chosen: bool


def histograms(scores: Mapping[str, tuple[Array, Array | None]], foreign: str) -> bytes:
    """A panel for each score: its values on the test data, and on ``foreign`` data if any."""
    figure, panels = _panels(len(scores))
    for axes, (name, sets) in zip(panels, scores.items(), strict=True):
        values = np.concatenate([one for one in sets if one is not None])
        high = float(values.max()) or 1.0
        low = max(float(values.min()), high / 10**_DECADES)
        edges = np.geomspace(low / 1.1, high * 1.1, _BINS + 1)
        for one, label, color in zip(sets, ("Test data", foreign), (BLUE, ORANGE), strict=True):
            if one is not None:
                shares = np.histogram(np.maximum(one, low), edges)[0] / len(one)
                axes.stairs(shares, edges, fill=True, alpha=0.55, color=color, label=label)
        axes.set(xlabel=name, ylabel="Share of inputs")
        if high > 10 * low:
            axes.set_xscale("log")
            subs = (1,) if high > 100 * low else (1, 2, 5)
            axes.xaxis.set_major_locator(LogLocator(subs=subs, numticks=5))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _svg(figure, legend_of=panels[0])


def curves(lines: Curves, x_title: str, y_title: str, *, diagonal: bool, shares: bool) -> bytes:
    figure, (axes,) = _panels(1)
    if diagonal:
        axes.plot([0, 1], [0, 1], ":", color=GREY, label="Ideal")
    axes.plot(*np.transpose(lines.float_point), color=ORANGE, linewidth=3.5, label="Float")
    axes.plot(*np.transpose(lines.fixed_point), ".-", color=BLUE, label="Fixed point")
    axes.set(xlabel=x_title, ylabel=y_title)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _svg(figure, legend_of=axes)


def band(mean: Array, variance: Array | None, truth: Array | None, x_title: str) -> bytes:
    figure, (axes,) = _panels(1, width=2)
    steps = np.arange(len(mean))
    if variance is not None:
        reach = _BAND_DEVIATIONS * np.sqrt(variance)
        ends = mean - reach, mean + reach
        axes.fill_between(steps, *ends, color=BLUE, alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(steps, mean, color=BLUE, linewidth=1, label="Prediction")
    if truth is not None:
        axes.plot(steps, truth, ".", color=ORANGE, markersize=3, label="Truth")
    axes.set(xlabel=x_title)
    return _svg(figure, legend_of=axes)


def maps(x: Array, labels: Mapping[str, Array], scores: Mapping[str, Array], classes: int) -> bytes:
    """A row for each input. Ignored pixels are blank, and a score has one scale for all rows."""
    titles = ("Input", *labels, *scores)
    figure = Figure(figsize=(1.7 * len(titles), 1.5 * len(x) + 0.8), layout="constrained")
    grid = figure.subplots(
        len(x), len(titles), squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )
    style: dict[str, Any]
    palette = matplotlib.colormaps["tab10" if classes <= 10 else "turbo"]
    for column, (title, panels) in enumerate(zip(titles, grid.T, strict=True)):
        panels[0].set_title(title, fontsize="medium")
        for row, axes in enumerate(panels):
            if column == 0:
                values, style = _picture(x[row]), {"cmap": "gray"}
            elif title in labels:
                values = np.ma.masked_greater_equal(np.atleast_2d(labels[title][row]), classes)
                style = {"cmap": palette, "vmin": 0, "vmax": max(classes - 1, 9)}
            else:
                values = np.atleast_2d(scores[title][row])
                style = {"cmap": "magma", "vmin": 0, "vmax": float(scores[title].max()) or 1.0}
            aspect = "auto" if len(values) == 1 else "equal"
            image = axes.imshow(values, interpolation="none", aspect=aspect, **style)
        if title in scores:
            figure.colorbar(
                image, ax=list(panels), location="bottom", label="nats", aspect=10, pad=0.02
            )
    return _svg(figure)


def numbered_points(x: Mapping[str, Sequence[float]], y_title: str, y: Sequence[float]) -> bytes:
    """A panel for each x. The points are numbered from 1."""
    figure, panels = _panels(len(x))
    for axes, (title, values) in zip(panels, x.items(), strict=True):
        axes.plot(values, y, "o", color=BLUE)
        for number, point in enumerate(zip(values, y, strict=True), 1):
            axes.annotate(str(number), point, (5, 3), textcoords="offset points")
        axes.set(xlabel=title, ylabel=y_title)
        axes.margins(0.15)
        axes.set_xlim(0, 1.15 * max(*values, 1))
        axes.ticklabel_format(useOffset=False)
    return _svg(figure)


def trade_offs(
    marks: Sequence[Mark], x_titles: Sequence[str], y_title: str, *, line: Mark | None, shares: bool
) -> bytes:
    """A panel for each x. The level and the interval of ``line`` run across them all."""
    figure, panels = _panels(len(x_titles))
    figure.set_size_inches(3 * _PANEL[0], 1.2 * _PANEL[1])
    for at, (axes, x_title) in enumerate(zip(panels, x_titles, strict=True)):
        if line is not None:
            axes.axhspan(*line.interval, color=ORANGE, alpha=0.1, linewidth=0)
            axes.axhline(line.y, color=ORANGE, linestyle=":", linewidth=1)
        for label, color, is_baseline in (("Plain", ORANGE, True), ("Ensemble", BLUE, False)):
            if own := [mark for mark in marks if mark.is_baseline == is_baseline]:
                x, (lows, highs) = [m.x[at] for m in own], np.transpose([m.interval for m in own])
                axes.vlines(x, lows, highs, color=color, linewidth=1, alpha=0.5)
                axes.plot(x, [m.y for m in own], "o", color=color, markersize=5, label=label)
        chosen = np.reshape([(mark.x[at], mark.y) for mark in marks if mark.is_chosen], (-1, 2))
        axes.plot(*chosen.T, "ko", markersize=10, fillstyle="none", label="The best few")
        axes.set(xlabel=x_title, ylabel="" if at else y_title)
        axes.ticklabel_format(useOffset=False)
        costs = [mark.x[at] for mark in marks]
        if max(costs) > 20 * min(costs) > 0:
            axes.set_xscale("log")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.margins(0.15, 0.08)
        if shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        _number(axes, marks, at)
    return _svg(figure, legend_of=panels[0])


def _number(axes: Axes, marks: Sequence[Mark], at: int) -> None:
    """Each number takes the nearest free place beside its point, and a line leads to it."""
    axes.autoscale_view()
    points = (axes.transScale + axes.transLimits).transform([(m.x[at], m.y) for m in marks])
    steps = [(x, y) for y in range(-3, 4) for x in (-3, -2, -1, 1, 2, 3)]
    taken, offsets = points, np.array(sorted(steps, key=lambda step: np.hypot(*step))) * _LABEL_ROOM
    for mark, point in zip(marks, points, strict=True):
        places = point + offsets
        room = np.abs((places[:, None] - taken) / _LABEL_ROOM).max(axis=2).min(axis=1)
        is_inside = (np.abs(places - 0.5) < 0.48).all(axis=1)
        place = places[np.argmax(np.minimum(room, 0.9) * is_inside)]
        taken = np.vstack([taken, place])
        axes.annotate(
            str(mark.number),
            (mark.x[at], mark.y),
            tuple(place),
            textcoords="axes fraction",
            ha="center",
            va="center",
            size=9,
            color=ORANGE if mark.is_baseline else BLUE,
            bbox={"pad": 0, "color": "none"},
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.5},
        )


def importances(layers: Sequence[Sequence[float]], threshold: float) -> bytes:
    """A column of points for each layer, numbered from 1."""
    figure, (axes,) = _panels(1, width=2)
    for number, values in enumerate(map(np.sort, layers), 1):
        places = number + np.linspace(-0.35, 0.35, len(values) + 2)[1:-1]
        axes.scatter(places, values, 7, np.where(values > threshold, BLUE, ORANGE), linewidths=0)
    axes.axhline(threshold, linestyle=":", color=GREY, label="Threshold")
    axes.set(xlabel="Layer", ylabel="Importance of each filter")
    axes.xaxis.set_major_locator(MaxNLocator(20, integer=True, min_n_ticks=1))
    return _svg(figure, legend_of=axes)


def _picture(sample: Array) -> Array:
    """Three channels as colours, and any others as their mean."""
    values = as_reals(sample)
    values = (values - values.min()) / (np.ptp(values) or 1.0)
    is_colour = values.ndim == len(values) == 3
    return np.moveaxis(values, 0, -1) if is_colour else np.atleast_2d(values.mean(axis=0))


def _panels(count: int, width: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_PANEL[0] * count * width, _PANEL[1]), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _svg(figure: Figure, legend_of: Axes | None = None) -> bytes:
    if legend_of is not None:
        entries = legend_of.get_legend_handles_labels()
        figure.legend(*entries, loc="outside upper center", ncols=3, frameon=False)
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "tinyde-hls"}):  # the same plot, the same bytes
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
