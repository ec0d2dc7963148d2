import itertools

import numpy as np
import pytest

from ge.es import all as op
from ge.passes import PatternFusionPass, attribute, pattern, require, sizes
from ge.passes._fusions import FUSIONS
from ge.testing import FuzzFailure, fuzz_pass, trace
from tests.testing.building import bypass, decomposition, edit, rule, weights


def failure(cls, *examples):
    with pytest.raises(FuzzFailure) as caught:
        fuzz_pass(cls, *examples, cases=150)
    return caught.value


def is_zero(match):
    return not match.node("Const").outputs[0].constant.any()


def test_it_finds_that_adding_zero_may_broadcast():
    found = failure(rule(lambda x: x + 0.0, lambda x: x, is_zero))

    (graph,) = found.graphs
    assert "broadcasts [] with [1]" in str(found)
    assert graph.inputs[0].shape == () and graph.outputs[0].shape == (1,)


def test_it_finds_that_a_naive_gemm_drops_the_transposes():
    naive = rule(lambda a, b, c: op.MatMul(a, b) + c, lambda a, b, c: op.GEMM(a, b, c, 1.0, 1.0))

    found = failure(naive)

    assert "transpose_x1 = True" in str(found) and "transpose_x2 = True" in str(found)
    assert all(np.prod(value.shape) <= 4 for graph in found.graphs for value in graph.inputs)


def test_it_varies_constants():
    def looks_at_one_element(match):
        (x,), (y,) = match.inputs, match.outputs
        return x.shape == y.shape and match.node("Const").outputs[0].constant.flat[0] == 0

    assert "changed the results" in str(
        failure(rule(lambda x: x + 0.0, lambda x: x, looks_at_one_element))
    )


def test_it_varies_the_attributes_of_a_decomposed_node():
    found = failure(decomposition("LeakyRelu", op.Relu))

    assert "negative_slope = " in str(found)


def test_it_makes_grouped_convolutions_in_both_layouts_unaided():
    layouts = set()

    class Onlooker(decomposition("Conv2D", None)):
        def meet_requirements(self, node):
            layouts.add(node.attrs["groups"] > 1 and node.attrs["data_format"])
            return False

    with pytest.raises(AssertionError, match="made no rewrite"):
        fuzz_pass(Onlooker, cases=60)
    assert layouts == {False, "NCHW", "NHWC"}


def test_it_adds_consumers_to_an_example():
    def merge_scales(graph, node):
        if (inner := node.inputs[0].node).type == "Muls":
            inner.set_attr("value", inner.attrs["value"] * node.attrs["value"])
            bypass(graph, node)

    example = trace(lambda x: op.Muls(op.Muls(x, value=2.0), value=3.0), (2, 3))

    assert "has a further consumer" in str(failure(edit("Muls", merge_scales), example))


def test_a_right_pass_survives_and_the_same_seed_gives_the_same_cases():
    square = rule(lambda x: x * x, lambda x: op.Square(x))

    first, second = (fuzz_pass(square, cases=30, seed=7) for _ in range(2))

    assert first == second and first.rewritten > 20


def test_a_pass_that_never_rewrites_does_not_pass():
    never = rule(lambda x: op.Relu(x), lambda x: x, lambda match: match.refuse("not today"))

    with pytest.raises(AssertionError, match=r"(?s)made no rewrite.*not today"):
        fuzz_pass(never, cases=10)
    with pytest.raises(TypeError, match="give a graph"):
        fuzz_pass(edit("Relu", bypass))


def test_a_few_rewrites_are_inconclusive():
    matches = itertools.count()
    twice = rule(lambda x: x * x, lambda x: op.Square(x), lambda match: next(matches) < 2)

    with pytest.raises(AssertionError, match=r"inconclusive.*only 2 of 60 cases"):
        fuzz_pass(twice, cases=30)


def test_it_varies_the_attributes_of_a_case_that_met_opaque_requirements():
    def has_weights(match):
        _, a, b = match.inputs
        return a.is_constant and b.is_constant and a.rank == 2 and a.shape == b.shape

    def two_products(x, a, b):
        return op.MatMul(x, a) + op.MatMul(x, b)

    found = failure(rule(two_products, lambda x, a, b: op.MatMul(x, a + b), has_weights))

    assert "transpose_x" in str(found)


def test_it_meets_a_patterns_conditions_and_varies_its_free_attributes():
    class IgnoresEpsilon(PatternFusionPass, by_meaning=True):
        @pattern
        def norm(self, inputs):
            (width,) = sizes("width")
            x = require(inputs[0], shape=(7, 11, width))
            gamma = require(inputs[1], shape=(width,))
            return op.RmsNorm(x, gamma, epsilon=attribute("epsilon")).y

        def replacement(self, inputs):
            return op.RmsNorm(inputs[0], inputs[1]).y

    assert "epsilon = " in str(failure(IgnoresEpsilon))


def conv_norm(convolve, format):
    def model(x):
        statistics = [np.abs(weights(4, seed=seed)) for seed in range(4)]
        return op.BatchNorm(convolve(x), *statistics, data_format=format, is_training=False).y

    return trace(model, (2, 4, 4, 4))


WINDOW = {"strides": [1] * 4, "pads": [0] * 4}
EXAMPLES = {
    "ConvBatchnormFusionPass": [
        conv_norm(
            lambda x: op.Conv2D(x, weights(4, 4, 2, 2), **WINDOW, data_format="NCHW"), "NCHW"
        ),
        conv_norm(lambda x: op.Conv2D(x, weights(2, 2, 4, 4), weights(4), **WINDOW), "NHWC"),
        conv_norm(
            lambda x: op.Conv2DTransposeD(
                x, weights(4, 2, 2, 2), input_size=[0] * 4, groups=2, data_format="NCHW", **WINDOW
            ),
            "NCHW",
        ),
    ]
}


@pytest.mark.parametrize("cls", FUSIONS, ids=lambda cls: cls.__name__)
def test_every_built_in_pass_survives(cls, fuzz_pass):
    assert fuzz_pass(cls, *EXAMPLES.get(cls.__name__, ()), cases=200).rewritten >= 10
