import subprocess
import sys

import numpy as np
import pytest

from ge.compiler import optimize
from ge.error import GeError
from ge.es import all as op
from ge.passes import PatternFusionPass, PatternMatcherConfigBuilder, pattern
from ge.testing import apply_passes, pattern_code, trace
from tests.atc.running import atc, save_conv_norm
from tests.testing.building import bypass, decomposition, edit, named, rule
from tests.testing.pasting import count_matches, draft, pasted


@pytest.fixture
def explain(capsys):
    def run(cls, model):
        graph = trace(model, *[(4, 4)] * model.__code__.co_argcount)
        optimize(graph, {"ge.explain": "Mine"}, passes=[named("Mine", cls)])
        return capsys.readouterr().out

    return run


def gemm(when=None):
    return rule(
        lambda a, b, c: op.MatMul(a, b) + c, lambda a, b, c: op.GEMM(a, b, c, 1.0, 1.0), when
    )


class Strict(PatternFusionPass):
    def __init__(self):
        config = PatternMatcherConfigBuilder().enable_const_value_match().enable_ir_attr_match()
        super().__init__(config.build())

    @pattern
    def found(self, inputs):
        return op.LeakyRelu(inputs[0], negative_slope=0.0) * 1.0

    def replacement(self, inputs):
        return op.Relu(inputs[0])


def shared_product(a, b):
    product = op.MatMul(a, b)
    return product + a, op.Relu(product, node_name="onlooker")


def cycle(a):
    first = op.Sin(a)
    return first, op.Cos(a) * 2 + op.Sub(a, op.Exp(first))


MISSES = {
    "is no MatMul": (gemm(), lambda a, b: op.Relu(a) + b),
    "only a twin of MatMul": (gemm(), lambda a, b: op.MatMulV2(a, b) + a),
    "only a twin of Add": (gemm(), lambda a, b: op.AddV2(op.MatMul(a, b), a)),
    "are swapped": (gemm(), lambda a, b: a + op.MatMul(a, b)),
    "also used by node 'onlooker'": (gemm(), shared_product),
    "negative_slope = 0.5, not 0.0": (Strict, lambda a: op.LeakyRelu(a, negative_slope=0.5) * 1.0),
    "holds float32 [2.0]|holds float32 2.0": (Strict, lambda a: op.LeakyRelu(a) * 2.0),
    "too small": (gemm(lambda match: match.refuse("too small")), lambda a: op.MatMul(a, a) + a),
    "meet_requirements returned False": (gemm(lambda match: False), lambda a: op.MatMul(a, a) + a),
    "would make a cycle": (
        rule(lambda a, b: [op.Sin(a), op.Sub(a, b)], lambda a, b: [op.Sin(a), a - b]),
        cycle,
    ),
    "only a twin of ConcatV2": (
        decomposition("ConcatV2", lambda *inputs: inputs[0]),
        lambda a: op.ConcatD([a, a], concat_dim=0, N=2),
    ),
}


@pytest.mark.parametrize("reason", MISSES)
def test_a_near_miss_has_its_reason(explain, reason):
    text = explain(*MISSES[reason])

    misses = [line for line in text.splitlines() if line.startswith("  near miss at")]
    assert any(words in line for line in misses for words in reason.split("|")), text
    assert "0 rewrites" in text


def test_each_match_is_listed_with_what_it_became(explain):
    text = explain(gemm(), lambda a: op.MatMul(op.MatMul(a, a, node_name="inner") + a, a) + a)

    assert text.count("  match at") == 2 and "2 rewrites, 0 near misses" in text
    assert "match at 'inner' (MatMul), " in text and "(GEMM)" in text


def test_a_pass_written_by_hand_learns_of_the_twin_of_a_type_that_it_names(explain):
    class ByHand(edit("Relu", bypass)):
        def run(self, graph, context):
            return all(node.type != "ConcatV2" for node in graph.nodes)

    text = explain(ByHand, lambda a: op.ConcatD([a, a], concat_dim=0, N=2))

    assert "only a twin of ConcatV2" in text and "the graph has no ConcatV2" in text


