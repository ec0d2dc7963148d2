"""Rewrites that ordinary inputs cannot tell apart: indexes, ties, long axes, loops and weights."""

import numpy as np
import pytest

from ge.compiler import compile
from ge.es import all as op
from ge.graph import DataType, Tensor
from ge.testing import VerificationError, trace
from tests.testing.building import bypass, constant, edit, named, rule, weights
from tests.testing.test_boundaries import (
    BOOLS,
    BYTES,
    F16,
    F32,
    I8,
    INTS,
    ROWS,
    SIZED,
    VERIFY,
    cast,
    columns,
    keep,
    mean,
    norm,
    peak,
    same,
    total,
    verified,
)

I64, F64, BF16 = DataType.DT_INT64, DataType.DT_DOUBLE, DataType.DT_BF16
LARGE, IMAGE, HEADS = (1, 32, 112, 112), (1, 2, "h", "w"), (1, 4, "n", 8)
FLAG, COUNT, IDS = np.array(True), np.array(1, np.int32), np.ones(3, np.int64)
TABLE = weights(500, 4)


def rows(table, ids):
    return op.GatherV2(constant(ids, table), ids, 0, negative_index_support=True)


def look_up(ids):
    return rows(TABLE, ids)


def changed(array, place):
    array = array.copy()
    array[place] += 1
    return array


def positions(x, axis=1):
    return op.Range(0, op.GatherV2(op.Shape(x, dtype=I64), axis, 0), 1)


def attend(q, k, v, window=None):
    scores = op.BatchMatMulV2(q, k, adj_x2=True)
    if window is not None:
        steps = positions(q, 2)
        scores = keep(op.Less(op.Unsqueeze(steps, axes=[1]) - steps, window), scores, -np.inf)
    return op.BatchMatMulV2(op.SoftmaxV2(scores), v)


def centred(x):
    d = x - mean(x)
    return d / op.Sqrt(mean(d * d) + 1e-5)


def by_moments(x):
    return (x - mean(x)) / op.Sqrt(mean(x * x) - op.Square(mean(x)) + 1e-5)


def pool(x, **settings):
    return op.AvgPoolV2(x, ksize=[1, 1, 3, 3], strides=[1, 1, 2, 2], **settings)


def area(x):
    return op.ReduceSumD(x, axes=[2, 3])


def scatter(x, ids, reduction):
    return op.ScatterElements(op.ZerosLike(x), ids, x, axis=1, reduction=reduction)


def last_maximum(x):
    return 7 - op.ArgMaxD(op.ReverseV2(x, [1]), dimension=1)


def quantised(x):
    return cast(op.ClipByValue(x, -128.0, 127.0), I8)


def soft_cap(x):
    return op.Tanh(x / 5e4) * 5e4


