"""Rewrites that are wrong only at a boundary are refused, and their right neighbours are not."""

import numpy as np
import pytest

from ge.compiler import compile
from ge.es import all as op
from ge.graph import DataType, TensorType, dims
from ge.testing import VerificationError, trace
from tests.testing.building import constant, named, rule, weights

VERIFY = {"ge.verify": "true", "ge.engine": "host"}
ROWS, SIZED = ("b", 8), ("b", "s")
HALF, BYTES = np.ones((4, 64), np.float16), np.ones((4, 8), np.int8)
INTS, BOOLS = np.ones((4, 8), np.int64), np.ones((4, 8), bool)
F16, F32, I8, I32 = DataType.DT_FLOAT16, DataType.DT_FLOAT, DataType.DT_INT8, DataType.DT_INT32


def cast(x, to):
    return op.Cast(x, dst_type=to)


def total(x, axis=-1):
    return op.ReduceSumD(x, axes=[axis], keep_dims=True)


def mean(x):
    return op.ReduceMeanD(x, axes=[-1], keep_dims=True)


def peak(x):
    return op.ReduceMaxD(x, axes=[-1], keep_dims=True)


def norm(x, epsilon=1e-6):
    return x * op.Rsqrt(mean(x * x) + epsilon)


def naive_softmax(x):
    e = op.Exp(x)
    return e / total(e)


def columns(x, begin, end):
    return op.StridedSliceV2(x, [begin], [end], [1], [1])


def guarded(p):
    return op.SelectV2(op.IsNan(p), 0.0, p)


def softplus(x):
    return op.Log(op.Exp(x) + 1.0)


def tanh_by_exp(x):
    e = op.Exp(x * 2.0)
    return (e - 1.0) / (e + 1.0)


def widened_average(a, b):
    return cast(op.FloorDiv(cast(a, I32) + cast(b, I32), 2), I8)


def keep(mask, x, filler):
    return op.SelectV2(mask, x, filler)


def count(mask):
    return total(cast(mask, F32))


def same(x):
    return x


