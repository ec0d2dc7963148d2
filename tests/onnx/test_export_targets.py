"""Fused operators in each target, and ordinary ones in old opsets, on ONNX Runtime."""

import itertools

import ml_dtypes
import numpy as np
import onnx
import pytest

from ge import ops
from ge.compiler import optimize
from ge.error import PluginError
from ge.graph import Graph, TensorType
from ge.onnx_plugin.exporting import export
from ge.ops import FLOATS, Attr, Input, Operator, Output, operator
from tests.onnx.oracle import assert_close, node_model, session
from tests.ops.harness import build

RNG = np.random.default_rng(0)
STANDARD, MICROSOFT = {"opset": 23}, {"opset": 17, "domains": ["com.microsoft"]}


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


def types_in_export(graph, feeds, expected, **target):
    """After checking the export against `expected`."""
    export(graph, "m.onnx", **target)
    onnx.checker.check_model("m.onnx", full_check=True)
    model = onnx.load("m.onnx")
    named = dict(zip((entry.name for entry in model.graph.input), feeds, strict=True))
    assert_close(session(model).run(None, named), expected, atol=2e-5)
    return [node.op_type for node in model.graph.node]


def types_for(type, inputs, attrs, wanted=(0,), **target):
    node, feeds, _ = build(type, inputs, attrs)
    node.graph.set_outputs([node.outputs[index] for index in wanted])
    expected = ops.evaluate(node.graph, feeds)
    return types_in_export(optimize(node.graph, passes=[]), feeds, expected, **target)


def in_layout(layout, heads, length):
    sizes = {"B": 2, "S": length, "N": heads, "D": 8, "H": heads * 8}
    return f(*map(sizes.get, layout))


HIDDEN = RNG.random((2, 1, 3, 5)) < 0.4
HIDDEN[0, 0, 1] = True  # a query that sees no key
MASKS = {
    "none": ([], 0),
    "mask": ([None, HIDDEN], 0),
    "both": ([f(1, 4, 3, 5), HIDDEN[:, 0]], 0),
    "causal from the start": ([], 2),
    "causal from the end": ([], 3),
}


@pytest.mark.parametrize("masks", MASKS)
@pytest.mark.parametrize(
    ("target", "name"), [(STANDARD, "Attention"), (MICROSOFT, "MultiHeadAttention")]
)
def test_attention_is_the_targets_own(target, name, masks):
    for layout in ("BSH", "SBH", "BSND", "BNSD"):
        inputs = [in_layout(layout, 4, 3), in_layout(layout, 2, 5), in_layout(layout, 2, 5)]
        attrs = {"num_heads": 4, "num_key_value_heads": 2, "scale_value": 0.3}
        attrs |= {"input_layout": layout, "sparse_mode": MASKS[masks][1]}
        types = types_for("PromptFlashAttention", inputs + MASKS[masks][0], attrs, **target)
        assert name in types and "Softmax" not in types


ANGLES = np.tile(f(1, 1, 3, 4), 2)
PAIRED, BY_STEP = [np.cos(ANGLES).tolist(), np.sin(ANGLES).tolist()], ANGLES.swapaxes(1, 2).tolist()
QKV, CACHED = [f(2, 3, 16) for _ in "qkv"], [f(2, 1, 16), (f(2, 3, 16),), (f(2, 3, 16),)]
SUMMED = [f(2, 3, 8), f(2, 3, 8), f(8)]
HEADS = {"num_heads": 2, "num_key_value_heads": 2}
FUSED = [  # the type, its inputs and attributes, the outputs to use, and what each target has
    ("PromptFlashAttention", QKV, HEADS | {"sparse_mode": 3}, [0], "Attention MultiHeadAttention"),
    ("IncreFlashAttention", CACHED, HEADS, [0], "Attention MultiHeadAttention"),
    ("FusedInferAttentionScore", CACHED, HEADS, [0], "Attention MultiHeadAttention"),
    (
        "FlashAttentionScore",
        [*QKV, f(2, 2, 3, 3)],
        {"head_num": 2, "input_layout": "BSH", "scale_value": 0.5},
        [3],
        "Attention MultiHeadAttention",
    ),
    ("RotaryMul", [f(2, 4, 3, 8), *PAIRED], {}, [0], "RotaryEmbedding RotaryEmbedding"),
    (
        "ApplyRotaryPosEmb",
        [f(2, 3, 4, 8), f(2, 3, 2, 8), BY_STEP, BY_STEP],
        {},
        [0, 1],
        "RotaryEmbedding RotaryEmbedding",
    ),
    ("AddRmsNorm", SUMMED, {}, [0, 2], "RMSNormalization SkipSimplifiedLayerNormalization"),
    (
        "AddLayerNorm",
        [*SUMMED, f(8), f(8)],
        {},
        [0, 3],
        "LayerNormalization SkipLayerNormalization",
    ),
    ("AddLayerNorm", [*SUMMED, f(8)], {}, [0, 1, 2], "LayerNormalization LayerNormalization"),
    ("GeluV2", [f(9)], {}, [0], "Gelu Gelu"),
    ("Gelu", [f(9)], {}, [0], "Gelu FastGelu"),
    ("Swish", [f(9)], {"scale": 1.5}, [0], "Sigmoid QuickGelu"),
]


