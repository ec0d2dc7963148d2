"""Graphs in GE's operator types, exported and run on ONNX Runtime. See also test_edge_cases."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from ge import ops
from ge.compiler import optimize
from ge.error import GeError
from ge.hooks import plugins
from ge.onnx_plugin._export import model as saving
from tests.onnx.oracle import assert_close, node_model, session, text_model
from tests.ops.harness import build

RNG = np.random.default_rng(0)


def f(*shape):
    return RNG.standard_normal(shape, np.float32)


def exported(graph):
    assert plugins().first("ge_export_graph", graph=graph, path=Path("m.onnx"))
    onnx.checker.check_model("m.onnx", full_check=True)
    return onnx.load("m.onnx")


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
    node, _, _ = build("Erfinv", [f(3)], {})
    with pytest.raises(GeError, match=r"Erfinv \(1 node, such as 'Erfinv'\)"):
        exported(node.graph)
    assert not list(Path().iterdir())
