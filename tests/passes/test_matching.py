"""The matching rules, and the splice that follows a match."""

import numpy as np
import pytest

from ge.error import GeError
from ge.es import control_dependency_scope
from ge.es.all import (
    GEMM,
    Abs,
    Constant,
    Conv2D,
    Elu,
    If,
    LayerNormV3,
    MatMul,
    MatMulV2,
    Neg,
    NonZero,
    Relu,
    Reshape,
    Sigmoid,
    Tanh,
)
from ge.graph import Format, Tensor
from ge.passes import PatternMatcherConfigBuilder as Config
from tests.passes.harness import AFTER, apply, assert_same_results, first, rule, trace


def gemm(**options):
    return rule(
        lambda a, b, c: MatMul(a, b) + c, lambda a, b, c: GEMM(a, b, c, 1.0, 1.0), **options
    )


def matches(find, graph, config=None):
    """The names of the nodes of each match, none of which is rewritten."""
    found = []

    def note(match):
        found.append([node.name for node in match.get_matched_nodes()])
        return False

    apply(graph, rule(find, None, note, config))
    return found


def test_a_match_is_replaced_and_the_outputs_keep_their_order():
    graph = trace(lambda a, b, c: [Relu(a), MatMul(a, b) + c, Neg(MatMul(b, a) + a)])
    outcome = apply(graph, gemm())
    assert sorted(outcome.types) == ["GEMM", "GEMM", "Neg", "Relu"]
    assert outcome.counts == {"Mine": (2, 2)}
    assert len({node.name for node in outcome.graph.nodes}) == len(outcome.graph.nodes)
    assert_same_results(graph, outcome.graph)


def test_each_rewrite_is_one_event_and_its_nodes_know_their_sources():
    graph = trace(lambda a, b, c: MatMul(a, b) + c)
    graph.outputs[0].name = "logits"
    outcome = apply(graph, gemm())
    (edits,) = outcome.rewrites
    assert sorted(node.type for node in edits.removed) == ["Add", "MatMul"]
    assert [node.type for node in edits.added] == ["Const", "Const", "GEMM"]
    assert first(outcome.graph, "GEMM").sources == ("MatMul_0", "Add_1")
    assert outcome.graph.outputs[0].name == "logits"


def test_matches_come_in_topological_order():
    assert matches(lambda x: Relu(x), trace(lambda x: Relu(Relu(Relu(x))))) == [
        ["Relu_0"], ["Relu_1"], ["Relu_2"]
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda a, b, c: c + Relu(a), "'input_2' (Data) is no MatMul"),
        (lambda a, b, c: c + MatMul(a, b), "operands of node 'Add_1' (Add) are swapped"),
        (lambda a, b, c: MatMulV2(a, b) + c, "only a twin of MatMul"),
        (lambda a, b, c: MatMul(a, b, [1.0, 2.0]) + c, "has 3 inputs, not 2"),
        (lambda a, b, c: [(p := MatMul(a, b)) + c, p], "is also a graph output"),
        (lambda a, b, c: [(p := MatMul(a, b)) + c, Relu(p)], "also used by node 'Relu_2'"),
        (lambda a, b, c: (p := MatMul(a, b)) + p, "also gives one of its inputs"),
    ],
)
def test_a_near_miss_is_left_alone_with_its_reason(function, reason):
    outcome = apply(trace(function), gemm())
    assert outcome.counts == {"Mine": (0, 0)}
    assert reason in outcome.reasons[0]


def test_a_twin_of_the_root_is_a_near_miss_too():
    outcome = apply(trace(lambda a, b: MatMulV2(a, b)), rule(lambda a, b: MatMul(a, b), None))
    assert outcome.reasons[0].startswith("pattern 'Rule_sought_pattern': node 'MatMulV2_0'")


def test_commutative_matching_is_an_option():
    graph = trace(lambda a, b, c: c + MatMul(a, b))
    assert apply(graph, gemm(config=Config().enable_commutative_match())).types == ["GEMM"]
    swapped = trace(lambda x, y: y - Relu(x))
    assert not matches(lambda x, y: Relu(x) - y, swapped, Config().enable_commutative_match())


def test_a_refusal_tries_the_other_order_of_operands():
    graph = trace(lambda a, b: MatMul(a, b, transpose_x1=True) + MatMul(a, b))
    config = Config().enable_commutative_match()
    outcome = apply(
        graph, gemm(config=config, meets=lambda m: not m.node("MatMul").attrs["transpose_x1"])
    )
    assert outcome.types == ["MatMul", "GEMM"] and outcome.counts == {"Mine": (1, 1)}
    assert_same_results(graph, outcome.graph)


