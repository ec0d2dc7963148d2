"""Small graphs, written as functions."""

import numpy as np

from ge import ops
from ge.graph import Graph, TensorType, Value, dims
from tests.ops.harness import constant


def tensor(*shape, dtype="f4"):
    """A tensor type, in which a string names a size."""
    sizes = (dims.symbol(size) if isinstance(size, str) else size for size in shape)
    return TensorType(np.dtype(dtype), tuple(sizes))


class Sketch:
    """`g.Add(x, 1.0)` adds a node and gives its output, or the list of several."""

    def __init__(self, graph):
        self.graph = graph

    def __getattr__(self, type):
        def add(*inputs, outputs=1, subgraphs=(), after=(), name=None, **attrs):
            node = ops.add_op(
                self.graph,
                type,
                [*map(self._value, inputs)],
                attrs,
                dynamic_outputs=outputs,
                subgraphs=subgraphs,
                name=name,
            )
            for earlier in after:
                self.graph.add_control_edge(getattr(earlier, "node", earlier), node)
            return node.outputs[0] if len(node.outputs) == 1 else node.outputs or node

        return add

    def variable(self, name, type):
        value = self.Variable(name=name)
        value.type = type
        return value

    def _value(self, item):
        if isinstance(item, tuple):
            return [*map(self._value, item)]
        if item is None or isinstance(item, Value):
            return item
        return self.graph.add_constant(item if isinstance(item, np.ndarray) else constant(item))


def sketch(function, *types):
    """The graph of `function(g, *inputs)`. Without types it is a subgraph, which needs none."""
    graph = Graph(function.__name__)
    types = types or [tensor()] * (function.__code__.co_argcount - 1)
    results = function(Sketch(graph), *map(graph.add_input, types))
    graph.set_outputs([results] if isinstance(results, Value) else results)
    return graph


def inferred(function, *types):
    graph = sketch(function, *types)
    ops.infer_graph(graph)
    return graph
