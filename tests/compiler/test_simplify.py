"""Folding, inlining, merging and the removal of dead code, and their trace."""

import numpy as np
import pytest

from ge import compiler, ops
from ge.graph import DataType, Format
from ge.hooks import PassEnded, RewriteApplied, StageEnded
from tests.ops.sketch import inferred, sketch, tensor

X = np.arange(6, dtype="f4").reshape(2, 3) - 2
WEIGHT = np.arange(256 * 256, dtype="f4").reshape(256, 256)


def simplified(function, *types, **options):
    return compiler.optimize(sketch(function, *types), options, passes=[])


def kinds(graph):
    return [node.type for node in graph.ops]


def weight_bytes(graph):
    return sum(v.constant.nbytes for node in graph.nodes for v in node.outputs if v.is_constant)


def test_constants_fold():
    graph = simplified(lambda g, x: g.Mul(x, g.Sqrt(g.Add(7.0, 9.0))), tensor(2, 3))
    assert kinds(graph) == ["Mul"]
    np.testing.assert_array_equal(ops.evaluate(graph, [X])[0], X * 4)


def test_folding_can_be_switched_off():
    graph = simplified(lambda g: g.Neg(1.0), **{"ge.oo.constantFolding": "false"})
    assert kinds(graph) == ["Neg"]


@pytest.mark.parametrize("allowzero", [0, 1])
def test_a_computed_target_shape_becomes_a_constant(allowzero):
    def heads(g, x):
        batch = g.GatherV2(g.Shape(x, dtype=DataType.DT_INT64), [0], 0)
        return g.Reshape(x, g.ConcatD((batch, [1, 3]), concat_dim=0), allowzero=allowzero)

    graph = simplified(heads, tensor("b", 3))
    assert kinds(graph) == ["Reshape"]
    assert [ops.evaluate(graph, [x])[0].shape for x in (X, X[:0])] == [(2, 1, 3), (0, 1, 3)]


@pytest.mark.parametrize(
    "function",
    [
        lambda g: g.Fill([1024, 1024], 0.0),
        lambda g: g.Cast(WEIGHT, dst_type=DataType.DT_DOUBLE),
        lambda g: g.NonZero(WEIGHT),
        lambda g: [w := g.Identity(WEIGHT), g.TransposeD(w, perm=[1, 0])],
        lambda g: [g.Muls(w, value=k) for w in [g.Identity(WEIGHT)] for k in (2, 3, 4)],
    ],
)
def test_folding_does_not_bloat(function):
    assert weight_bytes(simplified(function)) <= WEIGHT.nbytes + 1024


def test_small_quantised_weights_stay_bytes():
    steps = np.ones((64, 64), "i1")
    assert weight_bytes(simplified(lambda g: g.Cast(steps, dst_type=DataType.DT_INT32))) == 64 * 64


@pytest.mark.parametrize(
    "function",
    [
        lambda g: [g.TransposeD(w, perm=[1, 0]) for w in [g.Identity(WEIGHT)] * 2],
        lambda g: [
            g.StridedSliceV2(w, [a], [b])
            for w in [g.Identity(WEIGHT)]
            for a, b in ((0, 200), (200, 256))
        ],
    ],
)
def test_a_shared_weight_folds_where_that_costs_nothing(function):
    graph = simplified(function)
    assert kinds(graph) == [] and weight_bytes(graph) == WEIGHT.nbytes


@pytest.mark.parametrize(
    "function",
    [
        lambda g, x: g.StopGradient(g.IdentityN((x,))),
        lambda g, x: g.Reshape(x, [-1, 3]),
        lambda g, x: g.Cast(x, dst_type=DataType.DT_FLOAT),
        lambda g, x: g.Transpose(x, [0, 1]),
        lambda g, x: g.Transpose(g.TransposeD(x, perm=[1, 0]), [1, 0]),
        lambda g, x: g.Expand(x, [1, 3]),
        lambda g, x: g.ConcatD((x,), concat_dim=0),
        lambda g, x: g.StridedSliceV2(x, [0], [2**31 - 1]),
        lambda g, x: g.Pad(x, [[0, 0], [0, 0]]),
    ],
)
def test_what_changes_nothing_goes(function):
    assert kinds(simplified(lambda g, x: g.Neg(function(g, x)), tensor("b", 3))) == ["Neg"]


@pytest.mark.parametrize(
    "function",
    [
        lambda g, x: g.Cast(g.Cast(x, dst_type=DataType.DT_INT32), dst_type=DataType.DT_FLOAT),
        lambda g, x: g.Transpose(g.Transpose(x, [1, 2, 0]), [1, 2, 0]),
        lambda g, x: g.StridedSliceV2(x, [-1], [-9], [0], [-1]),
        lambda g, x: g.Pad(x, [[1, -1], [0, 0], [0, 0]]),
    ],
)
def test_what_only_keeps_the_shape_stays(function):
    x, types = WEIGHT[0, :8].reshape(2, 2, 2) / 3, [tensor(2, 2, 2)]
    graph = simplified(function, *types)
    assert kinds(graph) == kinds(inferred(function, *types))
    assert not np.array_equal(ops.evaluate(graph, [x])[0], x)


