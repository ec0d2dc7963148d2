"""Twins, alternatives, names and conditions in patterns."""

import itertools

import numpy as np
import pytest

from ge.compiler import optimize
from ge.error import GeError
from ge.es import all as op
from ge.ops import INTEGERS, evaluate
from ge.passes import (
    PassStage,
    PatternFusionPass,
    PatternMatcherConfigBuilder,
    attribute,
    one_of,
    optional,
    pattern,
    require,
    sizes,
)
from ge.testing import trace
from tests.passes.harness import AFTER, assert_same_results, named

A, B, C = sizes("a b c")
END = 2**63 - 1


def rule(find, put=None, config=None, stage=AFTER):
    """Matches by meaning, unless given `config`. Without `put` it only collects the matches."""

    class Rule(PatternFusionPass, by_meaning=True):
        found = []

        def __init__(self):
            super().__init__(config and config.build())

        @pattern
        def sought(self, inputs):
            return find(inputs)

        def meet_requirements(self, match):
            self.found.append(match)
            return put is not None

        def replacement(self, inputs, match):
            return put(inputs, match)

    return named(Rule, stage)


def matches(find, model, *shapes, **settings):
    collector = rule(find, **settings)
    optimize(trace(model, *shapes or [(2, 4, 6)]), passes=[collector])
    return collector.found


# Those in one list are the same function of a [2, 4, 6] tensor. No two lists are.
SPELLINGS = [
    [lambda x: x / x, lambda x: op.RealDiv(x, x)],
    [lambda x: op.TruncateDiv(x, x)],
    [lambda x: x + 1, lambda x: op.AddV2(1.0, x)],
    [lambda x: op.ReduceMean(x, [-1], True), lambda x: op.ReduceMeanD(x, [2], True)],
    [lambda x: op.ReduceMean(x, [-1]), lambda x: op.ReduceMeanD(x, [2])],
    [lambda x: op.ReduceSum(x, [-1])],
    [lambda x: op.ReduceSum(x, [2, 0, 1]), lambda x: op.ReduceSumD(x, [])],
    [lambda x: op.ReduceSum(x, np.zeros(0, np.int64))],
    [lambda x: op.ConcatD([x, x], -1, 2), lambda x: op.Concat(2, [x, x], N=2)],
    [lambda x: op.ConcatV2([x, x], 1, N=2), lambda x: op.ConcatV2D([x, x], -2, 2)],
    [lambda x: op.ConcatV2([x, x, x], 1, N=3)],
    [lambda x: op.SplitD(x, 2, -1, 2)[0], lambda x: op.SplitV(x, [3, -1], 2, 2, 2)[0]],
    [lambda x: op.SplitD(x, 2, -1, 2)[1], lambda x: op.Split(2, x, 2, 2)[1]],
    [lambda x: op.SplitVD(x, 2, [2, 4], -1, 2)[0]],
    [lambda x: op.SplitD(x, 3, -1, 3)[0]],
    [lambda x: op.Transpose(x, [0, -1, 1]), lambda x: op.TransposeD(x, [0, 2, 1])],
    [lambda x: op.Transpose(x, [1, 0, 2])],
    [lambda x: op.MatMul(x, x, None, False, True), lambda x: op.BatchMatMul(x, x, adj_x2=True)],
    [lambda x: op.BatchMatMulV2(x, x, adj_x1=True)],
    [lambda x: op.BatchMatMulV2(x, x, [1.0], adj_x2=True)],
    [lambda x: op.Reshape(x, [0, -1]), lambda x: op.Reshape(x, [2, 24])],
    [lambda x: op.Unsqueeze(x, [1]), lambda x: op.UnsqueezeV3(x, [-3])],
    [lambda x: op.Unsqueeze(x, [0])],
    [lambda x: op.BroadcastTo(x, [3, 2, 4, 6]), lambda x: op.Expand(x, [3, 1, 1, 1])],
    [
        lambda x: op.StridedSliceV2(x, [3], [END], [-1]),
        lambda x: op.StridedSliceV2(x, [-3], [6], [2], [1]),
        lambda x: op.StridedSliceD(x, [0, 0, 3], [2, 9, 6], [1, 1, 1]),
        lambda x: op.Slice(x, [0, 0, 3], [2, -1, -1]),
    ],
    [lambda x: op.StridedSliceV2(x, [0], [3], [2])],
    [lambda x: op.StridedSliceV2(x, [0], [3], [1]), lambda x: op.StridedSliceV2(x, [0], [-1], [1])],
    [lambda x, end=end: op.StridedSliceV2(x, [0], [end], [2], [2]) for end in (5, END)],
    [lambda x: op.SoftmaxV2(x), lambda x: op.SoftmaxV2(x, [2])],
    [lambda x: op.LogSoftmaxV2(x)],
    [lambda x: op.GatherV2(x, [1], -2), lambda x: op.GatherV2D(x, [1], 1)],
    [lambda x: op.Gather(x, [1]), lambda x: op.GatherV2(x, [1], 0)],
]


