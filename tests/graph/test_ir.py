"""What holds for any graph under any run of edits."""

import contextlib

import hypothesis.strategies as st
import pytest
from hypothesis import given

from ge.compiler._ordering import order_nodes
from ge.error import GeError
from ge.graph import EditLimitReached, Graph, TensorType
from tests.graph.graphs import FLOAT, branching, chain, random_graphs, structure


def edit(graph, data):
    """One edit that keeps the nodes in order, or an attempt that the graph refuses."""
    nodes = graph.nodes
    position = data.draw(st.integers(0, len(nodes) - 1))
    node, before = nodes[position], nodes[data.draw(st.integers(0, max(position - 1, 0)))]
    output, port = data.draw(st.integers(-1, 1)), data.draw(st.integers(-1, 2))
    edits = [
        lambda: graph.add_node("New", node.outputs),
        lambda: node.set_attr("n", port),
        lambda: node.set_input_attr("n", port, 1),
        lambda: node.set_output_attr("n", output, 1),
        lambda: graph.remove_edge(before, output, node, port),
    ]
    if before is not node:
        edits += [
            lambda: graph.remove_node(node),
            lambda: graph.add_data_edge(before, output, node, port),
            lambda: graph.add_control_edge(before, node),
            lambda: node.inputs and before.outputs and node.set_input(0, before.outputs[0]),
        ]
    with contextlib.suppress(RuntimeError):
        data.draw(st.sampled_from(edits))()


def assert_in_order(graph):
    places = {node: place for place, node in enumerate(graph.nodes)}
    assert all(places[earlier] < places[node] for node in places for earlier in node.predecessors())


@given(random_graphs(), st.data())
def test_both_ends_of_every_edge_agree(graph, data):
    for _ in range(12):
        edit(graph, data)
    nodes = graph.nodes
    reads = {(v, node, port) for node in nodes for port, v in enumerate(node.inputs) if v}
    uses = {(v, *use) for node in nodes for v in node.outputs for use in v.uses}
    assert reads == uses
    after = {(earlier, node) for node in nodes for earlier in node.get_in_control_nodes()}
    assert after == {(node, later) for node in nodes for later in node.get_out_control_nodes()}
    assert len({node.name for node in nodes}) == len(nodes)


@given(random_graphs(), st.data())
def test_the_journal_tells_the_graph_as_it_was(graph, data):
    was = {node: node.state() for node in graph.nodes}
    graph.journal.start()
    for _ in range(12):
        edit(graph, data)
    edits = graph.journal.take()
    untouched = {node: node.state() for node in graph.nodes if node not in edits.added}
    assert untouched | edits.before == was
    assert set(edits.removed) == was.keys() - set(graph.nodes)
    assert not graph.journal.take()


def test_edits_of_a_subgraph_reach_the_outer_journal():
    graph = branching()
    graph.journal.start()
    inner = graph.get_subgraph("then").ops[0]
    inner.set_attr("key", 1)
    assert graph.journal.take().changed == [inner]


def test_a_limit_on_edits_gets_past_a_handler_and_ends_with_the_journal():
    graph = chain()
    node = graph.ops[0]
    graph.journal.start()
    graph.journal.limit(3)
    with pytest.raises(EditLimitReached) as caught:
        for count in range(10):
            with contextlib.suppress(Exception):
                node.set_attr("count", count)
    assert (caught.value.node, node.get_attr("count")) == (node, 2)
    graph.journal.stop()
    node.set_attr("count", 9)


@given(random_graphs(), st.data())
def test_a_clone_is_equal_and_independent(graph, data):
    twin, was = graph.clone(), structure(graph)
    assert structure(twin) == was
    for _ in range(12):
        edit(twin, data)
    assert structure(graph) == was


@given(random_graphs(), st.randoms(), st.sampled_from("0123"))
def test_every_order_is_topological_and_loses_nothing(graph, random, mode):
    nodes = graph.nodes
    graph.sort()
    assert graph.nodes == nodes
    graph.sort(random.sample(nodes, len(nodes)))
    assert_in_order(graph)
    order_nodes(graph, mode)
    assert_in_order(graph)
    assert set(graph.nodes) == set(nodes)


def test_a_cycle_is_named():
    graph = chain()
    graph.add_control_edge(*reversed(graph.ops))
    with pytest.raises(GeError, match="'Add_2' -> 'Relu_0' -> 'Add_2'"):
        graph.sort()
    assert "Relu_0" in str(graph)


def test_inlining_moves_a_control_edge_from_an_input_to_what_feeds_it():
    inner, outer = chain(), chain()
    inner.add_control_edge(inner.inputs[0].node, inner.ops[1])
    added, _ = outer.inline(inner, outer.outputs)
    assert added[-1].get_in_control_nodes() == [outer.outputs[0].node]


def test_nothing_recurses_over_a_deep_graph():
    graph = Graph()
    value = graph.add_input(TensorType(FLOAT, (1,)))
    for _ in range(3000):
        value = graph.add_node("Neg", [value]).outputs[0]
    graph.set_outputs([value])
    graph.sort(reversed(graph.nodes))
    graph.clone().save_to_air("deep.air")
    graph.load_from_air("deep.air")
    assert str(graph).count("type=Neg") == 3000
