"""Checking one operator: its values against an oracle, and its inference against its values.

Among the inputs an array is data, a list or a number is a constant operand, and a tuple is a
dynamic input.
"""

import itertools

import numpy as np
import onnx
import onnxruntime

import ge.compiler
from ge import ops
from ge.graph import Format, Graph, TensorType, dims
from tests.ops.exporting import check_export

KERNELS = {"Atan2", "Bitcast", "GridSampler3D", "NonZero"}  # which tests/cpu leaves out


def normal(*shape):
    return np.random.default_rng([len(shape), *shape, next(_draws)]).normal(size=shape).astype("f4")


def reset_draws():
    global _draws
    _draws = itertools.count()


reset_draws()


def constant(operand):
    array = np.asarray(operand)
    if isinstance(operand, np.generic):
        return array
    return array.astype("i8" if not array.size else "f4" if array.dtype == float else array.dtype)


def build(type, inputs, attrs, *, sizes="static", outputs=1, formats=(), operands="constant"):
    """A graph of one node, the arrays to feed it, and the value of each of its symbols."""
    graph, feeds, known = Graph(), [], {}

    def value_of(item):
        if item is None or isinstance(item, tuple):
            return item and [value_of(each) for each in item]
        array = item if isinstance(item, np.ndarray) else constant(item)
        if array is not item and operands == "constant":
            return graph.add_constant(array)
        shape = array.shape
        if sizes != "static" and array is item:
            names = [f"n{len(feeds)}_{axis}" for axis in range(array.ndim)]
            known.update(zip(names, shape, strict=True))
            shape = None if sizes == "unranked" else tuple(map(dims.symbol, names))
        feeds.append(array.view())
        feeds[-1].flags.writeable = False
        return graph.add_input(TensorType(array.dtype, shape))

    node = ops.add_op(graph, type, [*map(value_of, inputs)], attrs, dynamic_outputs=outputs)
    for port, name in dict(formats).items():
        node.label_input(port, format=Format[f"FORMAT_{name}"])
    graph.set_outputs(node.outputs)
    ops.infer_graph(graph)
    return node, feeds, known


def run(type, /, *inputs, outputs=1, formats=(), **attrs):
    """The results, after checking inference with every degree of knowledge of the inputs."""
    needs_native_run = ops.lookup(type).is_composite or type in KERNELS
    for sizes, operands in [
        ("unranked", "constant"),
        ("symbolic", "constant"),
        ("symbolic", "fed"),
        ("static", "fed"),
        ("static", "constant"),
    ]:
        how = {"sizes": sizes, "operands": operands, "outputs": outputs, "formats": formats}
        node, feeds, known = build(type, inputs, attrs, **how)
        results = ops.evaluate(node.graph, feeds)
        for value, result in zip(node.outputs, results, strict=True):
            assert_described(value, result, known)
        assert not any(need.complaint(known) for need in node.requirements)
        if needs_native_run and sizes != "unranked" and operands == "constant":
            needs_native_run = not compiles_to(results, node, feeds)
    assert all(value.type.shape is not None for value in node.outputs)
    check_export(node, feeds, results)
    return results


def compiles_to(expected, node, feeds):
    """Check that the engines give what the evaluator does, and say whether all of it was native."""
    model = ge.compiler.compile(node.graph, passes=[])
    for result, right in zip(model.run(feeds), expected, strict=True):
        assert (result.dtype, result.shape) == (right.dtype, right.shape)
        tolerance = 1e-4 if right.dtype.itemsize > 2 else 1e-2
        np.testing.assert_allclose(result.astype("c16"), right.astype("c16"), tolerance, tolerance)
    return not model.summary()["host_nodes"]


def assert_described(value, result, known):
    assert result.dtype == value.dtype
    if value.type.shape is not None:
        assert value.rank == result.ndim, f"{value.type} was inferred for {result.shape}"
        for size, actual in zip(value.shape, result.shape, strict=True):
            if name := dims.symbol_name(size):
                known.setdefault(name, actual)
            assert dims.evaluate(size, known) == actual, f"{value.type} for {result.shape}"
    if value.content is not None and value.constant is None:
        assert [dims.evaluate(item, known) for item in value.content.flat] == list(result.flat)


def check(type, inputs, expected, /, *, tolerance=2e-5, **attrs):
    """`expected` is the first output, or a tuple of the first few; None skips one."""
    results = run(type, *inputs, **attrs)
    wanted = expected if isinstance(expected, tuple) else (expected,)
    assert len(wanted) <= len(results)
    for result, right in zip(results, wanted, strict=False):
        if right is not None:
            assert result.shape == np.shape(right)
            if result.dtype.kind in "iub":
                np.testing.assert_array_equal(result, right)
            else:
                np.testing.assert_allclose(result.astype("c16"), right, tolerance, tolerance)


def ort(type, *inputs, outputs=1, opset=19, **attrs):
    """What ONNX Runtime makes of one ONNX operator."""
    arrays = {
        f"x{i}": item if isinstance(item, np.ndarray) else constant(item)
        for i, item in enumerate(inputs)
        if item is not None
    }
    names = [f"x{i}" if f"x{i}" in arrays else "" for i in range(len(inputs))]
    results = [f"y{i}" for i in range(outputs)]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(type, names, results, **attrs)],
        "oracle",
        [
            onnx.helper.make_tensor_value_info(
                k, onnx.helper.np_dtype_to_tensor_dtype(v.dtype), v.shape
            )
            for k, v in arrays.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in results],
    )
    model = onnx.helper.make_model(
        graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", opset)]
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    found = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, arrays)
    return found[0] if outputs == 1 else tuple(found)


def channels_last(x):
    return np.moveaxis(x, 1, -1)
