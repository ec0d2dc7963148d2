"""Each wrong pass runs among right ones, and must be the one that is blamed."""

import contextlib

import numpy as np
import pytest

from ge.compiler import compile
from ge.es import all as op
from ge.graph import DataType, Tensor
from ge.passes import (
    FusionBasePass,
    SubgraphBoundary,
    SubgraphInput,
    SubgraphOutput,
    SubgraphRewriter,
    can_fuse,
    report_fuse,
)
from ge.testing import VerificationError, trace
from tests.atc.running import ge
from tests.testing.building import (
    EARLY,
    FUSED,
    INFERRED,
    LATE,
    bypass,
    constant,
    decomposition,
    edit,
    named,
    rule,
    weights,
)

SHAPE = (4, 4)


def pool(x, pad=0):
    return op.MaxPoolV3(x, ksize=[1, 1, 2, 2], strides=[1, 1, 1, 1], pads=[pad] * 4)


def padded(x, value=0.0):
    amounts = constant(x, [0, 0, 0, 0, 1, 1, 1, 1])
    return op.PadV3(x, amounts, constant(x, np.float32(value)))


def image(x):
    return op.Reshape(x, [1, 1, 4, 4])


def whole(x):
    return op.Cast(x * 8, dst_type=DataType.DT_INT32)


def real(x):
    return op.Cast(x, dst_type=DataType.DT_FLOAT)


def branch(x, body):
    then, otherwise = trace(lambda y: y + 1, SHAPE), trace(body, SHAPE)
    always = op.Greater(op.ReduceSumD(op.Exp(x), axes=[0, 1]), 0.0)
    return op.If(always, [x], 1, then, otherwise)[0]


def loop(x, body):
    start, limit, delta = (constant(x, np.int32(n)) for n in (0, 3, 1))
    return op.For(start, limit, delta, [x], 1, trace(lambda i, y: body(y), np.int32(0), SHAPE))[0]


def two_products(x):
    shared = constant(x, weights(4, 4))
    return op.Muls(op.MatMul(x, shared), value=3.0) + op.MatMul(op.Sin(x), shared)


def product_used_twice(x):
    product = op.MatMul(x, weights(4, 4))
    return op.Muls(product, value=3.0) + op.Sin(product)


def scale_weights(graph, node):
    """Right only if nothing else uses the weights or the product."""
    holder = node.inputs[0].node.inputs[1].node
    holder.set_attr("value", Tensor.from_numpy(holder.outputs[0].constant * node.attrs["value"]))
    bypass(graph, node)


def swap_operands(graph, node):
    left, right = node.inputs
    node.set_input(0, right)
    node.set_input(1, left)


def nudge_weights(graph, node):
    node.set_input(1, graph.add_constant(node.inputs[1].constant * np.float32(1.01)))


def hoist(graph, node):
    """Relu(Sin(x)) -> Sin(Relu(x)), by edges alone."""
    sine = node.inputs[0].node
    node.outputs[0].replace_uses(sine.outputs[0])
    node.set_input(0, sine.inputs[0])
    sine.set_input(0, node.outputs[0])


def rename_outputs(graph, node):
    graph.set_outputs([node.inputs[0].node.inputs[0]])


def masked(x):
    return x + np.float32([0, 0, -1e9, -1e9])


