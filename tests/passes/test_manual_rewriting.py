"""`SubgraphRewriter`, `infer_shape`, `can_fuse` and `report_fuse`."""

import dataclasses

import pytest

from ge import ops
from ge.error import GeError, GeWarning
from ge.es import control_dependency_scope
from ge.es.all import Abs, If, MatMul, Neg, Relu, Tanh
from ge.graph import DataType, Format, Graph
from ge.passes import (
    FuseCheckResult,
    PassContext,
    SubgraphBoundary,
    SubgraphInput,
    SubgraphOutput,
    SubgraphRewriter,
    can_fuse,
    infer_shape,
    report_fuse,
)
from tests.passes.harness import (
    AFTER,
    BEFORE,
    apply,
    assert_same_results,
    first,
    free_form,
    rule,
    trace,
)


def boundary(graph, inputs, outputs):
    """Nodes go by type: for each input its (type, port) pairs, and a type for each output."""
    found = SubgraphBoundary()
    for index, ports in enumerate(inputs):
        pairs = [(first(graph, type), port) for type, port in ports]
        assert found.add_input(index, SubgraphInput(pairs)) == 0
    for index, type in enumerate(outputs):
        assert found.add_output(index, SubgraphOutput(first(graph, type), 0)) == 0
    return found


def structure(graph):
    return [(node.name, node.state()) for node in graph.nodes]


def test_a_region_is_all_between_its_ports_and_its_constants_go_with_it():
    graph = trace(lambda x: Tanh(x * 2.0 + x))
    original, tripled = graph.clone(), trace(lambda x: x * 3.0, [])
    entry, result, region = SubgraphInput(), SubgraphOutput(), SubgraphBoundary()
    statuses = [
        entry.add_input(first(graph, "Mul"), 0),
        entry.add_input(first(graph, "Add"), 1),
        result.set_output(first(graph, "Add"), 0),
        region.add_input(0, entry),
        region.add_output(0, result),
        SubgraphRewriter.replace(region, tripled),
    ]
    assert statuses == [0] * 6 and len(tripled.nodes) == 4
    assert sorted(node.type for node in graph.nodes) == [
        "Const",
        "Data",
        "Mul",
        "NetOutput",
        "Tanh",
    ]
    assert_same_results(original, graph)


def test_malformed_boundaries():
    with pytest.raises(RuntimeError):
        SubgraphInput([first(trace(lambda x: Relu(x)), "Relu")])
    with pytest.raises(TypeError):
        SubgraphOutput("node", 0)
    region = SubgraphBoundary()
    assert [region.add_input(0, SubgraphInput()) != 0 for _ in range(2)] == [False, True]
    assert SubgraphRewriter.replace(region, trace(lambda x: x)) != 0


ABS = trace(lambda x: Abs(x), [])


@pytest.mark.parametrize(
    ("inputs", "outputs", "replacement", "reason"),
    [
        ([], ["Relu"], ABS, "reaches node 'input_0'"),
        ([[("Relu", 0)]], ["Neg"], ABS, "also used by"),
        ([[("Relu", 1)]], ["Relu"], ABS, "nothing feeds port 1"),
        ([[("Add", 0), ("Add", 1)]], ["Add"], ABS, "one tensor"),
        ([[("Relu", 0)], [("Tanh", 0)]], ["Relu"], ABS, "leads to no boundary output"),
        ([[("Relu", 0)]], ["Relu"], Graph("empty"), "has 0 outputs"),
        ([[("Relu", 0)]], ["Relu"], trace(lambda x, y: x + y), "reads input 1"),
        ([[("Relu", 0)]], ["Relu"], trace(lambda x: x + [[[1.0]]]), r"\[1, 2, 2\]"),  # noqa: RUF005
        ([[("Relu", 0)], [("Tanh", 0)]], ["Relu", "Tanh"], trace(lambda x, y: [x, y]), "cycle"),
    ],
)
def test_a_failure_changes_nothing(inputs, outputs, replacement, reason):
    graph = trace(lambda x: Tanh(Neg(r := Relu(x))) + r)
    ops.infer_graph(graph)
    before, region, context = structure(graph), boundary(graph, inputs, outputs), PassContext()

    assert SubgraphRewriter.replace(region, replacement) != 0
    with pytest.raises(RuntimeError, match=reason) as raised:
        SubgraphRewriter.replace(region, replacement, context=context)
    assert context.get_error_message() == str(raised.value)
    assert structure(graph) == before


@pytest.mark.parametrize("with_context", [False, True])
def test_each_replacement_is_one_rewrite_on_the_trace_at_any_depth(with_context):
    def run(graph, context):
        for _ in range(3):
            region = boundary(graph, [[("Relu", 0)]], ["Relu"])
            keywords = {"context": context} if with_context else {}
            assert SubgraphRewriter.replace(region, ABS, **keywords) == (None if keywords else 0)

    branches = [trace(lambda v: Relu(v), name=name) for name in "ab"]
    outcome = apply(trace(lambda x: If(x, [Relu(x)], 1, *branches)), free_form(run))
    assert outcome.types == ["Abs", "If", "Abs", "Abs"]
    assert outcome.counts == {"Mine": (3, 3)} and len(outcome.rewrites) == 3