WRONG = {
    # Thresholds
    "threshold_behind_a_scale": (
        lambda x: op.Minimum(x * 0.001, 50.0),
        lambda x: x * 0.001,
        [ROWS],
    ),
    "threshold_behind_a_shift": (
        lambda x: keep(op.Greater(x - 3.0, 4.0), x, 0.0),
        lambda x: keep(op.GreaterEqual(x - 3.0, 4.0), x, 0.0),
        [ROWS],
    ),
    "threshold_on_a_root": (
        lambda x: op.Minimum(op.Sqrt(op.Abs(x)), 900.0),
        lambda x: op.Sqrt(op.Abs(x)),
        [ROWS],
    ),
    "threshold_in_a_large_tensor": (
        lambda x: op.Maximum(op.Minimum(op.Relu(x) * 2.0 + 1.0, 7e3), 0.5),
        lambda x: op.Relu(x) * 2.0 + 1.0,
        [LARGE],
    ),
    "dropped_soft_cap": (soft_cap, same, [ROWS]),
    "narrow_dead_zone": (
        lambda x: keep(op.Less(op.Abs(x), 1e-7), 0.0, op.Sign(x)),
        lambda x: op.Sign(x),
        [ROWS],
    ),
    "linear_near_zero": (lambda x: op.Sin(x * 1e-6), lambda x: x * 1e-6, [ROWS]),
    "mean_by_a_float16_sum": (mean, lambda x: total(x) / 64.0, [np.ones((4, 64), np.float16)]),
    # Epsilons
    "epsilon_outside_the_root": (
        lambda x: norm(x, 1e-12),
        lambda x: x / (op.Sqrt(mean(x * x)) + 1e-12),
        [ROWS],
    ),
    "epsilon_as_a_floor": (
        lambda x: x / (op.Sqrt(total(x * x)) + 1e-9),
        lambda x: x / op.Maximum(op.Sqrt(total(x * x)), 1e-9),
        [ROWS],
    ),
    "epsilon_before_a_scale": (lambda x: norm(x * 1e3, 1e-12), lambda x: norm(x, 1e-12), [ROWS]),
    "epsilon_of_a_divisor": (
        lambda a, b: a / (op.Abs(b) + 1e-10),
        lambda a, b: a / (op.Abs(b) + 1e-11),
        [ROWS, ROWS],
    ),
    "variance_in_one_pass": (centred, by_moments, [ROWS]),
    # Rounding
    "halves_round_up": (lambda x: op.Round(x), lambda x: op.Floor(x + 0.5), [LARGE]),
    "halves_round_up_after_a_scale": (
        lambda x: op.Round(x * 8.0) / 8.0,
        lambda x: op.Floor(x * 8.0 + 0.5) / 8.0,
        [ROWS],
    ),
    "halves_round_up_after_any_scale": (
        lambda x: quantised(op.Round(x / 0.05)),
        lambda x: quantised(op.Floor(x / 0.05 + 0.5)),
        [ROWS],
    ),
    "ceiling_of_a_whole_number": (
        lambda x: op.Ceil(x / 4.0),
        lambda x: op.Floor(x / 4.0) + 1.0,
        [ROWS],
    ),
    "floor_by_a_cast": (lambda x: op.Floor(x), lambda x: cast(cast(x, I64), F32), [ROWS]),
    "truncation_by_a_narrow_cast": (
        lambda x: op.Trunc(x),
        lambda x: cast(cast(x, DataType.DT_INT16), F32),
        [ROWS],
    ),
    "last_of_equal_maxima": (
        lambda x: op.ArgMaxD(op.Abs(x), dimension=1),
        lambda x: last_maximum(op.Abs(x)),
        [ROWS],
    ),
    "through_bfloat16": (lambda x: op.Sin(x), lambda x: cast(cast(op.Sin(x), BF16), F32), [ROWS]),
    # Zeros, NaN and infinities
    "sign_of_zero": (
        lambda x: op.Sign(x),
        lambda x: keep(op.Less(x, 0.0), -op.OnesLike(x), 1.0),
        [LARGE],
    ),
    "negative_zero": (lambda a: op.Atan2(-a, -1.0), lambda a: op.Atan2(0.0 - a, -1.0), [ROWS]),
    "select_as_a_product": (
        lambda m, x: keep(m, x, 0.0),
        lambda m, x: x * cast(m, F32),
        [BOOLS, (4, 8)],
    ),
    "guarded_division": (
        lambda a, b: keep(op.Equal(b, 0.0), 0.0, a / b),
        lambda a, b: a / b * cast(op.NotEqual(b, 0.0), F32),
        [ROWS, ROWS],
    ),
    "nan_guard_of_a_sum": (
        lambda a, b: keep(op.IsFinite(a + b), a + b, 0.0),
        lambda a, b: a + b,
        [ROWS, ROWS],
    ),
    "nan_guard_by_equality": (lambda x: keep(op.Equal(x, x), x, 0.0), same, [ROWS]),
    "cube_by_logarithm": (lambda x: x**3.0, lambda x: op.Exp(op.Log(x) * 3.0), [ROWS]),
    # Integers
    "remainder_of_a_negative": (lambda x: op.FloorMod(x, 7), lambda x: op.Mod(x, 7), [INTS]),
    "integers_through_float64": (lambda x: x + 1, lambda x: cast(cast(x, F64) + 1.0, I64), [INTS]),
    "comparison_by_a_difference": (
        lambda a, b: op.Greater(a, b),
        lambda a, b: op.Greater(a - b, 0),
        [np.ones((4, 8), np.int32)] * 2,
    ),
    "least_integer": (
        lambda x: op.Abs(cast(x, I64)),
        lambda x: cast(op.Abs(x), I64),
        [BYTES],
    ),
    "count_in_a_byte": (
        lambda x: total(cast(op.Greater(x, 0.0), I64)),
        lambda x: cast(total(cast(op.Greater(x, 0.0), I8)), I64),
        [SIZED],
    ),
    # Indexes
    "negative_index": (look_up, lambda ids: look_up(op.Maximum(ids, 0)), [IDS]),
    "dropped_wrap_of_an_index": (
        lambda ids: look_up(op.FloorMod(ids, 500)),
        look_up,
        [IDS],
    ),
    "dropped_clamp_of_an_index": (lambda ids: look_up(op.Minimum(ids, 499)), look_up, [IDS]),
    "table_without_its_last_row": (look_up, lambda ids: rows(TABLE[:499], ids), [IDS]),
    "one_row_of_a_table": (look_up, lambda ids: rows(changed(TABLE, (321, 2)), ids), [IDS]),
    "padding_index": (
        lambda ids: look_up(ids) * op.Unsqueeze(cast(op.NotEqual(ids, 77), F32), axes=[1]),
        look_up,
        [IDS],
    ),
    "repeated_indexes": (
        lambda x, ids: scatter(x, op.ArgMaxD(ids, dimension=2), "add"),
        lambda x, ids: scatter(x, op.ArgMaxD(ids, dimension=2), "none"),
        [(1, 2), (1, 2, 2)],
    ),
    # Lengths
    "dropped_window": (
        lambda q, k, v: attend(q, k, v, 1024),
        lambda q, k, v: attend(q, k, v),
        [HEADS] * 3,
    ),
    "table_of_positions": (
        lambda x: x + op.Sin(cast(positions(x), F32)),
        lambda x: x + rows(np.sin(np.arange(2048, dtype=np.float32)), positions(x)),
        [SIZED],
    ),
    "positions_in_float16": (
        lambda x: x + op.Sin(cast(positions(x), F32)),
        lambda x: x + op.Sin(cast(cast(positions(x), F16), F32)),
        [SIZED],
    ),
    "dropped_ceil_mode": (
        lambda x: area(pool(x, ceil_mode=True)),
        lambda x: area(pool(x)),
        [IMAGE],
    ),
    "padding_in_the_average": (
        lambda x: pool(x, pads=[1] * 4),
        lambda x: pool(x, pads=[1] * 4, exclusive=False),
        [IMAGE],
    ),
    "only_the_first_row": (
        lambda x: x - peak(x),
        lambda x: x - op.StridedSliceV2(peak(x), [0], [1], [0], [1]),
        [ROWS],
    ),
    "window_in_a_wide_tensor": (
        lambda x: total(columns(op.Tanh(x), 0, 3000), 1),
        lambda x: total(op.Tanh(x), 1),
        [("b", "s", 2048)],
    ),
}