def test_a_format_does_not_leak_through_a_removed_node():
    def pool(g, x):
        x.node.label_output(0, format=Format.FORMAT_NCHW)
        plain = g.Reshape(x, [1, 2, 2, 2])
        return g.MaxPool(plain, ksize=[1, 2, 2, 1], strides=[1] * 4, padding="VALID")

    assert simplified(pool, tensor(1, 2, 2, 2)).outputs[0].shape == (1, 1, 1, 2)


def test_equal_nodes_merge_and_different_ones_do_not():
    def sums(g, x):
        noise = [g.RandomStandardNormal([1], dtype=0) for _ in "ab"]
        return [g.Add(x, 0.0), g.Add(x, 0.0), g.Add(x, -0.0), *noise]

    graph = simplified(sums, tensor(2, 3))
    assert sorted(kinds(graph)) == ["Add", "Add", "RandomStandardNormal", "RandomStandardNormal"]
    assert graph.outputs[0] is graph.outputs[1]


def test_dead_code_goes_but_effects_and_awaited_nodes_stay():
    def work(g, x):
        g.Tanh(g.Sin(x))
        g.ScatterNdUpdate(x, [[0, 0]], [1.0])
        g.Assign(g.variable("v", x.type), g.Cos(x))
        return g.Neg(x, after=[g.Exp(x)])

    assert sorted(kinds(simplified(work, tensor(2, 3)))) == [
        "Assign",
        "Cos",
        "Exp",
        "Neg",
        "Variable",
    ]


def by_width(g, x):
    branches = [sketch(lambda g, x: g.Squeeze(x, axis=[1])), sketch(lambda g, x: g.Neg(x))]
    return g.If(g.Equal(g.GatherV2(g.Shape(x), 1, 0), 1), (x,), subgraphs=branches)


def test_a_known_condition_leaves_only_its_branch():
    assert kinds(simplified(by_width, tensor("b", 3))) == ["Neg"]
    assert kinds(simplified(by_width, tensor("b", 1))) == ["Squeeze"]
    assert "If" in kinds(simplified(by_width, tensor("b", "w")))
    kept = simplified(by_width, tensor("b", 3), **{"ge.oo.deadCodeElimination": "false"})
    assert kinds(kept) == ["If"]
    np.testing.assert_array_equal(ops.evaluate(kept, [X])[0], -X)


def test_a_condition_that_folding_settles_counts_too():
    def choose(g, x):
        branches = [sketch(lambda g, x: g.Sin(x)), sketch(lambda g, x: g.Cos(x))]
        return g.Case(g.ArgMin(WEIGHT[1], 0), (x,), subgraphs=branches)

    assert kinds(simplified(choose, tensor(2, 3))) == ["Sin"]


def test_calls_are_inlined_at_any_depth_with_their_control_edges():
    def call(g, x):
        return g.PartitionedCall((x,), subgraphs=[sketch(by_width)], after=[g.Exp(x)])

    graph = simplified(call, tensor("b", 3))
    assert kinds(graph)[-1] == "Neg" and not graph.get_all_subgraphs()
    assert "Exp" in [node.type for node in graph.ops[-1].get_in_control_nodes()]


def test_subgraphs_are_simplified_too():
    body = sketch(lambda g, i, x: g.Add(g.Identity(x), g.Neg(1.0)))
    graph = simplified(lambda g, x: g.For(0, 2, 1, (x,), subgraphs=[body]), tensor(2, 3))
    assert kinds(graph.ops[0].subgraphs[0]) == ["Add"]
    np.testing.assert_array_equal(ops.evaluate(graph, [X])[0], X - 2)


def test_the_trace_tells_each_rewrite_and_the_source_is_untouched():
    source, events = sketch(lambda g, x: g.Add(x, g.Neg(1.0, name="minus")), tensor(2, 3)), []
    compiler.optimize(source, passes=[], observers=[events.append])

    (fold,) = (
        e for e in events if isinstance(e, RewriteApplied) and e.spec.name == "ConstantFolding"
    )
    assert "minus" in [node.name for node in fold.edits.removed]
    assert [node.sources for node in fold.edits.added] == [("minus",)]
    assert sum(e.rewrites for e in events if isinstance(e, PassEnded)) == 1
    assert next(e.name for e in events if isinstance(e, StageEnded)) == "PreRunBegin"
    assert kinds(source) == ["Neg", "Add"]
