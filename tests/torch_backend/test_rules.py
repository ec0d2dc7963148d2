"""Each rule against eager PyTorch. A case gives many results, as a compilation is what costs."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from ge.error import GeError
from tests.torch_backend.eager import assert_same, check, compiled

pytestmark = pytest.mark.models

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1.5, 30.0, -30.0, math.inf, -math.inf, math.nan]


def each(namespace, names):
    return [getattr(namespace, name) for name in names.split()]


def test_functions_at_special_values():
    functions = each(
        torch,
        """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp2 expm1 floor isfinite
        isinf isnan log log10 log1p log2 logical_not nan_to_num neg reciprocal relu round rsqrt
        sigmoid sign sin sinh sqrt square tan tanh trunc""",
    )
    check(lambda x: [f(x) for f in functions], torch.tensor(SPECIAL))


def test_activations():
    functions = each(
        F,
        """celu elu gelu glu hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish relu6 selu
        silu softplus softsign""",
    )

    def activations(x, slopes):
        others = F.gelu(x, approximate="tanh"), F.prelu(x, slopes), F.threshold(x, 0.5, 7)
        return [f(x) for f in functions], others

    check(activations, 4 * torch.randn(2, 3, 8), torch.rand(3))


@pytest.mark.parametrize(
    ("left", "right"),
    [(torch.float32, torch.float64), (torch.int32, torch.int64), (torch.uint8, torch.float32)],
)
def test_arithmetic_promotes_as_pytorch_does(left, right):
    functions = each(torch, "add sub mul div remainder fmod floor_divide eq ne lt le gt ge")

    def arithmetic(x, y):
        return (
            [f(x, other) for f in functions for other in (y, y[0], 3, 2.5)],
            [f(x, y) for f in each(torch, "maximum minimum atan2 logical_and logical_xor")],
            (x.add(y, alpha=2), x.sub(y, alpha=3), 2 - x, x.div(y, rounding_mode="trunc")),
            (x**2, 2.0**y, x.clamp(1, 4), x.clamp(max=2.5), x.clamp(y), torch.where(x > y, x, y)),
        )

    check(arithmetic, torch.arange(-6, 6).view(4, 3).to(left), torch.tensor([2, -3, 5]).to(right))


def test_floor_division_of_floats_is_exact():
    x, y = torch.tensor([1.0, -1, 1, 0, -1, 5]), torch.tensor([0.1, 0.1, 0, 0, math.inf, -2])
    check(torch.floor_divide, x, y)


def test_logic():
    def logic(p, q, n):
        return (
            (p & q, p | q, p ^ q, ~p, p + q, p * q, p == q, p < q, p.sum(), p.any(1), p.all()),
            (n & 6, n | 1, n ^ n.flip(0), ~n, n.masked_fill(p, -1), n.bool(), n.isnan(), n.floor()),
        )

    check(logic, torch.rand(3, 4) > 0.5, torch.rand(4) > 0.5, torch.randint(-9, 9, (3, 4)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_floats(dtype):
    model = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.GELU()).to(dtype)
    tolerance = 1e-9 if dtype == torch.float64 else 4 * torch.finfo(dtype).eps
    check(lambda x: model(x) * 0.1 + 1, torch.randn(3, 8).to(dtype), tolerance=tolerance)


def test_a_scalar_may_exceed_a_narrow_float():
    check(lambda x: (x * 1e5, x / 1e5), torch.tensor([0.25, 0.5]).half(), tolerance=1e-3)


def movement(x):
    y = x + 1
    y[:, 1:3] = 5
    y[0] = x[1]
    y[..., 1::2] *= 2
    parts = [
        *(x.flatten(1), x.permute(2, 0, 1), x.transpose(0, -1), x[0].t(), x[None, :, None]),
        *(x[:, :1].squeeze(1), x[:, :1].expand(2, -1, 3, -1), x.repeat(2, 1, 1, 2), x.flip(0, 2)),
        *(x[1:, ::2, -3:-1], x[:, 3:1], x[-1], x.roll(1, 2), x.tril(1), x.triu(x.shape[0] - 2)),
        *(torch.cat([x, torch.tensor([]), x.long()], -1), torch.stack([x, y], -2)),
        *(*x.split([1, x.shape[2] - 1], 2), *x[:2].unbind(0), *x.chunk(2, 1)),
        *(F.pad(x, (1, -1, 0, 2), value=3), F.pad(x, (2, 1), "reflect")),
        *(F.pad(x, (1, 2, 2, 0), "replicate"), F.pad(x, (1, 1), "circular")),
    ]
    return [part * 2 for part in parts]  # a view that is returned would be left to PyTorch


def creation(x):
    n = x.shape[1]
    return (
        (torch.arange(n), torch.arange(2, 3 * n, 2), torch.arange(0.5, 2, 0.25), torch.eye(n)),
        (torch.zeros(n, 2), x.new_ones(n // 2), torch.full((2, n), 7), torch.full_like(x, n)),
        (torch.tensor([1, 2]) * n, x.clone(), x.to(torch.int16), x / n, x * n**-0.5),
    )


def reductions(x):
    return (
        (x.sum(), x.sum((0, -1), keepdim=True), x.mean(1), x.prod(2), x.amax((1, 2)), x.min()),
        (x.var(1), x.std((0, 2), correction=0), torch.var_mean(x, 2), x.norm(dim=1)),
        (x.argmax(), x.argmin(1, keepdim=True), *x.max(1), *x.min(-1, keepdim=True)),
        (x.cumsum(1), *x.topk(2), *x.sort(1, descending=True), x.logsumexp(0)),
        (x.softmax(1), x.log_softmax(-1), F.normalize(x), x.sum().sum()),
    )


def indexing(x):
    i, j = torch.tensor([1, 0, 1]), torch.tensor([[-1], [2]])
    order = x.argsort(2)
    masked = x.clone()
    masked[x > 0] = 0
    return (
        (x[i], x[:, j], x[i, :, j], x.index_select(2, i), x.gather(2, order), F.embedding(i, x[0])),
        (
            x.scatter(2, order, x),
            x.scatter(2, order[..., :1], 9.0),
            x.scatter_add(2, order // 2, x),
        ),
        (x.index_put((i,), x[0], accumulate=True), masked, F.one_hot(i, 3)),
    )


def products(x):
    a, b = x[0], x[1].t()
    return (
        (a @ b, x @ b, x @ x.mT, a @ a[0], torch.einsum("bij,bkj->bik", x, x)),
        (F.linear(x, a, b[0]), torch.addmm(a @ b, a, b, beta=2, alpha=0.5)),
        (torch.addmm(b[0] * math.nan, a, b, beta=0), torch.baddbmm(b[0], x, x.mT)),
    )


@pytest.mark.parametrize("function", [movement, creation, reductions, indexing, products])
@pytest.mark.parametrize("dynamic", [False, True])
def test_tensor_operators(function, dynamic, built):
    fast = compiled(function, dynamic=dynamic)
    for shape in [(3, 4, 6), (5, 6, 8)][: 1 + dynamic]:
        x = torch.randn(shape)
        assert_same(fast(x), function(x))
    assert len(built) == 1


def layers_1d():
    return [
        nn.Conv1d(4, 6, 3, stride=2, padding=1, groups=2),
        nn.ConvTranspose1d(4, 2, 3, stride=2, output_padding=1),
        nn.MaxPool1d(2),
        nn.AvgPool1d(3, 2, 1),
        nn.BatchNorm1d(4, affine=False),
        nn.InstanceNorm1d(4, affine=True),
    ]


def layers_2d():
    return [
        nn.Conv2d(4, 8, (3, 2), stride=(2, 1), padding=(1, 2), dilation=(1, 2)),
        nn.Conv2d(4, 4, 3, padding="same", groups=4, bias=False),
        nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1, groups=2),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.MaxPool2d(2, dilation=2, return_indices=True),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.AvgPool2d(2, divisor_override=3),
        nn.AdaptiveAvgPool2d((3, 2)),
        nn.AdaptiveMaxPool2d(3),
        nn.BatchNorm2d(4),
        nn.GroupNorm(2, 4),
        nn.LayerNorm([7, 7]),
        nn.RMSNorm(7),
        nn.PixelShuffle(2),
        nn.Upsample(scale_factor=3),
        nn.Upsample(scale_factor=1.5),
        nn.Upsample(size=(9, 4), mode="bilinear"),
    ]


def layers_3d():
    return [
        nn.Conv3d(4, 2, 2, padding=(1, 0, 1)),
        nn.ConvTranspose3d(4, 2, 2, stride=2),
        nn.MaxPool3d(2),
        nn.AvgPool3d(3, 2, 1),
        nn.BatchNorm3d(4),
    ]


@pytest.mark.parametrize(("rank", "make"), [(1, layers_1d), (2, layers_2d), (3, layers_3d)])
def test_layers(rank, make):
    layers = nn.ModuleList(make()).eval()
    for tensor in layers.state_dict().values():
        tensor.copy_(torch.rand(tensor.shape) + 0.1)
    check(lambda x: [layer(x) for layer in layers], torch.randn(2, 4, *[7] * rank))


def test_attention_gives_zero_where_a_query_sees_nothing():
    def attention(q, k, v, mask):
        attend = F.scaled_dot_product_attention
        return (
            (attend(q, k, v), attend(q, k, v, is_causal=True), attend(q, k, v, mask, scale=0.3)),
            (attend(q, k[:, :2], v[:, :2], enable_gqa=True), attend(q[0], k[0], v[0], mask)),
        )

    mask = torch.rand(5, 7) > 0.4
    mask[1] = False
    check(attention, torch.randn(2, 4, 5, 8), *torch.randn(2, 2, 4, 7, 8), mask)


@pytest.mark.parametrize("poison", [math.nan, math.inf])
def test_causal_attention_is_blind_to_later_keys_and_stays_one_step(poison, built):
    q, k, v = torch.randn(3, 1, 2, 5, 8)
    k[:, :, 4] = poison

    def attention(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    seen = compiled(attention)(q, k, v)[:, :, :4]

    assert_same(seen, attention(q[:, :, :4], k[:, :, :4], v[:, :, :4]))
    timings = built[0].profile([x.numpy() for x in (q, k, v)])
    assert "attention" in [timing.kind.lower() for timing in timings]


INDEXED = {
    "gather": lambda x, i: x.gather(1, i[:, None]),
    "scatter": lambda x, i: x.scatter(1, i[:, None], 2.0),
    "scatter_add": lambda x, i: x.scatter_add(1, i[:, None], x),
    "index_select": lambda x, i: x.index_select(1, i),
    "index_add": lambda x, i: x.index_add(1, i, x[:, :3], alpha=2),
    "index_copy_": lambda x, i: x.clone().index_copy_(1, i, x[:, :3]),
    "cross_entropy": F.cross_entropy,
    "nll_loss2d": lambda x, i: F.nll_loss(x[..., None, None], i[:, None, None]),
    "multi_margin_loss": F.multi_margin_loss,
    "max_unpool": lambda x, i: F.max_unpool1d(x[None, :, :1], i[None, :, None], 4),
    # Eager mode counts these from the end.
    "index": lambda x, i: x[:, i],
    "index_put": lambda x, i: x.T.index_put((i,), x[:, :3]),
    "index_fill": lambda x, i: x.index_fill(1, i, 2.0),
    "index_fill_": lambda x, i: x.clone().index_fill_(1, i, x[0, 0]),
    "take_along_dim": lambda x, i: x.take_along_dim(i[:, None], 1),
}


@pytest.mark.parametrize("name", INDEXED)
def test_an_index_is_refused_just_where_eager_mode_refuses_it(name):
    function, x = INDEXED[name], torch.randn(3, 4)
    fast = compiled(function)
    for index in 3, -1, 4, -5:
        indices = torch.tensor([0, index, 2])
        try:
            expected = function(x, indices)
        except (IndexError, RuntimeError):
            with pytest.raises(GeError, match=f"index {index} is out of"):
                fast(x, indices)
        else:
            assert_same(fast(x, indices), expected)


def test_attention_is_two_products_and_a_softmax(built):
    check(lambda *qkv: F.scaled_dot_product_attention(*qkv), *torch.randn(3, 1, 2, 5, 8))
    types = [node.type for node in built[0].graph.ops]
    assert types == ["BatchMatMul", "Mul", "SoftmaxV2", "BatchMatMul"]


def test_pytorchs_own_transformer_layers():
    attention = nn.MultiheadAttention(16, 2, batch_first=True).eval()
    first = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    second = nn.TransformerEncoderLayer(16, 2, 32, 0, "gelu", batch_first=True, norm_first=True)
    second.eval()

    def layers(x, future, padding):
        return (
            (first(x, src_key_padding_mask=padding), second(x, future, padding), first(x)),
            (attention(x, x, x, attn_mask=future), attention(x, x, x, need_weights=False)[0]),
        )

    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    check(layers, torch.randn(2, 5, 16), torch.ones(5, 5).triu(1).bool(), padding)


TORCHAIR_TYPES = {
    "MatMul": lambda x: x[0, 0] @ x[0, 1],
    "MatMulV2": lambda x: torch.addmm(x[0, 0, 0], x[0, 0], x[0, 1]),
    "BatchMatMul": lambda x: torch.bmm(x[0], x[1]),
    "AxpyV2": lambda x: x.add(x, alpha=2),
    "RealDiv": lambda x: x / 3,
    "FloorMod": lambda x: x % 3,
    "ClipByValueV2": F.hardtanh,
    "Swish": F.silu,
    "Gelu": lambda x: F.gelu(x, approximate="tanh"),
    "GeluV2": F.gelu,
    "LayerNormV4": lambda x: F.layer_norm(x, [4]),
    "BNInfer": lambda x: F.batch_norm(x, x[0, :, 0, 0], x[1, :, 0, 0].exp()),
    "MaxPoolWithArgmaxV1": lambda x: F.max_pool2d(x, 2),
    "AvgPoolV2": lambda x: F.avg_pool2d(x, 2),
    "ResizeNearestNeighborV2": lambda x: F.interpolate(x, scale_factor=2),
    "ConcatV2": lambda x: torch.cat([x, x]),
    "Pack": lambda x: torch.stack([x, x]),
    "SplitV": lambda x: x.split(1)[0] + 1,
    "Unpack": lambda x: x.unbind(1)[0] + 1,
    "StridedSliceV2": lambda x: x[:, 1:] + 1,
    "GatherV2": lambda x: x[1] + 1,
    "IndexByTensor": lambda x: x[:, torch.tensor([0, 2])],
    "Reshape": lambda x: x.view(-1) + 1,
    "BroadcastTo": lambda x: x.expand(2, *x.shape) + 1,
    "Tile": lambda x: x.repeat(1, 2, 1, 1),
    "Transpose": lambda x: x.mT + 1,
    "SelectV2": lambda x: torch.where(x > 0, x, 1),
    "PadV3": lambda x: F.pad(x, (1, 1)),
    "Identity": torch.clone,
    "Fill": torch.ones_like,
}


def test_passes_see_the_types_that_torchair_uses(monkeypatch, tmp_path):
    monkeypatch.setenv("DUMP_GE_GRAPH", "1")
    monkeypatch.setenv("DUMP_GRAPH_FORMAT", "readable")
    check(lambda x: [f(x) for f in TORCHAIR_TYPES.values()], torch.randn(2, 3, 4, 4))

    (dump,) = tmp_path.rglob("*PreRunBegin.txt")
    text = dump.read_text(encoding="utf-8")
    assert [type for type in TORCHAIR_TYPES if f"type={type}]" not in text] == []