RIGHT = {
    "scale_out_of_a_threshold": (
        lambda x: op.Minimum(x * 0.001, 50.0),
        lambda x: op.Minimum(x, 5e4) * 0.001,
        [ROWS],
    ),
    "shift_out_of_a_comparison": (
        lambda x: keep(op.Greater(x - 3.0, 4.0), x, 0.0),
        lambda x: keep(op.Greater(x, 7.0), x, 0.0),
        [ROWS],
    ),
    "inexact_scale_out_of_a_comparison": (
        lambda x: keep(op.Greater(x * 0.3, 0.9), x, 0.0),
        lambda x: keep(op.Greater(x, 3.0), x, 0.0),
        [ROWS],
    ),
    "soft_cap_by_a_product": (soft_cap, lambda x: op.Tanh(x * 2e-5) * 5e4, [ROWS]),
    "scale_into_the_epsilon": (lambda x: norm(x * 1e3, 1e-6), lambda x: norm(x, 1e-12), [ROWS]),
    "variance_in_two_passes": (by_moments, centred, [ROWS]),
    "centred_by_a_product": (centred, lambda x: norm(x - mean(x), 1e-5), [ROWS]),
    "rint": (lambda x: op.Round(x * 8.0), lambda x: op.Rint(x / 0.125), [ROWS]),
    "quantised_by_a_reciprocal": (
        lambda x: op.Round(x / 0.1),
        lambda x: op.Round(x * 10.0),
        [ROWS],
    ),
    "thirds_by_a_reciprocal": (
        lambda x: op.Floor(x / 3.0),
        lambda x: op.Floor(x * (1 / 3)),
        [ROWS],
    ),
    "ceiling_by_floor": (lambda x: op.Ceil(x), lambda x: -op.Floor(-x), [ROWS]),
    "maximum_before_a_rising_function": (
        lambda x: peak(op.Tanh(x)),
        lambda x: op.Tanh(peak(x)),
        [ROWS],
    ),
    "argmax_without_a_scale": (
        lambda x: op.ArgMaxD(x * 0.3, dimension=1),
        lambda x: op.ArgMaxD(x, dimension=1),
        [ROWS],
    ),
    "argmax_without_a_softmax": (
        lambda x: op.ArgMaxD(op.SoftmaxV2(x), dimension=1),
        lambda x: op.ArgMaxD(x, dimension=1),
        [ROWS],
    ),
    "subtraction_from_zero": (lambda x: 0.0 - x, lambda x: -x, [ROWS]),
    "product_as_a_select": (
        lambda m, x: x * cast(m, F32),
        lambda m, x: keep(m, x, 0.0),
        [BOOLS, (4, 8)],
    ),
    "relu_by_a_select": (lambda x: keep(op.Greater(x, 0.0), x, 0.0), lambda x: op.Relu(x), [ROWS]),
    "relu_by_abs": (lambda x: op.Relu(x), lambda x: (x + op.Abs(x)) * 0.5, [ROWS]),
    "cube_by_products": (lambda x: x**3.0, lambda x: x * x * x, [ROWS]),
    "log1p": (lambda x: op.Log1p(op.Abs(x)), lambda x: op.Log(op.Abs(x) + 1.0), [ROWS]),
    "shift_for_a_division": (lambda x: op.FloorDiv(x, 4), lambda x: op.RightShift(x, 2), [INTS]),
    "scale_into_a_table": (lambda ids: look_up(ids) * 3.0, lambda ids: rows(TABLE * 3, ids), [IDS]),
    "product_into_a_table": (
        lambda ids: op.MatMul(look_up(ids), weights(4, 6)),
        lambda ids: rows(TABLE @ weights(4, 6), ids),
        [IDS],
    ),
    "needless_wrap_of_an_index": (
        look_up,
        lambda ids: look_up(keep(op.Less(ids, 0), ids + 500, ids)),
        [IDS],
    ),
    "window_past_the_range": (*WRONG["dropped_window"][:3], "x:1,4,1~64,8"),
    "table_as_long_as_the_range": (*WRONG["table_of_positions"][:3], "x:1~4,1~2048"),
    "float16_positions_within_the_range": (*WRONG["positions_in_float16"][:3], "x:1~4,1~2048"),
}


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_rewrite_is_blamed(kind):
    with pytest.raises(VerificationError, match="changed the results") as caught:
        verified(*WRONG[kind])

    assert caught.value.pass_name == "Planted"


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_rewrite_raises_no_alarm(kind):
    assert "nchecked" not in verified(*RIGHT[kind])