# The old side, the new side, the model's inputs, and perhaps --input_shape.
WRONG = {
    "wide_clip": (lambda x: op.ClipByValue(x, -5e3, 5e3), same, [ROWS]),
    "clip_to_float16": (lambda x: op.Minimum(x, 65504.0), same, [ROWS]),
    "lower_bound_only": (
        lambda x: op.ClipByValue(x, -700.0, 700.0),
        lambda x: op.Minimum(x, 700.0),
        [ROWS],
    ),
    "moved_threshold": (lambda x: op.Minimum(x, 2500.0), lambda x: op.Minimum(x, 2510.0), [ROWS]),
    "new_clip": (lambda x: op.Relu(x), lambda x: op.ClipByValue(x, 0.0, 9e3), [ROWS]),
    "tie_at_a_constant": (
        lambda x: keep(op.Greater(x, 7.3), x, 0.0),
        lambda x: keep(op.GreaterEqual(x, 7.3), x, 0.0),
        [ROWS],
    ),
    "one_special_value": (lambda x: keep(op.NotEqual(x, -999.0), x, 0.0), same, [ROWS]),
    "ignored_label": (lambda x: keep(op.NotEqual(x, -777), x, 0), same, [INTS]),
    "tiny_floor": (
        lambda x: op.Log(op.Maximum(op.Abs(x), 1e-12)),
        lambda x: op.Log(op.Abs(x)),
        [ROWS],
    ),
    "dropped_epsilon": (lambda x: norm(x, 1e-12), lambda x: x * op.Rsqrt(mean(x * x)), [ROWS]),
    "other_epsilon": (lambda x: norm(x, 1e-12), lambda x: norm(x, 1e-10), [ROWS]),
    "softmax_without_its_maximum": (lambda x: op.SoftmaxV2(x), lambda x: naive_softmax(x), [ROWS]),
    "log_of_softmax": (lambda x: op.LogSoftmaxV2(x), lambda x: op.Log(op.SoftmaxV2(x)), [ROWS]),
    "softplus_by_exp": (lambda x: op.Softplus(x), softplus, [ROWS]),
    "tanh_by_exp": (lambda x: op.Tanh(x), tanh_by_exp, [ROWS]),
    "sigmoid_by_exp": (lambda x: op.Sigmoid(x), lambda x: op.Exp(x) / (op.Exp(x) + 1.0), [ROWS]),
    "split_exp": (lambda a, b: op.Exp(a - b), lambda a, b: op.Exp(a) / op.Exp(b), [ROWS, ROWS]),
    "dropped_upcast": (lambda x: cast(norm(cast(x, F32)), F16), lambda x: norm(x), [HALF]),
    "scale_after_the_product": (
        lambda a, b: (a / 64.0) * b,
        lambda a, b: (a * b) / 64.0,
        [HALF, HALF],
    ),
    "dropped_wrap": (lambda x: cast(cast(x, I32), DataType.DT_INT64), same, [INTS]),
    "narrow_average": (widened_average, lambda a, b: op.FloorDiv(a + b, 2), [BYTES, BYTES]),
    "integers_through_float": (
        lambda x: x + 1,
        lambda x: cast(cast(x, F32) + 1.0, DataType.DT_INT64),
        [INTS],
    ),
    "dropped_nan_guard": (guarded, same, [ROWS]),
    "guard_of_an_added_mask": (
        lambda x, m: guarded(op.SoftmaxV2(x + m)),
        lambda x, m: op.SoftmaxV2(x + m),
        [ROWS, ROWS],
    ),
    "infinite_filler": (
        lambda m, x: op.SoftmaxV2(keep(m, x, -1e9)),
        lambda m, x: op.SoftmaxV2(keep(m, x, -np.inf)),
        [BOOLS, (4, 8)],
    ),
    "filler_becomes_zero": (
        lambda m, x: keep(m, x, -np.inf),
        lambda m, x: keep(m, x, 0.0),
        [BOOLS, (4, 8)],
    ),
    "mean_over_no_tokens": (
        lambda m, x: x / op.Maximum(count(m), 1.0),
        lambda m, x: x / count(m),
        [np.ones((4, 64), bool), (4, 1)],
    ),
    "slice_within_the_range": (
        lambda x: total(columns(x, 0, 300)),
        lambda x: total(x),
        [SIZED],
        "x:1~8,1~4096",
    ),
    "slice_without_a_range": (lambda x: total(columns(x, 0, 2048)), lambda x: total(x), [SIZED]),
    "slice_from_the_end": (
        lambda x: total(columns(x, -500, 2**31 - 1)),
        lambda x: total(x),
        [SIZED],
    ),
    "window_off_by_one": (
        lambda x: total(columns(x, 0, 200)),
        lambda x: total(columns(x, 0, 201)),
        [SIZED],
    ),
    "new_limit": (lambda x: peak(x), lambda x: peak(columns(x, 0, 1000)), [SIZED], "x:1~2,1~1024"),
    "broadcast_of_one_row": (
        lambda a, b: total(a + b, 0),
        lambda a, b: total(a, 0) + total(b, 0),
        [("n", 4), ("m", 4)],
    ),
    "no_rows": (
        lambda x: total(x, 0),
        lambda x: op.ReduceMeanD(x, axes=[0], keep_dims=True) * total(op.OnesLike(x), 0),
        [ROWS],
    ),
}

RIGHT = {
    "stable_softmax": (naive_softmax, lambda x: op.SoftmaxV2(x), [ROWS]),
    "softmax_in_parts": (lambda x: op.SoftmaxV2(x), lambda x: naive_softmax(x - peak(x)), [ROWS]),
    "stable_softplus": (softplus, lambda x: op.Softplus(x), [ROWS]),
    "stable_tanh": (tanh_by_exp, lambda x: op.Tanh(x), [ROWS]),
    "stable_log_softmax": (lambda x: op.Log(op.SoftmaxV2(x)), lambda x: op.LogSoftmaxV2(x), [ROWS]),
    "harmless_overflow": (lambda x: op.Sigmoid(x), lambda x: 1.0 / (op.Exp(-x) + 1.0), [ROWS]),
    "tanh_by_sigmoid": (lambda x: op.Tanh(x), lambda x: op.Sigmoid(x * 2.0) * 2.0 - 1.0, [ROWS]),
    "added_upcast": (lambda x: norm(x), lambda x: cast(norm(cast(x, F32)), F16), [HALF]),
    "scale_before_the_product": (
        lambda a, b: (a * b) / 64.0,
        lambda a, b: (a / 64.0) * b,
        [HALF, HALF],
    ),
    "widened_average": (lambda a, b: op.FloorDiv(a + b, 2), widened_average, [BYTES, BYTES]),
    "wrapping_distribution": (lambda a, b: a * 3 + b * 3, lambda a, b: (a + b) * 3, [BYTES, BYTES]),
    "lossless_casts": (lambda x: cast(cast(x, I32), I8), same, [BYTES]),
    "added_nan_guard": (
        lambda x, m: op.SoftmaxV2(x + m),
        lambda x, m: guarded(op.SoftmaxV2(x + m)),
        [ROWS, ROWS],
    ),
    "inverted_mask": (
        lambda m, x: keep(m, x, -1e9),
        lambda m, x: keep(op.LogicalNot(m), -1e9, x),
        [BOOLS, (4, 8)],
    ),
    "clip_in_parts": (
        lambda x: op.ClipByValue(x, -50.0, 50.0),
        lambda x: op.Minimum(op.Maximum(x, -50.0), 50.0),
        [ROWS],
    ),
    "relu6": (lambda x: op.Minimum(op.Relu(x), 6.0), lambda x: op.Relu6(x), [ROWS]),
    "either_side_of_a_tie": (
        lambda x: keep(op.Greater(x, 7.3), 7.3, x),
        lambda x: op.Minimum(x, 7.3),
        [ROWS],
    ),
    "norm_by_division": (
        lambda x: norm(x),
        lambda x: x / op.Sqrt(mean(op.Square(x)) + 1e-6),
        [SIZED],
    ),
    "folded_scales": (lambda x: x * 0.3 * 7.0, lambda x: x * 2.1, [SIZED]),
    "folded_shifts": (lambda x: (x + 0.1) + 0.2, lambda x: x + 0.3, [SIZED]),
    "variance_by_moments": (
        lambda x: mean(op.Square(x - mean(x))),
        lambda x: mean(x * x) - op.Square(mean(x)),
        [ROWS],
    ),
    "slice_past_the_range": (
        lambda x: total(columns(x, 0, 64)),
        lambda x: total(x),
        [SIZED],
        "x:1~8,1~64",
    ),
    "slices_merged": (
        lambda x: columns(columns(x, 0, 90), 0, 70),
        lambda x: columns(x, 0, 70),
        [SIZED],
    ),
    "sizes_that_are_equal": (
        lambda a, b: total(a + b, 0),
        lambda a, b: total(a, 0) + total(b, 0),
        [("n", 4), ("n", 4)],
    ),
    "never_empty": (*WRONG["no_rows"][:3], "x:1~9,8"),
}