# The wrong pass, its stage, the middle of a model, and an operator that the error must name.
WRONG = {
    "one_percent": (
        rule(lambda a: op.Sigmoid(a), lambda a: op.Sigmoid(a) * 1.01),
        EARLY,
        op.Sigmoid,
        "Sigmoid",
    ),
    "one_percent_of_a_small_bias": (
        rule(lambda a, b, c: op.MatMul(a, b) + c, lambda a, b, c: op.GEMM(a, b, c, 1.0, 1.01)),
        INFERRED,
        lambda x: op.MatMul(x, weights(4, 4)) + weights(4) / 100,
        "Add",
    ),
    "one_percent_beside_a_mask": (
        rule(lambda a: masked(op.Sin(a)), lambda a: masked(op.Sin(a) * 1.01)),
        INFERRED,
        lambda x: op.SoftmaxV2(masked(op.Sin(x))),
        "Sin",
    ),
    "one_percent_in_float16": (
        decomposition("Sin", lambda a: op.Sin(a) * 1.01),
        FUSED,
        lambda x: real(op.Sin(op.Cast(x, dst_type=DataType.DT_FLOAT16))),
        "Sin",
    ),
    "dropped_transpose": (
        rule(lambda a, b, c: op.MatMul(a, b) + c, lambda a, b, c: op.GEMM(a, b, c, 1.0, 1.0)),
        EARLY,
        lambda x: op.MatMul(x, weights(4, 4), transpose_x2=True) + weights(4),
        "MatMul",
    ),
    "any_constant_taken_for_zero": (
        rule(lambda a: a + 0.0, lambda a: a),
        EARLY,
        lambda x: x + 0.02,
        "Add",
    ),
    "pad_value": (
        rule(lambda a, p, v: pool(op.PadV3(a, p, v)), lambda a, p, v: pool(a, 1)),
        FUSED,
        lambda x: pool(padded(image(x))),
        "PadV3",
    ),
    "wrong_only_for_values_that_the_sample_lacks": (
        rule(lambda a: op.Relu6(a), lambda a: op.Relu(a)),
        LATE,
        op.Relu6,
        "Relu6",
    ),
    "wrong_only_for_negative_values": (
        rule(lambda a: op.Abs(a), lambda a: a),
        LATE,
        lambda x: op.Abs(x + 5.0),
        "Abs",
    ),
    "wrong_only_at_ties": (
        rule(lambda a, b: op.Greater(a, b), lambda a, b: op.GreaterEqual(a, b)),
        INFERRED,
        lambda x: real(op.Greater(x, 0.0)),
        "Greater",
    ),
    "lossy_cast_chain": (
        rule(lambda a: real(real(a)), lambda a: a),
        INFERRED,
        lambda x: real(op.Cast(x, dst_type=DataType.DT_FLOAT16)),
        "Cast",
    ),
    "transposes_that_do_not_cancel": (
        rule(lambda a: op.TransposeD(op.TransposeD(a, perm=[]), perm=[]), lambda a: a),
        EARLY,
        lambda x: op.TransposeD(
            op.TransposeD(op.Reshape(op.Tile(x, [4, 1]), [4, 4, 4]), perm=[1, 2, 0]), perm=[1, 2, 0]
        ),
        "TransposeD",
    ),
    "softmax_axis": (
        decomposition(
            "SoftmaxV2", lambda a: op.Exp(a) / op.ReduceSumD(op.Exp(a), axes=[0], keep_dims=True)
        ),
        INFERRED,
        op.SoftmaxV2,
        "SoftmaxV2",
    ),
    "integer_division_rounds_down": (
        decomposition("TruncateDiv", op.FloorDiv),
        FUSED,
        lambda x: real(op.TruncateDiv(whole(x), 3)),
        "TruncateDiv",
    ),
    "concat_order": (
        decomposition("ConcatD", lambda a, b: op.ConcatD([b, a], concat_dim=0, N=2)),
        EARLY,
        lambda x: op.ConcatD([x, op.Sin(x)], concat_dim=0, N=2),
        "ConcatD",
    ),
    "new_nan": (
        decomposition("Sin", lambda a: op.Sin(op.Square(op.Sqrt(a)))),
        LATE,
        op.Sin,
        "Sin",
    ),
    "index_out_of_range": (
        decomposition("GatherV2", lambda a, i, axis: op.GatherV2(a, i + 4, axis)),
        LATE,
        lambda x: op.GatherV2(x, op.ArgMaxD(x, dimension=0), 0),
        "GatherV2",
    ),
    "in_a_branch_not_taken": (
        decomposition("Sin", op.Cos),
        INFERRED,
        lambda x: branch(x, op.Sin),
        "Sin",
    ),
    "in_a_loop": (
        rule(lambda a: op.Sin(a), lambda a: op.Sin(a * 1.01)),
        EARLY,
        lambda x: loop(x, op.Sin),
        "Sin",
    ),
    "shared_weights": (edit("Muls", scale_weights), INFERRED, two_products, "MatMul"),
    "second_consumer": (edit("Muls", scale_weights), FUSED, product_used_twice, "MatMul"),
    "swapped_operands": (edit("Sub", swap_operands), EARLY, lambda x: x - op.Sin(x), "Sub"),
    "changed_attribute": (
        edit("LeakyRelu", lambda graph, node: node.set_attr("negative_slope", 0.21)),
        LATE,
        lambda x: op.LeakyRelu(x, negative_slope=0.2),
        "LeakyRelu",
    ),
    "changed_weights": (
        edit("MatMul", nudge_weights),
        FUSED,
        lambda x: op.MatMul(x, weights(4, 4)),
        "MatMul",
    ),
    "removed_node": (edit("Relu", bypass), INFERRED, op.Relu, "Relu"),
    "reordered_nodes": (edit("Relu", hoist), INFERRED, lambda x: op.Relu(op.Sin(x)), "Relu"),
    "other_output": (edit("NetOutput", rename_outputs), FUSED, op.Sin, "Tanh"),
}


