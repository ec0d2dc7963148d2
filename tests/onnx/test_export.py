"""Graphs in GE's operator types, exported and run on ONNX Runtime. See also test_edge_cases."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

from ge import ops, runtime
from ge.compiler import compile, optimize
from ge.error import GeError
from ge.hooks import plugins
from ge.onnx_plugin._export import model as saving
from ge.onnx_plugin.exporting import export
from tests.atc.running import atc
from tests.onnx.oracle import HOST, assert_close, node_model, session, text_model
from tests.ops.harness import build

RNG = np.random.default_rng(0)


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


def exported(graph):
    assert plugins().first("ge_export_graph", graph=graph, path=Path("m.onnx"))
    onnx.checker.check_model("m.onnx", full_check=True)
    return onnx.load("m.onnx")


def types_of(model):
    return [node.op_type for node in model.graph.node]


WINDOW = {"strides": [1, 2, 1, 1], "pads": [1, 0, 0, 1]}
CASES = [
    ("GEMM", [f(3, 2), f(4, 3), f(4), 2.0, 0.5], {"transpose_a": True, "transpose_b": True}),
    ("GEMM", [f(5, 2, 3), f(3, 4), f(4), 1.0, 1.0], {}),
    ("GEMM", [f(1, 3), f(3, 4), f(2, 4), 3.0, 1.0], {}),
    ("BatchMatMulV2", [f(2, 3, 4), f(2, 5, 4), f(5)], {"adj_x2": True}),
    ("Conv2D", [f(1, 5, 6, 2), f(3, 2, 2, 4), f(4)], WINDOW),
    ("Conv2DTranspose", [[0] * 4, f(1, 3, 3, 2), f(2, 2, 4, 2)], WINDOW),
    (
        "MaxPool",
        [f(1, 5, 6, 2)],
        {"ksize": [1, 2, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"},
    ),
    ("LayerNormV3", [f(2, 3, 4), f(3, 4), f(3, 4)], {"begin_norm_axis": 1}),
    ("LayerNorm", [f(2, 4), f(4), f(4)], {"begin_norm_axis": -1}),
    ("AddRmsNorm", [f(2, 4), f(2, 4), f(4)], {}),
    ("BNInfer", [f(2, 3, 4), *abs(f(4, 3))], {"epsilon": 0.1}),
    ("GeluV2", [f(9)], {}),
    ("Gelu", [f(9)], {}),
    ("Threshold", [f(9)], {"threshold": 0.2}),
    ("Log1p", [np.float32([1e-9, 0, -0.5, 7, np.inf])], {}),
    ("Expm1", [np.float32([1e-9, 0, -0.5, 7, -np.inf])], {}),
    ("FloorMod", [f(9), f(9)], {}),
    ("FloorDiv", [np.arange(-4, 5), -3], {}),
    ("Concat", [1, (f(2, 3), f(2, 1))], {}),
    ("SplitV", [f(2, 5), [2, -1], 1], {"num_split": 2, "outputs": 2}),
    ("TransposeD", [f(2, 3, 4)], {"perm": [2, 0, 1]}),
    ("FlattenV2", [f(2, 3, 4, 5)], {"axis": 1, "end_axis": 2}),
    ("Slice", [f(4, 5), [1, 2], [2, -1]], {}),
    (
        "StridedSlice",
        [f(3, 4, 5), [0, 0, -1, 0], [0] * 4, [1, 1, 1, -2]],
        {
            "ellipsis_mask": 1,
            "new_axis_mask": 2,
            "shrink_axis_mask": 4,
            "begin_mask": 8,
            "end_mask": 8,
        },
    ),
    ("PadD", [f(2, 3)], {"paddings": [[1, 0], [2, 1]]}),
    ("GatherV2", [f(2, 3, 4), np.array([[3, 0], [1, 1]]), 2], {"batch_dims": 1}),
    ("ReduceSumD", [f(2, 3)], {"axes": []}),
    ("SoftmaxV2", [f(2, 3, 4)], {"axes": [0, 2]}),
    ("TopK", [f(3, 5), 2], {}),
]


@pytest.mark.parametrize("sizes", ["static", "symbolic"])
@pytest.mark.parametrize(("type", "inputs", "attrs"), CASES, ids=[case[0] for case in CASES])
def test_an_operator_keeps_its_meaning(type, inputs, attrs, sizes):
    attrs = dict(attrs)
    node, feeds, _ = build(type, inputs, attrs, sizes=sizes, outputs=attrs.pop("outputs", 1))
    model = exported(optimize(node.graph))
    named = dict(zip((entry.name for entry in model.graph.input), feeds, strict=True))
    assert_close(session(model).run(None, named), ops.evaluate(node.graph, feeds), atol=1e-6)


def test_names_and_dynamic_axes_are_the_sources():
    source = text_model("""g (float[batch, 3] x) => (float[rows, 3] y, float[batch, 3] x) {
        [activation] hidden = Relu(x)
        y = Concat<axis = 0>(hidden, x)
    }""")
    graph = exported(optimize(source)).graph
    assert (graph.input, graph.output) == (source.graph.input, source.graph.output)
    assert (graph.node[0].name, graph.node[0].output) == ("activation", ["hidden"])


def test_quantised_products_stay_quantised():
    # With larger inputs, ONNX Runtime saturates on AVX2.
    x, weights = RNG.integers(0, 128, (3, 400), np.uint8), RNG.integers(-99, 99, (400, 99), np.int8)
    source, feeds = node_model("MatMulInteger", [x, weights, np.uint8(7)], constants=[1])
    model = exported(optimize(source))
    assert [node.op_type for node in model.graph.node] == ["MatMulInteger"]
    assert_close(session(model).run(None, feeds), [(x.astype(np.int32) - 7) @ weights])


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("constants", [[], [1, 2, 3]])
@pytest.mark.parametrize("weight_zero", [120, [0, 255, 9]])
def test_an_integer_convolution_is_exact_and_runs(axes, constants, weight_zero):
    x = RNG.integers(0, 256, (1, 2, *[4] * axes), np.uint8)
    weight = RNG.integers(0, 256, (3, 2, *[2] * axes), np.uint8)
    zero = np.uint8(weight_zero)
    source, feeds = node_model("ConvInteger", [x, weight, np.uint8(7), zero], constants=constants)
    centred = [x - np.float32(7), weight - np.float32(zero).reshape(-1, *[1] * (axes + 1))]
    exact = session(node_model("Conv", centred)[0]).run(None, {"x0": centred[0], "x1": centred[1]})
    assert_close(session(exported(optimize(source))).run(None, feeds), [exact[0].astype("i4")])


@pytest.mark.parametrize("shape", ["[n]", "[?]", ""])
def test_an_output_whose_rank_is_not_inferred_has_the_sources(shape):
    source = text_model(f"g (float[n, 1] x) => (float{shape} y) {{ y = Squeeze(x) }}")
    assert exported(optimize(source)).graph.output == source.graph.output


def test_weights_that_one_file_cannot_hold_go_beside_it(monkeypatch):
    monkeypatch.setattr(saving, "MOST_INLINE_BYTES", 1000)
    x, weights = f(2, 30), f(30, 40)
    exported(optimize(node_model("MatMul", [x, weights], constants=[1])[0]))
    assert Path("m.onnx").stat().st_size < 1000 < Path("m.onnx.data").stat().st_size
    assert_close(session("m.onnx").run(None, {"x0": x}), [x @ weights])


def test_what_cannot_be_exported_is_named_and_nothing_is_written():
    node, _, _ = build("Complex", [f(3), f(3)], {})
    with pytest.raises(GeError, match=r"Complex \(1 node, such as 'Complex'\)"):
        exported(node.graph)
    assert not list(Path().iterdir())


QDQ = """g (float[n, 2] x) => (float[n, 2] y)
<float s = {0.05}, uint8 z = {128}, int8[2, 2] w = {1, -2, 3, 4}, float[2] ws = {0.5, 0.25}> {
    q = QuantizeLinear(x, s, z)
    a = DequantizeLinear(q, s, z)
    b = DequantizeLinear<axis = 1>(w, ws)
    y = MatMul(a, b)
}"""
LLAMA_LAYER = """g (float[b, 4, s, 8] x, float[b, 2, s, 8] kv, float[8] w, float[b, s, 4] c)
    => (float[b, 4, s, 8] y) {
    n = RMSNormalization(x, w)
    q = RotaryEmbedding(n, c, c)
    y = Attention<is_causal = 1>(q, kv, kv)
}"""
SOURCES = {
    "qdq": (text_model(QDQ, 13), {"x": f(3, 2)}),
    "llama": (
        text_model(LLAMA_LAYER, 23),
        {"x": f(2, 4, 5, 8), "kv": f(2, 2, 5, 8), "w": f(8), "c": f(2, 5, 4)},
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_fused_and_quantising_nodes_are_native_and_leave_as_they_came(name):
    source, feeds = SOURCES[name]
    expected = session(source).run(None, feeds)
    compile(source).save("m.om")
    compiled = runtime.load("m.om")
    model = exported(compiled.graph)

    assert list(compiled.summary()["engines"]) == ["cpu"]
    assert_close(compiled.run(feeds), expected)
    assert Counter(types_of(model)) == Counter(types_of(source))
    assert model.opset_import == source.opset_import
    assert_close(session(model).run(None, feeds), expected)


@pytest.mark.parametrize("name", SOURCES)
def test_air_gets_the_expansions_of_our_own_operators(name):
    source, feeds = SOURCES[name]
    plugins().first("ge_export_graph", graph=optimize(source), path=Path("m.air"))
    assert_close(compile("m.air", HOST).run([*feeds.values()]), session(source).run(None, feeds))


def test_atc_writes_the_opset_and_the_domains_that_it_is_asked_for():
    source, feeds = SOURCES["llama"]
    onnx.save(source, "source.onnx")
    command = "--model=source.onnx --output=m --export=m.onnx --engine=host"
    atc(f"{command} --export_opset=17 --export_domains=com.microsoft")
    model = onnx.load("m.onnx")

    assert {o.domain: o.version for o in model.opset_import} == {"": 17, "com.microsoft": 1}
    assert {"MultiHeadAttention", "RotaryEmbedding"} <= set(types_of(model))
    assert_close(session(model).run(None, feeds), session(source).run(None, feeds))


def test_an_opset_that_cannot_say_a_node_is_refused_if_asked_for_and_raised_if_not():
    graph = optimize(text_model("g (uint8[2] x) => (uint8[2] y) { y = BitwiseNot(x) }"))
    with pytest.raises(GeError, match=r"(?s)Invert \(1 node.*needs opset 18.*--export_opset"):
        export(graph, "m.onnx", opset=17)
    assert not list(Path().iterdir())
    graph.set_attr("_onnx_opset", 12)
    assert export(graph, "m.onnx") == 18


@pytest.mark.parametrize(
    ("target", "message"),
    [({"opset": 3}, "must be from 7"), ({"domains": ["com.ms"]}, "rules for: com.microsoft")],
)
def test_an_unknown_target_is_refused(target, message):
    with pytest.raises(GeError, match=message):
        export(optimize(SOURCES["qdq"][0]), "m.onnx", **target)


def test_one_hot_with_a_depth_that_only_the_run_gives():
    source, feeds = node_model("OneHot", [np.int64([1, -1]), np.int64(3), np.float32([2, 5])])
    results = session(exported(optimize(source))).run(None, feeds)
    assert_close(results, [np.float32([[2, 5, 2], [2, 2, 5]])])


def test_an_input_with_a_default_keeps_it():
    signature = "g (float[2] x, float[2] k) => (float[2] y) <float[2] k = {2, 3}>"
    source = text_model(signature + "{ y = Mul(x, k) }")
    model, x = exported(optimize(source, {"input_shape": "k:2"})), f(2)
    assert_close(session(model).run(None, {"x": x}), [x * np.float32([2, 3])])
    assert_close(session(model).run(None, {"x": x, "k": x}), [x * x])
