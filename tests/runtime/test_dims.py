import operator
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ge.graph import dims

NAMES = ["a", "b", "c"]
SIZES = st.fixed_dictionaries({name: st.integers(0, 20) for name in NAMES})
SYMBOLIC = {"min": dims.minimum, "max": dims.maximum}
PLAIN = {"min": min, "max": max}
TREES = st.recursive(
    st.sampled_from(NAMES) | st.integers(-5, 12),
    lambda inner: (
        st.tuples(st.sampled_from(["add", "sub", "mul", "min", "max"]), inner, inner)
        | st.tuples(st.sampled_from(["floordiv", "mod"]), inner, st.sampled_from([-3, 2, 3, 4, 6]))
    ),
    max_leaves=8,
)


def compute(tree, leaves, functions):
    if not isinstance(tree, tuple):
        return leaves.get(tree, tree)
    name, *arguments = tree
    function = functions.get(name) or getattr(operator, name)
    return function(*(compute(argument, leaves, functions) for argument in arguments))


def symbolic(tree):
    return compute(tree, {name: dims.symbol(name) for name in NAMES}, SYMBOLIC)


@settings(max_examples=400)
@given(tree=TREES, sizes=SIZES)
def test_simplifying_keeps_the_value(tree, sizes):
    dim = symbolic(tree)
    assert dims.evaluate(dim, sizes) == compute(tree, sizes, PLAIN)
    assert dims.evaluator([dim, -3])(sizes) == [compute(tree, sizes, PLAIN), -3]
    assert dims.from_json(dims.to_json(dim)) == pickle.loads(pickle.dumps(dim)) == dim


@settings(max_examples=400)
@given(left=TREES, right=TREES, sizes=SIZES)
def test_what_is_proved_is_true(left, right, sizes):
    if dims.is_at_most(symbolic(left), symbolic(right)):
        assert compute(left, sizes, PLAIN) <= compute(right, sizes, PLAIN)


def test_the_simplifications_that_models_depend_on():
    batch, past, length = map(dims.symbol, ["batch", "past", "length"])
    assert batch * (past + length) * 768 // (past + length) == 768 * batch
    assert ((length - 1) // 2 + 1 - 1) // 2 + 1 == (length + 3) // 4
    assert dims.broadcast(length, dims.minimum(length, 512)) == length
    assert dims.minimum(length, 2**63 - 1) == length
    assert length + 1 > 0
    with pytest.raises(dims.Unknown):
        bool(length > past)