@pytest.mark.parametrize("alike", SPELLINGS)
def test_by_meaning_a_pattern_matches_each_spelling_and_nothing_else(alike):
    everything = [*itertools.chain.from_iterable(SPELLINGS)]
    builder = lambda x: [spelling(x) for spelling in everything]  # noqa: E731
    for spelling in alike:
        wanted = []

        def put(inputs, match, wanted=wanted):
            wanted.extend(port for _, port in match.outputs[0].uses)
            return spelling(inputs[0])  # noqa: B023

        graph = trace(builder, (2, 4, 6))
        result = optimize(graph, passes=[rule(lambda inputs: spelling(inputs[0]), put)])  # noqa: B023
        assert sorted(wanted) == [everything.index(each) for each in alike]
        assert_same_results(graph, result)


def test_reshape_matches_any_change_of_shape_and_names_its_sizes():
    def find(inputs):
        return op.Reshape(require(inputs[0], shape=(A, B, C)), [A * B, C])

    (match,) = matches(find, lambda x: [op.Flatten(x, 2), op.Flatten(x, 1)], ("n", 4, 6))
    assert [str(match[name]) for name in "abc"] == ["n", "4", "6"]


def test_a_placeholder_stands_for_what_a_twin_has_as_an_attribute():
    twins = PatternMatcherConfigBuilder().enable_twin_match()
    commute = rule(
        lambda inputs: op.Transpose(op.Relu(inputs[0]), inputs[1]),
        lambda inputs, match: op.Relu(op.Transpose(inputs[0], inputs[1])),
        twins,
    )
    graph = trace(lambda x: op.TransposeD(op.Relu(x), [2, 0, 1]), (2, 4, 6))
    result = optimize(graph, passes=[commute])
    assert [node.type for node in result.ops] == ["Transpose", "Relu"]
    assert_same_results(graph, result)


def test_concat_needs_no_option_and_as_many_inputs():
    def model(x):
        return op.ConcatD([x, -x], 0, 2), op.ConcatD([x, -x, x], 0, 3), op.ConcatV2([x, -x], 0, N=2)

    exact = PatternMatcherConfigBuilder()
    assert len(matches(lambda i: op.ConcatD(i[:2], 0, 2), model, config=exact)) == 1


def test_the_longest_alternative_is_preferred_even_at_the_result():
    def find(inputs):
        return optional(op.Relu(optional(inputs[0] * inputs.number("scale"))) + inputs[1])

    def put(inputs, match):
        y = op.Abs(inputs[0]) * float(match.get("scale", 1))
        return y if match.inputs[1] is None else y - inputs[1]

    graph = trace(lambda x: [op.Relu(2 * x) + x, op.Relu(x)], (3,))
    x = np.float32([1, -2, 3])
    y, z = evaluate(optimize(graph, passes=[rule(find, put)]), [x])
    assert y.tolist() == [1, 6, 3] and z.tolist() == [1, 2, 3]


def test_an_alternative_is_given_up_when_a_later_part_does_not_fit():
    def find(inputs):
        return op.Sub(optional(op.Relu(inputs[0])), inputs[0])

    (match,) = matches(find, lambda x: (r := op.Relu(x)) - r)
    assert match.inputs[0].node.type == "Relu" and not match.nodes("Relu")