def test_edges_must_agree_in_output_ports():
    graph = trace(lambda x: [Relu(LayerNormV3(x, 1.0, 0.0).mean), Relu(LayerNormV3(x, 1.0, 0.0).y)])
    assert len(matches(lambda x, g, b: Relu(LayerNormV3(x, g, b).mean), graph)) == 1


def test_placeholders_bind_anything_but_consistently():
    graph = trace(lambda x, y: [x * x, x * y, x * 2.0])
    assert len(matches(lambda a, b: a * b, graph)) == 3
    assert matches(lambda a: a * a, graph) == [["Mul_0"]]


def test_two_operators_of_a_pattern_are_two_real_nodes():
    assert not matches(lambda x: Relu(x) + Relu(x), trace(lambda x: (r := Relu(x)) + r))


CONSTANTS = [0.0, 0, -0.0, [0.0], 1e-30, np.float16(0), 5.0]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (None, CONSTANTS),
        (Config().enable_ir_attr_match(), CONSTANTS),
        (Config().enable_const_value_match(), CONSTANTS[:1]),
        (Config().enable_close_const_match(), [0.0, 0, -0.0, [0.0], np.float16(0)]),
    ],
)
def test_constants(config, expected):
    found = [c for c in CONSTANTS if matches(lambda x: x + 0.0, trace(lambda x: x + c), config)]  # noqa: B023
    assert repr(found) == repr(expected)


def test_a_pattern_constant_matches_constant_too_but_no_input():
    def function(x):
        return [x + Constant(Tensor([1.0]), owner_builder=x.get_owner_builder()), x + x]

    assert matches(lambda x: x + 0, trace(function)) == [["Constant_0", "Add_1"]]


def test_a_matched_constant_survives_for_its_other_users():
    def function(x):
        shared = x.get_owner_builder().create_scalar_float(0)
        return [Relu(x + shared), x * shared, Neg(x + 0.0)]

    outcome = apply(trace(function), rule(lambda x: x + 0, lambda x: x))
    assert outcome.types == ["Relu", "Mul", "Neg"]
    assert [node.type for node in outcome.graph.nodes].count("Const") == 1


def test_attributes_count_only_when_asked_and_only_declared_ones():
    graph = trace(
        lambda x: [Elu(x, alpha=0.1), Elu(x, alpha=2.0), Elu(x, alpha=float(np.float32(0.1)))]
    )
    graph.ops[0].set_attr("_private", 1)
    graph.set_outputs([*graph.outputs, graph.add_node("Elu", graph.inputs).outputs[0]])
    strict = Config().enable_ir_attr_match()
    assert len(matches(lambda x: Elu(x, alpha=0.1), graph)) == 4
    assert matches(lambda x: Elu(x, alpha=0.1), graph, strict) == [["Elu_0"], ["Elu_2"]]
    assert matches(lambda x: Elu(x), graph, strict) == [["Elu"]]


def test_several_outputs():
    both = rule(
        lambda x, y: [r := Relu(x), r + y, r * y], lambda x, y: [r := Relu(x), y + r, y * r]
    )
    graph = trace(lambda x, y: [(r := Relu(x)) * x, r * y, r + y])
    outcome = apply(graph, both)
    assert outcome.counts == {"Mine": (1, 1)}
    assert_same_results(graph, outcome.graph)


def test_outputs_that_share_only_an_input_or_nothing():
    graph = trace(lambda x, y: [Tanh(y), Relu(x), Tanh(x)])
    assert matches(lambda a: [Relu(a), Tanh(a)], graph) == [["Relu_1", "Tanh_2"]]
    assert len(matches(lambda a, b: [Relu(a), Tanh(b)], graph)) == 2


def test_a_match_that_would_make_a_cycle_is_skipped_after_meet_requirements():
    asked = []
    pair = rule(lambda a, b: [Relu(a), Tanh(b)], None, lambda match: not asked.append(match))
    outcome = apply(trace(lambda x: Tanh(Neg(Relu(x)))), pair)
    assert len(asked) == 1 and outcome.counts == {"Mine": (1, 0)}
    assert "cycle through node 'Neg_1'" in outcome.reasons[0]


