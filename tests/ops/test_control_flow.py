"""Branches, loops and variables: by the evaluator, and again after compilation."""

import numpy as np
import pytest

from ge import compiler, ops
from ge.error import GeError
from ge.graph import Tensor, dims
from tests.ops.sketch import sketch, tensor

X = np.array([1, -2, 3], "f4")
FLAG, COUNT = tensor(dtype=bool), tensor(dtype="i8")


@pytest.fixture(params=["evaluated", "compiled"])
def load(request):
    """Makes a graph a function of arrays that keeps its variables between calls."""

    def load(graph):
        if request.param == "compiled":
            run = compiler.compile(graph).run
        else:
            ops.infer_graph(graph)
            run = ops.Evaluator.of(graph)
        return lambda *inputs: [y.tolist() for y in run([np.asarray(x) for x in inputs])]

    return load


def negated():
    return sketch(lambda g, x: g.Neg(x))


def doubled():
    return sketch(lambda g, x: g.ConcatD((x, x), concat_dim=0))


@pytest.mark.parametrize("name", ["If", "StatelessIf"])
def test_if_takes_branches_of_different_sizes(load, name):
    run = load(
        sketch(
            lambda g, c, x: g.Relu(getattr(g, name)(c, (x,), subgraphs=[negated(), doubled()])),
            FLAG,
            tensor("n"),
        )
    )
    assert run(True, X) == [[0, 2, 0]]
    assert run(False, X) == [[1, 0, 3, 1, 0, 3]]


def test_a_condition_with_axes_is_true_unless_empty(load):
    run = load(
        sketch(
            lambda g, x: g.If(x, (x,), subgraphs=[negated(), sketch(lambda g: g.Identity([7.0]))]),
            tensor("n"),
        )
    )
    assert run(X * 0) == [[0, 0, 0]]
    assert run(X[:0]) == [[7]]


@pytest.mark.parametrize("shape", ["n", 3])
def test_what_one_branch_requires_does_not_bind_the_other(load, shape):
    squeezed = sketch(lambda g, x: g.Squeeze(x, axis=[0]))
    run = load(
        sketch(lambda g, c, x: g.If(c, (x,), subgraphs=[squeezed, negated()]), FLAG, tensor(shape))
    )
    assert run(False, X) == [[-1, 2, -3]]
    with pytest.raises(GeError, match="Squeeze"):
        run(True, X)


def test_branches_must_agree_on_types(load):
    graph = sketch(
        lambda g, c, x: g.If(c, (x,), subgraphs=[negated(), sketch(lambda g, x: g.Shape(x))]),
        FLAG,
        tensor(3),
    )
    with pytest.raises(GeError, match=r"cannot be both float32\[3\] and int32\[1\]"):
        load(graph)


def test_case_falls_back_on_its_last_branch(load):
    run = load(
        sketch(lambda g, i, x: g.Case(i, (x,), subgraphs=[doubled(), negated()]), COUNT, tensor(1))
    )
    assert [run(i, X[:1]) for i in (0, 1, 2, -1)] == [[[1, 1]], [[-1]], [[-1]], [[-1]]]


def test_a_call_prefers_the_parents_port_numbers(load):
    body = sketch(lambda g, a, b: g.Sub(a, b))
    for value, port in zip(body.inputs, (1, 0), strict=True):
        value.node.set_attr("_parent_node_index", port)
    run = load(sketch(lambda g, x: g.PartitionedCall((x, 10.0), subgraphs=[body]), tensor(3)))
    assert run(X) == [[9, 12, 7]]


def growing(name="While"):
    cond = sketch(lambda g, n: g.Greater(n, 0))
    body = sketch(lambda g, n, x, row: [g.Sub(n, 1), g.ConcatD((x, row), concat_dim=0), row])
    return sketch(
        lambda g, n, x: getattr(g, name)((n, x, x), outputs=3, subgraphs=[cond, body])[1],
        COUNT,
        tensor(1, "w"),
    )


@pytest.mark.parametrize("name", ["While", "StatelessWhile"])
def test_a_loop_value_may_grow(load, name):
    run = load(growing(name))
    assert [run(n, X[None]) for n in (0, 2)] == [[[X.tolist()]], [[X.tolist()] * 3]]


def test_the_turns_of_a_loop_can_be_limited():
    ops.infer_graph(graph := growing())
    with ops.limit_turns(3):
        assert len(ops.evaluate(graph, [np.array(3), X[None]])[0]) == 4
        with pytest.raises(ops.TurnLimitError, match="within 3 turns"):
            ops.evaluate(graph, [np.array(4), X[None]])
    assert len(ops.evaluate(graph, [np.array(4), X[None]])[0]) == 5


def test_a_loop_generalises_only_what_changes():
    ops.infer_graph(graph := growing())
    rows, columns = graph.outputs[0].shape
    assert dims.symbol_name(rows) and columns == dims.symbol("w")


