"""The builder, its terms, and rule tables."""

import numpy as np
import pytest

from ge import ops
from ge.graph import Graph, TensorType, dims
from ge.ops import families, library
from tests.ops.harness import normal

N, M = dims.symbol("n"), dims.symbol("m")


def built(function, *arrays):
    """`function` of terms whose first two sizes are symbolic, evaluated on `arrays`."""
    op = ops.Builder(Graph(), "test")
    types = (TensorType(array.dtype, (N, M, *array.shape[2:])) for array in arrays)
    op.graph.set_outputs([function(op, *(op.term(op.graph.add_input(t)) for t in types)).value])
    return ops.evaluate(op.graph, arrays)[0]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y: (1 - x) * 2 / (abs(y) + 1) - -x,
        lambda x, y: 2**x + x // 0.5 + y % 0.25,
        lambda x, y: x @ y.transpose(0, 2, 1),
        lambda x, y: ((x < y) | ~(x >= 0.5)) & (x != y) | (x == 1),
        lambda x, y: np.arange(4, dtype="f4") + x,
        lambda x, y: x[1:, ..., None, -1] + y[:-1, :, :1],
        lambda x, y: x[:, : x.shape[1] // 2].reshape(x.shape[0] * (x.shape[1] // 2), 2, 2),
        lambda x, y: x.sum((0, 2)) + y.mean() + x.max() * x.min(0).min(1) / x.shape[1],
        lambda x, y: (x * 10).astype("i4") & 3,
        lambda x, y: x.transpose().reshape(y.shape).transpose((1, 0, 2)).sum(axis=1),
        lambda x, y: x[..., -9:9] + y[..., 3:1].sum(-1, keepdims=True),
    ],
)
def test_terms_compute_what_arrays_do(formula):
    x, y = normal(3, 5, 4), normal(3, 5, 4)
    result = built(lambda op, *terms: formula(*terms), x, y)
    np.testing.assert_allclose(result, formula(x, y), rtol=1e-5, atol=1e-6, strict=True)


def test_a_subgraph_is_a_function_of_terms():
    def choose(op, x):
        def doubled(op, x):
            return x * 2

        def negated(op, x):
            return op.Neg(x)

        branches = [op.subgraph(branch, [x]) for branch in (doubled, negated)]
        return op.If(x.sum() > 0, [x], subgraphs=branches)[0]

    x = np.ones((2, 3), "f4")
    assert (built(choose, x) == 2).all()
    assert (built(choose, -x) == 1).all()


@pytest.mark.parametrize(
    ("formula", "error", "message"),
    [
        (lambda op, x: x.astype("i4") * 0.5, ValueError, "cast the tensor to floats"),
        (lambda op, x: x if x > 0 else -x, TypeError, "SelectV2"),
        (lambda op, x: op.SoftmaxV2(x, axis=0), TypeError, "no attribute 'axis'; it has: axes"),
        (lambda op, x: op.LeakyRelu(x, 0.3), TypeError, "Attributes go by name"),
        (lambda op, x: np.where(x > 0, x, 0), TypeError, "NumPy cannot compute"),
        (lambda op, x: x[:, [0, 1]], TypeError, "GatherV2"),
        (lambda op, x: op.subgraph(lambda _, y: x * y, [x]), ValueError, "only its own inputs"),
        (lambda op, x: op.Tahn(x), AttributeError, "Did you mean 'Tan"),
        (lambda op, x: x * dims.symbol("other"), dims.Unknown, "the size other"),
    ],
)
def test_mistakes_are_named(formula, error, message):
    with pytest.raises(error, match=message):
        built(formula, normal(2, 3))


def test_a_rule_serves_subclasses_of_one_meaning():
    class Renamed(library.Relu):
        pass

    class Changed(library.Relu):
        def reference(self, x):
            return -x

    class OtherPool(library.MaxPool):
        def pool(self, x, window, counts):
            return x

    class OtherReshape(families.Reshapes):
        def reference(self, x):
            return x[::-1]

    rules = ops.Rules()
    for key in (library.Relu, families.MaxPools, families.Reshapes, library.Flatten, "aten.add"):
        rules.add(key, key)

    assert rules.find(Renamed) is library.Relu
    assert rules.find(library.MaxPoolV3) is families.MaxPools
    assert list(rules.candidates(library.Flatten)) == [library.Flatten, families.Reshapes]
    assert "aten.add" in rules
    assert not any(cls in rules for cls in (Changed, OtherPool, OtherReshape, "Relu"))


def test_inputs_go_by_name_and_arrays_take_the_type_of_the_other_operand():
    x = normal(2, 3, 4)
    result = built(lambda op, x: op.ReduceSum(x * np.arange(4.0), axes=[1]), x)
    np.testing.assert_allclose(result, (x * np.arange(4, dtype="f4")).sum(1), 1e-5, strict=True)
