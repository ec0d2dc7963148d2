"""The published members of Graph and Node, and GeUtils."""

import numpy as np
import pytest

from ge.es import GraphBuilder
from ge.es.all import MatMul, Relu
from ge.graph import DataType, Format, Graph, Node, Tensor, TensorDesc, TensorType, dims
from ge.utils import GeUtils, ge_utils
from tests.graph.graphs import FLOAT, branching, chain, plain

ATTRIBUTES = [
    *(
        "",
        "文字",
        0,
        -(2**63),
        0.0,
        0.1,
        False,
        True,
        DataType.DT_FLOAT,
        DataType.DT_INT32,
        b"\0\xff",
    ),
    *([], ["a", ""], [1, -1], [0.5], [True, False], [DataType.DT_BF16], [b"a"]),
    *([[1], [], [2, 3]], [[0.5, 1.5]], Tensor([1, 2], data_type=DataType.DT_INT8), [Tensor([1.5])]),
    *(TensorDesc([2, -1], Format.FORMAT_NHWC), [TensorDesc()], chain(), [chain()]),
]


def nodes(graph, *names):
    return map(graph.find_node_by_name, names)


def attribute_owners(graph):
    """A getter and a setter for each of the four kinds of owner."""
    node = graph.find_node_by_name("Relu_0")
    return [
        (graph.get_attr, graph.set_attr),
        (node.get_attr, node.set_attr),
        (lambda k: node.get_input_attr(k, 0), lambda k, v: node.set_input_attr(k, 0, v)),
        (lambda k: node.get_output_attr(k, 0), lambda k, v: node.set_output_attr(k, 0, v)),
    ]


@pytest.mark.parametrize("value", ATTRIBUTES, ids=lambda value: type(value).__name__)
def test_attributes_keep_their_value_and_type(value):
    for read, write in attribute_owners(chain()):
        with pytest.raises(RuntimeError):
            read("key")
        write("key", value)
        assert plain(read("key")) == plain(value)


@pytest.mark.parametrize("value", [None, {}, object(), [1, "a"], [[["deep"]]], 2**63])
def test_unsupported_attributes(value):
    for _, write in attribute_owners(chain()):
        with pytest.raises(ValueError, match="attribute"):
            write("key", value)


def test_a_mixed_list_is_floats_and_is_not_shared_with_the_caller():
    graph, given = Graph(), [1, 2.5]
    graph.set_attr("key", given)
    given.clear()
    graph.get_attr("key").clear()
    assert plain(graph.get_attr("key")) == plain([1.0, 2.5])


def test_a_new_graph_is_empty_and_its_name_is_fixed():
    graph = Graph(None)
    assert (graph.name, Graph().name, Graph("g").name) == ("graph", "graph", "g")
    assert graph.get_all_nodes() == graph.get_all_subgraphs() == []
    with pytest.raises(AttributeError):
        graph.name = "other"
    with pytest.raises(RuntimeError):
        Node()


def test_structural_nodes():
    graph = chain()
    data, const, add, output = nodes(graph, "input_0", "Const_1", "Add_2", "Node_Output")
    assert (data.type, data.get_attr("index"), data.get_outputs_size()) == ("Data", 0, 1)
    assert (const.type, const.get_attr("value").data) == ("Const", 1.0)
    assert add.get_input_const_tensor(1).data == 1.0
    assert add.get_out_data_nodes_and_port_indexes(0) == [(output, 0)]
    assert {add, graph.get_node("Add_2")} == {add}


def test_all_nodes_include_those_of_subgraphs():
    graph = branching()
    inner = {node.type for node in graph.get_all_nodes() if node not in graph.get_direct_nodes()}
    assert inner == {"Data", "Relu", "Const", "Mul", "NetOutput"}
    assert graph.get_direct_node() == graph.get_direct_nodes()


def test_the_list_of_nodes_is_safe_to_edit_under():
    graph = chain()
    for node in graph.get_all_nodes():
        graph.remove_node(node)
    assert graph.get_all_nodes() == []


def test_rewiring_net_output_changes_the_graphs_outputs():
    graph = chain()
    relu, add, output = nodes(graph, "Relu_0", "Add_2", "Node_Output")
    graph.remove_edge(add, 0, output, 0)
    graph.add_data_edge(src_node=relu, src_port_index=0, dst_node=output, dst_port_index=0)
    assert output.get_in_data_nodes_and_port_indexes(0) == (relu, 0)
    assert graph.outputs == [relu.outputs[0]]


def test_control_edges():
    graph = chain()
    relu, const = nodes(graph, "Relu_0", "Const_1")
    graph.add_control_edge(const, relu)
    assert (const.get_out_control_nodes(), relu.get_in_control_nodes()) == ([relu], [const])
    graph.remove_edge(const, -1, relu, -1)
    assert const.get_out_control_nodes() == relu.get_in_control_nodes() == []


def test_removing_a_node_drops_its_edges_and_bypasses_nothing():
    graph = chain()
    data, relu, add = nodes(graph, "input_0", "Relu_0", "Add_2")
    graph.remove_node(relu)
    assert data.get_out_data_nodes_and_port_indexes(0) == []
    for fails in (
        lambda: add.get_in_data_nodes_and_port_indexes(0),
        lambda: graph.remove_node(relu),
    ):
        with pytest.raises(RuntimeError):
            fails()


