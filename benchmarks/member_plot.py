"""Draws area, latency and interval against M, for one ensemble and for M copies."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

Counts = Mapping[str, int]
PANELS = {
    "lut": "LUTs",
    "dsp": "DSPs",
    "latency": "Latency, cycles",
    "interval": "Interval, cycles",
}
OURS, COPIES = "#0b6e99", "#c2571a"


def plot_members(
    estimated: Mapping[int, Counts], measured: Mapping[int, Counts], member: Counts, path: Path
) -> None:
    figure = Figure(figsize=(11, 3), layout="constrained")
    counts = [*estimated]
    for axes, (key, title) in zip(figure.subplots(1, 4), PANELS.items(), strict=True):
        copies = [member[key] * (m if key in ("lut", "dsp") else 1) for m in counts]
        axes.plot(counts, copies, color=COPIES, label="M copies: alkaid's one member, times M")
        ours = [estimated[m][key] for m in counts]
        axes.plot(counts, ours, color=OURS, label="Tiny-DE, one lane: estimate")
        points = [measured[m][key] for m in measured]
        axes.plot([*measured], points, "o", color=OURS, label="Tiny-DE: Yosys and Verilator")
        axes.set(title=title, xlabel="Members M", xticks=[1, 4, 8, 12, 16])
        axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
