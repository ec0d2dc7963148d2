"""Attention over ranges of a cache, with few rows and with many, against a formula."""

import numpy as np
import pytest

import ge.compiler
from ge.es import all as es
from ge.testing import Drawn, check_operator, trace
from tests.cpu.harness import check, const, kernels, sample


def attended(query, key, value, starts, ends, scale, softcap):
    y, group = np.zeros((*query.shape[:3], value.shape[3])), query.shape[1] // key.shape[1]
    for b, h, s in np.ndindex(query.shape[:3]):
        seen = b, h // group, slice(max(starts[b, s], 0), max(ends[b, s], 0))
        scores = key[seen].astype("f8") @ query[b, h, s].astype("f8") * scale
        if scores.size:
            scores = np.tanh(scores / softcap) * softcap if softcap else scores
            y[b, h, s] = np.exp(scores) @ value[seen].astype("f8") / np.exp(scores).sum()
    return y


def check_attention(heads, depth, columns, sizes, dtype="f4", softcap=0.0):
    def bound(low, beyond):
        return Drawn(
            (2, "s"), "i8", lambda rng, shape, n: rng.integers(low, n["t"] + beyond, shape)
        )

    query, key = Drawn((2, heads, "s", depth), dtype), Drawn((2, 2, "t", depth), dtype)
    check_operator(
        "RangeAttention",
        *(query, key, Drawn((2, 2, "t", columns), dtype), bound(-40, 1), bound(-1, 3)),
        attrs={"scale": 0.2, "softcap": softcap},
        reference=lambda *arrays: attended(*arrays, 0.2, softcap),
        sizes=[{"s": s, "t": t} for s, t in sizes],
    )


def test_range_attention_on_every_target(target):
    check_attention(6, 20, 19, [(1, 137), (7, 18)])


@pytest.mark.parametrize(
    ("heads", "depth", "columns", "dtype", "softcap"),
    [(2, 64, 64, "f4", 0), (26, 8, 150, "f4", 2.0), (4, 33, 1, "f2", 0)],
)
def test_range_attention_of_every_form(heads, depth, columns, dtype, softcap):
    sizes = [(1, 100), (2, 700), (2, 1), (6, 33), (13, 70), (140, 9), (1, 0), (0, 3)]
    check_attention(heads, depth, columns, sizes, dtype, softcap)


@pytest.mark.parametrize("engine", ["cpu", "host"])
@pytest.mark.parametrize("way", ["starts", "ends", "bias", "hidden"])
def test_nan_reaches_only_the_queries_that_see_it(way, engine, rng):
    def attention(query, key, value, mask):
        return es.RangeAttention(query, key, value, **{way: mask}, scale=0.2)

    for length in (3, 20):  # by stretches, and by tiles
        query, key, value = (sample((1, 2, n, 10), seed=n) for n in (length, 150, 150))
        key[0, 0, 70, 1], value[0, 1, 70, 2], value[0, 1, 140, 3] = np.nan, np.nan, np.inf
        limits = np.concatenate([[150, 0, 100], rng.integers(0, 150, length - 3)])[None]
        starts, ends = (limits, 150 + 0 * limits) if way == "starts" else (0 * limits, limits)
        hidden = (np.arange(150) >= ends[..., None])[None]
        masks = {"hidden": hidden, "bias": np.where(hidden, -np.inf, 0).astype("f4")}
        arrays = [query, key, value, masks.get(way, limits)]
        model = ge.compiler.compile(trace(attention, *arrays), {"ge.engine": engine})
        expected = attended(query, key, value, starts, ends, 0.2, 0)
        np.testing.assert_allclose(model.run(arrays)[0], expected, atol=1e-5)


def test_appending_to_a_cache(target):
    def appended(past, new, kept, places):
        present = np.zeros((2, 3, len(places) + 300, 17), np.float16)
        for row, count in enumerate(kept):
            entries = np.concatenate([past[row, :, :count], new[row]], 1)
            present[row, :, : entries.shape[1]] = entries
        return present[:, :, : len(places)]

    kept = Drawn((2,), "i4", lambda rng, shape, sizes: [sizes["p"], sizes["p"] // 2])
    sizes = [{"p": p, "s": s, "t": t} for p, s, t in [(255, 3, 259), (0, 2, 2), (4, 3, 5)]]
    given = Drawn((2, 3, "p", 17), "f2"), Drawn((2, 3, "s", 17), "f2"), kept, Drawn(("t",), "i8")
    check_operator("CacheAppend", *given, reference=appended, sizes=sizes, tolerance=0)


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("length", [1, 9])
def test_heads_that_an_exporter_repeats_are_read_in_the_cache(length, fused):
    def layer(q, k, v, past_k, past_v):
        def repeated(x):
            spread = es.Tile(es.Unsqueeze(x, axes=[2]), [1, 1, 3, 1, 1])
            return es.Reshape(spread, [2, 6, -1, 16])

        k, v = (es.ConcatD(pair, concat_dim=2, N=2) for pair in ([past_k, k], [past_v, v]))
        if fused:
            bias = const(q, sample((1, 6, 1, 21 + length)))
            return [es.RangeAttention(q, repeated(k), repeated(v), bias=bias, scale=0.3), k, v]
        shares = es.SoftmaxV2(es.BatchMatMul(q, repeated(k), adj_x2=True))
        return [es.BatchMatMul(shares, repeated(v)), k, v]

    shapes = [(2, 6, length, 16), *[(2, 2, length, 16)] * 2, *[(2, 2, 21, 16)] * 2]
    arrays = [sample(shape, seed=seed) for seed, shape in enumerate(shapes)]
    model = check(layer, *arrays, dynamic=[(2,)] * 5)
    assert kernels(model) == ["Append", "Append", "PartialAttention", "Attention"]


@pytest.mark.parametrize(
    ("depth", "columns", "dtype"), [(1031, 50, "f4"), (67, 2101, "f2"), (9, 4200, "f4")]
)
def test_a_decoder_s_product_of_one_row_and_of_more(target, depth, columns, dtype):
    weights, bias = sample((depth, columns), dtype), sample((columns,))

    def layer(x, past):
        y = es.MatMul(x, es.Cast(const(x, weights), dst_type=0)) + const(x, bias)
        return [y, es.ConcatD([past, x], concat_dim=0, N=2)]

    x, past = sample((3, depth)), sample((2, depth))
    model = check(layer, x[:1], past, dynamic=[(0,), (0,)])
    for rows in (3, 0):
        expected = x[:rows].astype("f8") @ weights + bias
        np.testing.assert_allclose(model.run([x[:rows], past])[0], expected, atol=1e-3)