@pytest.mark.parametrize(
    ("constant", "expected"),
    [(0.5, [0.5]), ([[0.5]], [0.5]), ([[[[0.5]]]], []), (2.0, []), ([0.5] * 6, []), (np.nan, [])],
)
def test_a_number_is_one_element_in_range_that_adds_no_axes(constant, expected):
    found = matches(lambda i: i[0] - i.number("n", between=(0, 1)), lambda x: x - constant)
    assert [match["n"] for match in found] == expected


def test_a_name_used_twice_is_one_value():
    def find(inputs):
        return op.Sub(inputs[0] - inputs.number("n"), inputs.number("n"))

    assert [m["n"] for m in matches(find, lambda x: [x - 2.0 - 2.0, x - 3.0 - 4.0])] == [2.0]


def test_a_free_attribute_is_named_and_tested():
    def find(inputs):
        return op.LeakyRelu(inputs[0], attribute("slope", test=lambda slope: slope < 1))

    found = matches(find, lambda x: [op.LeakyRelu(x, 0.5), op.LeakyRelu(x, 2.0)])
    assert [match["slope"] for match in found] == [0.5]
    with pytest.raises(KeyError, match="'slope'"):
        found[0]["slop"]


@pytest.mark.parametrize(
    ("conditions", "count"),
    [
        ({"shape": (..., 6)}, 1),
        ({"shape": (None, 6)}, 0),
        ({"shape": (A, 2 * A, 3 * A)}, 1),
        ({"shape": (A, A, None)}, 0),
        ({"shape": (A, B, A * B)}, 0),
        ({"broadcasts_to": (5, 2, 4, 6)}, 1),
        ({"broadcasts_to": (4, 6)}, 0),
        ({"dtype": INTEGERS}, 0),
        ({"test": lambda tensor: tensor.rank == 2}, 0),
    ],
)
def test_conditions_on_a_tensor(conditions, count):
    assert len(matches(lambda i: -require(i[0], **conditions), lambda x: -x)) == count


def test_an_expression_written_twice_is_one_node_on_request_or_if_the_model_had_two():
    def find(inputs):
        return op.Exp(inputs[0]) - op.Exp(inputs[0])

    def model(x):
        return (y := op.Exp(x)) - y

    exact, late = PatternMatcherConfigBuilder(), PassStage.AFTER_BUILTIN_FUSION_PASS
    assert not matches(find, model, config=exact)
    assert not matches(find, model, config=exact, stage=late)
    assert matches(find, lambda x: find([x]), config=exact, stage=late)
    assert matches(find, model)
    assert not matches(lambda i: op.Exp(i[0]) - op.Exp(i[1]), model)


def test_a_variant_has_no_choices_and_keeps_its_conditions():
    def find(inputs):
        return one_of(-inputs[0], require(inputs[1], shape=(A,)) * inputs.number("n"))

    (whole,) = rule(find)().patterns()
    first, second = (whole.variant(lambda count, i=i: i) for i in range(2))
    assert [node.type for node in first.graph.ops] == ["Neg"]
    assert {c.value for c in second.conditions} == set(second.graph.outputs[0].node.inputs)


@pytest.mark.parametrize(
    ("find", "message"),
    [
        (lambda i: -require(i[0], shape=(..., 2 * A)), "nothing gives the size 'a'"),
        (lambda i: -require(i[0], shape=("n",)), "axis 0 is 'n'"),
        (lambda i: -require(i[0], test=lambda tensor: 1 / 0), "ZeroDivisionError"),
        (lambda i: [require(i[1], shape=()), -i[0]][1], "which its result does not use"),
        (lambda i: -optional(i[0]), "optional takes the result of an operator"),
    ],
)
def test_a_mistake_in_a_pattern_names_the_pass(find, message):
    with pytest.raises(GeError, match=f"'Mine'.*{message}"):
        matches(find, lambda x: -x)


def test_python_operators():
    x = np.float32([[1, 2], [3, 4]])
    graph = optimize(trace(lambda x: -(x**2) @ 2**x, x))
    np.testing.assert_allclose(evaluate(graph, [x])[0], -(x**2) @ 2**x)
