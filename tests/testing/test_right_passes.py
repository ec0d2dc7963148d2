"""No false alarms, and nothing called passed that was not checked."""

from pathlib import Path

import numpy as np
import pytest

from ge import ops
from ge.compiler import compile
from ge.es import GraphBuilder
from ge.es import all as op
from ge.graph import DataType, Tensor, TensorDesc
from ge.passes import FusionBasePass, can_fuse, report_fuse
from ge.testing import VerificationError, apply_passes, trace
from tests.testing.building import bypass, constant, decomposition, edit, named, rule, weights

CASES = sorted((Path(__file__).parents[1] / "data" / "onnx-cases").glob("*/model.onnx"))
VERIFY = {"ge.verify": "true"}


def notes(graph, *passes, **options):
    passes = [named(f"Pass{number}", cls) for number, cls in enumerate(passes)]
    return "\n".join(compile(graph, VERIFY | options, passes=passes).facts["notes"])


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.parent.name)
def test_the_edge_cases_verify_in_full(path):
    summary = "\n".join(compile(path, VERIFY).facts["notes"])

    assert "outputs match" in summary and "nchecked" not in summary


REORDERINGS = {
    "association": (lambda a, b, c: (a + b) + c, lambda a, b, c: a + (b + c)),
    "distribution": (lambda a, b, c: a * b + a * c, lambda a, b, c: a * (b + c)),
    "division": (lambda a, b, c: (a + b) / c, lambda a, b, c: a / c + b / c),
    "reciprocal": (lambda a, b: a / b, lambda a, b: a * op.Reciprocal(b)),
    "cancellation": (lambda a: (a + 4096.0) - 4096.0, lambda a: a + (a * 0 + 4096.0 - 4096.0)),
    "products": (
        lambda a, b, c: op.MatMul(op.MatMul(a, b), c),
        lambda a, b, c: op.MatMul(a, op.MatMul(b, c)),
    ),
    "exponentials": (lambda a, b: op.Exp(a) * op.Exp(b), lambda a, b: op.Exp(a + b)),
    "before_a_step": (lambda a: op.Floor(a / 0.003), lambda a: op.Floor(a * (1 / 0.003))),
    "sums": (
        lambda a, b: op.ReduceSumD(a - b, axes=[0, 1]),
        lambda a, b: op.ReduceSumD(a, axes=[0, 1]) - op.ReduceSumD(b, axes=[0, 1]),
    ),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
@pytest.mark.parametrize("size", [1, 8, 200])
@pytest.mark.parametrize("kind", REORDERINGS)
def test_reordered_arithmetic_passes(kind, size, dtype):
    find, put = REORDERINGS[kind]
    graph = trace(find, *[np.zeros((size, size), dtype)] * find.__code__.co_argcount)

    result = apply_passes(graph, named("Reorder", rule(find, put)))

    assert result.rewrites["Reorder"] == 1
    if (kind, dtype) == ("sums", np.float16) and size > 1:  # each sum alone may pass 65504
        with pytest.raises(AssertionError, match="values of magnitude"):
            result.assert_equivalent()
    else:
        result.assert_equivalent()


def test_a_pass_may_rely_on_a_producer():
    after_relu = rule(op_abs, lambda a: a, when=lambda match: match.inputs[0].node.type == "Relu")

    assert "Verified 1 of 1" in notes(trace(lambda x: op.Abs(op.Relu(x)), (4, 4)), after_relu)


def op_abs(a):
    return op.Abs(a)


def test_a_pass_may_rely_on_a_consumer():
    def drop_before_argmax(graph, node):
        if all(user.type == "ArgMaxD" for user, _ in node.outputs[0].uses):
            bypass(graph, node)

    graph = trace(lambda x: op.ArgMaxD(op.Muls(x, value=2.0), dimension=1), (4, 4))

    assert "Verified 1 of 1" in notes(graph, edit("Muls", drop_before_argmax))


def test_edits_far_apart_may_make_up_for_each_other():
    def move_scale(graph, node):
        holder = graph.find_node_by_name("first").inputs[1].node
        holder.set_attr("value", Tensor.from_numpy(holder.outputs[0].constant * 3))
        bypass(graph, node)

    def model(x):
        x = op.Relu(op.MatMul(x, weights(4, 4), node_name="first"))
        return op.Muls(op.Neg(op.TransposeD(x, perm=[1, 0])), value=3.0)

    assert "Verified 1 of 1" in notes(trace(model, (4, 4)), edit("Muls", move_scale))


@pytest.mark.parametrize("steps", [1, 2])
def test_a_later_step_of_a_pass_may_mend_an_earlier_one(steps):
    class DropTransposes(FusionBasePass):
        def run(self, graph, context):
            for node in [node for node in graph.ops if node.type == "TransposeD"][:steps]:
                assert can_fuse([node]).ok
                node.outputs[0].replace_uses(node.inputs[0])
                report_fuse([node], [], context)
                graph.remove_node(node)

    def model(x):
        inner = op.Sin(op.Relu(op.TransposeD(op.Cos(x), perm=[1, 2, 0])))
        return op.Tanh(op.TransposeD(inner, perm=[2, 0, 1]))

    if steps == 2:
        assert "Verified 2 of 2" in notes(trace(model, (2, 3, 4)), DropTransposes)
    else:
        with pytest.raises(VerificationError, match="TransposeD"):
            notes(trace(model, (2, 3, 4)), DropTransposes)


def test_a_declared_tolerance_is_honoured_and_no_more():
    graph = trace(op_abs, (4, 4))
    rough = decomposition("Abs", lambda a: op.Abs(a) * 1.01)

    assert "outputs match" in notes(graph, type("Rough", (rough,), {"tolerance": 0.02}))
    with pytest.raises(VerificationError):
        compile(graph, VERIFY, passes=[named("P", type("P", (rough,), {"tolerance": 0.005}))])


def noise(x):
    return op.RandomStandardNormal(constant(x, [4, 4]), dtype=DataType.DT_FLOAT)


def test_random_operators_are_unchecked_and_what_follows_them_is_checked():
    graph = trace(lambda x: [op.Abs(x + noise(x)), op.Sin(x)], (4, 4))
    reseed = edit("RandomStandardNormal", lambda graph, node: node.set_attr("seed", 3))

    summary = notes(graph, reseed, decomposition("Abs", lambda a: op.Maximum(a, op.Neg(a))))

    assert "Verified 1 of 2 rewrites" in summary
    assert summary.count("is random") == 2 and "other outputs match" in summary


@pytest.mark.parametrize("is_random", [False, True])
def test_a_plugins_impure_operator_is_unchecked_only_if_it_really_varies(is_random, monkeypatch):
    rng, declared = np.random.default_rng(0), ops.lookup("Sin")
    monkeypatch.setattr(declared, "pure", False)

    def reference(self, x):
        return np.sin(x) + rng.random() * is_random

    monkeypatch.setattr(declared, "reference", reference)
    odd = decomposition("Sin", lambda a: op.Neg(op.Sin(op.Neg(a))))

    summary = notes(trace(lambda x: op.Sin(x), (4, 4)), odd, **{"ge.engine": "host"})

    assert ("is random" in summary, "Verified 1 of 1" in summary) == (is_random, not is_random)


def test_a_decoders_sizes_are_chosen_so_that_it_runs():
    def attend(past, new, mask):
        positions = op.Range(0, op.Size(op.ConcatD([past, new], concat_dim=0, N=2)), 1)
        return op.Abs(op.GatherV2(mask, positions, 0))

    graph = trace(attend, ("past",), ("new",), ("total",))

    assert "nchecked" not in notes(graph, decomposition("Abs", lambda a: op.Maximum(a, op.Neg(a))))


def test_a_decoder_with_ranges_runs_though_each_cache_has_a_size_of_its_own():
    def attend(keys, values, new, mask):
        joined = [op.ConcatD([past, new], concat_dim=1, N=2) for past in (keys, values)]
        positions = op.Range(0, op.GatherV2(op.Shape(joined[0]), 1, 0), 1)
        return op.GatherV2(mask, positions, 1) + joined[0] + joined[1]

    graph = trace(attend, (1, "past"), (1, "past"), (1, "length"), (1, "total"))
    ranges = "keys:1,0~512;values:1,0~512;new:1,1~512;mask:1,1~1024"

    assert "outputs match" in notes(graph, **{"ge.inputShape": ranges})


def test_an_operator_without_a_kernel_is_unchecked():
    graph = trace(lambda x: op.HcomAllReduce(x, reduction="sum", group="world"), (4, 4))

    summary = notes(graph, edit("HcomAllReduce", bypass))

    assert "Verified 0 of 1" in summary and "match" not in summary
    with pytest.raises(AssertionError, match="not all could be checked"):
        apply_passes(graph, edit("HcomAllReduce", bypass)).assert_equivalent()


def test_nothing_but_nan_is_no_evidence():
    graph = trace(lambda x: op.Sqrt(-1 - op.Exp(x)), (4, 4))
    halved = rule(lambda a: op.Sqrt(-1 - op.Exp(a)), lambda a: op.Log(-2 - op.Exp(a)))

    assert notes(graph, halved).count("only NaN") == 2


def test_a_change_of_the_inputs_is_unchecked():
    def widen(graph, node):
        node.update_output_desc(0, TensorDesc([2, 8], data_type=DataType.DT_FLOAT))

    summary = notes(trace(op_abs, (4, 4)), edit("Data", widen))

    assert "changed the model's inputs" in summary and "match" not in summary


def test_verification_leaves_variables_untouched():
    builder = GraphBuilder("counter")
    x = builder.create_input(0, shape=[2])
    total = builder.create_variable(0, "total").set_shape([2])
    graph = builder.build_and_reset([op.Assign(total, total + x)])

    model = compile(graph, VERIFY)

    assert "outputs match" in model.facts["notes"][-1]
    np.testing.assert_array_equal(model.run([np.float32([1, 2])])[0], [1, 2])
