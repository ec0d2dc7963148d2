"""The `com.microsoft` operators, each against ONNX Runtime."""

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError
from tests.cpu.harness import kernels
from tests.onnx.oracle import HOST, assert_close, assert_matches_onnx_runtime, node_model, session

RNG = np.random.default_rng(0)


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


def i32(*values):
    return np.array(values, np.int32)


def check(type, inputs, domain="com.microsoft", options=HOST, **rest):
    model, feeds = node_model(type, inputs, domain=domain, **rest)
    assert_matches_onnx_runtime(model, feeds, options=options, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("type", "inputs", "attrs"),
    [
        ("Gelu", [f(2, 5)], {}),
        ("BiasGelu", [f(2, 5), f(5)], {}),
        ("FastGelu", [f(2, 5)], {}),
        ("FastGelu", [f(2, 5), f(5)], {}),
        ("QuickGelu", [f(2, 5)], {"alpha": 1.3}),
        ("SkipLayerNormalization", [f(2, 3, 8), f(2, 3, 8), f(8)], {}),
        (
            "SkipLayerNormalization",
            [f(2, 3, 8), f(3, 8), f(8), f(8), f(8)],
            {"epsilon": 0.1, "outputs": ["y", "", "", "sum"]},
        ),
        (
            "SkipSimplifiedLayerNormalization",
            [f(2, 3, 8), f(2, 3, 8), f(8), f(8)],
            {"epsilon": 0.1, "outputs": ["y", "", "", "sum"]},
        ),
        ("SimplifiedLayerNormalization", [f(2, 3, 8), f(8)], {"domain": "", "epsilon": 0.1}),
        ("SimplifiedLayerNormalization", [f(2, 3, 8), f(3, 8)], {"domain": "", "axis": 1}),
        ("LayerNormalization", [f(2, 3, 8), f(8), f(8)], {"domain": "", "opset": 12, "outputs": 3}),
        ("FusedMatMul", [f(2, 4, 3), f(2, 5, 4)], {"alpha": 0.5, "transA": 1, "transB": 1}),
        ("FusedMatMul", [f(3, 2, 6, 4), f(4, 2, 6, 5)], {"transBatchA": 1, "transBatchB": 1}),
        (
            "FusedGemm",
            [f(3, 4), f(5, 4), f(5)],
            {"transB": 1, "beta": 2.0, "activation": "LeakyRelu", "activation_alpha": 0.1},
        ),
        (
            "FusedConv",
            [f(1, 4, 6, 7), f(6, 2, 3, 2), f(6), f(1, 6, 3, 7)],
            {"activation": "Relu", "group": 2, "pads": [1, 0, 0, 1], "strides": [2, 1]},
        ),
        (
            "FusedConv",
            [f(1, 2, 9), f(3, 2, 4)],
            {
                "activation": "Clip",
                "activation_params": [-0.5, 1.0],
                "auto_pad": "SAME_LOWER",
                "strides": [2],
            },
        ),
    ],
)
def test_small_operators(type, inputs, attrs):
    check(type, inputs, options=None, **attrs)


@pytest.mark.parametrize("segments", [True, False])
@pytest.mark.parametrize("positions", [None, i32([3, 1, 2])])
def test_embed_layer_norm(segments, positions):
    tokens, mask = i32([1, 5, 2], [0, 6, 6]), i32([1, 1, 0], [1, 1, 1])
    kinds, table = (i32([0, 1, 1], [1, 0, 0]), f(2, 8)) if segments else (None, None)
    inputs = [tokens, kinds, f(7, 8), f(4, 8), table, f(8), f(8), mask, positions]
    check("EmbedLayerNormalization", inputs, outputs=3)


MASKS = [None, i32(3, 2), i32([1, 1, 1, 0], [1, 0, 1, 1]), RNG.integers(0, 2, (2, 4, 4), np.int32)]
MASKS[-1][..., 0] = 1


@pytest.mark.parametrize("mask", [*MASKS, i32(4, 3, 0, 1)])
def test_attention_masks(mask):
    check("Attention", [f(2, 4, 6), f(6, 24), f(24), mask], num_heads=2, constants=[1, 2])


