import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ge.compiler
from ge.error import GeError
from ge.es import all as es
from ge.graph import Format
from ge_engine_cpu._target import host_target
from tests.cpu.harness import SIZES, build, check, const, kernels, sample

BFLOAT16 = {"ge.exec.precision_mode": "allow_mix_precision_bf16"}
BATCHES = [((), ()), ((3,), ()), ((), (2,)), ((2, 1), (3,)), ((2, 3), (2, 3)), ((1, 3), (2, 1))]


@settings(max_examples=16)
@given(
    m=SIZES | st.just(301),
    k=SIZES | st.just(1100),
    n=SIZES | st.just(150),
    batches=st.sampled_from(BATCHES),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_matrix_products(target, m, k, n, batches, flags):
    flip_a, flip_b, constant, dynamic = flags
    a = sample(batches[0] + ((k, m) if flip_a else (m, k)))
    b = sample(batches[1] + ((n, k) if flip_b else (k, n)), seed=1)

    def layer(x, w, bias):
        w = const(x, b) if constant else w
        return es.Relu(es.BatchMatMulV2(x, w, bias, adj_x1=flip_a, adj_x2=flip_b))

    check(layer, a, b, sample((n,)), dynamic=[range(4)] * 3 * dynamic)


@pytest.mark.parametrize(
    "shapes",
    [[(7,), (7,)], [(7,), (2, 7, 5)], [(2, 3, 7), (7,)], [(3, 0), (0, 4)], [(0, 3), (3, 4)]],
)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "int32"])
def test_vectors_empty_matrices_and_other_types(shapes, dtype):
    a, b = (sample(shape, dtype) for shape in shapes)
    check(es.BatchMatMul, a, b, tolerance=1e-3)
    check(es.BatchMatMul, a, b, dynamic=[range(3)] * 2, tolerance=1e-3)
    check(lambda x: es.BatchMatMul(x, const(x, b)), a, tolerance=1e-3)


def test_gemm_scales_and_broadcasts():
    arrays = sample((5, 7)), sample((9, 7)), sample((2, 1, 9))
    check(lambda a, b, c: es.GEMM(a, b, c, 0.5, -2.0, transpose_b=True), *arrays)


def test_bias_activation_and_residual_join_the_product_across_a_reshape():
    x, residual = sample((2, 6, 40)), sample((2, 6, 24))

    def layer(x, residual):
        y = es.MatMul(es.Reshape(x, [12, 40]), const(x, sample((40, 24))), const(x, sample((24,))))
        return es.GeluV2(es.Reshape(y, [2, 6, 24])) + residual

    assert kernels(check(layer, x, residual)) == ["Product"]


def convolution(
    x, filter, layout="NCHW", strides=(1, 1), dilations=(1, 1), op=es.Conv2D, bias=None, **attrs
):
    def spread(pair):
        return [1, 1, *pair] if layout == "NCHW" else [1, *pair, 1]

    filter.set_format(Format.FORMAT_NCHW)
    first = [[0, 0, 0, 0]] if op is es.Conv2DTranspose else []
    return op(
        *first,
        x,
        filter,
        bias,
        strides=spread(strides),
        dilations=spread(dilations),
        data_format=layout,
        **attrs,
    )


PAIRS = st.tuples(st.integers(1, 3), st.integers(1, 3))


