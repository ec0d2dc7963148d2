"""Small graphs, and a form of a graph that can be compared."""

import hypothesis.strategies as st
import numpy as np

from ge.es import GraphBuilder
from ge.es.all import If, Relu, Split
from ge.graph import Graph, Tensor, TensorDesc, TensorType

FLOAT = np.dtype(np.float32)


def chain():
    """input_0 -> Relu_0 -> Add_2 (with Const_1) -> Node_Output."""
    builder = GraphBuilder("chain")
    return builder.build_and_reset([Relu(builder.create_input(0, shape=[2, 3])) + 1.0])


def branch(name, compute):
    builder = GraphBuilder(name)
    return builder.build_and_reset([compute(builder.create_input(0))])


def branching():
    """Of the halves of x: Relu(first) if flag else first * 2, and the second."""
    builder = GraphBuilder("branching")
    x, flag = builder.create_input(0, name="x", shape=[4]), builder.create_input(1, name="flag")
    first, second = Split(0, x, 2, num_split=2)
    (chosen,) = If(flag, [first], 1, branch("then", Relu), branch("else", lambda t: t * 2.0))
    return builder.build_and_reset([chosen, second])


@st.composite
def random_graphs(draw):
    """Nodes of no known type, with any fan-in, open ports and control edges."""
    graph = Graph()
    values = [graph.add_input(TensorType(FLOAT, (2,)))]
    for _ in range(draw(st.integers(1, 10))):
        earlier = graph.nodes
        inputs = draw(st.lists(st.none() | st.sampled_from(values), max_size=3))
        node = graph.add_node("Any", inputs, {"n": len(values)}, outputs=draw(st.integers(1, 2)))
        for other in draw(st.lists(st.sampled_from(earlier), max_size=1)):
            graph.add_control_edge(other, node)
        values += node.outputs
    graph.set_outputs(draw(st.lists(st.sampled_from(values), min_size=1, max_size=3)))
    return graph


def plain(value):
    """An attribute's value in a form in which equality includes the Python type."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Tensor):
        return value.dtype, value.shape, value.format, value.data
    if isinstance(value, TensorDesc):
        return value.shape, value.origin_shape, value.format, value.origin_format, value.data_type
    return structure(value) if isinstance(value, Graph) else (type(value), value)


def structure(graph):
    def attributes(attrs):
        return {key: plain(value) for key, value in attrs.items()}

    def node_entry(node):
        fed = [port for port, value in enumerate(node.inputs) if value]
        return {
            "type": node.type,
            "inputs": [value and (value.node.name, value.index) for value in node.inputs],
            "after": sorted(other.name for other in node.get_in_control_nodes()),
            "attrs": attributes(node.attrs),
            "ports": [(plain(node.get_input_desc(p)), dict(node.input_port(p).attrs)) for p in fed],
            "outputs": [
                (v.name, v.type, plain(node.get_output_desc(i)), dict(node.output_port(i).attrs))
                for i, v in enumerate(node.outputs)
            ],
            "sources": node.sources,
            "subgraphs": [structure(subgraph) for subgraph in node.subgraphs],
        }

    return (
        graph.name,
        attributes(graph.attrs),
        {node.name: node_entry(node) for node in graph.nodes},
    )
