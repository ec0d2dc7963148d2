import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import ge.runtime
from ge.es import all as es
from ge_engine_cpu._assembly import streams
from tests.cpu.harness import check, const, kernels, sample


def towers(x):
    def tower(seed):
        y = x
        for layer in range(3):
            y = es.Tanh(es.MatMul(y, const(x, sample((64, 64), seed=3 * seed + layer) / 8)))
        return y

    return es.SoftmaxV2(es.ConcatD([tower(seed) for seed in range(12)], concat_dim=1))


def test_small_branches_run_side_by_side_unless_that_is_switched_off(target):
    x = sample((4, 64))
    many, one = (
        check(towers, x, options={"ge.enableSingleStream": on}) for on in ("false", "true")
    )
    assert kernels(many) == ["Streams", "Softmax"]
    assert kernels(one) == ["Product"] * 36 + ["Softmax"]


@settings(max_examples=15)
@given(
    picks=st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 99), st.integers(0, 99)),
        min_size=8,
        max_size=30,
    )
)
def test_any_graph_gives_the_bits_of_a_single_stream(picks):
    def graph(x):
        values, used = [x], set()
        for number, (kind, left, right) in enumerate(picks):
            a, b = (values[pick % len(values)] for pick in (left, right))
            y = (
                es.SoftmaxV2(a)
                if kind
                else es.MatMul(a, const(x, sample((64, 64), seed=number) / 8))
            )
            values.append(y + b if kind < 2 else y)
            used |= {a, b} if kind < 2 else {a}
        return [value for value in values if value not in used]

    x = sample((48, 64))
    expected = check(graph, x, options={"ge.enableSingleStream": "true"}).run([x])
    model = ge.runtime.load(check(graph, x).to_bytes(), threads=3)
    for _ in range(20):
        np.testing.assert_array_equal(model.run([x]), expected)


def test_scheduling_a_wide_graph_looks_at_each_step_a_few_times(monkeypatch):
    def wide(x):
        return es.ConcatD([es.SoftmaxV2(x * float(n)) for n in range(150)], concat_dim=1)

    looks, branches = [], streams._branches

    def counted(upcoming, *rest):
        looks.extend(steps := list(upcoming))
        return branches(steps, *rest)

    monkeypatch.setattr(streams, "_branches", counted)
    check(wide, sample((1, 4)))
    assert 150 <= len(looks) <= 12 * len(set(looks))
