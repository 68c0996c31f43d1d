"""What torch's exporters leave in a file about the module that it came from."""

import re
from itertools import pairwise

from onnx import GraphProto, NodeProto

_WEIGHTED = ("Conv", "ConvTranspose", "Gemm")


def layer_names(graph: GraphProto) -> list[str]:
    """The user's name for each node: the path of its module where that is known."""
    modules = [_module_path(node) for node in graph.node]
    parents = {path[:n] for path in modules for n, letter in enumerate(path) if letter == "."}
    names = []
    for node, module in zip(graph.node, modules, strict=True):
        if _absorbed_norm(node) and node.input[1].endswith(".weight"):
            names.append(node.input[1].removesuffix(".weight"))  # its path is the norm's
        elif module:
            names.append(f"{module}.{node.op_type}" if module in parents else module)
        else:
            plain = node.name.removeprefix("/").removeprefix("node_")
            names.append(plain or next(iter(node.output), "") or node.op_type)
    return names


def layers_with_folded_norms(graph: GraphProto) -> list[str]:
    pairs = zip(graph.node, layer_names(graph), strict=True)
    return [name for node, name in pairs if _absorbed_norm(node)]


def _absorbed_norm(node: NodeProto) -> bool:
    if node.op_type not in _WEIGHTED or len(node.input) != 3:
        return False
    # The TorchScript exporter invents names for both the weight and the bias that it computes.
    renamed = all(name.startswith("onnx::Conv_") for name in node.input[1:])
    return renamed or "BatchNorm" in _metadata(node, "pkg.onnxscript.rewriter.rule_name")


def _module_path(node: NodeProto) -> str:
    # dynamo=True writes "['', 'block', 'block.conv', 'conv2d']".
    if scopes := re.findall(r"'([^']*)'", _metadata(node, "pkg.torch.onnx.name_scopes")):
        return str(scopes[-2]) if len(scopes) > 1 else ""
    # dynamo=False writes "/stage/stage.0/conv/Conv", for stage.0.conv.
    if not node.name.startswith("/"):
        return ""
    steps = pairwise(node.name.split("/")[1:])
    return ".".join(step for step, inner in steps if not inner.startswith(f"{step}."))


def _metadata(node: NodeProto, key: str) -> str:
    return next((entry.value for entry in node.metadata_props if entry.key == key), "")
