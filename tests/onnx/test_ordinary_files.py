"""Files that bend ONNX's rules, or use its corners, and that ONNX Runtime runs."""

import numpy as np
import onnx
import pytest

from ge.compiler import compile
from ge.error import GeError, InputError
from ge.runtime import load
from tests.onnx.oracle import (
    HOST,
    assert_close,
    assert_matches_onnx_runtime,
    node_model,
    session,
    text_model,
)

RNG = np.random.default_rng(0)


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


@pytest.mark.parametrize("node", ["com.microsoft.Gelu", "ai.onnx.ml.Binarizer"])
def test_a_domain_need_not_be_imported(node):
    model = text_model(f"g (float[n] x) => (float[n] y) {{ y = {node}(x) }}")
    feeds = {"x": f(5)}
    assert_close(compile(model, HOST).run(feeds), session(model).run(None, feeds))


def test_a_model_that_imports_nothing_is_refused():
    model, _ = node_model("Relu", [f(2)])
    del model.opset_import[:]
    with pytest.raises(GeError, match="opset"):
        compile(model)


@pytest.mark.parametrize(
    ("type", "more", "attrs"),
    [
        ("Affine", [], {"alpha": 2.0, "beta": -1.0}),
        ("Affine", [], {}),
        ("Scale", [], {"scale": 0.3}),
        ("ImageScaler", [], {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
        ("ScaledTanh", [], {"alpha": 2.0, "beta": 0.5}),
        ("ParametricSoftplus", [], {"alpha": 2.0, "beta": 70.0}),
        ("ThresholdedRelu", [], {"alpha": 0.2}),
        ("ThresholdedRelu", [], {}),
        ("Crop", [], {"border": [1, 2, 0, 1]}),
        ("Crop", [], {"border": [1, 2, 1, 1], "scale": [2, 3]}),
        ("DynamicSlice", [[1, -2], [2, 99]], {}),
        ("DynamicSlice", [[1, 0], [-1, 2], [3, 1]], {}),
        *(
            ("MeanVarianceNormalization", [], {"across_channels": a, "normalize_variance": v})
            for a in (0, 1)
            for v in (0, 1)
        ),
    ],
)
def test_retired_operators(type, more, attrs):
    model, feeds = node_model(type, [f(2, 3, 5, 6), *more], opset=8, **attrs)
    assert_matches_onnx_runtime(model, feeds, options=HOST)


def test_upsample_is_read_after_the_opset_that_retired_it():
    model, feeds = node_model("Upsample", [f(1, 1, 2, 2), np.float32([1, 1, 2, 2])], opset=11)
    assert_close(compile(model, HOST).run(feeds), [feeds["x0"].repeat(2, 2).repeat(2, 3)])


def with_a_default():
    model = text_model("g (float[2] state, float[2] x) => (float[2] y) { y = Sub(x, state) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(f(2), "state"))
    return model


def test_an_input_with_a_default_may_be_fed_once_it_is_named():
    model = with_a_default()
    loaded = load(compile(model, {"ge.inputShape": "state:2"}).to_bytes())
    for feeds in ({"x": f(2)}, {"x": f(2), "state": f(2)}):
        assert_close(loaded.run(feeds), session(model).run(None, feeds))


def test_feeding_a_default_that_became_a_constant_names_the_way_out():
    loaded = load(compile(with_a_default(), HOST).to_bytes())
    with pytest.raises(InputError, match=r"'state' has a default.*--input_shape"):
        loaded.run({"x": f(2), "state": f(2)})


TIED = "g (float[n, n] a, float[n, 1] b) => (float[?, 1] y) { y = MatMul(a, b) }"
JOINED = "g (float[n] a, float[n] b) => (float[?] y) { y = Concat<axis = 0>(a, b) }"


@pytest.mark.parametrize(
    ("text", "shapes", "feeds"),
    [
        (TIED, "a:-1,-1;b:-1,1", {"a": f(2, 5), "b": f(5, 1)}),
        (TIED, "a:1~2,3~8;b:3~8,1", {"a": f(2, 5), "b": f(5, 1)}),
        (JOINED, "a:1~8;b:1~8", {"a": f(2), "b": f(5)}),
    ],
)
def test_axes_with_one_name_may_differ_once_each_is_listed(text, shapes, feeds):
    model = text_model(text)
    assert_matches_onnx_runtime(model, feeds, options={"ge.inputShape": shapes})
    with pytest.raises(InputError, match="-1 or a range of its own for each in --input_shape"):
        compile(model, HOST).run(feeds)


def test_the_sizes_of_tokens_and_their_mask_stay_one():
    model = text_model("""
    g (int64[b, n] ids, int64[b, n] mask, int64[b, n] reply) => (int64[?, ?] y) {
        masked = Mul(ids, mask)
        both = Concat<axis = 1>(masked, reply)
        y = Mul(both, both)
    }""")
    feeds = {"ids": [[1, 2]], "mask": [[1, 0]], "reply": [[3, 4, 5]]}
    options = {"ge.inputShape": "ids:-1,-1;mask:-1,-1;reply:-1,-1", **HOST}
    compiled = assert_matches_onnx_runtime(model, feeds, options=options)
    ids, mask, reply = (value.shape for value in compiled.graph.inputs)
    assert ids == mask != reply


def test_an_optional_input_may_be_left_out():
    model = text_model(
        "g (float[2] x, optional(float[2]) b) => (bool y) { y = OptionalHasElement(b) }"
    )
    compiled = assert_matches_onnx_runtime(model, {"x": f(2)}, {"x": f(2), "b": f(2)})
    assert not compiled.run([f(2)])[0]
    with pytest.raises(InputError, match="'x' is missing"):
        compiled.run({"b": f(2)})


STEPS, SCALES = RNG.integers(-99, 99, (2, 3, 4), np.int8), np.float32([0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    ("type", "inputs", "attrs"),
    [
        ("DequantizeLinear", [STEPS, SCALES], {}),
        ("DequantizeLinear", [STEPS, SCALES, np.int8([1, 2, 3])], {"axis": -2}),
        ("DequantizeLinear", [STEPS, SCALES[0]], {}),
        ("QuantizeLinear", [f(3, 2), SCALES, np.int8([1, 2, 3])], {"axis": 0}),
    ],
)
def test_inputs_whose_rank_is_not_declared(type, inputs, attrs):
    model, feeds = node_model(type, inputs, **{"opset": 17, **attrs})
    for entry in model.graph.input:
        entry.type.tensor_type.ClearField("shape")
    assert_matches_onnx_runtime(model, feeds)
