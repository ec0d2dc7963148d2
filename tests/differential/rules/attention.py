"""Attention with masks, windows, padding and caches: written out, ONNX's and com.microsoft's."""

import numpy as np

from tests.differential.builder import SIZES, SMALL_SIZES, rule
from tests.differential.cases import MICROSOFT
from tests.differential.values import BOOL, F16, F32, FEEDS, I32, I64, ONE, fixed, need

LENGTHS = SIZES[:21]


def tokens(b, x):
    """`x` if it can be [batch, length, width], or else a new input that is."""
    need(x.is_float)
    if x.rank != 3 or max(x.shape[0]) > 8:
        x = b.tensor([b.size([1, 2, 3]), b.size(LENGTHS), b.pick(SIZES)], x.dtype, constant=False)
    need(x.is_filled)
    return x


def projected(b, x, width):
    return b.add("MatMul", x, b.tensor([x.shape[-1], width], x.dtype, max(x.shape[-1]) ** -0.5))


def length(b, choices):
    need(min(size := b.size(choices)))
    return size


def total(first, second):
    return tuple(map(sum, zip(first, second, strict=True)))


def counts(b, batch, most, dtype=I32):
    """For each sample, a number from 1 to `most`."""
    data = [b.numbers.integers(1, most[feed] + 1, batch[feed]) for feed in range(FEEDS)]
    return b.leaf([array.astype(dtype) for array in data])


def visibility(b, shape, dtype, seen=1, hidden=0):
    """A mask whose last axis is the keys: scattered, padded on either side, or a band."""
    kind, reach = b.pick(["scattered", "right", "left", "band"]), b.between(1, 5)

    def draw(feed):
        *outer, keys = sizes = [size[feed] for size in shape]
        columns, kept = np.arange(keys), b.numbers.integers(1, keys + 1, [*outer, 1])
        if kind == "band" and outer:
            is_seen = abs(np.arange(outer[-1])[:, None] - columns) < reach
        elif kind == "scattered":
            is_seen = b.numbers.random(sizes) < 0.7
        else:
            is_seen = columns < kept if kind == "right" else columns >= keys - kept
        return np.where(np.broadcast_to(is_seen, sizes), seen, hidden).astype(dtype, order="C")

    return b.leaf([*map(draw, range(FEEDS))])


def some_of(b, *sizes):
    """Each size, or 1 to broadcast."""
    return [b.pick([size, ONE]) for size in sizes]


@rule(3)
def written_out(b, x):
    need(x.rank >= 2 and x.is_float and x.is_filled)
    batch = [size if b.chance(0.8) else ONE for size in x.shape[:-2]]
    keys = x if b.chance(0.3) else b.tensor([*batch, length(b, SIZES), x.shape[-1]], x.dtype)
    scores = b.add("Mul", b.add("MatMul", x, b.swapped(keys)), b.const(0.2, x.dtype))
    mask_shape = [*some_of(b, *scores.shape[:-1]), scores.shape[-1]]
    penalty, kind = b.pick([-50, -np.inf]), b.pick(["none", "bias", "added", "selected"])
    if kind == "bias":
        scores = b.add("Add", scores, b.partner(scores))
    elif kind == "added":
        scores = b.add("Add", scores, visibility(b, mask_shape, x.dtype, 0, penalty))
    elif kind == "selected":
        scores = b.add("Where", visibility(b, mask_shape, BOOL), scores, b.const(penalty, x.dtype))
    shares = b.add("Softmax", scores, axis=b.pick([-1, -1, -1, -2]))
    if b.chance(0.2):
        shares = b.add("Mul", shares, b.partner(shares))
    b.add("MatMul", shares, b.tensor([*batch, shares.shape[-1], b.size()], x.dtype))


@rule(4)
def onnx_attention(b, x):
    need(b.opset >= 23)
    x, kv_heads, depth = tokens(b, x), b.between(1, 3), b.pick(SIZES[3:20])
    heads, value_depth = kv_heads * b.between(1, 2), b.pick([depth, depth, 5])
    batch, queries, _ = x.shape
    keys = queries if b.chance(0.6) else length(b, LENGTHS)
    q = projected(b, x, heads * depth)
    attributes = {"is_causal": b.flag(), "scale": b.maybe(0.3), "softcap": b.maybe(2.0, 0.2)}
    if b.chance(0.5):
        k, v = (b.tensor([batch, keys, kv_heads * n], x.dtype) for n in (depth, value_depth))
        attributes |= {"q_num_heads": heads, "kv_num_heads": kv_heads}
    else:
        q = b.add("Transpose", b.add("Reshape", q, b.const([0, 0, heads, -1])), perm=[0, 2, 1, 3])
        k, v = (b.tensor([batch, kv_heads, keys, n], x.dtype) for n in (depth, value_depth))
    past, unpadded = [None, None], None
    if b.chance(0.3):
        earlier = length(b, SMALL_SIZES)
        past = [b.tensor([batch, kv_heads, earlier, n], x.dtype) for n in (depth, value_depth)]
        # ONNX Runtime ignores is_causal for one query after a cache, though later keys may follow.
        need(
            not attributes["is_causal"]
            or all(q > 1 or k == 1 for q, k in zip(queries, keys, strict=True))
        )
        keys = total(keys, earlier)
    elif b.opset >= 24 and b.chance(0.4):
        unpadded = counts(b, batch, keys, I64)
    shape = [*some_of(b, batch, fixed(heads)), queries, keys][b.between(0, 2) :]
    masks = visibility(b, shape, BOOL), visibility(b, shape, x.dtype, 0, -np.inf)
    mask = b.pick([None, *masks, b.tensor(shape, x.dtype)])
    b.add("Attention", q, k, v, mask, *past, unpadded, outputs=3 if past[0] else 1, **attributes)


