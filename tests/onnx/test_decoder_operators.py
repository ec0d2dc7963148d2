"""What onnxruntime-genai's builder writes for newer decoders, against ONNX Runtime."""

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError
from tests.onnx.oracle import HOST, assert_close, node_model, session

RNG = np.random.default_rng(0)


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


def random_bytes(*shape):
    return RNG.integers(256, size=shape, dtype=np.uint8)


def contrib(type, inputs, **rest):
    return node_model(type, inputs, domain="com.microsoft", **rest)


def check(type, inputs, options=HOST, **rest):
    model, feeds = contrib(type, inputs, **rest)
    assert_close(compile(model, options).run(feeds), session(model).run(None, feeds), atol=1e-4)


def with_free_sizes(model):
    for entry in model.graph.input:
        sizes = entry.type.tensor_type.shape.dim
        if len(sizes) > 2:
            sizes[len(sizes) - 2].dim_param = f"{entry.name}_length"
    return model


def attention_step(length, totals, cache):
    """The inputs of a GroupQueryAttention with four heads of queries and two of keys."""
    new = [f(len(totals), length, heads * 8) for heads in (4, 2, 2)]
    return [*new, *cache, np.int32(totals) - 1, np.int32(max(totals))]


@pytest.mark.parametrize(
    ("capacity", "steps", "sink"),
    [
        (3, [(7, [7]), (1, [8]), (4, [12])], False),
        (5, [(2, [2]), (1, [3]), (3, [6]), (1, [7]), (1, [8]), (1, [9])], True),
        (5, [(4, [4, 4]), (1, [5, 3]), (1, [6, 4]), (1, [7, 5]), (1, [8, 6])], False),
    ],
)
def test_a_sliding_cache_keeps_the_window(capacity, steps, sink, monkeypatch):
    """Each engine gets its own cache back, since the places beyond the tokens are unspecified."""
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    ours = theirs = [np.zeros((len(steps[0][1]), 2, capacity, 8), np.float32)] * 2
    attrs = {"num_heads": 4, "kv_num_heads": 2, "local_window_size": 3, "sliding_window_cache": 1}
    compiled = None
    for length, totals in steps:
        inputs = attention_step(length, totals, theirs) + [None, None, None, None, f(4)] * sink
        model, feeds = contrib("GroupQueryAttention", inputs, outputs=3, **attrs)
        compiled = compiled or compile(with_free_sizes(model), HOST if sink else None)
        y, *ours = compiled.run(feeds | {"x3": ours[0], "x4": ours[1]})
        expected, *theirs = session(model).run(None, feeds)
        assert_close([y], [expected])
        assert_close([x[:, :, :2] for x in ours], [x[:, :, :2] for x in theirs])


def test_a_sliding_cache_may_start_empty():
    attrs = {"num_heads": 4, "kv_num_heads": 2, "local_window_size": 3, "sliding_window_cache": 1}
    inputs = attention_step(5, [5], [f(1, 2, 3, 8)] * 2)
    model, feeds = contrib("GroupQueryAttention", inputs, outputs=3, **attrs)
    empty = dict.fromkeys(["x3", "x4"], f(1, 2, 0, 8))
    found = compile(with_free_sizes(model), HOST).run(feeds | empty)
    assert_close(found, session(model).run(None, feeds))


@pytest.mark.parametrize(("bits", "kind"), [(8, "PER_TENSOR"), (4, "PER_CHANNEL")])
def test_a_quantised_cache(bits, kind):
    cache = [random_bytes(1, 2, 3, bits).view(np.int8 if bits == 8 else np.uint8) for _ in "kv"]
    shape = (1,) if kind == "PER_TENSOR" else (1, 2, 1, 8)
    scales = [(abs(f(*shape)) + 1) / 2 ** (bits - 1) for _ in "kv"]
    inputs = [*attention_step(1, [4], cache), *[None] * 5, *scales]
    attrs = {"kv_cache_bit_width": bits, "k_quant_type": kind, "v_quant_type": kind}
    check("GroupQueryAttention", inputs, outputs=3, num_heads=4, kv_num_heads=2, **attrs)