def inline(subgraph):
    """Replaces a node by one of its subgraphs."""

    def change(graph, node):
        _, results = graph.inline(node.subgraphs[subgraph], node.inputs[1:], "inlined/")
        node.outputs[0].replace_uses(results[0])
        graph.remove_node(node)

    return change


def branching(x, flag):
    shape = tuple(x.value.shape)
    return op.If(
        flag, [x], 1, trace(lambda y: op.Sin(y), shape), trace(lambda y: op.Cos(y), shape)
    )[0]


def summing(x, turns=None):
    body = trace(lambda i, y: y + op.GatherV2(constant(y, weights(9, 4)), i, 0), COUNT, (4,))
    start, limit, delta = (constant(x, np.int32(n)) for n in (0, 5, 1))
    return op.For(start, limit if turns is None else turns, delta, [x], 1, body)[0]


def halving(x):
    goes_on = trace(lambda y: op.Greater(op.ReduceMaxD(op.Abs(y), axes=[0]), 9.0), (4,))
    return op.While([x], 1, goes_on, trace(lambda y: y * 0.5, (4,)))[0]


def set_operand(port, array):
    return lambda graph, node: node.set_input(port, graph.add_constant(array))


def drop_bias(graph, node):
    node.outputs[0].replace_uses(graph.add_node("MatMul", node.inputs[:2]).outputs[0])
    graph.remove_node(node)


def swap_results(graph, node):
    first, second = (list(value.uses) for value in node.outputs)
    for uses, value in (first, node.outputs[1]), (second, node.outputs[0]):
        for user, port in uses:
            user.set_input(port, value)


def edit_weights(port, change):
    def apply(graph, node):
        holder = node.inputs[port]
        holder.node.set_attr("value", Tensor.from_numpy(change(holder.constant)))

    return apply


def halves(x):
    low, high = op.SplitD(x, 2, split_dim=1, num_split=2)
    return op.Sin(low) - high


def two_tables(ids):
    return look_up(ids) + rows(weights(500, 4, seed=1), ids)


def second_table(table):
    return table.copy() if table[0, 0] == TABLE[0, 0] else changed(table, (123, 0))


def wide_product(x):
    return op.MatMul(x, weights(512, 512), weights(512) / 50)


