import pytest

from ge.compiler import optimize
from ge.error import GeError
from ge.es import all as op
from ge.passes import PatternFusionPass, PatternMatcherConfigBuilder, pattern
from ge.testing import trace
from tests.atc.running import atc, save_conv_norm
from tests.testing.building import bypass, decomposition, edit, named, rule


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
