"""Full-size networks in the tiled style: estimates, and then Verilator's cycles.

    python benchmarks/tiled.py [--simulate] [--synthesize] [CASE...]

The networks are untrained, as no cycle depends on a value. Each has 8 bits and 32 calibration
images. A simulation runs two inputs, whose results must equal the golden model's.
Figures are kept in benchmarks/out, and are not measured again. Networks with one design_id have
the same hardware, which is synthesized once.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from measuring import OUT, Figures, kept, metered
from torch import nn

import tinyde_hls
from tinyde_hls.design.folder import open_design
from tinyde_hls.engines.simulators import RtlSimulator
from tinyde_hls.ir.arrays import Shape
from tinyde_hls.ir.float_graph import Conv, Linear
from tinyde_hls.model_io.checkpoint import read_checkpoint, write_checkpoint
from tinyde_hls.nn.zoo import INPUT_RANKS, ZOO
from tinyde_hls.nn.zoo.parts import chain, conv_norm, pooled_classifier
from tinyde_hls.nn.zoo.resnet import Residual, backbone_stem, basic_stage, projection
from tinyde_hls.verification.stimulus import Stimulus

CIFAR, IMAGENET = (3, 32, 32), (3, 224, 224)
CALIBRATION_IMAGES = 32


@dataclass(frozen=True)
class Case:
    build: Callable[[Shape, int], nn.Module]
    members: int
    device: str = "pynq-z2"
    shape: Shape = CIFAR
    target: int | None = None  # the most cycles
    last: int | None = None  # of the norms that are ensembled
    is_bayesian: bool = False


def resnet18(shape: Shape, classes: int) -> nn.Module:
    sizes = ((64, 64, 1), (64, 128, 2), (128, 256, 2), (256, 512, 2))
    stages = nn.Sequential(*(basic_stage(*size, 2) for size in sizes))
    return chain(stem=backbone_stem(shape, 64), stages=stages, **pooled_classifier(512, classes))


def resnet50(shape: Shape, classes: int) -> nn.Module:
    stages, inputs = nn.Sequential(), 64
    for inner, blocks, first_stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for stride in (first_stride, *[1] * (blocks - 1)):
            body = nn.Sequential(
                conv_norm(inputs, inner, 1),
                conv_norm(inner, inner, 3, stride),
                conv_norm(inner, 4 * inner, 1, activation=None),
            )
            stages.append(Residual(body, projection(inputs, 4 * inner, stride)))
            inputs = 4 * inner
    return chain(stem=backbone_stem(shape, 64), stages=stages, **pooled_classifier(2048, classes))


_IMAGE_NETWORKS = [name for name, rank in INPUT_RANKS.items() if rank == 3]
_BAYESIAN = ("vgg16", "alexnet")
CASES = {
    **{f"{name}-m5": Case(ZOO[name], 5) for name in _IMAGE_NETWORKS},
    **{f"{name}-quarter": Case(partial(ZOO[name], width=0.25), 5) for name in _IMAGE_NETWORKS},
    **{f"{name}-bayesian": Case(ZOO[name], 5, is_bayesian=True) for name in _BAYESIAN},
    **{
        f"{name}-bayesian-quarter": Case(partial(ZOO[name], width=0.25), 5, is_bayesian=True)
        for name in _BAYESIAN
    },
    "resnet56-m5": Case(ZOO["resnet56"], 5, target=2_000_000),
    "vgg19-m1": Case(ZOO["vgg19"], 1, target=3_300_000),
    "vgg19-m4": Case(ZOO["vgg19"], 4, target=5_500_000),
    "resnet56-kv260": Case(ZOO["resnet56"], 1, "kv260", target=150_000),
    "resnet18-m1": Case(resnet18, 1, "kv260", IMAGENET, target=1_400_000),
    "resnet18-m8": Case(resnet18, 8, "kv260", IMAGENET, target=2_000_000, last=2),
    "resnet50-m1": Case(resnet50, 1, "kv260", IMAGENET, target=3_180_000),
    "mobilenet-v2-m1": Case(ZOO["mobilenet-v2"], 1, "kv260", IMAGENET, target=1_030_000),
}


def write_model(case: Case, path: Path) -> None:
    """With its calibration images in a .npz file beside it."""
    torch.manual_seed(0)
    module = case.build(case.shape, 1000 if case.shape == IMAGENET else 10)
    if case.members > 1 and not case.is_bayesian:
        module = tinyde_hls.ensemble(module, case.members, last=case.last)
    # Images differ in level and contrast, or a deep network would give all the same features.
    x = torch.randn(CALIBRATION_IMAGES, *case.shape) * torch.rand(CALIBRATION_IMAGES, 1, 1, 1) * 2
    x += torch.randn(CALIBRATION_IMAGES, case.shape[0], 1, 1)
    for norm in module.modules():
        if isinstance(norm, tinyde_hls.EnsembleNorm | nn.BatchNorm1d | nn.BatchNorm2d):
            norm.momentum = 1.0
    with torch.no_grad():
        module.train()(x)
    tinyde_hls.save(module.eval(), path, calibration=x, head="logits")
    np.savez(path.with_suffix(".npz"), x=x.numpy())
    if case.is_bayesian:
        model = read_checkpoint(path)
        nodes = tuple(
            replace(node, alpha=np.full(node.weight.shape, 0.01, np.float32))
            if isinstance(node, Conv | Linear)
            else node
            for node in model.graph.nodes
        )
        graph = replace(model.graph, nodes=nodes, members=case.members)
        write_checkpoint(replace(model, graph=graph), path)


def generated(case: Case, folder: Path) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        write_model(case, model := Path(scratch, "model.pt"))
        options = ("--style", "tiled", "--bits", 8, "--device", case.device, "-o", folder)
        cost = metered("generate", model, "--data", model.with_suffix(".npz"), *options)
    facts = json.loads((folder / "design.json").read_text())
    return {
        "target": case.target,
        "estimated_cycles": facts["latency_cycles"],
        "estimate": facts["estimate"],
        "design_id": facts["memory"]["design_id"],
        "array": facts["memory"]["array"],
        "bytes_moved": sum(one["bytes_moved"] for one in facts["memory"]["passes"]),
        "generate": cost,
    }


def simulated(folder: Path) -> Figures:
    design = open_design(folder)
    stimulus = Stimulus(design, None, most=2)
    with tempfile.TemporaryDirectory() as workspace:
        simulator = RtlSimulator(design, Path(workspace), len(stimulus))
        if not np.array_equal(simulator.run(stimulus.batches()), stimulus.expected):
            raise SystemExit(f"{folder}: the Verilog does not equal the golden model")
    return {"cycles": simulator.latency}


def synthesized(folder: Path) -> Figures:
    synthesis = tinyde_hls.synth(folder)
    usage = synthesis.usage | {"ultra_rams": synthesis.ultra_rams}
    return {"yosys": usage, "fits": synthesis.ok, "logic_delay_ns": synthesis.logic_delay_ns}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--simulate", action="store_true")
    parser.add_argument("--synthesize", action="store_true")
    arguments = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    for name in arguments.cases or CASES:
        folder = OUT / f"tiled-{name}"
        figures = kept(folder.name, partial(generated, CASES[name], folder))
        if arguments.simulate:
            figures |= kept(f"{folder.name}.cycles", partial(simulated, folder))
        if arguments.synthesize:
            figures |= kept(f"tiled-{figures['design_id']}.area", partial(synthesized, folder))
        print(json.dumps({name: figures}), flush=True)


if __name__ == "__main__":
    main()