def test_an_unknown_name_is_an_error_with_a_suggestion():
    with pytest.raises(GeError, match="Did you mean 'GeluFusionPass'"):
        optimize(trace(lambda a: op.Relu(a), (2,)), {"ge.explain": "GeluFusion"})


def test_atc_explains_a_built_in_pass(rng):
    save_conv_norm(rng)

    result = atc("--model=model.onnx --output=model --explain=ConvBatchnormFusionPass")

    assert "match at 'Conv_0' (Conv2D), 'Norm_1' (" in result.out


def scaled_softmax(inputs):
    q, k, mask = inputs[:3]
    return op.SoftmaxV2(q @ k * inputs.number("scale") + mask)


def layers(x, mask):
    x = op.SoftmaxV2(op.Relu(x) + x)  # a distant miss, which comes first in the graph
    for _ in range(3):
        x = op.SoftmaxV2((1.0 - mask) * -1e4 + op.RealDiv(x @ x, 8.0))
    return x


def test_the_closest_miss_comes_first_once_for_all_layers_and_its_code_matches(capsys):
    graph = trace(layers, (4, 4), (4, 4))
    optimize(graph, {"ge.explain": "Draft"}, passes=[draft(scaled_softmax, by_meaning=True)])
    text = capsys.readouterr().out

    (first,) = (line for line in text.splitlines() if line.startswith("  near miss"))
    assert "and 2 more like it" in first and first.endswith("(RealDiv) is no Mul")
    assert "1 more distant" in text and "4 near misses" in text
    assert "inputs[0] @ " in text and "inputs.number('scale')" in text and "inputs[2] + " in text
    assert count_matches(graph, pasted(text), by_meaning=True) == 3


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda a: op.SoftmaxV2(op.Tanh(a @ a) * 2.0 + a), "(Tanh) is not in the pattern"),
        (lambda a: op.SoftmaxV2(a @ a + a), "is no Mul: the graph has none there"),
        (lambda a: op.SoftmaxV2(a @ a * 2.0 + a, axes=[0]), "has axes = [0], not [-1]"),
        (lambda a: op.SoftmaxV2(a @ a * [1.0, 2, 3, 4] + a), "is not one number"),
        (lambda a: op.LogSoftmaxV2(a @ a * 2.0 + a), "(LogSoftmaxV2) is no SoftmaxV2"),
    ],
)
def test_the_first_miss_names_the_one_difference(model, cause):
    first = apply_passes(trace(model, (4, 4)), draft(scaled_softmax, by_meaning=True)).refusals[0]

    assert cause in first and "; and " not in first


@pytest.mark.parametrize("by_meaning", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        lambda a: op.ConcatV2(op.SplitD(a, 2, split_dim=1, num_split=2)[::-1], 0, N=2),
        lambda a: op.LayerNormV3(a, [1.0] * 4, [0.0] * 4, 1, 1, 1e-12).y * float("inf"),
        lambda a: op.MatMul(a, np.eye(4, dtype=np.float32), transpose_x2=True) - 0.1,
        lambda a: op.Cast(a, dst_type=1) * np.float16(0.1),
        lambda a: op.StridedSliceV2(a, [1], [9], None, [2]) ** 2,
    ],
)
def test_the_code_for_a_node_matches_there(model, by_meaning):
    graph = trace(model, (4, 4))
    code = pattern_code(optimize(graph).outputs[0].node)

    assert code.count("  # ") == len(graph.ops)
    assert count_matches(graph, pasted(code), by_meaning) == 1


def test_ge_pattern_prints_the_code_for_a_named_node(rng):
    save_conv_norm(rng)

    def ge_pattern(*words):
        command = [sys.executable, "-m", "ge.cli", "pattern", "model.onnx", *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    code = ge_pattern("Norm_1", "--stage=after_infer_shape").stdout
    assert "Conv2D(inputs[0]" in code and "@pattern" in code
    misspelt = ge_pattern("Norm_2", "--stage=after_infer_shape")
    assert misspelt.returncode and "Did you mean 'Norm_1'" in misspelt.stderr
