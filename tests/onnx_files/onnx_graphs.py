"""Writing ONNX files, by hand and with torch, and running them beside their imported graphs."""

import warnings

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

from tinyde_hls.frontend.onnx_files.importer import import_onnx
from tinyde_hls.nn.graph_module import GraphModule

# The first two are the ways to keep the norms that the importer recommends.
EXPORTERS = {
    "dynamo": {"dynamo": True, "optimize": False},
    "torchscript": {"dynamo": False, "do_constant_folding": False},
    "dynamo, folding": {"dynamo": True},
    "torchscript, folding": {"dynamo": False},
}


class Graph:
    """``g.Relu("x")`` adds a node and returns its output's name. Other inputs are constants."""

    def __init__(self):
        self.nodes, self.constants = [], []
        self._random = np.random.default_rng(0)

    def weights(self, *shape):
        return self._random.normal(0, 0.5, shape).astype(np.float32)

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, name=None, **attributes):
            results = [f"t{len(self.nodes)}_{number}" for number in range(outputs)]
            names = [v if isinstance(v, str) else self._constant(v) for v in inputs]
            self.nodes.append(helper.make_node(operator, names, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def _constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name


def hand_built(path, shape, build, *, opset=20, batch="batch", **saving):
    """A file of the nodes that ``build(graph)`` adds. They read "x", and it returns the output."""
    g = Graph()
    y = helper.make_tensor_value_info(build(g), TensorProto.FLOAT, None)
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, *shape])
    graph = helper.make_graph(g.nodes, "test", [x], [y], g.constants)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model_gen_version(graph, opset_imports=opsets), path, **saving)
    return path


def exported(path, module, x, exporter, **options):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, (x,), path, verbose=False, **EXPORTERS[exporter], **options)
    return path


def run_file(path, x):
    """The outputs by name."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, {"x": x}), strict=True))


def run_graph(graph, x):
    with torch.no_grad():
        samples = torch.as_tensor(x).reshape(len(x), *graph.input_shape)
        return GraphModule(graph).eval()(samples)[0].numpy()


def graph_of(path, input_shape=None):
    return import_onnx(path, input_shape).imported.graph
