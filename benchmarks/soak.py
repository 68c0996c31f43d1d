"""Runs 100,000 frames through each of three designs, with stalls, resets and malformed frames.

    python benchmarks/soak.py .

It needs no data. Each result must equal the golden model's for its frame, in order.
"""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from measuring import OUT, Figures, run_parts
from sklearn.datasets import load_diabetes, load_digits

import tinyde_hls
from tinyde_hls import Dataset, ModelOptions
from tinyde_hls.design.beats import pack_frames, pack_results
from tinyde_hls.design.folder import Design, open_design
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.golden import model as golden
from tinyde_hls.ir.arrays import Array, Codes
from tinyde_hls.tools import toolchain, verilator

FRAMES, MALFORMED_SHARE = 100_000, 0.1


def soak(_: Path) -> Figures:
    digits, labels = load_digits(return_X_y=True)
    images = Dataset(digits.reshape(-1, 1, 8, 8), labels)
    rows = Dataset(*load_diabetes(return_X_y=True))
    narrow = ModelOptions("mlp", {"hidden": 8}, task="regression")
    cases: dict[str, tuple[Dataset, dict[str, Any], dict[str, Any]]] = {
        "reloadable resnet8": (
            images,
            {"options": ModelOptions("resnet8", {"width": 0.125})},
            {"reloadable": True, "coverage": 0.9, "interval": 200},
        ),
        "Bayesian mlp": (rows, {"options": narrow, "bayesian": True}, {"interval": 40, "lanes": 1}),
        "unrolled mlp": (rows, {"options": narrow}, {"style": "unrolled", "interval": 10}),
    }
    figures: Figures = {}
    for name, (data, training, hardware) in cases.items():
        model = tinyde_hls.train(data, OUT / "soak.pt", members=2, epochs=2, **training)
        design = open_design(tinyde_hls.generate(model, OUT / "soak", **hardware).path)
        figures[name] = misuse(design, FRAMES, "-O2")
    return figures


def misuse(design: Design, count: int, optimization: str) -> dict[str, int]:
    """Counts of what happened. A hang, or an output that changes while stalled, raises."""
    port, codes, random = design.input_port, design.graph.input.range, np.random.default_rng(0)
    x = design.samples[random.integers(len(design.samples), size=count)]
    x = np.clip(x + random.integers(-9, 10, x.shape), codes.low, codes.high)
    wrong_lengths = random.integers(1, 2 * port.beats + 2, count)
    lengths = np.where(random.random(count) < MALFORMED_SHARE, wrong_lengths, port.beats)
    with tempfile.TemporaryDirectory() as scratch:
        plan, log = Path(scratch, "plan"), Path(scratch, "log")
        with plan.open("wb") as file:
            for frame, beats in zip(pack_frames(port, x), lengths, strict=True):
                file.write(np.int32(beats).tobytes())
                file.write(np.resize(frame, beats * port.beat_bytes).tobytes())
        program = verilator.build(
            rtl_sources(design, with_probe=False),
            design.top,
            Path(__file__).with_suffix(".cpp"),
            Path(scratch, "build"),
            *(("-CFLAGS", "-DTDE_RELOADABLE") if design.registers else ()),
            optimization=optimization,
        )
        sizes = (port.beats, design.output_port.beats, design.patience)
        command = [program, plan, log, *sizes, *verilator.RANDOM_POWER_UP]
        toolchain.run(command, cwd=design.path / "rtl", what="The soak")
        return _judged(design, x, lengths, np.fromfile(log, np.uint8))


def _judged(design: Design, x: Codes, lengths: Codes, log: Array) -> dict[str, int]:
    port, size = design.input_port, design.output_port.beats * design.output_port.beat_bytes
    arrived = np.arange(x[0].size) < lengths[:, None] * port.codes_per_beat
    x, is_bad = x * arrived.reshape(x.shape), lengths != port.beats
    tally = Counter(frames=len(x), malformed=int(is_bad.sum()))
    while log.size:
        first, begun, count, drained = log[:16].view(np.int32).tolist()
        found, log = log[16 : 16 + count * size].reshape(count, size), log[16 + count * size :]
        rows, answered = slice(first, first + begun), min(count, begun)
        outputs = golden.run(design.graph, x[rows])
        good, bad = (pack_results(design.output_port, outputs, bad_frame=b) for b in (False, True))
        expected = np.where(is_bad[rows, None], bad, good)
        tally["resets"] += 1
        tally["results"] += count
        tally["wrong"] += int((found[:answered] != expected[:answered]).any(axis=1).sum())
        tally["repeated"] += count - answered
        tally["lost"] += (begun - answered) * drained
        tally["cut by a reset"] += (begun - answered) * (not drained)
    return dict(tally)


if __name__ == "__main__":
    run_parts(__doc__, [soak])
