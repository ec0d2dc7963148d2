"""ONNX's `Attention`. Within it, a tensor is [batch, heads, length, head size].

The function body in ONNX's schema adds its masks to the scores, and keeps those in float16. Here a
mask selects, so a hidden key cannot reach the result, and narrow floats are computed in float32.
"""

import functools

import numpy as np

from ge.graph import Value
from ge.onnx_plugin._types import element_type
from ge.onnx_plugin.conversion import Conversion, Results, converter


@converter("Attention", since=23)
def attention(c: Conversion) -> Results:
    q, k, v = c.x, c.input(1), c.input(2)
    if (c.optional(4) is None) != (c.optional(5) is None):
        raise ValueError("it needs both past_key and past_value, or neither")
    if c.x.rank == 3:
        q = _split_heads(c, q, "q_num_heads")
        k, v = (_split_heads(c, x, "kv_num_heads") for x in (k, v))
    if c.optional(4):
        k, v = c.concat([c.input(4), k], 2), c.concat([c.input(5), v], 2)

    stages = _scores(c, c.widened(q), _for_each_head(c, c.widened(k), q))
    shares = stages[-1]
    values = c.widened(v)
    if lengths := c.optional(6):  # the unused part of a cache may hold anything, even NaN
        places = c.op("Unsqueeze", _places(c, v, 2), axes=[1])
        values = c.op("SelectV2", c.op("Less", places, _by_sample(c, lengths)), values, 0)
    y = c.main("BatchMatMulV2", c.cast(shares, values.dtype), _for_each_head(c, values, q))
    if c.x.rank == 3:
        width = c.op("Mul", c.shape(y, 1, 2), c.shape(y, 3))
        y = c.op("Reshape", c.op("Transpose", y, [0, 2, 1, 3]), c.concat([[0, 0], width]))
    shown = stages[c.choice("qk_matmul_output_mode", range(4))]
    return [c.cast(y, q.dtype), k, v, c.cast(shown, q.dtype) if c.wants(3) else None]


def _scores(c: Conversion, q: Value, k: Value) -> list[Value]:
    """The scores when scaled, capped and masked, and the shares that the softmax makes of them."""
    scale = c.attrs.get("scale")
    if scale is None:
        scale = c.op("Rsqrt", c.cast(c.size(q, 3), q.dtype))
    scaled = capped = c.op("Mul", c.op("BatchMatMulV2", q, k, adj_x2=True), scale)
    if cap := c.attrs["softcap"]:
        capped = c.op("Mul", c.op("Tanh", c.op("RealDiv", scaled, cap)), cap)

    masked, conditions = capped, _position_conditions(c, q, k)
    if mask := c.optional(3):
        mask = _padded(c, mask, k)
        if mask.dtype != np.bool_:
            bias = c.cast(mask, q.dtype)
            masked, mask = c.op("Add", capped, bias), c.op("NotEqual", bias, -np.inf)
        conditions.append(mask)
    if not conditions:
        return [scaled, capped, masked, _softmax(c, masked)]
    seen = functools.reduce(functools.partial(c.op, "LogicalAnd"), conditions)
    masked = c.op("SelectV2", seen, masked, -np.inf)
    # A row that sees no key has NaN for every share, and must have 0.
    return [scaled, capped, masked, c.op("SelectV2", seen, _softmax(c, masked), 0)]


def _softmax(c: Conversion, scores: Value) -> Value:
    """`softmax_precision` can only widen: the scores are at least float32 already."""
    asked = element_type(c.attrs.get("softmax_precision") or 1)
    wide = c.cast(scores, asked) if asked.itemsize > scores.dtype.itemsize else scores
    return c.op("SoftmaxV2", wide, axes=[-1])


def _position_conditions(c: Conversion, q: Value, k: Value) -> list[Value]:
    """Which keys each query sees, by causality, the window and the cache's length."""
    left, right = (c.attrs.get(f"{side}_window_size", -1) for side in ("left", "right"))
    if min(left, right) < -1:
        raise ValueError("a window size must be -1 or more")
    right = 0 if c.attrs["is_causal"] else right
    past, lengths = c.optional(4), c.optional(6)
    if max(left, right) < 0 and not lengths:
        return []
    columns, rows = _places(c, k, 2), c.op("Unsqueeze", _places(c, q, 2), axes=[1])
    conditions = [c.op("Less", columns, _by_sample(c, lengths))] if lengths else []
    if past:
        rows = c.op("Add", rows, c.size(past, 2))
    elif lengths:
        rows = c.op("Add", rows, c.op("Sub", _by_sample(c, lengths), c.size(q, 2)))
    if left >= 0:
        conditions.append(c.op("LessEqual", c.op("Sub", rows, columns), left))
    if right >= 0:
        conditions.append(c.op("LessEqual", c.op("Sub", columns, rows), right))
    return conditions


def _padded(c: Conversion, mask: Value, k: Value) -> Value:
    """A mask may be too short, and then hides the keys after its end."""
    if mask.shape[-1] == k.shape[2]:
        return mask
    missing = c.op("Sub", c.shape(k, 2, 3), c.shape(mask, -1))
    hidden = c.constant(False if mask.dtype == np.bool_ else -np.inf, mask.dtype)
    return c.op("PadV3", mask, c.concat([[0] * (2 * mask.rank - 1), missing]), hidden)


def _split_heads(c: Conversion, x: Value, attribute: str) -> Value:
    if (heads := c.attrs.get(attribute, 0)) < 1:
        raise ValueError(f"inputs of rank 3 need a positive {attribute}")
    shape = c.concat([[0, 0, heads], c.op("FloorDiv", c.shape(x, 2), heads)])
    return c.op("Transpose", c.op("Reshape", x, shape), [0, 2, 1, 3])


def _for_each_head(c: Conversion, x: Value, q: Value) -> Value:
    """Keys or values, with each head repeated for the heads of `q` that share it."""
    if x.shape[1] == q.shape[1]:
        return x
    repeats = c.op("FloorDiv", c.shape(q, 1, 2), c.shape(x, 1, 2))
    spread = c.concat([c.shape(x, 0, 2), repeats, c.shape(x, 2)])
    repeated = c.op("BroadcastTo", c.op("Unsqueeze", x, axes=[2]), spread)
    merged = c.concat([c.shape(x, 0, 1), c.shape(q, 1, 2), c.shape(x, 2)])
    return c.op("Reshape", repeated, merged, allowzero=1)


def _places(c: Conversion, x: Value, axis: int) -> Value:
    return c.op("Range", 0, c.size(x, axis), 1)


def _by_sample(c: Conversion, vector: Value) -> Value:
    return c.op("Reshape", vector, [-1, 1, 1, 1])
