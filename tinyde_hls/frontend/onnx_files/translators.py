"""The ONNX operators that can be imported.

A translator's positional parameters are the operator's inputs, and its keyword parameters are the
attributes. One that it does not list makes the call unsupported, so nothing is ever ignored.
"""

import inspect
from collections.abc import Callable
from functools import partial

from tinyde_hls.frontend.aten.refusal import UnsupportedError
from tinyde_hls.frontend.onnx_files import dense, elementwise, moves, norms, resizing, windows
from tinyde_hls.frontend.onnx_files.calls import Call
from tinyde_hls.frontend.onnx_files.patterns import ACTIVATION
from tinyde_hls.frontend.onnx_files.views import Site, View

Value = View | list[View]  # a tensor, or an ONNX sequence of them


def _only_last(site: Site, x: View, *, axis: int = -1) -> View:
    raise UnsupportedError("is supported only as the last layer")


def _only_in(layer: str, site: Site, *inputs: object) -> View:
    raise UnsupportedError(f"is supported only as a part of {layer}")


TRANSLATORS: dict[str, Callable[..., Value | tuple[View, ...]]] = {
    "Gemm": dense.gemm,
    "MatMul": dense.matmul,
    "LSTM": dense.lstm,
    "Conv": windows.conv,
    "ConvTranspose": windows.transposed_conv,
    "MaxPool": windows.max_pool,
    "AveragePool": windows.average_pool,
    "GlobalAveragePool": resizing.global_pool("mean"),
    "GlobalMaxPool": resizing.global_pool("max"),
    "ReduceMean": resizing.reduce("mean"),
    "ReduceSum": resizing.reduce("sum"),
    "ReduceMax": resizing.reduce("max"),
    "Resize": resizing.resize,
    "Pad": resizing.pad,
    "BatchNormalization": norms.batch_norm,
    "InstanceNormalization": norms.instance_norm,
    "GroupNormalization": norms.group_norm,
    "LayerNormalization": norms.layer_norm,
    "Relu": elementwise.relu,
    "Clip": elementwise.clip,
    "LeakyRelu": elementwise.leaky_relu,
    "Sigmoid": elementwise.plain("sigmoid"),
    "Tanh": elementwise.plain("tanh"),
    "HardSwish": elementwise.plain("hardswish"),
    "HardSigmoid": elementwise.hard_sigmoid,
    "Gelu": elementwise.gelu,
    "Swish": elementwise.swish,
    ACTIVATION: elementwise.activation,
    "Add": elementwise.add,
    "Sub": elementwise.subtract,
    "Mul": elementwise.multiply,
    "Div": elementwise.divide,
    "Neg": elementwise.negate,
    "Erf": partial(_only_in, "GELU"),
    "Pow": partial(_only_in, "GELU or LayerNorm"),
    "Sqrt": partial(_only_in, "LayerNorm"),
    "Concat": moves.concat,
    "Split": moves.split,
    "SplitToSequence": moves.split_to_list,
    "SequenceAt": moves.list_item,
    "Slice": moves.slice_,
    "Gather": moves.gather,
    "GatherND": moves.gather_nd,
    "Transpose": moves.transpose,
    "Expand": moves.expand,
    "Tile": moves.tile,
    "DepthToSpace": moves.depth_to_space,
    "SpaceToDepth": moves.space_to_depth,
    "Reshape": moves.reshape,
    "Flatten": moves.reshape,
    "Squeeze": moves.reshape,
    "Unsqueeze": moves.reshape,
    "If": moves.squeeze_if,
    "Identity": moves.identity,
    "Dropout": moves.dropout,
    "Cast": moves.cast,
    "CastLike": moves.cast,
    "Softmax": _only_last,
    "LogSoftmax": _only_last,
}

# All others take data as their first input only, and constants after it.
_JOINS = ("Add", "Sub", "Mul", "Concat", "If", "Pow")


def check_known(call: Call) -> None:
    """Refuse what can be refused without running the model."""
    if call.operator not in TRANSLATORS:
        raise UnsupportedError
    parameters = inspect.signature(TRANSLATORS[call.operator]).parameters.values()
    known = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY}
    if unknown := sorted(set(call.attributes) - known):
        raise UnsupportedError(f"has the unsupported attribute {' and '.join(unknown)}")


def translate(call: Call, site: Site, values: dict[str, Value]) -> tuple[Value, ...]:
    """The call's outputs, or the first of them."""
    check_known(call)
    if call.operator not in _JOINS:
        for number, value in enumerate(call.inputs[1:], 2):
            if isinstance(value, str):
                raise UnsupportedError(f"takes data as input {number}, which must be a constant")
    inputs = [values[value] if isinstance(value, str) else value for value in call.inputs]
    results = TRANSLATORS[call.operator](site, *inputs, **call.attributes)
    return results if isinstance(results, tuple) else (results,)
