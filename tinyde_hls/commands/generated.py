"""What ``generate`` returns, with the table and the summary that it prints."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.table import Column, Table
from rich.text import Text

from tinyde_hls.commands.numbers import accuracy_summary
from tinyde_hls.design.description import width_span
from tinyde_hls.schedule.records import HEAD
from tinyde_hls.targets.area import RESOURCE_NAMES


@dataclass(frozen=True)
class Generated:
    path: Path
    description: dict[str, Any]  # as in design.json

    def table(self) -> Table:
        """Each layer's estimates. Its latency counts from the first input beat."""
        if "memory" in self.description:
            return _pass_table(self.description["memory"]["passes"])
        titles = ("Interval", "Latency", "LUT", "FF", "DSP", "BRAM18")
        columns = (Column(title, justify="right", no_wrap=True) for title in titles)
        table = Table(
            Column("Layer", overflow="fold"), "Operator", *columns, box=SIMPLE_HEAD, padding=0
        )
        for layer in self.description["layers"]:
            counts = (
                layer["interval_cycles"],
                layer["latency_cycles"],
                *layer["estimate"].values(),
            )
            # As `report` and --layer-bits name it, and then as the Verilog does, if that differs.
            name, own = layer["layer"], layer["name"]
            name = own if own == name or own.startswith(f"{name} (") else f"{name} [{own}]"
            table.add_row(Text(name), layer["operator"], *(f"{n:,}" for n in counts))
        return table

    def summary(self) -> str:
        facts = self.description
        budget = facts["device"] or {}
        usage = ", ".join(
            f"{count:,}{f' of {budget[name]:,}' if budget else ''} {RESOURCE_NAMES[name]}"
            for name, count in facts["estimate"].items()
        )
        summary = (
            "Wrote {path}: {style}, M={members}, lanes {lanes}, {widths} bits, one input every "
            "{pace}.\n"
            "Stores {weight_bits:,} bits of shared weights and {table_bits:,} bits of tables.\n"
            "Estimates for {target}: latency {latency_cycles:,} cycles, {usage}."
        ).format(
            path=self.path,
            target=budget.get("name", facts["family"]),
            usage=usage,
            pace=f"{cycles:,} cycles" if (cycles := facts["interval_cycles"]) > 1 else "cycle",
            widths=width_span(facts),
            **facts,
        )
        if memory := facts.get("memory"):
            summary += f"\n{_memory_summary(memory)}"
        summary += f"\n{accuracy_summary(facts)}"
        if reject := facts["output"]["reject"]:
            summary += "\nRejects on {score}, for a coverage of {coverage:.4g}.".format(**reject)
        return summary


def _pass_table(passes: list[dict[str, Any]]) -> Table:
    """A tiled design's estimates, for each run of layers that is one pass over the array."""
    titles = ("Cycles", "Array cycles", "Bytes moved", "Limit")
    columns = (Column(title, justify="right", no_wrap=True) for title in titles)
    table = Table(Column("Layers", overflow="fold"), *columns, box=SIMPLE_HEAD, padding=0)
    for one in passes:
        first, *fused = one["layers"] or [HEAD]
        counts = [f"{one[name]:,}" for name in ("cycles", "array_cycles", "bytes_moved")]
        table.add_row(Text(f"{first} +{len(fused)}" if fused else first), *counts, one["limit"])
    return table


def _memory_summary(memory: dict[str, Any]) -> str:
    array, moved = memory["array"], sum(one["bytes_moved"] for one in memory["passes"])
    ultra = f", with {array['ultra_rams']} UltraRAMs" * bool(array["ultra_rams"])
    return (
        f"The array does {array['multiply_adds']:,} multiply-adds a cycle{ultra}. It needs "
        f"{memory['size']:,} bytes of DRAM, and moves {moved:,} for each input. The cycles assume "
        f"{memory['bytes_per_cycle']} bytes a cycle, and a latency of {memory['latency']}."
    )