def test_a_change_that_takes_two_iterations_to_spread_is_found():
    body = sketch(lambda g, i, a, b: [g.ConcatD((a, a), concat_dim=0), a])
    graph = sketch(lambda g, x: g.For(0, 3, 1, (x, x), outputs=2, subgraphs=[body]), tensor(1))
    ops.infer_graph(graph)
    assert len({1, *(value.shape[0] for value in graph.outputs)}) == 3


def test_for_counts(load):
    body = sketch(lambda g, i, digits: g.Add(g.Mul(digits, 10), i))
    assert load(sketch(lambda g, n: g.For(n, 0, -2, (0,), subgraphs=[body]), COUNT))(5) == [531]


def test_a_variable_keeps_its_value_between_runs(load):
    def count(g, step):
        total = g.variable("total", tensor(3))
        return [g.Identity(total), g.Assign(total, g.Add(total, step))]

    run = load(sketch(count, tensor(3)))
    assert run(X) == [[0, 0, 0], [1, -2, 3]]
    assert run(X) == [[1, -2, 3], [2, -4, 6]]


def test_a_variable_without_a_description_is_like_its_first_value(load):
    run = load(sketch(lambda g, n: g.Assign(g.Variable(), g.Neg(n)), COUNT))
    assert run(2**40 + 1) == [-(2**40) - 1]


def test_a_read_sees_the_writes_that_edges_put_before_it(load):
    def sequence(g, x):
        v = g.Variable(value=Tensor.from_numpy(X))
        before = g.Neg(v)
        written = g.Assign(v, x, after=[before])
        return [before, g.Neg(v, after=[g.NoOp(after=[written])])]

    assert load(sketch(sequence, tensor(3)))(X * 2) == [[-1, 2, -3], [-2, 4, -6]]


def test_updates_in_place_all_count_and_spare_the_caller(load):
    def update(g, x):
        v = g.variable("v", tensor(3))
        for place in (0, 2):
            g.InplaceIndexAdd(v, [place], [10.0], axis=0)
        return [g.Identity(v), g.ScatterNdUpdate(x, [[1]], [9.0])]

    run, x = load(sketch(update, tensor(3))), X.copy()
    assert [run(x), run(x)] == [[[0, 0, 0], [1, 9, 3]], [[10, 0, 10], [1, 9, 3]]]
    assert (x == X).all()


def test_a_variable_does_not_share_the_callers_memory(load):
    def remember(g, x):
        v = g.variable("v", tensor(3))
        g.Assign(v, x)
        return g.Identity(v)

    run, x = load(sketch(remember, tensor(3))), X.copy()
    run(x)
    x[:] = 0
    assert run(x) == [X.tolist()]


def test_a_branch_writes_a_variable_only_if_taken(load):
    def maybe(g, c):
        v = g.variable("v", tensor())
        bump = sketch(lambda g, v: g.Assign(v, g.Add(v, 1.0)))
        g.If(c, (v,), subgraphs=[bump, sketch(lambda g, v: v)])
        return g.Identity(v)

    run = load(sketch(maybe, FLAG))
    assert [run(c) for c in (True, False, True, True)] == [[0], [1], [1], [2]]


def test_ref_data_is_read_after_its_update(load):
    def update(g):
        cache = g.graph.add_node("RefData", [None], {"index": 0}).outputs[0]
        cache.type = tensor(3)
        return g.Neg(cache, after=[g.ScatterNdUpdate(cache, [[1]], [9.0])])

    assert load(sketch(update))(X) == [[-1, -9, -3]]


def test_a_file_constant(load, tmp_path):
    X.tofile(path := tmp_path / "weights")
    run = load(sketch(lambda g: g.FileConstant(file_path=str(path), shape=[2], dtype=0, offset=4)))
    assert run() == [[-2, 3]]
    with pytest.raises(GeError, match="holds 3 elements, not 4"):
        load(sketch(lambda g: g.FileConstant(file_path=str(path), shape=[4], dtype=0)))()


def test_switch_and_merge_choose_a_path():
    def nested(g, p, q, x):
        other, taken = g.Switch(x, p)
        inner_other, inner_taken = g.Switch(taken, q)
        return g.Merge((g.Neg(other), g.Merge((g.Mul(inner_other, 2.0), inner_taken))[0]))

    model = compiler.compile(sketch(nested, FLAG, FLAG, tensor(3)))
    for p, q, factor in [(False, True, -1), (True, False, 2), (True, True, 1)]:
        y, index = model.run([np.array(p), np.array(q), X])
        assert (y.tolist(), index) == ((X * factor).tolist(), p)


def test_an_output_that_may_never_arrive_is_refused():
    with pytest.raises(GeError, match="follows a Switch with no Merge"):
        compiler.compile(sketch(lambda g, p, x: g.Switch(x, p)[0], FLAG, tensor(3)))


def test_seeded_numbers_change_with_each_run_and_repeat_with_each_load(load):
    graph = sketch(lambda g: g.RandomStandardNormal([3], dtype=0, seed=7))
    first, second = load(graph), load(graph)
    draws = [first(), first()]
    assert draws[0] != draws[1] and draws == [second(), second()]
