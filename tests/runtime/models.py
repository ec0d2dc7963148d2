"""Small graphs for the runtime's tests, each with the formula that it computes."""

import numpy as np

import ge.compiler
from ge.graph import Graph, TensorType, dims
from ge.ops import add_op

F32 = np.dtype(np.float32)
WEIGHT = np.random.default_rng(1).standard_normal((40, 70)).astype(F32)


def op(graph, type, *inputs, **attrs):
    return add_op(graph, type, inputs, attrs).outputs[0]


def layer_graph():
    graph, batch = Graph("layer"), dims.symbol("batch")
    x = graph.add_input(TensorType(F32, (batch, 40)), "x")
    shift = graph.add_input(TensorType(F32, (batch, 1)), "shift")
    hidden = op(graph, "Relu", op(graph, "MatMul", x, graph.add_constant(WEIGHT, "weight")))
    graph.set_outputs([op(graph, "Add", op(graph, "SoftmaxV2", hidden), shift)], ["y"])
    return graph


def layer(options=None):
    return ge.compiler.compile(layer_graph(), options)


def layer_inputs(batch, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((batch, size), F32) for size in (40, 1)]


def assert_computes_layer(model, inputs=None):
    x, shift = inputs or layer_inputs(5)
    powers = np.exp(np.maximum(x.astype(np.float64) @ WEIGHT, 0))
    (y,) = model.run({"shift": shift, "x": x})
    np.testing.assert_allclose(y, powers / powers.sum(1, keepdims=True) + shift, atol=2e-5)