def key_mask(b, batch, queries, keys):
    """One of the forms of `mask_index` and `key_padding_mask`."""
    flags = [visibility(b, shape, I32) for shape in ([batch, keys], [batch, queries, keys])]
    return b.pick([None, counts(b, batch, keys), *flags])


def score_bias(b, x, heads, keys):
    batch, queries, _ = x.shape
    return b.maybe(b.tensor([*some_of(b, batch, fixed(heads)), queries, keys], x.dtype), 0.3)


@rule(1)
def microsoft_attention(b, x):
    x, heads, depth = tokens(b, x), b.between(1, 3), b.pick(SIZES[3:17])
    (batch, queries, width), past = x.shape, None
    keys = queries
    if b.chance(0.3):
        past = b.tensor([2, batch, heads, length(b, SMALL_SIZES), depth], x.dtype)
        keys = total(keys, past.shape[3])
    weights = b.tensor([width, 3 * heads * depth], x.dtype, max(width) ** -0.5)
    bias, mask = b.tensor([3 * heads * depth], x.dtype), key_mask(b, batch, queries, keys)
    inputs = x, weights, bias, mask, past, score_bias(b, x, heads, keys)
    attributes = {"num_heads": heads, "unidirectional": b.flag(), "scale": b.maybe(0.3)}
    b.add("Attention", *inputs, outputs=2 if past else 1, domain=MICROSOFT, **attributes)


@rule(2)
def multi_head_attention(b, x):
    x, heads, depth = tokens(b, x), b.between(1, 3), b.pick(SIZES[3:17])
    (batch, queries, _), past = x.shape, [None, None]
    keys = queries if b.chance(0.6) else length(b, LENGTHS)
    k, v = (b.tensor([batch, keys, heads * depth], x.dtype) for _ in range(2))
    if b.chance(0.3):
        earlier = length(b, SMALL_SIZES)
        past = [b.tensor([batch, heads, earlier, depth], x.dtype) for _ in range(2)]
        keys = total(keys, earlier)
    bias, mask = b.maybe(b.tensor([3 * heads * depth], x.dtype)), key_mask(b, batch, queries, keys)
    inputs = projected(b, x, heads * depth), k, v, bias, mask, score_bias(b, x, heads, keys), *past
    attributes = {"num_heads": heads, "unidirectional": b.flag(), "scale": b.maybe(0.3)}
    attributes["mask_filter_value"] = b.maybe(float(np.finfo(F32).min), 0.3)
    b.add(
        "MultiHeadAttention", *inputs, outputs=3 if past[0] else 1, domain=MICROSOFT, **attributes
    )


@rule(2)
def group_query_attention(b, x):
    """A padded prompt, or one more token after a cache that each sample has filled differently."""
    need(x.dtype in (F32, F16))
    kv_heads, depth, past = b.between(1, 2), b.pick([8, 16, 32]), [None, None]
    heads, x = kv_heads * b.between(1, 3), tokens(b, x)
    batch, longest, _ = x.shape
    if b.chance(0.4):
        x = b.add("Slice", x, b.const([0]), b.const([1]), b.const([1]))
        earlier = length(b, LENGTHS)
        past = [b.tensor([batch, kv_heads, earlier, depth], x.dtype) for _ in range(2)]
        longest = total(earlier, ONE)
    last_places = [count - 1 for count in counts(b, batch, longest).data]
    for places, size in zip(last_places, longest, strict=True):
        places[0] = size - 1
    lengths = b.leaf(last_places), b.leaf([np.array(size, I32) for size in longest])
    if b.chance(0.3):
        qkv = [projected(b, x, (heads + 2 * kv_heads) * depth), None, None]
    else:
        qkv = [projected(b, x, count * depth) for count in (heads, kv_heads, kv_heads)]
    attributes = {
        "num_heads": heads,
        "kv_num_heads": kv_heads,
        "local_window_size": b.maybe(b.between(1, 6)),
        "softcap": b.maybe(2.0, 0.2),
        "scale": b.maybe(0.3),
    }
    # ONNX Runtime's two kernels give a padding query different windows. We follow the usual one;
    # the other serves float16 and softcap.
    if attributes["local_window_size"] and (attributes["softcap"] or x.dtype == F16):
        need(past[0] or all(places.min() == places.max() for places in last_places))
    angles = []
    if depth >= 16 and b.chance(0.4):
        angles = [b.tensor([max(longest), depth // 2], x.dtype, span=(-1, 1)) for _ in range(2)]
        attributes |= {"do_rotary": 1, "rotary_interleaved": b.flag()}
    inputs = *qkv, *past, *lengths, *angles
    b.add("GroupQueryAttention", *inputs, outputs=3, domain=MICROSOFT, **attributes)
