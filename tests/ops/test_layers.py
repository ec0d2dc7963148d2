"""Recurrent, attention, quantised and random operators."""

import numpy as np
import pytest

from ge import ops
from ge.error import GeError
from ge.graph import DataType
from tests.ops.harness import build, check, normal, ort, run

LENGTHS = np.array([4, 2], "i4")


def recurrent_operands(gates, ways):
    weights = normal(ways, gates * 3, 5), normal(ways, gates * 3, 3), normal(ways, gates * 6)
    return [normal(4, 2, 5), *weights, LENGTHS, normal(ways, 2, 3)]


@pytest.mark.parametrize(
    "attrs",
    [
        {},
        {"direction": "reverse", "input_forget": 1},
        {"direction": "bidirectional", "clip": 0.8},
        {
            "activations": ["HardSigmoid", "Softsign", "Relu"],
            "activation_alpha": [0.3],
            "activation_beta": [0.4],
        },
    ],
)
def test_lstm(attrs):
    ways = 1 + (attrs.get("direction") == "bidirectional")
    operands = [*recurrent_operands(4, ways), normal(ways, 2, 3), normal(ways, 9)]
    check(
        "CommonLSTM",
        operands,
        ort("LSTM", *operands, hidden_size=3, outputs=3, **attrs),
        hidden_size=3,
        **attrs,
    )


@pytest.mark.parametrize("after", [0, 1])
def test_gru(after):
    attrs = {"hidden_size": 3, "linear_before_reset": after, "direction": "bidirectional"}
    operands = recurrent_operands(3, 2)
    check("CommonGRU", operands, ort("GRU", *operands, outputs=2, **attrs), **attrs)
    x, w, r, b, _, h = operands = recurrent_operands(3, 1)
    y = ort("GRU", *operands, hidden_size=3, linear_before_reset=after)[:, 0]
    check(
        "DynamicGRUV2",
        [x, w[0].T, r[0].T, b[0, :9], b[0, 9:], LENGTHS, h],
        y,
        reset_after=bool(after),
    )


def test_dynamic_rnn():
    x, w, r, b, _, h, c = operands = [*recurrent_operands(4, 1), normal(1, 2, 3)]
    y = ort("LSTM", *operands, hidden_size=3)[:, 0]
    columns = np.arange(12).reshape(4, 3)[[0, 3, 2, 1]].ravel()  # from iofj to ijfo
    rest = [np.hstack([w[0], r[0]]).T[:, columns], (b[0, :12] + b[0, 12:])[columns], LENGTHS, h, c]
    check("DynamicRNN", [x, *rest], y)
    check("DynamicRNN", [x.swapaxes(0, 1), *rest], y.swapaxes(0, 1), time_major=False)


def test_stft():
    x, window = normal(2, 20), normal(8)
    y = ort("STFT", x[..., None], 3, window).swapaxes(1, 2)
    check("STFT", [x, window], y, n_fft=8, hop_length=3, return_complex=False)
    check(
        "STFT",
        [x, window],
        (y[..., 0] + 1j * y[..., 1]) / 8**0.5,
        n_fft=8,
        hop_length=3,
        normalized=True,
    )


def attention(*operands, **attrs):
    return ort("Attention", *operands, scale=0.5, opset=23, **attrs)


def test_attention():
    q, k, v, hidden = (
        normal(2, 4, 3, 8),
        normal(2, 2, 3, 8),
        normal(2, 2, 3, 8),
        np.eye(3, dtype=bool),
    )
    ours = {"num_heads": 4, "input_layout": "BNSD"}
    check(
        "PromptFlashAttention",
        [q, k, v, None, hidden],
        attention(q, k, v, ~hidden),
        scale_value=0.5,
        **ours,
    )
    check(
        "FusedInferAttentionScore",
        [q, (k,), (v,)],
        attention(q, k, v, is_causal=1),
        scale=0.5,
        sparse_mode=3,
        **ours,
    )
    y = attention(q[:, :, :1].copy(), k[:, :, :2].copy(), v[:, :, :2].copy())
    check(
        "IncreFlashAttention",
        [q[:, :, :1], (k,), (v,), None, None, [2, 2]],
        y,
        scale_value=0.5,
        **ours,
    )
    q, k, v = normal(2, 3, 16), normal(2, 5, 8), normal(2, 5, 8)
    y = attention(q, k, v, q_num_heads=4, kv_num_heads=2)
    check(
        "FlashAttentionScore",
        [q, k, v],
        (None, None, None, y),
        scale_value=0.5,
        head_num=4,
        input_layout="BSH",
    )