@pytest.mark.parametrize("case", FUSED, ids=lambda case: case[0])
def test_a_fused_operator_is_the_targets_own(case):
    *node, names = case
    for target, name in zip((STANDARD, MICROSOFT), names.split(), strict=True):
        assert name in types_for(*node, **target)


@pytest.mark.parametrize(
    ("dtype", "group", "transposed", "has_offset"),
    [*itertools.product([ml_dtypes.int4, np.int8], [0, 16], [False, True], [False, True])],
)
def test_quantised_weights_become_matmul_n_bits(dtype, group, transposed, has_offset):
    def laid_out(array):
        return array.T if transposed else array

    rows, x = 3 if group else 1, f(2, 40)
    weight = laid_out(RNG.integers(-8, 8, (40, 5)).astype(dtype))
    offset = laid_out(RNG.integers(-3, 4, (rows, 5)).astype("f4")) if has_offset else None
    node, feeds, _ = build("Identity", [x], {})
    op = ops.Builder(node.graph, "product")
    operands = [node.outputs[0], weight, laid_out(f(rows, 5)), offset, None, None, f(5)]
    attrs = {"transpose_weight": transposed, "antiquant_group_size": group}
    node.graph.set_outputs([op.WeightQuantBatchMatmulV2(*operands, **attrs).value])
    expected = ops.evaluate(node.graph, feeds)
    assert types_in_export(optimize(node.graph), feeds, expected, **MICROSOFT) == ["MatMulNBits"]


def test_an_operator_without_a_rule_leaves_as_its_expansion():
    @operator
    class ExportedSoftCap(Operator):
        """limit * tanh(x / limit)."""

        x = Input(FLOATS)
        limit = Attr(float, default=1.0)
        y = Output(like=x)

        def expand(self, op, x):
            return op.Tanh(x / self.limit) * self.limit

    node, feeds, _ = build("ExportedSoftCap", [f(9)], {"limit": 0.5})
    types = types_in_export(optimize(node.graph), feeds, [np.tanh(feeds[0] * 2) / 2])
    assert types == ["Div", "Tanh", "Mul"]