@settings(max_examples=16)
@given(
    channels=st.sampled_from(
        [(3, 20, 1), (17, 33, 1), (8, 12, 4), (21, 21, 21), (9, 18, 9), (1, 1, 1)]
    ),
    image=st.tuples(st.integers(1, 2), st.integers(7, 13), st.integers(7, 19)),
    window=st.tuples(PAIRS, PAIRS, PAIRS),
    pads=st.lists(st.integers(0, 2), min_size=4, max_size=4),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_convolutions(target, channels, image, window, pads, flags):
    (inputs, outputs, groups), (batch, *size), (kernel, strides, dilations) = (
        channels,
        image,
        window,
    )
    first, constant, dynamic, transposed = flags
    x = sample((batch, inputs, *size) if first else (batch, *size, inputs))
    w = sample(
        (inputs, outputs // groups, *kernel) if transposed else (outputs, inputs // groups, *kernel)
    )
    form = {"op": es.Conv2DTranspose} if transposed else {"dilations": dilations}

    def layer(x, filter):
        y = convolution(
            x,
            const(x, w) if constant else filter,
            "NCHW" if first else "NHWC",
            strides,
            bias=const(x, sample((outputs,))),
            pads=pads,
            groups=groups,
            **form,
        )
        return es.Relu6(y)

    check(layer, x, w, dynamic=[(0, 2, 3) if first else (0, 1, 2)] * dynamic, tolerance=1e-4)


def test_three_dimensional_convolution():
    attrs = {"strides": [1, 1, 1, 2, 1], "pads": [1, 0, 1, 1, 0, 2], "data_format": "NCDHW"}
    check(
        lambda x: es.Conv3D(x, const(x, sample((10, 9, 2, 3, 2))), **attrs), sample((2, 9, 4, 7, 5))
    )


@pytest.mark.parametrize(
    ("size", "dynamic"), [((17, 16), ()), ((13, 11), ()), ((16, 20), ()), ((9, 22), (0, 2, 3))]
)
def test_winograd_keeps_nan_and_infinity_where_they_belong(target, size, dynamic):
    x, w = sample((2, 33, *size)), sample((37, 33, 3, 3))
    x[0, 3, 5, 5], x[1, 0, 0, 8], x[1, 9, -1, -1] = np.nan, np.inf, -np.inf
    model = check(
        lambda x: convolution(x, const(x, w), pads=[1, 0, 1, 1]) + 1.0, x, dynamic=[dynamic]
    )
    assert "WinogradOutput" in kernels(model)


@pytest.mark.parametrize(
    ("shape", "outputs", "dtype"),
    [
        ((1, 70, 7, 7), 90, "float32"),  # four patches
        ((1, 256, 8, 7), 40, "float32"),  # pixels with a spare line
        ((2, 34, 50, 53), 33, "float32"),  # two blocks of patches
        ((1, 40, 12, 16), 48, "float16"),
    ],
)
def test_winograd_keeps_only_the_filter_that_it_was_given(shape, outputs, dtype):
    x, w = sample(shape, dtype), sample((outputs, shape[1], 3, 3), dtype)
    x[0, 1, 2, 3] = np.inf
    tolerance = 2e-5 if dtype == "float32" else 1e-3
    model = check(lambda x: convolution(x, const(x, w), pads=[1] * 4), x, tolerance=tolerance)
    assert "WinogradProduct" in kernels(model)
    assert model.summary()["weight_bytes"] + model.summary()["native_bytes"] < 2 * w.nbytes + 50_000


def test_winograd_takes_wide_groups():
    x, w = sample((1, 3 * 33, 12, 13)), sample((3 * 48, 33, 3, 3))
    x[0, 40, 5, 5] = np.inf
    model = check(lambda x: convolution(x, const(x, w), pads=[1] * 4, groups=3), x)
    assert "WinogradOutput" in kernels(model)


@pytest.mark.parametrize("rows", [7, 8, 9, 13, 14, 49, 50, 259])
def test_the_last_two_tiles_share_their_rows(rows):
    def layers(x):
        deep = es.Relu(es.MatMul(x, const(x, sample((1100, 32)))))
        return es.MatMul(deep, const(x, sample((32, 32)))) + deep

    check(layers, sample((rows, 1100)))


def test_an_empty_image_still_gets_its_padding():
    graph = build(lambda x: es.Pad(es.Relu(x), [[1, 1], [0, 0]]), [sample((3, 5))], [(0,)])
    model = ge.compiler.compile(graph)
    np.testing.assert_array_equal(model.run([sample((0, 5))])[0], np.zeros((2, 5)))


def test_a_residual_block_keeps_its_layout_and_fuses_its_padding():
    x = sample((1, 9, 9, 16))

    def block(x):
        def layer(x, size, **attrs):
            return convolution(x, const(x, sample((16, 16, size, size))), "NHWC", **attrs)

        y = es.Relu(layer(es.Relu(layer(x, 1, pads=[0] * 4)), 3, pads=[1] * 4))
        return es.Relu(layer(y, 1, pads=[0] * 4) + x)

    assert kernels(check(block, x)) == ["Product"] * 3


@pytest.mark.skipif(not host_target().has("avx512bf16"), reason="this CPU has no bfloat16 products")
def test_bfloat16_products_round_their_operands_and_nothing_else():

    def rounded(array):
        return array.astype(ml_dtypes.bfloat16).astype(np.float32)

    x, w, filter = sample((1, 9, 11, 18)), sample((18, 70)), sample((20, 18, 3, 3))

    def layers(w, filter):
        return lambda x: [
            es.BatchMatMul(x, const(x, w)),
            convolution(x, const(x, filter), "NHWC", pads=[1] * 4),
        ]

    exact = check(layers(rounded(w), rounded(filter)), rounded(x), options=BFLOAT16).run(
        [rounded(x)]
    )
    rough = check(layers(w, filter), x, options=BFLOAT16, tolerance=2e-2).run([x])
    for a, b in zip(exact, rough, strict=True):
        np.testing.assert_array_equal(a, b)


def test_the_callers_floating_point_mode_is_restored():
    check(es.MatMul, sample((9, 9)), sample((9, 9)))
    assert np.float32(1e-38) / np.float32(100) > 0


@settings(max_examples=10)
@given(
    heads=st.integers(1, 3),
    rows=SIZES | st.just(300),
    length=SIZES,
    depth=SIZES,
    dynamic=st.booleans(),
)
def test_attention(target, heads, rows, length, depth, dynamic):
    q, k, v = (sample((2, n, heads, depth), seed=s) for s, n in enumerate((rows, length, length)))
    mask = np.where(sample((2, 1, 1, length)) < 0.7, 0, -np.inf).astype(np.float32)

    def attend(q, k, v, mask):
        q, k, v = (es.Transpose(x, [0, 2, 1, 3]) for x in (q, k, v))
        shares = es.SoftmaxV2(es.BatchMatMul(q, k, adj_x2=True) * 0.3 + mask)
        y = es.BatchMatMul(es.SelectV2(es.IsNan(shares), 0.0, shares), v)
        return es.Transpose(y, [0, 2, 1, 3])

    model = check(attend, q, k, v, mask, dynamic=[(0, 1), (0, 1), (0, 1), (0, 3)] * dynamic)
    if min(length, depth) > 1:
        assert kernels(model) in (["Attention"], ["PartialAttention", "Attention"])


@pytest.mark.parametrize(("rows", "is_fused"), [((-1, 20), True), ((-1, 40), False)])
def test_attention_whose_softmax_is_flattened(rows, is_fused):
    def attend(q, k, v):
        shares = es.SoftmaxV2(es.Reshape(es.BatchMatMul(q, k, adj_x2=True), rows))
        return es.BatchMatMul(es.Reshape(shares, (-1, 3, 10, 20)), v)

    q, k, v = (sample((2, 3, n, 8), seed=seed) for seed, n in enumerate((10, 20, 20)))
    assert ("Attention" in kernels(check(attend, q, k, v, dynamic=[(0,)] * 3))) == is_fused


def test_scores_that_are_also_an_output_are_kept():
    def attend(q):
        shares = es.SoftmaxV2(es.BatchMatMul(q, q, adj_x2=True))
        return [es.BatchMatMul(shares, q), shares]

    check(attend, sample((2, 9, 20)))


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("weight_range", [(-128, 128), (-255, 256), (-40_000, 40_000)])
def test_quantised_products_are_exact(target, rng, dtype, weight_range):
    x = rng.integers(256, size=(2, 7, 9, 20)).astype(dtype)
    w, filter = (
        rng.integers(*weight_range, shape, np.int32) for shape in ((20, 37), (6, 20, 3, 3))
    )

    def layers(x, zero):
        centred = es.Cast(x, dst_type=3) - es.Cast(zero, dst_type=3)
        return [
            es.BatchMatMul(centred, const(x, w)),
            es.BatchMatMul(es.Cast(x, dst_type=3), const(x, w)),
            convolution(centred, const(x, filter), "NHWC", pads=[1] * 4),
        ]

    check(layers, x, np.array(201).astype(dtype))


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("scaled_axis", [None, 0, 1])
def test_products_of_dequantised_operands(target, rng, dtype, scaled_axis):
    x = rng.integers(256, size=(2, 7, 9, 96)).astype(dtype)

    def weights(x, *shape):
        sizes = [size if axis == scaled_axis else 1 for axis, size in enumerate(shape)]
        steps = es.Cast(const(x, rng.integers(-128, 128, shape, np.int8)), dst_type=0)
        return steps * const(x, rng.uniform(0.01, 0.1, sizes).astype(np.float32))

    def layers(x):
        real = (es.Cast(x, dst_type=0) - 101.0) * 0.25
        bias = const(x, sample((40,)))
        return [
            es.BatchMatMul(real, weights(x, 96, 300)),
            es.BatchMatMul(real, weights(x, 300, 96), adj_x2=True),
            convolution(real, weights(x, 40, 96, 3, 3), "NHWC", pads=[1] * 4) + bias,
        ]

    model = check(layers, x)
    if target != "neon" and scaled_axis is None:  # the weights are kept as short integers
        assert model.summary()["native_bytes"] < 3 * model.summary()["weight_bytes"]


def test_dequantised_weights_are_packed_at_compile_time(rng):
    x, w = sample((3, 300)), rng.integers(-128, 128, (300, 200), np.int8)
    model = check(lambda x: es.MatMul(x, es.Cast(const(x, w), dst_type=0) * 0.01), x)
    assert (kernels(model), model.summary()["weight_bytes"]) == (["Product"], w.nbytes + 4)


@settings(max_examples=8)
@given(
    sizes=st.tuples(
        st.integers(1, 5), st.sampled_from([1, 2, 7]), SIZES, st.sampled_from([1, 5, 16, 35])
    ),
    direction=st.sampled_from(["forward", "reverse", "bidirectional"]),
    flags=st.tuples(st.booleans(), st.booleans()),
)
@pytest.mark.parametrize("gates", [4, 3], ids=["lstm", "gru"])
def test_recurrences(target, gates, sizes, direction, flags):
    (steps, batch, width, hidden), (full, dynamic) = sizes, flags
    count = 1 + (direction == "bidirectional")
    shapes = [(count, gates * hidden, n) for n in (width, hidden)] + [(count, 2 * gates * hidden)]

    def layer(x, lengths, state):
        w, r, b = (const(x, sample(shape, seed=2) * 0.3) for shape in shapes)
        rest = (b, lengths, state, state * 0.5) if full else ()
        attrs = {"hidden_size": hidden, "direction": direction, "clip": 2.0 * full}
        if gates == 3:
            return list(es.CommonGRU(x, w, r, *rest[:3], linear_before_reset=1, **attrs))
        return list(es.CommonLSTM(x, w, r, *rest, **attrs))

    arrays = (
        sample((steps, batch, width)),
        np.arange(batch, dtype=np.int32) % (steps + 1),
        sample((count, batch, hidden)),
    )
    check(layer, *arrays, dynamic=[(0, 1), (0,), (1,)] * dynamic)


@pytest.mark.parametrize(
    ("op", "gates", "dtype", "attrs"),
    [
        ("CommonGRU", 3, "f4", {}),
        ("CommonGRU", 3, "f2", {"linear_before_reset": 1}),
        ("CommonLSTM", 4, "f4", {"clip": 1.5}),
        ("CommonLSTM", 4, ml_dtypes.bfloat16, {"input_forget": 1}),
    ],
)
def test_other_recurrences_with_weights_as_inputs(target, op, gates, dtype, attrs):
    hidden = 21
    shapes = [(2, gates * hidden, n) for n in (5, hidden)] + [(2, 2 * gates * hidden)]
    shapes = [(4, 7, 5), *shapes, (2, 7, hidden), (2, 3 * hidden)]

    def layer(x, w, r, b, state, peepholes):
        rest = (state, peepholes) if gates == 4 else ()
        given = attrs | {"hidden_size": hidden, "direction": "bidirectional"}
        return list(getattr(es, op)(x, w, r, b, None, state, *rest, **given))

    arrays = [(sample(shape, seed=n) * 0.4).astype(dtype) for n, shape in enumerate(shapes)]
    check(layer, *arrays, tolerance=1e-5 if dtype == "f4" else 1e-2)


def test_a_scale_moves_to_the_smaller_operand():
    arrays = sample((2, 1, 16)), sample((2, 16, 300))
    model = check(lambda queries, keys: es.BatchMatMul(queries, keys * 0.25), *arrays)
    assert model.summary()["arena_bytes"] < arrays[1].nbytes / 2


def test_a_computed_operand_stays_a_step_of_its_own():
    check(lambda a, b: es.BatchMatMul(a, es.Relu(b)), sample((2, 3, 4, 5)), sample((5, 6)))


def test_a_kernel_that_fails_restores_the_floating_point_mode():
    def layer(x, lengths):
        w, r = (const(x, sample((1, 8, size))) for size in (3, 2))
        return es.CommonLSTM(x, w, r, None, lengths, hidden_size=2).y

    x = sample((4, 1, 3))
    model = check(layer, x, np.array([4], np.int32))
    with pytest.raises(GeError, match="out of range"):
        model.run([x, np.array([9], np.int32)])
    assert (np.array(1e-30, np.float32) * np.float32(1e-10)).view(np.int32) != 0
