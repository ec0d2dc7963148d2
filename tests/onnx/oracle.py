"""Small ONNX models, and what ONNX Runtime makes of them."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from ge.compiler import compile

HOST = {"ge.engine": "host"}


def text_model(text, opset=21, imports=""):
    """A model from ONNX's text syntax. `imports` adds domains, as in `"acme": 1`."""
    header = f'<ir_version: 10, opset_import: ["": {opset}{", " * bool(imports)}{imports}]>'
    return onnx.parser.parse_model(f"{header}\n{text}")


def node_model(type, inputs, *, outputs=1, opset=21, domain="", constants=(), **attrs):
    """One node, and its feeds. `inputs` are arrays or None; `constants` are positions in them."""
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    arrays = {name: np.asarray(array) for name, array in zip(names, inputs, strict=True) if name}
    weights = [numpy_helper.from_array(arrays.pop(names[i]), names[i]) for i in constants]
    results = [f"y{index}" for index in range(outputs)] if isinstance(outputs, int) else outputs
    graph = helper.make_graph(
        [helper.make_node(type, names, results, "node", domain=domain, **attrs)],
        type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in arrays.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in results if name],
        weights,
    )
    imports = [helper.make_opsetid("", opset)] + [helper.make_opsetid(domain, 1)] * bool(domain)
    return helper.make_model(graph, opset_imports=imports, ir_version=10), arrays


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options)


def assert_close(actual, expected, rtol=1e-4, atol=1e-5):
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        if isinstance(theirs, list):
            assert_close(ours, theirs, rtol, atol)
        elif theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol, atol, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_matches_onnx_runtime(model, *feeds, options=None, **tolerances):
    """Gives the compiled model, which must not need `onnx.reference`."""
    compiled, oracle = compile(model, options), session(model)
    assert "OnnxReference" not in types_in(compiled)
    for feed in feeds:
        assert_close(compiled.run(feed), oracle.run(None, feed), **tolerances)
    return compiled


def types_in(model):
    """Of a compiled model or a graph, at every depth."""
    return [node.type for graph in getattr(model, "graph", model).walk() for node in graph.ops]


def error_share(actual, expected):
    """The largest error, as a share of the expected output's largest magnitude."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    return np.abs(actual - expected).max() / np.abs(expected).max()