IMAGE, INDEX = f(1, 4, 5, 6), np.int64
OLD = [  # the first opset that can say it, and the node in opset 21
    (9, "Gelu", [IMAGE], {}),
    (7, "Gelu", [IMAGE], {"approximate": "tanh"}),
    (7, "Mish", [IMAGE], {}),
    (7, "HardSwish", [IMAGE], {}),
    (7, "LayerNormalization", [IMAGE, f(5, 6), f(5, 6)], {"axis": -2, "outputs": 3}),
    (7, "GroupNormalization", [IMAGE, f(4), f(4)], {"num_groups": 2}),
    (7, "Softmax", [IMAGE], {"axis": 1}),
    (7, "LogSoftmax", [IMAGE], {}),
    (7, "ReduceMean", [IMAGE, INDEX([-1, 1])], {"constants": [1], "keepdims": 0}),
    (7, "ReduceSum", [IMAGE], {}),
    (7, "Clip", [IMAGE, np.float32(-1), np.float32(0.5)], {"constants": [1, 2]}),
    (7, "Pad", [f(2, 3), INDEX([1, 0, 2, 1]), np.float32(3)], {"constants": [1, 2]}),
    (7, "Slice", [IMAGE, INDEX([1]), INDEX([-1]), INDEX([-2])], {"constants": [1, 2, 3]}),
    (7, "Split", [IMAGE, INDEX([1, 3])], {"constants": [1], "axis": 1, "outputs": 2}),
    (7, "Unsqueeze", [IMAGE, INDEX([-1, 0])], {"constants": [1]}),
    (7, "TopK", [IMAGE, INDEX([2])], {"constants": [1], "outputs": 2}),
    (7, "Gemm", [f(2, 3), f(4, 3)], {"transB": 1}),
    (7, "AveragePool", [IMAGE], {"kernel_shape": [2, 2]}),
    (8, "Reshape", [f(2, 0, 3), INDEX([0, 4])], {"constants": [1], "allowzero": 1}),
    (10, "MaxPool", [IMAGE], {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
    (
        7,
        "Resize",
        [IMAGE, None, np.float32([1, 1, 2, 2])],
        {"constants": [2], "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
    ),
    (11, "Resize", [IMAGE, None, None, INDEX([1, 4, 7, 3])], {"constants": [3], "mode": "linear"}),
    (11, "GreaterOrEqual", [IMAGE.round(), f(6).round()], {}),
    (11, "Trilu", [IMAGE, INDEX(1)], {"constants": [1], "upper": 0}),
    (12, "ReduceMax", [IMAGE > 1, INDEX([1])], {"constants": [1]}),
    (16, "GridSample", [IMAGE, f(1, 2, 3, 2)], {}),
]


@pytest.mark.parametrize(("first", "type", "inputs", "attrs"), OLD, ids=[case[1] for case in OLD])
def test_an_operator_keeps_its_meaning_in_older_opsets(first, type, inputs, attrs):
    source, feeds = node_model(type, inputs, **attrs)
    graph, expected = optimize(source), session(source).run(None, feeds)
    for opset in {first, *(opset for opset in (10, 11, 13, 18) if opset > first)}:
        types_in_export(graph, [*feeds.values()], expected, opset=opset)
        assert onnx.load("m.onnx").opset_import[0].version == opset


def test_rotary_angles_count_as_paired_where_the_graph_joins_two_copies():
    for other, wanted in (("a", True), ("b", False)):
        graph = Graph()
        feeds = [f(2, 4, 3, 8), f(1, 3, 4), f(1, 3, 4)]
        op = ops.Builder(graph, "rotary")
        x, a, b = (op.term(graph.add_input(TensorType(feed.dtype, feed.shape))) for feed in feeds)
        angles = op.concat([a, {"a": a, "b": b}[other]], -1)
        cos, sin = (op.Unsqueeze(turn(angles) * 0.5, axes=[1]) for turn in (op.Cos, op.Sin))
        graph.set_outputs([op.RotaryMul(x, cos, sin).value])
        types = types_in_export(optimize(graph), feeds, ops.evaluate(graph, feeds), **STANDARD)
        assert ("RotaryEmbedding" in types) is wanted


@pytest.mark.parametrize("time_major", [True, False])
@pytest.mark.parametrize(
    "attrs", [{}, {"direction": "REDIRECTIONAL", "gate_order": "ifjo", "forget_bias": 1.0}]
)
def test_a_dynamic_rnn_is_an_lstm(time_major, attrs):
    inputs = [f(3, 3, 2), f(6, 16).tolist(), f(16), None, f(1, 3, 4), f(1, 3, 4)]
    assert "LSTM" in types_for("DynamicRNN", inputs, attrs | {"time_major": time_major}, [0, 1])


@pytest.mark.parametrize("type", ["BatchNorm", "BatchNormV3"])
def test_a_batch_norm_in_training_uses_the_statistics_of_the_batch(type):
    inputs = [f(3, 3, 3, 3), *abs(f(4, 3))]
    assert "ReduceMean" in types_for(type, inputs, {"is_training": True})


@pytest.mark.parametrize("domains", [[], ["com.microsoft"]])
def test_matmul_n_bits_leaves_as_it_came_or_as_standard_operators(domains):
    inputs = [f(2, 32), RNG.integers(0, 256, (3, 2, 8), np.uint8), f(6)]
    attrs = {"K": 32, "N": 3, "bits": 4, "block_size": 16, "domain": "com.microsoft"}
    source, feeds = node_model("MatMulNBits", inputs, constants=[1, 2], **attrs)
    expected = session(source).run(None, feeds)
    types = types_in_export(optimize(source), [inputs[0]], expected, domains=domains)
    assert (types == ["MatMulNBits"]) is bool(domains)


@pytest.mark.parametrize(
    ("type", "vectors"),
    [
        ("SkipLayerNormalization", 2),
        ("SkipLayerNormalization", 3),
        ("SkipSimplifiedLayerNormalization", 1),
    ],
)
def test_a_skip_norm_leaves_as_it_came(type, vectors):
    inputs = [f(2, 3, 8), f(2, 3, 8), *f(vectors, 8)]
    source, feeds = node_model(type, inputs, domain="com.microsoft", epsilon=0.01)
    expected = session(source).run(None, feeds)
    assert types_in_export(optimize(source), inputs, expected, **MICROSOFT) == [type]


def i32(*values):
    return np.array(values, np.int32)


STEP, PAST = [f(2, 1, 32), f(2, 1, 16), f(2, 1, 16)], [f(2, 1, 3, 16), f(2, 1, 3, 16)]
ROTARY, PADDING = [f(9, 8), f(9, 8)], i32([0, 1, 1], [1, 1, 0])
GROUPED = {"num_heads": 2, "kv_num_heads": 1, "outputs": 3}
CONTRIB = [  # the node, and what opset 23 has for it
    ("Attention", [f(2, 3, 6), f(6, 24), f(24), PADDING], {"num_heads": 2}, "Attention"),
    (
        "Attention",
        [f(2, 3, 6), f(6, 24), f(24), i32(5, 4, 1, 0), f(2, 2, 2, 2, 4)],
        {"num_heads": 2, "unidirectional": 1, "outputs": 2},
        "Attention",
    ),
    ("MultiHeadAttention", [*QKV, f(48), PADDING, f(1, 2, 3, 3)], {"num_heads": 2}, "Attention"),
    (
        "MultiHeadAttention",
        [*QKV, None, None, None, f(2, 2, 4, 8), f(2, 2, 4, 8)],
        {"num_heads": 2, "unidirectional": 1, "scale": 0.3, "outputs": 3},
        "Attention",
    ),
    (
        "GroupQueryAttention",
        [*STEP, *PAST, i32(3, 1), np.int32(4), *ROTARY],
        GROUPED | {"do_rotary": 1, "local_window_size": 2, "softcap": 2.0},
        "Attention",
    ),
    ("RotaryEmbedding", [STEP[0], np.array([2]), *ROTARY], {"interleaved": 1}, "RotaryEmbedding"),
    (
        "EmbedLayerNormalization",
        [PADDING, None, f(7, 8), f(4, 8), None, f(8), f(8), PADDING],
        {"outputs": 2},
        "LayerNormalization",
    ),
    (
        "GatherBlockQuantized",
        [RNG.integers(0, 256, (5, 16), np.uint8), np.array([[4, 0]]), f(5, 2)],
        {"block_size": 16},
        "Gather",
    ),
    ("BiasGelu", [f(2, 5), f(5)], {"constants": [1]}, "Gelu"),
    (
        "SkipSimplifiedLayerNormalization",
        SUMMED,
        {"epsilon": 0.01, "outputs": ["y", "", "", "sum"]},
        "RMSNormalization",
    ),
]


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "standard"), CONTRIB, ids=[case[0] for case in CONTRIB]
)
def test_a_fused_node_of_onnx_runtime_leaves_whole(type, inputs, attrs, standard):
    source, feeds = node_model(type, inputs, domain="com.microsoft", **attrs)
    graph, arrays, expected = optimize(source), [*feeds.values()], session(source).run(None, feeds)
    assert types_in_export(graph, arrays, expected, **MICROSOFT) == [type]
    assert standard in types_in_export(graph, arrays, expected, **STANDARD)
    assert type not in types_in_export(graph, arrays, expected, opset=18)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("op.nope", r"rule .*\(Neg\) failed on node 'node'.*no attribute 'nope' .*line \d+"),
        ("None", "must return the names of tensors"),
    ],
)
def test_a_fault_in_a_rule_names_the_rule_and_the_node(install, body, complaint):
    install(
        "acme",
        "ge.plugins",
        f"""
from ge.hooks import hookimpl

@hookimpl
def ge_register_onnx_export_rules(registry):
    from ge.onnx_plugin.exporting import export_rule
    from ge.ops import library
    registry.add(export_rule(library.Neg)(lambda w, op: {body}))
""",
    )
    with pytest.raises(PluginError, match=complaint):
        export(optimize(node_model("Neg", [f(3)])[0]), "m.onnx")