@pytest.mark.parametrize(("length", "total"), [(7, 7), (1, 7)])
def test_sparse_attention_sees_the_listed_blocks(length, total):
    """Against a formula: ONNX Runtime's wants the cache bound in place to its output."""
    masks = np.array([[[1, 0, 0], [1, 1, 0], [0, 1, 1]], [[1, 0, 0], [0, 1, 0], [1, 0, 1]]])
    starts = np.int32([[0, 1, 3, 5], [0, 1, 2, 4]])
    columns = np.int32([[0, 0, 1, 1, 2], [0, 1, 0, 2, -1]])
    q, k, v, *cache = attention_step(length, [total], [f(1, 2, 9, 8), f(1, 2, 9, 8)])[:5]
    inputs = [q, k, v, *cache, starts, columns, np.int32(total), np.int32([total])]
    model, feeds = contrib(
        "SparseAttention", inputs, num_heads=4, kv_num_heads=2, sparse_block_size=3
    )

    q, k, v = (x.reshape(length, -1, 8).swapaxes(0, 1) for x in (q, k, v))
    k, v = (
        np.concatenate([past[0, :, : total - length], new], 1).repeat(2, 0)
        for past, new in zip(cache, (k, v), strict=True)
    )
    seen = np.tril(np.kron(np.tile(masks, (2, 1, 1)), np.ones((3, 3))))
    shares = np.exp(q @ k.swapaxes(1, 2) / 8**0.5) * seen[:, total - length : total, :total]
    y = (shares / shares.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(1, length, 32)
    assert_close(compile(model, HOST).run(feeds), [y.astype(np.float32)])


SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1}
CLAMPED = SWIGLU | {"activation_alpha": 1.7, "activation_beta": 1.0, "swiglu_limit": 0.8}


@pytest.mark.parametrize(
    "attrs",
    [
        {"k": 2, **CLAMPED},
        {"k": 3, "normalize_routing_weights": 1, **SWIGLU},
        *({"k": 1, "activation_type": name} for name in ("relu", "gelu", "silu", "identity")),
    ],
)
def test_a_mixture_of_experts(attrs):
    width = 16 if "swiglu_fusion" in attrs else 8
    weights = [f(4, width, 6), f(4, width), f(4, 6, 8), f(4, 6)]
    check("MoE", [f(2, 3, 6), f(6, 4), *weights], constants=range(2, 6), **attrs)


@pytest.mark.parametrize(
    ("bits", "block", "has_zeros", "tokens", "options"),
    [(4, 16, False, 2, None), (4, 16, True, 9, HOST), (8, 0, True, 9, HOST), (4, 0, True, 9, HOST)],
)
def test_a_quantised_mixture_of_experts(bits, block, has_zeros, tokens, options, monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    layers, zeros = [], []
    for columns in (64, 32):
        scales = abs(f(3, columns, *[2] * bool(block))) / 2**bits
        layers += [random_bytes(3, columns, 4 * bits), scales, f(3, columns)]
        zeros += [random_bytes(3, columns, 1) if block else random_bytes(3, columns * bits // 8)]
    inputs = [f(tokens, 32), f(tokens, 3), *layers, *[None, None, None, *zeros] * has_zeros]
    constants = [port for port, x in enumerate(inputs) if port > 1 and x is not None]
    attrs = {"expert_weight_bits": bits, "k": 2, **CLAMPED} | (
        {"block_size": block} if block else {}
    )
    check("QMoE", inputs, options, constants=constants, **attrs)


@pytest.mark.parametrize(("layout", "interleaved", "scale"), [(0, 0, 1.0), (1, 1, 0.5)])
def test_multimodal_rotary_embedding(layout, interleaved, scale):
    inputs = [f(2, 3, 32), RNG.integers(9, size=(3, 2, 3)), f(9, 6), f(9, 6)]
    attrs = {"mrope_layout": layout, "interleaved": interleaved, "scale": scale}
    sizes = {"mrope_section": [3, 2, 1], "num_heads": 2, "rotary_embedding_dim": 12}
    check("MRotaryEmbedding", inputs, **attrs, **sizes)


@pytest.mark.parametrize(("queries", "values"), [(2, 4), (4, 2)])
def test_linear_attention(queries, values):
    q, k, v = f(2, 3, queries * 4), f(2, 3, 8) / 3, f(2, 3, values * 5)
    inputs = [q, k, v, f(2, values, 4, 5), -abs(f(2, 3, values)), abs(f(2, 3, values)) / 3]
    check("LinearAttention", inputs, outputs=2, q_num_heads=queries, kv_num_heads=values)


def test_the_layers_around_linear_attention():
    inputs = [f(2, 5, 4), f(5, 1, 3), f(5), f(2, 5, 2)]
    check("CausalConvWithState", inputs, outputs=2, activation="silu", ndim=1)
    check("LinearAttentionGate", [f(2, 3, 4), f(4), f(4), f(2, 3, 4)], outputs=2)
    check("GatedRMSNorm", [f(2, 3, 8), f(4), f(2, 3, 8)], epsilon=0.1)
    check("GatedRMSNorm", [f(2, 8) / 300, f(8), f(2, 8)], activation="sigmoid")
    check("GatedAdd", [f(2, 3, 8), f(2, 3, 8), f(2, 3, 1)])


def test_a_form_for_gpus_is_refused_by_name():
    model, _ = contrib("MoE", [f(2, 4), f(2, 3), f(3, 4, 4), None, f(3, 4, 4)], use_sparse_mixer=1)
    with pytest.raises(GeError, match="use_sparse_mixer=1"):
        compile(model)