def verified(old, new, inputs, shapes=None):
    """Compiles a model of `old`, beside a right pass that also rewrites it."""
    graph = trace(lambda *x: op.Identity(old(*x)), *inputs)
    bystander = named("Bystander", rule(lambda a: op.Identity(a), same))
    options = VERIFY | (
        {"ge.inputShape": shapes.replace("x", graph.inputs[0].node.name)} if shapes else {}
    )
    model = compile(graph, options, passes=[named("Planted", rule(old, new)), bystander])
    assert model.facts["fusions"]["Planted"] == 1
    return "\n".join(model.facts["notes"])


@pytest.mark.parametrize("kind", WRONG)
def test_a_rewrite_that_is_wrong_at_a_boundary_is_blamed(kind):
    with pytest.raises(VerificationError, match="changed the results") as caught:
        verified(*WRONG[kind])

    assert caught.value.pass_name == "Planted"


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_rewrite_raises_no_alarm(kind):
    assert "nchecked" not in verified(*RIGHT[kind])


def test_the_summary_says_what_was_covered_and_what_was_not():
    old, new, _ = RIGHT["slices_merged"]

    summary = verified(old, new, [SIZED], "x:-1,2~50000000")

    assert "lengths at constants" in summary and "magnitudes that overflow" in summary
    assert "Not covered: " in summary and "= 50000000, in large rewrites" in summary
    assert "which has no range" in summary


def test_a_length_that_the_model_cannot_take_raises_no_alarm():
    def model(x):
        positions = op.Range(0, op.GatherV2(op.Shape(x), 1, 0), 1)
        return total(columns(x, 0, 40)), op.GatherV2(constant(x, weights(40)), positions, 0)

    drop = named("Drop", rule(lambda x: total(columns(x, 0, 40)), lambda x: total(x)))

    assert compile(trace(model, SIZED), VERIFY, passes=[drop]).facts["fusions"] == {"Drop": 1}


def test_a_mask_of_the_model_is_padded_on_the_left():
    def first_is_real(mask):
        return op.Abs(columns(mask, 0, 1))

    graph = trace(lambda attention_mask: first_is_real(attention_mask), INTS)
    graph.inputs[0].type = TensorType(INTS.dtype, (dims.symbol("b"), 8))
    wrong = named("Wrong", rule(first_is_real, lambda m: op.OnesLike(columns(m, 0, 1))))

    with pytest.raises(VerificationError, match="masks padded on the left"):
        compile(graph, VERIFY, passes=[wrong])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("body", [lambda x: (x + 2048.0) - 2048.0, lambda x: norm(x * 300.0)])
def test_the_excess_precision_of_an_engine_raises_no_alarm(body, dtype):
    graph = trace(lambda x: body(cast(x, F16)), np.ones((4, 64), dtype))

    assert "outputs match" in compile(graph, {"ge.verify": "true"}, passes=[]).facts["notes"][-1]
