"""Tiny Deep Ensembles, from PyTorch to verified FPGA kernels.

The names in ``__all__`` are the public interface. Each loads on first use, so that torch is
imported only where it is needed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tinyde_hls.commands.bitstream import bitstream
    from tinyde_hls.commands.compare import compare
    from tinyde_hls.commands.demo import demo
    from tinyde_hls.commands.doctor import doctor
    from tinyde_hls.commands.explore import explore
    from tinyde_hls.commands.export import export
    from tinyde_hls.commands.generate import generate
    from tinyde_hls.commands.predict import predict
    from tinyde_hls.commands.prune import prune
    from tinyde_hls.commands.report import report
    from tinyde_hls.commands.retune import retune
    from tinyde_hls.commands.search_bits import search_bits
    from tinyde_hls.commands.synth import synth
    from tinyde_hls.commands.train import train
    from tinyde_hls.commands.verify import verify
    from tinyde_hls.data import Dataset
    from tinyde_hls.errors import InputError, LossError, ToolError
    from tinyde_hls.golden.crossbar import Crossbar
    from tinyde_hls.model_io.options import ModelOptions
    from tinyde_hls.model_io.save import save
    from tinyde_hls.nn import Ensemble, EnsembleNorm, ensemble

__all__ = [
    "Crossbar",
    "Dataset",
    "Ensemble",
    "EnsembleNorm",
    "InputError",
    "LossError",
    "ModelOptions",
    "ToolError",
    "bitstream",
    "compare",
    "demo",
    "doctor",
    "ensemble",
    "explore",
    "export",
    "generate",
    "predict",
    "prune",
    "report",
    "retune",
    "save",
    "search_bits",
    "synth",
    "train",
    "verify",
]

# Every other name is a command, in the module of that name.
_HOMES = {
    "Crossbar": "golden.crossbar",
    "Dataset": "data",
    "Ensemble": "nn",
    "EnsembleNorm": "nn",
    "InputError": "errors",
    "LossError": "errors",
    "ModelOptions": "model_io.options",
    "ToolError": "errors",
    "ensemble": "nn",
    "save": "model_io.save",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, f'commands.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
