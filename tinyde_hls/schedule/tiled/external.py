"""Sums up a chosen program: its image, and what each layer costs."""

from dataclasses import asdict
from itertools import pairwise

from tinyde_hls.schedule.memory import External, KeptTensor, PassEstimate
from tinyde_hls.schedule.tiled.array import Memory
from tinyde_hls.schedule.tiled.engine import Engine
from tinyde_hls.schedule.tiled.image import HEADER
from tinyde_hls.schedule.tiled.instructions import Target
from tinyde_hls.schedule.tiled.passes import Lowering
from tinyde_hls.schedule.tiled.program import Program
from tinyde_hls.schedule.tiled.timing import Timing


def external_of(
    lowering: Lowering,
    program: Program,
    timing: Timing,
    engine: Engine,
    *,
    image: bytes,
    memory: Memory,
) -> External:
    word_bytes = engine.bytes
    *_, size, checksum = HEADER.unpack_from(image)
    layers = [[lowering.input.name], *(one.job.layers for one in lowering.passes[:-1]), []]
    passes = []
    for names, (first, end) in zip(layers, pairwise([0, 1, *program.ends]), strict=True):
        words, arithmetic = sum(timing.words[first:end]), sum(timing.arithmetic[first:end])
        start = round(timing.retired[first - 1]) if first else 0
        passes.append(
            PassEstimate(
                layers=tuple(names),
                steps=end - first,
                cycles=round(timing.retired[end - 1]) - start,
                array_cycles=arithmetic,
                bytes_moved=words * word_bytes,
                limit="memory"
                if words * memory.word_cycles(word_bytes) > arithmetic
                else "arithmetic",
            )
        )
    results = {one.result.name: one.result for one in lowering.passes if one.result}
    kept = [
        KeptTensor(
            layer=name,
            address=len(image) + program.addresses[name] * word_bytes,
            strides=tuple(stride * word_bytes for stride in stored.strides),
            digits=stored.digits,
            second_half=next((n for n, place in enumerate(stored.places) if place != n), 0),
        )
        for name, stored in (results.items() if program.keeps_tensors else ())
    ]
    weights = (load.runs.words for load in program.loads if load.target == Target.WEIGHTS)
    return External(
        image_bytes=len(image),
        checksum=checksum,
        design_id=engine.design_id,
        size=size,
        word_bytes=word_bytes,
        bytes_per_cycle=memory.bytes_per_cycle,
        latency=memory.latency,
        array={
            **{name: n for name, n in asdict(engine).items() if isinstance(n, int)},
            "multiply_adds": engine.lanes * word_bytes**2,
            "ultra_rams": engine.ultra_rams,
        },
        weight_bytes_read=sum(weights) * word_bytes,
        passes=tuple(passes),
        tensors=tuple(kept),
    )