def right_passes():
    """One of each class, before and after the wrong one."""
    yield named("NegNeg", rule(lambda a: op.Neg(op.Neg(a)), lambda a: a), EARLY)
    yield named("DropIdentity", edit("Identity", bypass), EARLY)
    yield named("SplitTanh", decomposition("Tanh", lambda a: op.Sigmoid(a * 2) * 2 - 1), LATE)


def among_others(middle):
    return trace(lambda x: op.Tanh(middle(op.Identity(op.Neg(op.Neg(x))))), SHAPE)


@pytest.mark.parametrize("kind", WRONG)
def test_the_wrong_pass_is_blamed_and_its_reproducer_fails_too(kind):
    cls, stage, middle, operator = WRONG[kind]
    first, second, last = right_passes()
    graph, options = among_others(middle), {"ge.verify": "true", "ge.engine": "host"}
    right = compile(graph, options, passes=[first, second, last])
    assert right.facts["fusions"] == {"NegNeg": 1, "DropIdentity": 1, "SplitTanh": 1}

    with pytest.raises(VerificationError) as caught:
        compile(graph, options, passes=[first, second, named("Wrong", cls, stage), last])

    assert caught.value.pass_name == "Wrong"
    assert f"({operator})" in str(caught.value)
    replayed = ge(f"replay {caught.value.reproducer.name}")
    assert replayed.status == 1 and "Failed: pass 'Wrong'" in replayed.out


def test_a_pass_that_is_right_only_at_the_first_size_is_caught():
    graph = trace(lambda x: op.ReduceMeanD(x, axes=[1]), ("batch", "length"))
    wrong = named("Wrong", decomposition("ReduceMeanD", lambda a: op.ReduceSumD(a, axes=[1]) / 16))

    with pytest.raises(VerificationError, match=r"other seeded inputs \(.*length = "):
        compile(graph, {"ge.verify": "true"}, passes=[wrong])


def test_one_wrong_place_among_many_unreported_edits_is_named():
    def chain(x):
        for layer in range(6):
            slope = op.LeakyRelu(x, negative_slope=0.5 * (layer == 2), node_name=f"act{layer}")
            x = op.Sin(op.MatMul(slope, weights(4, 4, seed=layer)))
        return x

    def as_relu(graph, node):
        node.outputs[0].replace_uses(graph.add_node("Relu", node.inputs).outputs[0])

    with pytest.raises(VerificationError, match=r"before: 'act2' \(LeakyRelu\)\n"):
        compile(trace(chain, SHAPE), {"ge.verify": "true"}, passes=[edit("LeakyRelu", as_relu)])


@pytest.mark.parametrize("with_context", [False, True])
def test_a_pass_that_catches_every_exception_cannot_hide_its_wrong_rewrite(with_context):
    class Stubborn(FusionBasePass):
        def run(self, graph, context):
            for node in graph.ops:
                boundary = SubgraphBoundary()
                boundary.add_input(0, SubgraphInput([(node, 0)]))
                boundary.add_output(0, SubgraphOutput(node, 0))
                extras = {"context": context} if with_context else {}
                with contextlib.suppress(Exception):
                    SubgraphRewriter.replace(boundary, trace(lambda x: op.Sin(x), SHAPE), **extras)

    graph = trace(lambda x: op.Sin(op.Cos(op.Sin(x), node_name="cosine")), SHAPE)

    with pytest.raises(VerificationError, match=r"before: 'cosine' \(Cos\)\n"):
        compile(graph, {"ge.verify": "true"}, passes=[Stubborn])


def test_a_wrong_rewrite_among_reported_ones_is_named():
    class Reporting(FusionBasePass):
        def run(self, graph, context):
            for node in [node for node in graph.ops if node.type == "Muls"]:
                assert can_fuse([node]).ok
                node.outputs[0].replace_uses(node.inputs[0])
                report_fuse([node], [], context)
                graph.remove_node(node)

    def model(x):
        for name, factor in {"first": 1.0, "second": 0.99, "third": 1.0}.items():
            x = op.Sin(op.Muls(x, value=factor, node_name=name))
        return x

    with pytest.raises(VerificationError, match=r"before: 'second' \(Muls\)\n"):
        compile(trace(model, SHAPE), {"ge.verify": "true"}, passes=[Reporting])
