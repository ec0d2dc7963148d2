"""What ONNX's own cases leave out: old opsets, constant operands, and sizes that vary."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ge.compiler import compile, optimize
from tests.onnx.oracle import (
    HOST,
    assert_close,
    assert_matches_onnx_runtime,
    node_model,
    session,
    text_model,
    types_in,
)

RNG = np.random.default_rng(0)


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


def u8(*shape):
    return RNG.integers(0, 256, shape, np.uint8)


def f32(*values):
    return np.array(values, np.float32)


def with_free_sizes(model):
    for axis, dim in enumerate(model.graph.input[0].type.tensor_type.shape.dim):
        dim.dim_param = f"size{axis}"
    return model


CASES = [
    ("Softmax", 7, [f(2, 3, 4)], {}),
    ("LogSoftmax", 11, [f(2, 3, 4)], {"axis": -2}),
    ("Hardmax", 11, [f(2, 3, 4)], {"axis": 1}),
    ("Hardmax", 13, [f(2, 3, 4)], {"axis": -2}),
    ("Clip", 7, [f(9)], {"min": -0.5}),
    ("Pad", 7, [f(2, 3)], {"pads": [1, 0, 0, 2], "value": 3.0}),
    ("Pad", 19, [f(2, 3), np.array([1, 2]), None, np.array([-1])], {"mode": "wrap"}),
    ("Slice", 7, [f(4, 5)], {"starts": [1], "ends": [-1], "axes": [1]}),
    ("Slice", 13, [f(4), *np.array([[-9], [-9], [0], [-1]])], {}),
    ("Split", 7, [f(2, 5)], {"split": [2, 3], "axis": 1, "outputs": 2}),
    ("Split", 13, [f(6, 2)], {"outputs": 3}),
    ("Split", 18, [f(7, 2)], {"num_outputs": 3, "outputs": 3}),
    ("Squeeze", 11, [f(1, 3, 1)], {"axes": [-1]}),
    ("Unsqueeze", 11, [f(2, 3)], {"axes": [-1, 0]}),
    ("TopK", 7, [f(3, 5)], {"k": 2, "outputs": 2}),
    ("ReduceSum", 11, [f(2, 3, 4)], {"axes": [-1, 0], "keepdims": 0}),
    ("ReduceL2", 13, [f(2, 3, 4)], {}),
    ("ReduceSumSquare", 18, [f(2, 3), np.array([], int)], {"noop_with_empty_axes": 1}),
    ("Dropout", 7, [f(2, 3)], {"ratio": 0.9}),
    ("Upsample", 7, [f(1, 2, 3, 3)], {"scales": [1.0, 1.0, 2.0, 1.5]}),
    ("Upsample", 9, [f(1, 2, 3, 3), f32(1, 1, 2, 3)], {"mode": "linear"}),
    ("Resize", 10, [f(1, 1, 5, 5), f32(1, 1, 0.6, 1.6)], {}),
    ("Resize", 11, [f(1, 1, 4, 4), f32(), f32(), np.array([1, 1, 3, 7])], {"mode": "cubic"}),
    ("Resize", 18, [f(1, 2, 4, 4), None, None, np.array([6, 3])], {"axes": [3, 2]}),
    ("BatchNormalization", 7, [f(2, 3, 4), *abs(f(4, 3, 4))], {"spatial": 0}),
    ("BatchNormalization", 9, [f(5, 3), *abs(f(4, 3))], {}),
    ("InstanceNormalization", 7, [f(2, 3, 5), f(3), f(3)], {}),
    ("GroupNormalization", 21, [f(2, 4, 5), f(4), f(4)], {"num_groups": 2}),
    ("LayerNormalization", 17, [f(2, 3, 4), f(4)], {"axis": 1}),
    ("LRN", 13, [f(2, 6, 3, 3)], {"size": 3, "alpha": 0.5}),
    ("PRelu", 9, [f(2, 3, 3, 3), f(3, 1, 1)], {}),
    ("PRelu", 9, [f(2, 3, 3, 3), f(3)], {}),
    ("Selu", 7, [f(9)], {"alpha": 2.0, "gamma": 3.0}),
    ("Gemm", 7, [f(4, 2), f(3, 4), f(2, 1)], {"transA": 1, "transB": 1, "alpha": 2.0}),
    ("Gemm", 13, [f(2, 4), f(4, 3), f(1)], {}),
    ("MatMul", 13, [f(4), f(2, 4, 3)], {}),
    ("OneHot", 11, [np.array([[0, -1, 7]]), np.int64(3), f32(2, 5)], {"axis": -2}),
    ("Trilu", 14, [f(2, 3, 4), np.int64(-1)], {}),
    ("GatherND", 12, [f(2, 3, 4), np.array([[[2], [0]], [[-1], [1]]])], {"batch_dims": 1}),
    (
        "MaxRoiPool",
        7,
        [f(2, 2, 8, 8), f32([1, 0, 2, 9, 13], [0, 4, 4, 5, 5])],
        {"pooled_shape": [2, 3], "spatial_scale": 0.5},
    ),
    ("RoiAlign", 10, [f(1, 2, 8, 8), f32([1, 2, 5, 6]), np.array([0])], {"output_height": 2}),
    (
        "LSTM",
        7,
        [f(4, 2, 3), f(2, 8, 3), f(2, 8, 2), None, np.int32([4, 2])],
        {"direction": "bidirectional", "hidden_size": 2, "outputs": 3},
    ),
    ("RNN", 7, [f(4, 2, 3), f(1, 2, 3), f(1, 2, 2)], {"activations": ["Relu"], "hidden_size": 2}),
    ("QuantizeLinear", 13, [f(2, 3, 4), f32(0.01, 0.02, 0.5), u8(3)], {}),
    ("DequantizeLinear", 10, [u8(2, 3), np.float32(0.1), u8()], {}),
    ("MatMulInteger", 10, [u8(3, 600), u8(600, 2), u8(), u8(2)], {}),
    ("ConvInteger", 10, [u8(1, 2, 5, 5), u8(3, 2, 3, 3), u8(), u8()], {"pads": [1, 1, 1, 1]}),
    ("Cast", 13, [np.array(["1.5", "-INF", "2e3"], object)], {"to": 1}),
]


@pytest.mark.parametrize(("type", "opset", "inputs", "attrs"), CASES, ids=[c[0] for c in CASES])
def test_with_constant_operands(type, opset, inputs, attrs):
    constants = [index for index, x in enumerate(inputs) if index and x is not None]
    model, feeds = node_model(type, inputs, opset=opset, constants=constants, **attrs)
    assert_matches_onnx_runtime(model, feeds)
    assert_matches_onnx_runtime(with_free_sizes(model), feeds, options=HOST)


@st.composite
def windows(draw):
    rank = draw(st.integers(1, 3))

    def each(low, high, count=rank):
        return draw(st.lists(st.integers(low, high), min_size=count, max_size=count))

    attrs = {"kernel_shape": each(2, 3), "strides": each(1, 2)}
    attrs["auto_pad"] = draw(st.sampled_from(["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]))
    if attrs["auto_pad"] == "NOTSET":
        attrs |= {"pads": each(0, 1, 2 * rank), "dilations": each(1, 2)}
    return f(2, 4, *each(5, 8)), attrs


@given(windows(), st.booleans())
def test_convolutions(window, transposed):
    x, attrs = window
    weight = f(4, 2, *attrs["kernel_shape"])
    type = "ConvTranspose" if transposed else "Conv"
    model, feeds = node_model(type, [x, weight, f(4)], constants=[1, 2], group=2, **attrs)
    assert_matches_onnx_runtime(with_free_sizes(model), feeds, options=HOST, atol=1e-4)


@given(
    windows(), st.sampled_from(["MaxPool", "AveragePool", "LpPool"]), st.booleans(), st.booleans()
)
def test_pools(window, type, ceil_mode, flag):
    x, attrs = window
    if attrs["auto_pad"] == "NOTSET":
        attrs["ceil_mode"] = ceil_mode
    if type == "MaxPool":
        attrs["outputs"] = 1 + flag
    elif type == "AveragePool" and max(attrs.get("dilations", [1])) == 1:
        attrs["count_include_pad"] = flag
    model, feeds = node_model(type, [x], opset=22, **attrs)
    assert_matches_onnx_runtime(with_free_sizes(model), feeds, options=HOST)


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "expected"),
    [
        ("MatMul", [f(2, 3), f(3, 4)], {}, "BatchMatMulV2"),
        ("Gemm", [f(2, 3), f(3, 4), f(4)], {}, "MatMulV2"),
        ("Conv", [f(1, 2, 5), f(3, 2, 2)], {}, "Conv2D"),
        ("ConvTranspose", [f(1, 2, 5, 5), f(2, 3, 2, 2)], {}, "Conv2DTranspose"),
        ("MaxPool", [f(1, 2, 5, 5)], {"kernel_shape": [2, 2]}, "MaxPoolV3"),
        ("AveragePool", [f(1, 2, 5, 5)], {"kernel_shape": [2, 2]}, "AvgPoolV2"),
        ("Div", [f(2), f(2)], {}, "RealDiv"),
        ("Concat", [f(2), f(2)], {"axis": 0}, "ConcatD"),
        ("Gather", [f(2), np.array([1])], {}, "GatherV2"),
        ("Pad", [f(2), np.array([1, 1])], {}, "PadV3"),
    ],
)
def test_the_node_that_keeps_the_name_has_the_published_type(type, inputs, attrs, expected):
    graph = optimize(node_model(type, inputs, **attrs)[0], passes=[])
    assert graph.find_node_by_name("node").type == expected
    assert all(node.sources == ("node",) for node in graph.ops if node.name != "node")


def test_input_shape_overrides_the_sizes_in_the_file(rng):
    text = """g (float[1, 2, {0}, {0}] x) => (y) <float[2, 2, 3, 3] w = {{{1}}}> {{
        c = Conv<auto_pad = "SAME_LOWER", strides = [2, 2]>(x, w)
        a, b = Split<axis = 2, num_outputs = 2>(c)
        y = Softmax<axis = 2>(a)
    }}"""
    weights = ", ".join(map(str, rng.standard_normal(36)))
    model = compile(text_model(text.format(4, weights)), {"ge.inputShape": "x:1,2,9,9"})
    feeds = {"x": f(1, 2, 9, 9)}
    assert_close(model.run(feeds), session(text_model(text.format(9, weights))).run(None, feeds))


@pytest.mark.parametrize("type", ["ConstantOfShape", "Expand"])
def test_a_huge_constant_stays_an_operator(type):
    operands = "shape" if type == "ConstantOfShape" else "one, shape"
    model = compile(
        text_model(f"""g (float[1] x) => (y) <int64[2] shape = {{4096, 4096}}, float one = {{1}}> {{
            huge = {type}({operands})
            y = Mul(huge, x)
        }}""")
    )
    assert {"Fill", "Expand"} & set(types_in(model))
    assert len(model.to_bytes()) < 100_000


def test_random_operators_have_their_distributions():
    model = compile(
        text_model("""g (float[20000] p, float[1, 2] logits) => (normal, uniform, coin, pick) {
            normal = RandomNormalLike<mean = 3.0, scale = 2.0, seed = 0.0>(p)
            uniform = RandomUniform<shape = [20000], low = -1.0, high = 3.0, seed = 1.0>()
            coin = Bernoulli<seed = 2.0>(p)
            pick = Multinomial<sample_size = 20000, seed = 3.0>(logits)
        }""")
    )
    feeds = [np.full(20000, 0.2, np.float32), np.log(f32([1, 3]))]
    normal, uniform, coin, pick = model.run(feeds)
    found = [normal.mean(), normal.std(), uniform.min(), uniform.max(), coin.mean(), pick.mean()]
    np.testing.assert_allclose(found, [3, 2, -1, 3, 0.2, 0.75], atol=0.04)
    assert not np.array_equal(model.run(feeds)[1], uniform)


@pytest.mark.parametrize(
    "body",
    [
        "two = Constant <value = float {2}> () p = Pow(x, two) s = ReduceMean(p)",
        "two = Constant <value = int64 {2}> () p = Pow(x, two) s = ReduceSum(p)",
        "s = ReduceSumSquare(x)",
    ],
)
def test_importing_adds_no_rounding_to_a_written_out_float16_norm(body):
    text = f"g (float16[4] x) => (float16[4] y) {{ {body} r = Sqrt(s) y = Div(x, r) }}"
    assert_matches_onnx_runtime(text_model(text), {"x": np.float16([300, -400, 5, 9])}, rtol=2e-3)
