"""Runs random graphs, in random tiles, on one tiled kernel: only its memory image changes.

    python benchmarks/random_programs.py [--count N]

The C++ and the Verilog, with its memory stalling, must equal the golden model in every result and
in every tensor that they store. Each array of ARRAYS gets N graphs of its own.
"""

import argparse
import json
import random
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from random_integer_graphs import random_graph
from torch import nn

import tinyde_hls
from tinyde_hls.design.description import Settings
from tinyde_hls.design.folder import MEMORY_IMAGE, Design, open_design, write_design
from tinyde_hls.engines.simulators import CppSimulator, RtlSimulator
from tinyde_hls.ir.int_graph import IntGraph
from tinyde_hls.schedule.latency import estimate_latencies
from tinyde_hls.schedule.records import Schedule
from tinyde_hls.schedule.request import Unmet
from tinyde_hls.schedule.tiled.array import Shape
from tinyde_hls.schedule.tiled.builder import Builder
from tinyde_hls.schedule.tiled.datapath import Datapath
from tinyde_hls.schedule.tiled.passes import Pass
from tinyde_hls.schedule.tiled.pieces import Piece
from tinyde_hls.schedule.tiled.tiling import Tile, Tiler
from tinyde_hls.targets.devices import DEVICES
from tinyde_hls.verification.mismatch import memory_mismatch
from tinyde_hls.verification.stimulus import Stimulus

MEMBERS = 3
MOST_ERROR = 0.1  # of a cycle estimate
# Small buffers, so that they wrap around and run out of room.
_BUFFERS = {"input_words": 512, "weight_rows": 256, "skip_words": 64}
ARRAYS = {
    "pynq-z2": Shape(word_bytes=8, lanes=3, lut_pairs=1, **_BUFFERS, in_ultra=False),
    "kv260": Shape(word_bytes=16, lanes=1, lut_pairs=0, **_BUFFERS, in_ultra=True),
    "ecp5-85k": Shape(
        word_bytes=8, lanes=2, lut_pairs=1, **_BUFFERS, table_rows=16, in_ultra=False
    ),
}
EVERYTHING = Datapath(
    sum_bits=48,
    scale_bits=18,
    shift_bits=32,
    skip_bytes=4,
    clamps=True,
    maxima=True,
    lifts=True,
    curve_bits=32,
    fraction_bits=28,
    knot_bits=18,
    knots=1024,
    factor_bits=18,
    draws=True,
)


class RandomTiler(Tiler):
    random = random.Random()

    def choose(self, one: Pass, piece: Piece, table_words: int) -> Tile:
        best = super().choose(one, piece, table_words)
        return self.random.choice([best, self.random.choice([*self.candidates(one, piece)])])


class Kernel:
    """Both back ends of an array that has all arithmetic, each compiled once."""

    def __init__(self, device: str, workspace: Path) -> None:
        self._device, self._shape, folder = DEVICES[device], ARRAYS[device], workspace / "design"
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(192, 11)
        module = tinyde_hls.ensemble(nn.Sequential(*layers), MEMBERS).eval()
        model = tinyde_hls.save(
            module, workspace / "model.pt", calibration=torch.randn(32, 3, 8, 10), head="logits"
        )
        plain = open_design(tinyde_hls.generate(model, workspace / "plain", bits=8).path)
        folder.mkdir()
        write_design(
            folder,
            plain.graph,
            self._schedule(plain.graph, 0),
            signature=plain.signature,
            settings=Settings(8, "tiled", self._device),
            samples=plain.samples,
            accuracy={},
        )
        self.design = open_design(folder)
        self.cpp = CppSimulator(self.design, workspace, 1000)
        self.rtl = RtlSimulator(self.design, workspace, 1000)

    def _schedule(self, graph: IntGraph, seed: int) -> Schedule:
        builder = Builder(
            graph, self._shape.word_bytes, self._device, all_outputs=True, path=EVERYTHING
        )
        needs = asdict(Datapath.of(builder.lowering))
        if any(need > getattr(EVERYTHING, name) for name, need in needs.items()):
            raise Unmet("It needs wider arithmetic.")
        tiler = RandomTiler(self._shape, builder.memory)
        tiler.random.seed(seed)
        return builder.schedule(builder.trial(self._shape, tiler))

    def load(self, seed: int) -> Design | None:
        """None if the graph does not suit this kernel."""
        graph = random_graph(self.design.graph, self.design.samples[:2], seed)
        try:
            schedule = self._schedule(graph, seed)
        except Unmet:
            return None
        assert schedule.external and self.design.external
        if schedule.external.design_id != self.design.external.design_id:
            return None
        (self.design.path / MEMORY_IMAGE).write_bytes(schedule.memory_image)
        design = replace(self.design, graph=graph, external=schedule.external)
        latency = estimate_latencies(schedule)[schedule.stages[-1].name]
        self.cpp.design = self.rtl.design = replace(design, latency=latency)
        self.rtl.patience = self.rtl.design.patience
        return self.rtl.design

    def faults(self, design: Design, *, stalls: bool) -> list[str]:
        stimulus, found = Stimulus(design, None, most=2), []
        self.rtl.stalls = stalls
        for name, simulator in {"cpp": self.cpp, "rtl": self.rtl}.items():
            results = simulator.run(stimulus.batches())
            if fault := memory_mismatch(design, stimulus.codes([1]), simulator.memory, 1):
                found.append(f"{name}: {fault}")
            elif not np.array_equal(results, stimulus.expected):
                found.append(f"{name}: a result is wrong")
        return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=70)
    count, seeds, failed = parser.parse_args().count, iter(range(1 << 30)), False
    for device in ARRAYS:
        with tempfile.TemporaryDirectory() as workspace:
            kernel = Kernel(device, Path(workspace))
            errors: list[float] = []
            while len(errors) < count:
                if design := kernel.load(seed := next(seeds)):
                    faults = kernel.faults(design, stalls=True)
                    kernel.rtl.stalls = False
                    kernel.rtl.run([design.samples[:1]])
                    errors.append(abs(design.latency / kernel.rtl.latency - 1))
                    for fault in faults:
                        failed = True
                        print(f"Seed {seed}, {fault}", flush=True)
        failed |= max(errors) > MOST_ERROR
        spread = {"median": np.median(errors), "worst": max(errors)}
        print(json.dumps({device: {"last_seed": seed, "latency_error": spread}}), flush=True)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
