"""What ONNX Runtime's quantisers and optimiser write, against ONNX Runtime."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from ge.compiler import compile
from ge.error import GeError, GeWarning
from tests.onnx.oracle import (
    HOST,
    assert_close,
    error_share,
    node_model,
    session,
    text_model,
    types_in,
)

RNG = np.random.default_rng(0)
LEVELS = onnxruntime.GraphOptimizationLevel


def f(*shape):
    return np.asarray(RNG.standard_normal(shape, np.float32))


def weighted(text, opset, **shapes):
    model = text_model(text, opset, '"com.microsoft": 1')
    for name, shape in shapes.items():
        array = f(*shape) / np.float32(np.prod(shape) / max(shape)) ** 0.5 / 2
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def cnn(opset=17):
    text = """g (float[1, 3, 12, 12] x) => (float[1, 10] y) {
        a = Conv <pads = [1, 1, 1, 1]> (x, first, bias)
        b = Relu(a)
        c = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (b)
        d = Conv <group = 16, pads = [1, 1, 1, 1]> (c, depthwise)
        e = LeakyRelu(d)
        g = Conv(e, pointwise)
        h = Add(g, c)
        i = Sigmoid(h)
        j = Mul(h, i)
        k = Concat <axis = 1> (j, c)
        l = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (k)
        m = Softmax <axis = 1> (l)
        n = GlobalAveragePool(m)
        o = Flatten(n)
        y = Gemm <transB = 1> (o, last)
    }"""
    shapes = {"first": (16, 3, 3, 3), "depthwise": (16, 1, 3, 3), "pointwise": (16, 16, 1, 1)}
    return weighted(text, opset, **shapes, bias=(16,), last=(10, 32)), {"x": f(1, 3, 12, 12)}


def transformer(opset=17):
    text = """g (int32[2, 6] ids, int32[2, 6] mask) => (float[2, 6, 32] y) {
        a, lengths = com.microsoft.EmbedLayerNormalization <epsilon = 1e-5> (
            ids, , words, places, , gamma, beta, mask)
        b = com.microsoft.Attention <num_heads = 2> (a, qkv, qkv_bias, lengths)
        looked = Gather(more_words, ids)
        c = com.microsoft.SkipLayerNormalization(b, looked, gamma2)
        up = MatMul(c, w_up)
        gate = MatMul(c, w_gate)
        d = Mul(up, gate)
        e = MatMul(d, w_down)
        y = Add(e, bias)
    }"""
    shapes = {"words": (50, 32), "more_words": (50, 32), "places": (8, 32), "qkv": (32, 96)}
    shapes |= {"w_up": (32, 64), "w_gate": (32, 64), "w_down": (64, 32), "qkv_bias": (96,)}
    shapes |= dict.fromkeys(["gamma", "beta", "gamma2", "bias"], (32,))
    mask = (np.arange(6) < [[6], [4]]).astype(np.int32)
    feeds = {"ids": RNG.integers(50, size=(2, 6), dtype=np.int32), "mask": mask}
    return weighted(text, opset, **shapes), feeds


def lstm(opset=17):
    text = """g (float[5, 2, 16] x) => (float[5, 2, 2, 4] y) {
        a = LSTM <hidden_size = 8, direction = "bidirectional"> (x, w, r, b)
        y = MatMul(a, last)
    }"""
    model = weighted(text, opset, w=(2, 32, 16), r=(2, 32, 8), b=(2, 64), last=(8, 4))
    return model, {"x": f(5, 2, 16)}


def static(**options):
    def write(source, path, feeds):
        class Samples(quantization.CalibrationDataReader):
            rest = iter([feeds])

            def get_next(self):
                return next(self.rest, None)

        # With 7-bit weights, ONNX Runtime's products do not saturate on any CPU.
        quantization.quantize_static(source, path, Samples(), **{"reduce_range": True} | options)

    return write


def dynamic(**options):
    extra = {"DefaultTensorType": onnx.TensorProto.FLOAT} | options.pop("extra_options", {})
    return lambda source, path, feeds: quantization.quantize_dynamic(
        source, path, reduce_range=True, extra_options=extra, **options
    )


def optimised(quantise, level):
    def write(source, path, feeds):
        quantise(source, first := path.with_name("first.onnx"), feeds)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level, options.optimized_model_filepath = level, str(path)
        options.log_severity_level = 4
        onnxruntime.InferenceSession(first, options)

    return write


def assert_matches(make, write, folder):
    (model, feeds), source, path = make(), folder / "float.onnx", folder / "quantised.onnx"
    onnx.save(model, source)
    write(source, path, feeds)
    compiled = compile(path)
    assert "OnnxReference" not in types_in(compiled)
    # A rounding that falls the other way moves what follows by a step or two.
    assert error_share(compiled.run(feeds)[0], session(path).run(None, feeds)[0]) < 0.03
    return {node.op_type for node in onnx.load(path).graph.node}


OPERATORS = {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8}


@pytest.mark.parametrize(
    ("make", "write", "types"),
    [
        (cnn, static(per_channel=True), "QuantizeLinear"),
        (cnn, static(weight_type=QuantType.QInt4, activation_type=QuantType.QUInt16), "Conv"),
        (cnn, static(**OPERATORS), "QLinearConcat QLinearAveragePool QLinearSoftmax QGemm"),
        (cnn, optimised(static(**OPERATORS), LEVELS.ORT_ENABLE_ALL), "QLinearConv"),
        (transformer, dynamic(per_channel=True), "QAttention"),
        (
            transformer,
            optimised(dynamic(weight_type=QuantType.QUInt8), LEVELS.ORT_ENABLE_EXTENDED),
            "DynamicQuantizeMatMul MatMulIntegerToFloat",
        ),
        (lstm, dynamic(), "DynamicQuantizeLSTM"),
        (lstm, dynamic(per_channel=True), "DynamicQuantizeLSTM"),
    ],
)
def test_what_the_tools_write(make, write, types, tmp_path):
    assert assert_matches(make, write, tmp_path) >= set(types.split())


def test_a_model_saved_in_the_blocked_layout_of_this_cpu(tmp_path):
    text = """g (float[2, 3, 8, 8] x) => (float[2, 20, 3, 3] y, float[2, 16, 1, 1] z) {
        a = Conv <pads = [1, 1, 1, 1]> (x, first, bias)
        b = LeakyRelu <alpha = 0.3> (a)
        c = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (b)
        d = Conv <group = 16, pads = [1, 1, 1, 1]> (c, depthwise)
        e = Add(d, c)
        z = GlobalAveragePool(e)
        f = Mul(e, z)
        scales = Constant <value = float[4] {1, 1, 2, 2}> ()
        g = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (
            f, , scales)
        h = Concat <axis = 1> (g, b)
        i = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (h)
        y = Conv(i, last)
    }"""
    shapes = {"first": (16, 3, 3, 3), "depthwise": (16, 1, 3, 3), "last": (20, 32, 2, 2)}
    model, feeds = weighted(text, 17, **shapes, bias=(16,)), {"x": f(2, 3, 8, 8)}
    write = optimised(lambda source, path, feeds: onnx.save(source, path), LEVELS.ORT_ENABLE_ALL)
    write(model, path := tmp_path / "blocked.onnx", feeds)
    if not any(node.domain.endswith("nchwc") for node in onnx.load(path).graph.node):
        pytest.skip("ONNX Runtime has no blocked layout for this CPU")
    with pytest.warns(GeWarning, match="ORT_ENABLE_EXTENDED"):
        compiled = compile(path, HOST)
    assert_close(compiled.run(feeds), session(model).run(None, feeds))


def check(type, inputs, steps=0, source_opset=None, **rest):
    """Integer results may differ by `steps`."""
    model, feeds = node_model(type, inputs, domain="com.microsoft", **rest)
    if source_opset:
        model.graph.node[0].attribute.append(onnx.helper.make_attribute("opset", source_opset))
    actual, expected = compile(model).run(feeds), session(model).run(None, feeds)
    if steps:
        assert actual[0].dtype == expected[0].dtype
        np.testing.assert_allclose(actual[0].astype(int), expected[0].astype(int), 0, steps)
    else:
        assert_close(actual, expected, rtol=2e-3, atol=1e-4)


def q(dtype, *shape, spread=60):
    middle = 128 * (np.dtype(dtype).kind == "u")
    return np.asarray(RNG.integers(-spread, spread, shape) + middle, dtype)


def operand(dtype, *shape):
    return [q(dtype, *shape), np.float32(RNG.uniform(0.01, 0.03)), q(dtype, spread=9)]


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_operators_on_8_bits(dtype):
    result = operand(dtype)[1:]
    parts = [*operand(dtype, 2, 3, 9), *operand(dtype, 2, 5, 9)]
    check("QLinearConcat", [*result, *parts], 1, axis=-2)
    check("QLinearWhere", [f(3, 9) > 0, *operand(dtype, 3, 9), *operand(dtype, 9), *result], 1)
    shares = [np.float32(1 / 256), np.array(np.iinfo(dtype).min, dtype)]
    for opset in (12, 13):
        check("QLinearSoftmax", [*operand(dtype, 2, 3, 4), *shares], 1, axis=1, source_opset=opset)
    window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
    for more in ({"channels_last": 1}, {"count_include_pad": 1}):
        check("QLinearAveragePool", [*operand(dtype, 1, 5, 6, 7), *result], 1, **window, **more)
    check("NhwcMaxPool", [q(dtype, 1, 5, 6, 7)], **window)
    inputs = [*operand(dtype, 1, 5, 6, 4), *operand("int8", 6, 2, 3, 2), np.float32(0.1), result[1]]
    check("QLinearConv", inputs, 1, channels_last=1, group=2, **window)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("columns", [(), (12,)])
def test_products_with_float_results(dtype, columns):
    b, scale, zero = q(dtype, 16, 12), abs(f(*columns)) / 50, q(dtype, *columns, spread=3)
    a, a_scale, a_zero = operand("uint8", 2, 5, 16)
    check("MatMulIntegerToFloat", [a, b, a_scale, scale, a_zero, zero, f(12)], constants=[1, 3, 5])
    check("DynamicQuantizeMatMul", [f(2, 5, 16), b, scale, zero], constants=[1, 2, 3])
    check("DynamicQuantizeMatMul", [f(5, 16) * 0, b, scale, None, f(12)])
    inputs = [a, b, f(12), a_scale, scale, None, a_zero, zero, f(2, 2, 2, 3, 2)]
    check("QAttention", inputs, outputs=2, num_heads=2, unidirectional=1)


def test_quantised_embeddings():
    ids = [RNG.integers(n, size=(2, 3), dtype=np.int32) for n in (9, 2)]
    shapes = [(9, 8), (4, 8), (2, 8), (8,), (8,)]
    tables, scales, zeros = zip(*(operand("uint8", *shape) for shape in shapes), strict=True)
    inputs = [*ids, *tables, np.int32([[1, 1, 1], [1, 0, 0]]), *scales, *zeros]
    check("QEmbedLayerNormalization", inputs, outputs=2, epsilon=1e-5, constants=range(2, 7))


@pytest.mark.parametrize("quant_type", [0, 1])
def test_matmul_bnb4(quant_type):
    packed = RNG.integers(256, size=(7 * 21 + 1) // 2, dtype=np.uint8)
    attrs = {"K": 21, "N": 7, "block_size": 16, "quant_type": quant_type}
    check("MatMulBnb4", [f(2, 3, 21), packed, abs(f(10))], constants=[1, 2], **attrs)


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("dtype", "bits", "shape", "gather_axis", "quantize_axis", "real"),
    [
        ("uint8", 4, (5, 48), 0, 1, "float32"),  # an odd number of packed zero points
        ("uint8", 8, (5, 3, 40), 0, -1, "float16"),
        ("uint8", 2, (5, 80), 0, 1, "float32"),
        (ml_dtypes.int4, 4, (5, 40), 0, 1, "float32"),
        (ml_dtypes.uint4, 4, (35, 5, 3), 1, 0, "float16"),
        (ml_dtypes.int4, 4, (3, 40), 1, 1, "float32"),
        (ml_dtypes.uint4, 4, (40, 3), 0, 0, "float32"),
    ],
)
def test_gather_block_quantized(dtype, bits, shape, gather_axis, quantize_axis, real, has_zeros):
    def stored(shape):
        if dtype == "uint8":
            return RNG.integers(256, size=(*shape[:-1], -(-shape[-1] * bits // 8)), dtype=np.uint8)
        return RNG.integers(16, size=shape).astype(dtype)

    blocks = list(shape)
    blocks[quantize_axis] = -(-shape[quantize_axis] // 16)
    last = shape[gather_axis] - 1
    inputs = [stored(shape), np.array([[last, 0, -2], [1, -last, 3]]), f(*blocks).astype(real)]
    inputs += [stored(blocks)] * has_zeros
    attrs = {"gather_axis": gather_axis, "quantize_axis": quantize_axis, "bits": bits}
    check(
        "GatherBlockQuantized", inputs, constants=[0, 2, 3][: 2 + has_zeros], block_size=16, **attrs
    )


def test_an_unknown_attribute_of_a_variant_is_refused():
    inputs, attrs = [q("uint8", 1, 4, 4, 2)], {"kernel_shape": [2, 2], "mirrored": 1}
    with pytest.raises(GeError, match="NhwcMaxPool with the attribute mirrored"):
        compile(node_model("NhwcMaxPool", inputs, domain="com.microsoft", **attrs)[0])