def test_attention_with_a_past_a_bias_and_causality():
    inputs = [f(2, 3, 6), f(6, 24), f(24), None, f(2, 2, 2, 5, 4)]
    check("Attention", inputs, num_heads=2, unidirectional=1, scale=0.3, outputs=2)
    inputs = [f(2, 3, 6), f(6, 22), f(22), None, None, f(1, 2, 3, 3)]
    check("Attention", inputs, num_heads=2, qkv_hidden_sizes=[8, 8, 6])


@pytest.mark.parametrize("mask", MASKS)
def test_multi_head_attention(mask):
    inputs = [f(2, 4, 8), f(2, 4, 8), f(2, 4, 6), f(22), mask, f(2, 1, 4, 4)]
    check("MultiHeadAttention", inputs, num_heads=2)


def test_multi_head_attention_with_caches():
    inputs = [f(2, 3, 8), f(2, 3, 8), f(2, 3, 8), None, None, None, f(2, 2, 5, 4), f(2, 2, 5, 4)]
    check("MultiHeadAttention", inputs, num_heads=2, unidirectional=1, outputs=3)
    check("MultiHeadAttention", [f(2, 3, 8), f(2, 2, 5, 4), f(2, 2, 5, 4), f(24)], num_heads=2)


def test_packed_multi_head_attention_is_the_unpacked_one():
    """ONNX Runtime has no packed form on the CPU."""
    packed, rest = f(2, 3, 2, 3, 4), {"domain": "com.microsoft", "num_heads": 2}
    q, k, v = (packed[:, :, :, part].reshape(2, 3, 8) for part in range(3))
    results = []
    for inputs in ([q, k, v], [packed], [q, packed[:, :, :, 1:]]):
        model, feeds = node_model("MultiHeadAttention", inputs, **rest)
        results.append(compile(model, HOST).run(feeds))
    assert_close(results[1], results[0])
    assert_close(results[2], results[0])


@pytest.mark.parametrize(
    "attrs",
    [
        {},
        {"local_window_size": 2, "scale": 0.2},
        {"softcap": 1.5, "smooth_softmax": 1},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1, "packed": True},
    ],
)
@pytest.mark.parametrize(
    ("length", "room", "totals"),
    [(4, 0, [4, 4]), (1, 5, [6, 3]), (3, 2, [5]), (1, 9, [4, 6])],
    ids=["prompt", "token", "later prompt", "long cache"],
)
def test_group_query_attention(attrs, length, room, totals):
    batch, attrs = len(totals), dict(attrs)
    inputs = [f(batch, length, 16 * heads) for heads in (4, 2, 2)]
    if attrs.pop("packed", False):
        inputs = [np.concatenate(inputs, -1), None, None]
    inputs += [
        f(batch, 2, room, 16),
        f(batch, 2, room, 16),
        i32(*totals) - 1,
        np.int32(max(totals)),
    ]
    inputs += [f(12, 8), f(12, 8)] * attrs.get("do_rotary", 0)
    check("GroupQueryAttention", inputs, num_heads=4, kv_num_heads=2, outputs=3, **attrs)


def test_group_query_attention_with_positions_a_bias_and_sinks():
    inputs = [f(2, 1, 64), f(2, 1, 32), f(2, 1, 32), f(2, 2, 3, 16), f(2, 2, 3, 16), i32(3, 3)]
    inputs += [np.int32(4), f(12, 8), f(12, 8), np.array([[7], [2]]), f(2, 1, 1, 4), f(4)]
    attrs = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1}
    check("GroupQueryAttention", inputs, outputs=3, options=None, **attrs)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("positions", [np.array([2]), np.array([[0, 1, 5], [4, 3, 2]])])
@pytest.mark.parametrize(
    ("shape", "columns", "attrs"),
    [
        ((2, 3, 16), 4, {}),
        ((2, 2, 3, 8), 4, {}),
        ((2, 3, 16), 2, {"num_heads": 2, "rotary_embedding_dim": 4}),
    ],
)
def test_rotary_embedding(interleaved, positions, shape, columns, attrs):
    inputs = [f(*shape), positions, f(6, columns), f(6, columns)]
    check("RotaryEmbedding", inputs, interleaved=interleaved, **attrs)