# The operator that is edited, the edit, the model and its inputs.
WRONG_EDITS = {
    "always_then": ("If", inline(0), branching, [(200, 200), FLAG]),
    "always_else": ("If", inline(1), branching, [(200, 200), FLAG]),
    "always_the_first_turn": ("GatherV2", set_operand(1, np.int32(0)), summing, [(4,)]),
    "always_one_turn": ("For", set_operand(1, np.int32(1)), summing, [(4,), COUNT]),
    "loop_that_seldom_turns": ("While", bypass, halving, [(4,)]),
    "dropped_bias": ("MatMul", drop_bias, wide_product, [(2, 512)]),
    "swapped_results": ("SplitD", swap_results, halves, [ROWS]),
    "one_weight": (
        "MatMul",
        edit_weights(1, lambda w: changed(w, (300, 7))),
        wide_product,
        [(2, 512)],
    ),
    "weights_in_float16": (
        "MatMul",
        edit_weights(1, lambda w: w.astype(np.float16).astype(np.float32)),
        wide_product,
        [(2, 512)],
    ),
    "one_row_of_the_second_table": ("GatherV2", edit_weights(0, second_table), two_tables, [IDS]),
}


@pytest.mark.parametrize("kind", WRONG_EDITS)
def test_a_wrong_edit_is_blamed(kind):
    op_type, change, model, inputs = WRONG_EDITS[kind]

    with pytest.raises(VerificationError, match="changed the results") as caught:
        compile(trace(model, *inputs), VERIFY, passes=[named("Planted", edit(op_type, change))])

    assert caught.value.pass_name == "Planted"


def test_a_selection_may_leave_no_rows():
    def average(x):
        return op.ReduceMeanD(x, axes=[0], keep_dims=True)

    def kept(x):
        return op.GatherNd(x, op.NonZero(op.Greater(peak(x), -1.0), transpose=True))

    def by_average(x):
        return average(x) * total(op.OnesLike(x), 0)

    wrong = named("Planted", rule(lambda x: total(x, 0), by_average))

    with pytest.raises(VerificationError, match=r"'Planted'(?s:.*)= 0"):
        compile(trace(lambda x: total(kept(x), 0), (9, 4)), VERIFY, passes=[wrong])


def test_a_length_is_tried_with_the_others_that_must_follow_it():
    """Each range of --input_shape gets a name of its own, though the mask must match the tokens."""

    def model(x, mask):
        return total(columns(x, 0, 300)), op.GatherV2(mask, positions(x), 1)

    wrong = named("Planted", rule(lambda x: total(columns(x, 0, 300)), lambda x: total(x)))
    options = VERIFY | {"ge.inputShape": "x:1~4,1~2048;mask:1~4,1~2048"}

    with pytest.raises(VerificationError, match="'Planted'"):
        compile(trace(model, SIZED, ("c", "t")), options, passes=[wrong])


def test_a_window_just_short_of_the_longest_input_is_found():
    def model(q, k, v):
        return attend(q, k, v), rows(TABLE, positions(q, 2))

    wrong = rule(lambda q, k, v: attend(q, k, v), lambda q, k, v: attend(q, k, v, 485))

    with pytest.raises(VerificationError, match="'Planted'"):
        compile(trace(model, *[HEADS] * 3), VERIFY, passes=[named("Planted", wrong)])


def test_a_model_that_refuses_seeded_inputs_excuses_no_size():
    def model(x):
        return total(columns(x, 0, 300)), rows(TABLE, cast(op.Exp(x * 50.0), I64))

    wrong = named("Planted", rule(lambda x: total(columns(x, 0, 300)), lambda x: total(x)))

    notes = "\n".join(compile(trace(model, SIZED), VERIFY, passes=[wrong]).facts["notes"])

    assert "1 unchecked" in notes and "it changes the results on seeded values at" in notes


def test_a_limit_that_is_too_costly_to_pass_leaves_the_rewrite_unchecked():
    old, new = (lambda q, k, v: attend(q, k, v, 32768)), (lambda q, k, v: attend(q, k, v))

    summary = verified(old, new, [HEADS] * 3)

    assert "1 unchecked" in summary and "only one side has the number 32768" in summary


def test_made_up_inputs_on_which_a_loop_never_ends_are_given_up():
    def doubling(x):
        goes_on = trace(lambda y: op.Less(op.ReduceMaxD(y, axes=[0]), 9.0), (4,))
        return op.While([x], 1, goes_on, trace(lambda y: y * 2.0, (4,)))[0]

    harmless = edit("While", lambda graph, node: node.set_attr("parallel_iterations", 2))
    graph = trace(lambda x: doubling(op.Exp(x)), (4,))

    notes = "\n".join(compile(graph, VERIFY, passes=[named("P", harmless)]).facts["notes"])

    assert "Verified 1 of 1" in notes and "a While loop takes many turns" in notes