@pytest.mark.parametrize(
    "error, call",
    [
        (RuntimeError, lambda g, relu, add: g.find_node_by_name("absent")),
        (RuntimeError, lambda g, relu, add: g.add_data_edge(relu, 0, add, 1)),
        (RuntimeError, lambda g, relu, add: g.add_data_edge(relu, 1, add, 0)),
        (RuntimeError, lambda g, relu, add: g.add_data_edge(relu, 0, add, 2)),
        (RuntimeError, lambda g, relu, add: g.remove_edge(relu, 0, add, 1)),
        (RuntimeError, lambda g, relu, add: g.remove_edge(relu, -1, add, -1)),
        (RuntimeError, lambda g, relu, add: g.add_control_edge(relu, chain().nodes[0])),
        (RuntimeError, lambda g, relu, add: g.remove_subgraph("absent")),
        (RuntimeError, lambda g, relu, add: relu.get_input_desc(1)),
        (RuntimeError, lambda g, relu, add: relu.get_output_desc(-1)),
        (RuntimeError, lambda g, relu, add: relu.get_input_const_tensor(0)),
        (TypeError, lambda g, relu, add: g.find_node_by_name(1)),
        (TypeError, lambda g, relu, add: g.remove_node("Relu_0")),
        (TypeError, lambda g, relu, add: g.add_subgraph("graph")),
        (TypeError, lambda g, relu, add: relu.get_attr(1)),
        (TypeError, lambda g, relu, add: relu.get_out_data_nodes_and_port_indexes("0")),
        (TypeError, lambda g, relu, add: relu.update_input_desc(0, [2, 3])),
        (TypeError, lambda g, relu, add: relu.update_output_desc(0, None)),
    ],
)
def test_bad_calls_change_nothing(error, call):
    graph = chain()
    with pytest.raises(error):
        call(graph, *nodes(graph, "Relu_0", "Add_2"))
    assert str(graph) == str(chain())


def test_subgraphs_by_name():
    graph, other = chain(), Graph("other")
    graph.add_subgraph(other)
    assert (graph.get_all_subgraphs(), graph.get_subgraph("other")) == ([other], other)
    with pytest.raises(RuntimeError, match="already"):
        graph.add_subgraph(Graph("other"))
    graph.remove_subgraph("other")
    assert graph.get_subgraph("other") is None
    assert [subgraph.name for subgraph in branching().get_all_subgraphs()] == ["then", "else"]


def product():
    builder = GraphBuilder()
    a, b = (builder.create_input(i, data_type=DataType.DT_FLOAT16) for i in range(2))
    return builder.build_and_reset([Relu(MatMul(a, b))])


def test_defaults_are_attributes_and_omitted_inputs_do_not_count():
    node = product().find_node_by_name("MatMul_0")
    assert node.get_inputs_size() == 2
    assert node.has_attr("transpose_x1") and node.has_attr(key="transpose_x1")
    assert node.get_attr("transpose_x1") is False
    assert not node.has_attr(attr_name="absent")


def test_descriptors_are_copies_and_each_port_has_its_own():
    data, relu = nodes(chain(), "input_0", "Relu_0")
    desc = relu.get_input_desc(0).set_format(Format.FORMAT_NCHW).set_shape([6])
    assert relu.get_input_desc(0).shape == [2, 3]
    relu.update_input_desc(0, desc)
    assert plain(relu.get_input_desc(0)) == plain(desc)
    assert plain(data.get_output_desc(0)) == plain(TensorDesc([2, 3]))


def test_writing_a_descriptor_back_keeps_its_symbols():
    value = Graph().add_input(TensorType(FLOAT, (dims.symbol("batch"), 3)))
    value.node.update_output_desc(0, value.node.get_output_desc(0).set_shape([-1, 4]))
    assert value.shape == (dims.symbol("batch"), 4)


def test_infer_shape_updates_descriptors_in_place():
    graph = product()
    assert ge_utils.GeUtils.infer_shape(graph, [[-1, 3], [3, 5]]) is None
    desc = graph.find_node_by_name("Relu_1").get_output_desc(0)
    assert (desc.shape, desc.data_type) == ([-1, 5], DataType.DT_FLOAT16)


def test_infer_shape_folds_nothing():
    builder = GraphBuilder()
    graph = builder.build_and_reset([builder.create_const(np.ones(2)) + 1.0])
    GeUtils.infer_shape(graph, [])
    assert [(node.type, node.shape) for node in graph.ops] == [("Add", (2,))]


@pytest.mark.parametrize(
    "error, shapes",
    [
        *((TypeError, shapes) for shapes in (None, [2, 3], [[2.0], [3]], [(2, 3), (3, 5)])),
        *((RuntimeError, shapes) for shapes in ([[2, 3]], [[2, 3], [4, 5]], [[2, -3], [3, 5]])),
    ],
)
def test_a_failed_infer_shape_leaves_the_shapes(error, shapes):
    graph = product()
    GeUtils.infer_shape(graph, [[7, 3], [3, 5]])
    with pytest.raises(error):
        GeUtils.infer_shape(graph, shapes)
    assert [value.shape for value in (*graph.inputs, *graph.outputs)] == [(7, 3), (3, 5), (7, 5)]


def test_support_is_whether_a_node_can_run():
    graph = product()
    GeUtils.infer_shape(graph, [[2, 3], [3, 5]])
    assert {GeUtils.check_node_support_on_aicore(node) for node in graph.nodes} == {(True, "")}
    text = graph.add_input(TensorType(np.dtype(object), (2,)))
    for type, reason in (("Relu", "string"), ("Unheard", "Unheard"), ("HcomAllReduce", "Hcom")):
        supported, why = GeUtils.check_node_support_on_aicore(graph.add_node(type, [text]))
        assert not supported and reason in why
