"""A graph knows when it needs no sorting, and copies of a node are independent."""

import numpy as np
import pytest

from ge.es import GraphBuilder
from ge.graph import Format, Graph, TensorType


@pytest.mark.parametrize("edge", ["data", "control"])
def test_an_edge_from_a_later_node_is_sorted(edge):
    graph = Graph()
    x = graph.add_input(TensorType(np.dtype(np.float32), ()), "x")
    early, late = graph.add_node("Relu", [x]), graph.add_node("Neg", [x])
    graph.sort()
    if edge == "data":
        early.set_input(0, late.outputs[0])
    else:
        graph.add_control_edge(late, early)

    assert [node.type for node in graph.clone().ops] == ["Neg", "Relu"]
    graph.sort()
    assert graph.ops == [late, early]
    assert not x.node.has_control_edges


def test_editing_an_input_or_a_literal_leaves_those_of_other_builders_alone():
    def nodes():
        total = GraphBuilder().create_input(0) + 2.0
        return [value.node for value in total.node.inputs]

    for node in nodes():
        node.set_attr("marked", True)
        desc = node.get_output_desc(0).set_shape([1]).set_format(Format.FORMAT_NCHW)
        node.update_output_desc(0, desc)
    for node in nodes():
        desc = node.get_output_desc(0)
        assert (node.has_attr("marked"), desc.shape, desc.format) == (False, [], Format.FORMAT_ND)


def test_a_copy_needs_as_many_inputs():
    node = GraphBuilder().create_input(0).node
    with pytest.raises(ValueError, match="has 1 inputs, not 0"):
        Graph().add_copy(node, [])