def test_overlapping_matches_and_new_nodes_are_passed_over():
    outcome = apply(
        trace(lambda x: Relu(Relu(Relu(x)))), rule(lambda x: Relu(Relu(x)), lambda x: Relu(x))
    )
    assert outcome.types == ["Relu", "Relu"]
    assert (
        apply(trace(lambda x: Relu(x)), rule(lambda x: Relu(x), lambda x: Relu(Relu(x)))).types
        == ["Relu"] * 2
    )


def test_adjacent_deletions_and_unused_inputs():
    graph = trace(lambda x, y: (x + y) + y)
    outcome = apply(graph, rule(lambda a, b: a + b, lambda a, b: a))
    assert outcome.graph.outputs == outcome.graph.inputs[:1]


@pytest.mark.parametrize("put", [lambda x: Abs(x), lambda x: x])
def test_control_edges_move_to_the_replacement(put):
    def function(x, y):
        with control_dependency_scope([earlier := Tanh(y)]):
            middle = Relu(x)
        with control_dependency_scope([middle]):
            return [Neg(middle), Sigmoid(y), earlier]

    graph = apply(trace(function), rule(lambda x: Relu(x), put)).graph
    for type in "Neg", "Sigmoid":
        earlier = first(graph, type).predecessors()
        assert first(graph, "Tanh") in earlier + [
            n for node in earlier for n in node.predecessors()
        ]


def test_a_control_edge_can_close_a_cycle():
    def function(x):
        with control_dependency_scope([inner := Relu(x)]):
            between = Tanh(x)
        return inner + between

    outcome = apply(trace(function), rule(lambda a, b: Relu(a) + b, None))
    assert "cycle" in outcome.reasons[0]


def test_patterns_reach_subgraphs_but_not_those_that_they_insert():
    def choose(x):
        branches = [trace(lambda v: Relu(v), name=name) for name in ("then", "else")]
        return If(x, [x], 1, *branches)[0]

    outcome = apply(trace(lambda x: Relu(choose(x))), rule(lambda x: Relu(x), choose, stage=AFTER))
    assert outcome.counts == {"Mine": (3, 3)}
    assert outcome.types.count("Relu") == 6


@pytest.mark.parametrize(
    "find",
    [
        lambda x: If(x, [], 1, trace(lambda v: v), trace(lambda v: v))[0],
        lambda x: [y := Relu(x), x.get_owner_builder().add_control_dependency(y, [x])][0],
        lambda x: x,
    ],
)
def test_patterns_that_cannot_be_matched_are_refused(find):
    with pytest.raises(GeError, match=r"'Mine'.*Rule_sought_pattern"):
        apply(trace(lambda x: Relu(x)), rule(find, None))


def test_a_format_that_only_the_old_port_had_is_kept():
    def conv(x, w):
        return Conv2D(x, w, strides=[1] * 4, pads=[0] * 4, data_format="NCHW")

    graph = trace(conv, [1, 2, 4, 4], [2, 2, 2, 2])
    first(graph, "Conv2D").label_input(1, format=Format.FORMAT_HWCN)
    assert_same_results(graph, apply(graph, rule(conv, conv)).graph)


def test_like_replacements_are_each_inferred_rightly():
    graph = trace(
        lambda x: [Reshape(x, [4]), Reshape(x, [1, 4]), Reshape(x, [4, 1]), Reshape(x, [4])]
    )
    shapes = []

    def note(match):
        shapes.append(match.node("Reshape").shape)
        return False

    renew = rule(lambda x, s: Reshape(x, s), lambda x, s: Neg(Reshape(Neg(x), s)), name="Renew")
    apply(graph, renew, rule(lambda x, s: Reshape(x, s), None, note))
    assert shapes == [(4,), (1, 4), (4, 1), (4,)]


def test_sizes_that_depend_on_data_are_not_shared_between_replacements():
    shapes = []
    renew = rule(lambda x: NonZero(x), lambda x: NonZero(x), name="Renew")
    look = rule(lambda x: NonZero(x), None, lambda m: bool(shapes.append(m.outputs[0].shape)))
    apply(trace(lambda x, y: [NonZero(x), NonZero(y)]), renew, look)
    assert shapes[0] != shapes[1]


def test_a_deep_graph_needs_no_recursion():
    def chain(x, w):
        for _ in range(1500):
            x = MatMul(x, w) + w
        return x

    assert apply(trace(chain), gemm()).types == ["GEMM"] * 1500