def test_a_failed_status_explains_itself_when_the_pass_gives_up():
    def run(graph, context):
        wider = trace(lambda x: x + [[[1.0]]])  # noqa: RUF005
        return SubgraphRewriter.replace(boundary(graph, [[("Relu", 0)]], ["Relu"]), wider) == 0

    with pytest.warns(GeWarning), pytest.raises(GeError, match=r"'Mine'.*'Relu_0'.*\[1, 2, 2\]"):
        apply(trace(lambda x: Relu(x)), free_form(run))


def described(replacement):
    descs = [
        replacement.inputs[0].node.get_output_desc(0),
        first(replacement, "MatMul").get_output_desc(0),
    ]
    return [(desc.shape, desc.data_type, desc.format) for desc in descs]


@pytest.mark.parametrize("stage", [BEFORE, AFTER])
def test_infer_shape_from_each_kind_of_source(stage):
    graph = trace(MatMul, [-1, 3], [3, 4], dtype="float16")
    first(graph, "MatMul").label_input(0, format=Format.FORMAT_NC)
    results = []

    def meets(match):
        (node,) = match.get_matched_nodes()
        for source in match, node, boundary(node.graph, [[("MatMul", 0)], [("MatMul", 1)]], []):
            replacement = trace(MatMul, [], [])
            assert infer_shape(replacement, source) is None
            results.append(described(replacement))
        return False

    apply(graph, rule(lambda a, b: MatMul(a, b), None, meets, stage=stage))
    half = DataType.DT_FLOAT16
    assert results == [[([-1, 3], half, Format.FORMAT_NC), ([-1, 4], half, Format.FORMAT_ND)]] * 3


def test_infer_shape_failures():
    graph, kept = trace(lambda x: Relu(x), [2, 3]), []
    node = first(graph, "Relu")
    for arguments in ("graph", node), (ABS, "node"):
        with pytest.raises(TypeError):
            infer_shape(*arguments)
    for function in lambda x, y: x + y, lambda x: MatMul(x, x):
        with pytest.raises(RuntimeError, match=r"'new'.*'Relu_0' \(Relu\)"):
            infer_shape(trace(function, name="new"), node)
    with pytest.raises(RuntimeError, match="empty"):
        infer_shape(Graph(), node)

    apply(graph, rule(lambda x: Relu(x), None, lambda match: bool(kept.append(match))))
    graph.remove_node(node)
    for stale in kept[0], node:
        with pytest.raises(RuntimeError, match=r"stale|removed"):
            infer_shape(ABS.clone(), stale)


def test_can_fuse():
    graph = trace(lambda x: Tanh(Neg(Relu(x))))
    relu, neg, tanh = graph.ops
    before = structure(graph)
    assert can_fuse(node for node in graph.ops) == FuseCheckResult(True, "")
    for nodes in [], [relu, tanh], [relu, *ABS.ops]:
        assert not can_fuse(nodes).ok and can_fuse(nodes).reason
    assert structure(graph) == before
    with pytest.raises(dataclasses.FrozenInstanceError):
        can_fuse([relu]).ok = False
    with pytest.raises(TypeError):
        can_fuse([relu, "neg"])
    graph.remove_node(neg)
    with pytest.raises(RuntimeError):
        can_fuse([neg])


def test_can_fuse_follows_control_edges():
    def function(x):
        with control_dependency_scope([Relu(x)]):
            return Tanh(Neg(x, node_name="between"))

    relu, _, tanh = trace(function).ops
    assert "between" in can_fuse([relu, tanh]).reason


@pytest.mark.parametrize("name", ["_user_stream_label", "_super_kernel_scope", "_op_aicore_num"])
def test_can_fuse_compares_where_nodes_are_to_run(name):
    nodes = trace(lambda x: Neg(Relu(x))).ops
    for node in nodes:
        node.set_attr(name, "1")
    assert can_fuse(nodes).ok
    nodes[0].set_attr(name, "2")
    assert name in can_fuse(nodes).reason


@pytest.mark.parametrize("asks_first", [False, True])
def test_report_fuse_counts_rewrites_made_with_edges(asks_first):
    def run(graph, context):
        for node in [node for node in graph.get_all_nodes() if node.type == "Abs"]:
            assert not asks_first or can_fuse([node]).ok
            source, port = node.get_in_data_nodes_and_port_indexes(0)
            graph.remove_edge(source, port, node, 0)
            for user, index in node.get_out_data_nodes_and_port_indexes(0):
                graph.remove_edge(node, 0, user, index)
                graph.add_data_edge(source, port, user, index)
            assert report_fuse([node], [], context) is None
            graph.remove_node(node)

    graph = trace(lambda x: Abs(Abs(Relu(x))))
    outcome = apply(graph, free_form(run))
    assert outcome.types == ["Relu"] and outcome.counts == {"Mine": (2, 2)}
    assert len(outcome.rewrites) == (2 if asks_first else 1)
    assert_same_results(graph, outcome.graph)


def test_report_fuse_failures():
    def run(graph, context):
        for arguments in (["node"], [], context), (graph.ops, None, context), (graph.ops, [], None):
            with pytest.raises(TypeError):
                report_fuse(*arguments)
        unused = first(graph, "Neg")
        graph.remove_node(unused)
        for before, after in ([unused], []), (graph.ops, ABS.ops), (ABS.ops, []):
            with pytest.raises(RuntimeError) as raised:
                report_fuse(before, after, context)
            assert context.get_error_message() == str(raised.value)

    assert apply(trace(lambda x: [Relu(x), Neg(x)][:1]), free_form(run)).types == ["Relu"]
