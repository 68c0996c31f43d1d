"""``tinyde-hls export``."""

from pathlib import Path

from tinyde_hls.commands.arguments import File, Files, as_paths, writing
from tinyde_hls.errors import InputError
from tinyde_hls.frontend.load import load_model
from tinyde_hls.frontend.onnx_files.exporter import to_onnx
from tinyde_hls.frontend.options import ModelOptions


def export(model: Files, output: File, *, options: ModelOptions | None = None) -> Path:
    """Write an ensemble and its uncertainty head as one ONNX file, and return its path.

    The file maps float32 ``x``, in the user's units, to the arrays of ``predict``.
    """
    paths, target = as_paths(model), Path(output)
    if target.is_dir():
        raise InputError(f"The output {target} is a folder. Name a file, such as model.onnx.")
    if target.exists() and any(path.exists() and target.samefile(path) for path in paths):
        raise InputError(f"The output {target} is also an input. Choose another name with -o.")
    exported = to_onnx(load_model(paths, options or ModelOptions()))
    with writing(target) as partial:
        partial.write_bytes(exported.SerializeToString())
    return target
