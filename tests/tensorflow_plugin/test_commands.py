"""`atc` and `ge` as TensorFlow's users type them."""

from pathlib import Path

import numpy as np
import pytest

import acl
from ge import runtime
from ge.compiler import compile, optimize
from tests.atc.running import atc, ge, save_negation, shapes
from tests.tensorflow_plugin.graphs import const, node, placeholder, save

rng = np.random.default_rng(0)
FILTER = rng.standard_normal((1, 1, 3, 4), np.float32)
BIAS, GAMMA, BETA, MEAN, VARIANCE = rng.uniform(0.5, 1.5, (5, 4)).astype(np.float32)


def save_network():
    """A convolution and its batch norm as Keras 3 writes them, with the last node first."""
    return save(
        node("head/top", "TopKV2", "head/pool", "k"),
        placeholder("in/image", -1, -1, -1, 3),
        placeholder("unused_control_flow_input"),
        *map(
            const,
            ["filter", "bias", "gamma", "beta", "mean", "var"],
            (FILTER, BIAS, GAMMA, BETA, MEAN, VARIANCE),
        ),
        const("axes", [1, 2], np.int32),
        const("k", 2, np.int32),
        node("read", "Identity", "filter"),
        node("conv", "Conv2D", "in/image", "read", strides=[1, 1, 1, 1], padding="SAME"),
        node("biased", "BiasAdd", "conv", "bias"),
        node("rsqrt", "Rsqrt", "var"),
        node("factor", "Mul", "rsqrt", "gamma"),
        node("scaled", "Mul", "biased", "factor"),
        node("moved", "Mul", "mean", "factor"),
        node("shift", "Sub", "beta", "moved"),
        node("norm", "AddV2", "scaled", "shift"),
        node("relu", "Relu", "norm"),
        node("head/mean", "Mean", "relu", "axes"),
        node("head/pool", "Identity", "head/mean:0", "^k"),
    )


def pooled(x):
    normed = (x @ FILTER[0, 0] + BIAS - MEAN) / np.sqrt(VARIANCE) * GAMMA + BETA
    return np.maximum(normed, 0).mean((1, 2))


def compiled(flags):
    result = atc(f"--framework=3 --model=model.pb --output=model --soc_version=Ascend310 {flags}")
    assert result.status == 0, result.out
    return runtime.load("model.om")


def image(*shape):
    return rng.standard_normal(shape, np.float32)


def test_the_batch_norm_folds_and_nothing_is_transposed():
    graph = optimize(save_network())
    assert [node.type for node in graph.ops] == ["Conv2D", "Relu", "ReduceMean", "TopKV2"]
    assert ([value.node.name for value in graph.inputs], graph.output_names) == (
        ["in/image"],
        ["head/top:0"],
    )


@pytest.mark.parametrize("input", ["in/image", "in/image:0"])
def test_inputs_and_outputs_have_tensorflows_names(input):
    save_network()
    outputs = "--out_nodes='head/top:1;head/pool' --output_type=head/pool:0:FP16"
    model = compiled(f"--input_shape={input}:2,5,4,3 {outputs}")
    assert shapes(model.inputs) == {"in/image": [2, 5, 4, 3]}
    indices, means = model.run([x := image(2, 5, 4, 3)])
    assert means.dtype == np.float16 and np.allclose(means, pooled(x), atol=1e-2)
    assert indices.tolist() == np.argsort(-pooled(x))[:, :2].tolist()

    acl.init()
    acl.rt.set_device(0)
    try:
        description = acl.mdl.create_desc()
        acl.mdl.get_desc(description, acl.mdl.load_from_file("model.om")[0])
        names = [acl.mdl.get_output_name_by_index(description, index) for index in (0, 1)]
    finally:
        acl.rt.reset_device(0)
        acl.finalize()
    assert names == ["head/top:1", "head/pool:0"]


@pytest.mark.parametrize(
    "flags, shape",
    [
        ("in/image:-1,4,4,3 --dynamic_batch_size=1,2", (2, 4, 4, 3)),
        ("in/image:1,-1,-1,3 --dynamic_image_size='4,4;6,2'", (1, 6, 2, 3)),
        ("in/image:-1,-1,4,3 --dynamic_dims='1,4;2,6' --input_format=ND", (2, 6, 4, 3)),
    ],
)
def test_gears_take_the_channels_last(flags, shape):
    save_network()
    model = compiled(f"--out_nodes=head/pool:0 --input_shape={flags}")
    np.testing.assert_allclose(model.run([x := image(*shape)])[0], pooled(x), atol=1e-5)


def test_aipp_feeds_a_channels_last_model():
    save_network()
    settings = "rbuv_swap_switch: true mean_chn_0: 100 var_reci_chn_1: 0.5"
    Path("aipp.cfg").write_text(
        f"aipp_op {{ aipp_mode: static input_format: RGB888_U8 {settings} }}"
    )
    model = compiled(
        "--out_nodes=head/pool:0 --input_shape=in/image:1,4,6,3 --insert_op_conf=aipp.cfg"
    )
    pixels = rng.integers(0, 255, (1, 4, 6, 3), np.uint8)
    expected = pooled((pixels[..., ::-1] - np.float32([100, 0, 0])) * [1, 0.5, 1])
    np.testing.assert_allclose(model.run([pixels])[0], expected, rtol=1e-5)


def test_the_tools_work_on_it(monkeypatch):
    save_network()
    monkeypatch.setenv("DUMP_GE_GRAPH", "2")
    flags = "--verify --explain=ConvBatchnormFusionPass --report=r.html"
    compiled(f"--input_shape=in/image:1,4,4,3 {flags} --enable_scope_fusion_passes=Any")
    assert "conv" in Path("r.html").read_text(encoding="utf-8")
    assert list(Path().rglob("ge_onnx_*.pbtxt"))
    monkeypatch.delenv("DUMP_GE_GRAPH")
    np.save("x.npy", image(1, 4, 4, 3))
    assert "head/top:0" in ge("run model.pb --input in/image=x.npy").out
    assert ge("compare model.pb --input in/image=x.npy").status == 0


def test_listed_inputs_come_first_and_a_default_is_an_input_only_if_listed():
    save(
        placeholder("a"),
        placeholder("b"),
        const("half", 0.5),
        node("rate", "PlaceholderWithDefault", "half", dtype=np.float32, shape=()),
        node("difference", "Sub", "a", "b"),
        node("y", "Mul", "difference", "rate"),
    )
    assert compile("model.pb").run([np.float32([5, 7]), np.float32(1)])[0].tolist() == [2, 3]
    model = compiled("--input_shape='rate:;b:2,1;a:2'")
    assert list(shapes(model.inputs).items()) == [("rate", []), ("b", [2, 1]), ("a", [2])]


def test_an_empty_shape_is_a_scalar_from_version_22():
    save(placeholder("x"), node("y", "Neg", "x"), producer=22)
    assert optimize("model.pb").inputs[0].shape == ()


def test_content_tells_onnx_from_tensorflow():
    save_negation([2])
    Path("model.onnx").rename("onnx.pb")
    save(placeholder("x", 2), node("y", "Abs", "x"), path="frozen.bin")
    assert [optimize(path).ops[0].type for path in ("onnx.pb", "frozen.bin")] == ["Neg", "Abs"]
    assert "--framework=5" in atc("--model=onnx.pb --framework=3 --output=m").out
    assert "--framework=3" in atc("--model=frozen.bin --framework=5 --output=m").out