def test_rotary_embeddings():
    x, angles = normal(1, 2, 3, 4), normal(1, 3, 2)
    half, interleaved = (
        ort("RotaryEmbedding", x, np.cos(angles), np.sin(angles), interleaved=i, opset=23)
        for i in (0, 1)
    )
    tables = [f(np.tile(angles, 2)) for f in (np.cos, np.sin)]
    check("RotaryMul", [x, *tables], half)
    check("ApplyRotaryPosEmb", [x, -x, *tables], (half, -half))
    check(
        "RotaryPositionEmbedding",
        [x, *(f(angles.repeat(2, -1)) for f in (np.cos, np.sin))],
        interleaved,
        mode=1,
    )


def test_fused_products():
    x, w1, w2, b = normal(5, 3), normal(3, 4), normal(4, 3), normal(4)
    h = x @ w1 + b
    check("FFN", [x, w1, w2, None, b], np.maximum(h, 0) @ w2, activation="relu")
    check(
        "FFN",
        [x, w1, w2[:2], None, b],
        h[:, :2] / (1 + np.exp(-h[:, :2])) * h[:, 2:] @ w2[:2],
        activation="swiglu",
    )
    check("GroupedMatmul", [(x, h), (w1, w2)], (x @ w1, h @ w2), outputs=2)
    w = normal(2, 3, 4)
    y = np.vstack([x[:2] @ w[0], x[2:] @ w[1]])
    check("GroupedMatmul", [(x,), (w,), (), (), (), (), (), [2, 5]], y, split_item=3, group_type=0)


def test_quantisation():
    x = np.array([[-200, -1.25], [0.75, 200]], "f4")
    check("AscendQuant", [x], [[-128, -2], [2, 127]], scale=2, offset=1)
    check("AscendQuantV2", [x, [0.5, 2]], [[-100, -3], [0, 127]], round_mode="floor")
    scales, zeros = np.array([2, 0.5], "f4"), np.array([1, 3], "u1")
    check(
        "Quantize",
        [x, scales, zeros],
        ort("QuantizeLinear", x, scales, zeros),
        dtype="torch.quint8",
    )
    check("DynamicQuant", [x], ([[-127, -1], [0, 127]], [200 / 127] * 2))
    q = np.array([[-128, 4], [3, 127]], "i1")
    check("AscendAntiQuant", [q], (q.astype(int) + 1) / 2, scale=0.5, offset=1)
    check("AscendDequant", [q.astype("i4"), scales], [[0, 2], [6, 63.5]], relu_flag=True)
    y = (ort("MatMulInteger", q, q) + np.array([1, 2])) * scales
    check("QuantBatchMatmulV3", [q, q, scales, None, np.array([1, 2], "i4")], y, dtype=0)
    check("WeightQuantBatchMatmulV2", [x, q, scales, scales], x @ ((q + scales) * scales))


def test_random_numbers_have_their_distribution():
    (drawn,) = run("RandomStandardNormal", [4000], dtype=DataType.DT_FLOAT, seed=1)
    (keyed,) = run("StatelessRandomNormalV2", [4000], [1], [2, 3], 1)
    for sample in (drawn, keyed):
        assert (sample.mean(), sample.std()) == pytest.approx((0, 1), abs=0.06)
    (uniform,) = run("StatelessRandomUniformV2", [4000], [1], [2, 3], 1, dtype=DataType.DT_FLOAT16)
    assert 0 <= uniform.min() < uniform.max() < 1
    assert uniform.mean() == pytest.approx(0.5, abs=0.02)
    weights = np.array([[0, 1, 3]], "f4")
    (picks,) = run("MultinomialWithReplacement", weights, 1, 0, numsamples=4000, replacement=True)
    assert np.bincount(picks[0]) / 4000 == pytest.approx([0, 0.25, 0.75], abs=0.03)


def test_a_key_determines_stateless_numbers():
    first, again, other = (
        run("StatelessRandomNormalV2", [4], [key], [0], 1)[0] for key in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).all()


def test_a_result_of_another_shape_than_inferred_is_an_error():
    q = np.ones((2, 2), "i1")
    node, feeds, _ = build("QuantBatchMatmulV3", [q, q[:, :1], [1.0, 2.0]], {"dtype": 0})
    with pytest.raises(GeError, match=r"gives float32\[2, 2\], where infer gives float32\[2, 1\]"):
        ops.evaluate(node.graph, feeds)
