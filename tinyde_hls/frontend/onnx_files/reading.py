"""Opening an ONNX file and its side files."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import ModelProto, TensorProto, external_data_helper, inliner

from tinyde_hls.errors import InputError
from tinyde_hls.frontend.causes import cause
from tinyde_hls.frontend.onnx_files.exporter import PRODUCER

STANDARD_DOMAINS = ("", "ai.onnx")
_OLDEST_OPSET = 13


def read_onnx(path: Path) -> ModelProto:
    """The model with all its weights in memory, and its functions written out."""
    try:
        model = onnx.load(path, "protobuf", load_external_data=False)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}; give the path of a model file."
        ) from error
    except Exception as error:
        raise damaged(path, "it cannot be parsed") from error
    _check_header(model, path)
    for tensor in _stored_tensors(model):
        if external_data_helper.uses_external_data(tensor):
            _load_side_file(tensor, path)
    try:
        return inliner.inline_local_functions(model) if model.functions else model
    except Exception as error:
        raise damaged(path, cause(error)) from error


def damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is damaged or is not an ONNX model ({why}); copy or export it again."
    )


def _check_header(model: ModelProto, path: Path) -> None:
    opsets = [entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS]
    if not opsets or not model.graph.node:
        raise damaged(path, "it names no opset" if model.graph.node else "it holds no graph")
    if min(opsets) < _OLDEST_OPSET:
        raise InputError(
            f"{path} has opset {min(opsets)}, and {_OLDEST_OPSET} or later is needed; export it "
            "again with opset_version=20."
        )
    if model.producer_name == PRODUCER:
        raise InputError(
            f"{path} was written by `tinyde-hls export`, and holds the uncertainty head as well as "
            "the members; give the checkpoint that it was made from."
        )


def _stored_tensors(part: object) -> Iterator[TensorProto]:
    """In initializers, attributes, subgraphs and functions alike."""
    if isinstance(part, TensorProto):
        yield part
    elif hasattr(part, "ListFields"):
        for field, value in part.ListFields():
            if field.message_type is not None:
                for item in [value] if hasattr(value, "ListFields") else value:
                    yield from _stored_tensors(item)


def _load_side_file(tensor: TensorProto, path: Path) -> None:
    folder = path.parent.resolve()
    location = {entry.key: entry.value for entry in tensor.external_data}.get("location", "")
    try:
        side = (folder / location).resolve()
        is_present = side.is_file()
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(path, f"it names the side file {location!r}") from error
    if not side.is_relative_to(folder):
        raise InputError(
            f"{path} keeps weights in {location!r}, which leads outside the model's folder; put "
            "the side file itself beside the model, or export again with external_data=False."
        )
    if not is_present:
        raise InputError(
            f"{path} keeps weights in {path.parent / location}, which is missing; copy that file "
            "along with the model."
        )
    try:
        external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    except Exception as error:
        raise InputError(
            f"Cannot read '{tensor.name}' of {path} from {path.parent / location} "
            f"({cause(error)}); copy or export both files again."
        ) from error
