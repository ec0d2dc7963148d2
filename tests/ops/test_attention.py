"""The fused attention operators against their formula, and how the cpu engine runs them."""

import numpy as np
import pytest

from ge import ops
from ge.compiler import compile
from ge.graph import Graph, TensorType, dims
from tests.cpu.harness import kernels
from tests.ops.harness import normal

BATCH, HEADS, WIDTH = 2, 4, 8


def formula(query, key, value, hidden, shift):
    """Row by row, over the keys that the row sees. Tensors are [batch, head, step, width]."""
    scores_shape = (*query.shape[:3], key.shape[2])
    hidden, shift = (np.broadcast_to(x, scores_shape) for x in (hidden, shift))
    y = np.zeros(query.shape)
    for entry, head, step in np.ndindex(query.shape[:3]):
        seen = np.flatnonzero(~hidden[entry, head, step])
        keys, values = (x[entry, head * x.shape[1] // HEADS, seen] for x in (key, value))
        weights = np.exp(keys @ query[entry, head, step] * 0.3 + shift[entry, head, step, seen])
        y[entry, head, step] = weights / weights.sum() @ values
    return y


def in_layout(x, layout):
    moved = x.transpose([*map("BNSD".index, layout.replace("H", "ND"))])
    return np.ascontiguousarray(moved.reshape(*moved.shape[:2], -1) if "H" in layout else moved)


def masking(kind, steps, keys):
    """The operands and attributes of a kind of mask, and what it hides."""
    step, key = np.arange(steps)[:, None], np.arange(keys)
    lengths = np.array([keys - 3, 0])
    padding = key >= lengths[:, None, None, None]
    ahead = key - step - (keys - steps)
    match kind:
        case "mask":
            hidden = padding | (ahead > 0)
            return {"atten_mask": hidden}, {}, hidden
        case "shift":
            return (
                {"pse_shift": np.where(padding, -np.inf, normal(1, HEADS, steps, keys))},
                {},
                padding,
            )
        case "lengths":
            return {"actual_seq_lengths_kv": lengths}, {}, padding
        case "causal":
            return {}, {"sparse_mode": 2}, key > step
        case "causal from the end":
            return {}, {"sparse_mode": 3}, ahead > 0
        case "band":
            attrs = {"sparse_mode": 4, "pre_tokens": 2, "next_tokens": 0}
            return {}, attrs, (ahead > 0) | (ahead < -2)
    return {}, {}, np.zeros((), bool)


def graph_of(feeds, attrs, varying, dtype):
    op, terms = ops.Builder(Graph(), "attention"), {}
    for name, array in feeds.items():
        shape = tuple(dims.symbol(f"n{n}") if n in varying else n for n in array.shape)
        terms[name] = op.graph.add_input(TensorType(array.dtype, shape), name)
    terms["key"], terms["value"] = [terms["key"]], [terms["value"]]
    ports = ops.lookup("FusedInferAttentionScore").prototype.inputs
    y = op.main("FusedInferAttentionScore", *(terms.get(port.name) for port in ports), **attrs)
    assert y.dtype == dtype
    op.graph.set_outputs([y.value])
    return op.graph


@pytest.mark.parametrize(
    "kind", ["none", "mask", "shift", "lengths", "causal", "causal from the end", "band"]
)
@pytest.mark.parametrize(
    ("layout", "groups", "steps", "keys", "varying", "dtype"),
    [
        ("BSH", 2, 11, 19, (11, 19), "f4"),
        ("BNSD", 2, 1, 19, (19,), "f4"),
        ("BSND", 4, 9, 9, (), "f2"),
    ],
)
def test_attention_is_one_native_step_and_masks_select(
    kind, layout, groups, steps, keys, varying, dtype, monkeypatch
):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    query = normal(BATCH, HEADS, steps, WIDTH).astype(dtype)
    key, value = (normal(BATCH, groups, keys, WIDTH).astype(dtype) for _ in range(2))
    operands, attrs, hidden = masking(kind, steps, keys)
    unseen = np.broadcast_to(hidden, (BATCH, groups, steps, keys)).all(2)
    key[unseen], value[unseen] = np.inf, np.nan
    tensors = {"query": query, "key": key, "value": value}
    feeds = {name: in_layout(x, layout) for name, x in tensors.items()} | operands
    attrs |= {"num_heads": HEADS, "scale": 0.3, "input_layout": layout}
    graph = graph_of(feeds, attrs, varying, dtype)

    native, host = (compile(graph, {"ge.engine": engine}) for engine in ("cpu", "host"))

    assert native.summary()["engines"] == {"cpu": 1}
    assert kernels(native).count("Attention") == 1
    wide = (x.astype("f8") for x in tensors.values())
    expected = in_layout(formula(*wide, hidden, operands.get("pse_shift", 0)), layout)
    for model in (native, host):
        np.testing.assert_allclose(
            model.run(feeds)[0], expected, atol=1e-5 if dtype == "f4" else 2e-3
        )