@pytest.mark.parametrize(
    ("bits", "zeros"), [(4, None), (4, "packed"), (4, "float"), (8, "packed"), (2, None)]
)
def test_matmul_n_bits(bits, zeros):
    columns, depth, blocks = 5, 40, 3  # the last block is not full, and nor is the last byte
    packed = RNG.integers(0, 256, (columns, blocks, 16 * bits // 8), np.uint8)
    zero_points = {
        None: None,
        "packed": RNG.integers(0, 256, (columns, -(-blocks * bits // 8)), np.uint8),
        "float": f(columns, blocks),
    }[zeros]
    inputs = [f(2, 3, depth), packed, f(columns, blocks) / 50, zero_points, None, f(columns)]
    attrs = {"K": depth, "N": columns, "bits": bits, "block_size": 16}
    check("MatMulNBits", inputs, constants=[1, 2], **attrs)


@pytest.mark.parametrize(
    ("more", "attrs", "complaint"),
    [
        ([], {"do_rotary": 1}, "do_rotary=1 is not supported"),
        ([None, None, None, i32(0)], {}, "input 'x6' of Attention is not supported"),
    ],
)
def test_a_form_that_is_not_supported_is_refused(more, attrs, complaint):
    inputs = [f(2, 4, 6), f(6, 24), f(24), *more]
    model, _ = node_model("Attention", inputs, domain="com.microsoft", num_heads=2, **attrs)
    with pytest.raises(GeError, match=complaint):
        compile(model)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("type", "shapes", "attrs"),
    [
        ("QLinearAdd", [(2, 3, 40), (3, 1)], {}),
        ("QLinearMul", [(2, 3, 40), (40,)], {}),
        ("QLinearSigmoid", [(300,)], {}),
        ("QLinearLeakyRelu", [(300,)], {"alpha": 0.2}),
        ("QLinearGlobalAveragePool", [(2, 9, 4, 5)], {}),
        ("QLinearGlobalAveragePool", [(2, 9, 4, 5)], {"channels_last": 1}),
        ("QGemm", [(5, 16), (7, 16)], {"transB": 1, "alpha": 0.5}),
        ("QGemm", [(16, 5), (16, 7)], {"transA": 1}),
    ],
)
def test_quantised_operators_are_within_one_step(type, shapes, attrs, dtype):
    inputs, middle = [], 128 * (dtype is np.uint8)
    for number, shape in enumerate(shapes):
        steps = RNG.integers(-60, 60, shape) + middle  # small: some CPUs saturate in the oracle
        inputs += [steps.astype(dtype), np.float32(0.02 + number / 100), dtype(middle + 3)]
    inputs += [RNG.integers(-999, 999, 7, np.int32)] * (type == "QGemm")
    inputs += [np.float32(0.011), dtype(middle - 5)]
    model, feeds = node_model(type, [*map(np.asarray, inputs)], domain="com.microsoft", **attrs)
    (got,), (expected,) = compile(model).run(feeds), session(model).run(None, feeds)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(got.astype(int), expected, atol=1)


def h(*shape):
    return f(*shape).astype(np.float16)


LOWEST = float(np.finfo(np.float32).min)
LARGE = np.float16([[[6e4, -6e4, 3e4, 1e4]]])


@pytest.mark.parametrize("options", [None, HOST])
@pytest.mark.parametrize(
    ("type", "inputs", "attrs"),
    [
        (
            "Attention",
            [h(2, 4, 6), h(6, 24), h(24), i32([1, 1, 1, 0], [0, 0, 0, 0])],
            {"num_heads": 2, "mask_filter_value": LOWEST},
        ),
        ("MultiHeadAttention", [h(1, 2, 4) * 400, h(1, 3, 4) * 400, h(1, 3, 4)], {"num_heads": 1}),
        ("SkipLayerNormalization", [LARGE, LARGE, h(4), h(4), h(4)], {}),
        ("SkipSimplifiedLayerNormalization", [LARGE, LARGE, h(4)], {}),
        (
            "EmbedLayerNormalization",
            [i32([0]), None, LARGE[0], LARGE[0], None, h(4), h(4)],
            {"outputs": 2},
        ),
    ],
)
def test_float16_does_not_overflow_inside_an_operator(type, inputs, attrs, options):
    model, feeds = node_model(type, inputs, domain="com.microsoft", **attrs)
    assert np.isfinite(session(model).run(None, feeds)[0]).all()
    assert_matches_onnx_runtime(model, feeds, options=options, rtol=2e-2, atol=2e-2)


@pytest.mark.parametrize("queries", [1, 2, 5])
@pytest.mark.parametrize("penalty", [-1.0, LOWEST])
def test_causal_attention_with_left_padding_and_more_keys_than_queries(queries, penalty):
    inputs = [f(1, queries, 8), f(1, 5, 8), f(1, 5, 8), None, i32([0, 1, 1, 1, 1])]
    check("MultiHeadAttention", inputs, num_heads=2, unidirectional=1, mask_filter_value=penalty)


@pytest.mark.parametrize("attrs", [{}, {"local_window_size": 2}, {"causal": 0}])
def test_the_padding_of_a_batch_never_makes_a_nan(attrs):
    q, k, v = f(3, 2, 6, 16)
    inputs = [q, k, v, None, None, i32(5, 1), np.int32(6)]
    attrs = {"domain": "com.microsoft", "num_heads": 1, "kv_num_heads": 1, "outputs": 3, **attrs}
    model, feeds = node_model("GroupQueryAttention", inputs, **attrs)
    expected = session(model).run(None, feeds)
    k[1, 2:] = v[1, 2:] = np.nan
    assert_close(compile(model).run(feeds)[:1], expected[:1])


@pytest.mark.parametrize("length", [1, 2, 4])
def test_group_query_attention_on_the_cache_of_another_layer(length):
    inputs = [f(1, length, 32), f(1, 0, 16), f(1, 0, 16), f(1, 1, 5, 16), f(1, 1, 5, 16), i32(3)]
    inputs += [np.int32(4), f(9, 8), f(9, 8)]
    check("GroupQueryAttention", inputs, num_heads=2, kv_num_heads=1, do_rotary=1, outputs=3)


def test_rotary_tables_that_are_wider_than_the_rotation():
    inputs = [f(1, 2, 16), np.array([[1, 4]]), f(6, 4), f(6, 4)]
    check("RotaryEmbedding", inputs, num_heads=2, rotary_embedding_dim=4)


@pytest.mark.parametrize("result", [[np.float32(0.3)], [None, np.uint8(3)], []])
def test_the_zero_point_decides_the_type_of_qgemm(result):
    a, b = RNG.integers(0, 9, (2, 3, 3), np.uint8)
    check("QGemm", [a, np.float32(1), np.uint8(1), b, np.float32(2), np.uint8(2), None, *result])


@pytest.mark.parametrize(
    "attrs",
    [
        {"activation": "Tanh"},
        {"activation": "Selu", "activation_alpha": 0.5, "activation_gamma": 2.0},
        {"activation": "ScaledTanh", "activation_alpha": 0.5, "activation_beta": 2.0},
        {"activation": "ParametricSoftplus", "activation_alpha": 0.5, "activation_beta": 2.0},
    ],
)
def test_fused_gemm_with_beta_0_does_not_read_its_addend(attrs):
    check("FusedGemm", [f(3, 4), f(4, 5), f(5) * np.nan], beta=0.0, **attrs)


def test_half_of_a_pair_of_inputs_is_refused():
    inputs = [f(1, 2, 4), f(1, 2, 4), f(1, 2, 4), None, None, None, f(1, 1, 3, 4)]
    model, _ = node_model("MultiHeadAttention", inputs, domain="com.microsoft", num_heads=1)
    with pytest.raises(GeError, match="both past_key and past_value"):
        compile(model)


@pytest.mark.parametrize(
    ("type", "more", "attrs"),
    [
        ("MultiHeadAttention", [None, i32([1] * 9)], {"unidirectional": 1}),
        (
            "GroupQueryAttention",
            [None, None, i32(8), np.int32(9)],
            {"kv_num_heads": 1, "local_window_size": 4, "outputs": 3},
        ),
    ],
)
def test_attention_reaches_the_engines_fused_step(type, more, attrs):
    inputs = [h(1, 9, 32), *h(2, 1, 9, 16 * attrs.get("kv_num_heads", 2)), *more]
    model, feeds = node_model(type, inputs, domain="com.microsoft", num_heads=2, **attrs)
    assert "Attention" in kernels(assert_matches_onnx_runtime(model, feeds, atol=2e-2))
