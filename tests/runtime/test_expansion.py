"""Composite operators: native, fused, verified, and saved to open without their plugin."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ge import ops
from ge.compiler import compile
from ge.custom_op import register_op
from ge.error import GeError, InputError
from ge.graph import DataType, Format, Graph, TensorType, dims, dtype_named
from ge.onnx_plugin.exporting import export
from ge.ops._registry import _operators
from ge.runtime import TensorDesc, load
from tests.cpu.harness import kernels
from tests.hooks.distributions import install  # noqa: F401
from tests.onnx.oracle import session

SAVED = Path(__file__).parents[1] / "data/soft-cap.om"
WEIGHT = np.linspace(-2, 2, 8 * 16, dtype="f4").reshape(8, 16)
X = np.linspace(-1, 1, 3 * 8, dtype="f4").reshape(3, 8)
EXPECTED = np.tanh(X.astype("f8") @ WEIGHT / 3) * 3 + 1

SOFT_CAP = """
from ge.hooks import hookimpl

@hookimpl
def ge_register_operators():
    from ge.ops import FLOATS, Attr, Input, Operator, Output, operator

    @operator
    class SoftCap(Operator):
        "limit * tanh(x / limit)."

        x = Input(FLOATS)
        limit = Attr(float, default=1.0)
        y = Output(like=x)

        def expand(self, op, x):
            return op.Tanh(x / self.limit) * self.limit
"""
FUSING = """
import sys
import ge.compiler
from ge.es.all import SoftCap, Tanh
from ge.passes import PassStage, PatternFusionPass, pattern, register_fusion_pass
from tests.runtime.test_expansion import graph_of, WEIGHT

@register_fusion_pass(name="FuseSoftCap", stage=PassStage.AFTER_INFER_SHAPE)
class FuseSoftCap(PatternFusionPass):
    @pattern
    def written_out(self, inputs):
        return Tanh(inputs[0] / 3.0) * 3.0

    def replacement(self, inputs):
        return SoftCap(inputs[0], limit=float(sys.argv[2]))

graph = graph_of(lambda op, x: op.Tanh(op.Div(x @ WEIGHT, 3.0)) * 3.0 + 1)
ge.compiler.compile(graph, {"ge.verify": "true"}, passes=[FuseSoftCap]).save(sys.argv[1])
"""


@pytest.fixture(autouse=True)
def _forget_what_the_test_declares():
    before = dict(ops.operators())
    yield
    _operators.clear()
    _operators.update(before)


def graph_of(function, shape=("n", 8)):
    op = ops.Builder(Graph(), "model")
    sizes = tuple(dims.symbol(size) if isinstance(size, str) else size for size in shape)
    x = op.term(op.graph.add_input(TensorType(np.dtype("f4"), sizes), "x"))
    op.graph.set_outputs([function(op, x).value])
    return op.graph


def composite(name, expand):
    x = ops.Input()
    members = {"x": x, "y": ops.Output(like=x), "expand": expand}
    return ops.operator(type(name, (ops.Operator,), members))


def assert_opens_without_its_plugin(path):
    assert ops.find("SoftCap") is None
    for model in (load(path), load(load(path, trust_native_code=False).to_bytes())):
        summary = model.summary()
        assert summary["op_counts"] == {"BatchMatMul": 1, "SoftCap": 1, "Add": 1}
        assert summary["engines"] == {"cpu": 3}
        (step,) = model.profile([X])
        assert sorted(step.nodes) == sorted(node.name for node in model.graph.ops)
        np.testing.assert_allclose(model.run([X])[0], EXPECTED, atol=1e-5)


def test_a_strangers_operator_is_verified_and_fused(install, tmp_path):  # noqa: F811
    install("soft-cap", "ge.plugins", SOFT_CAP)

    def fused_with(limit):
        paths = os.pathsep.join([sys.path[0], str(Path(__file__).parents[2])])
        command = [sys.executable, "-c", FUSING, str(tmp_path / "model.om"), limit]
        environment = os.environ | {"PYTHONPATH": paths}
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, cwd=tmp_path
        )

    wrong, right = fused_with("2"), fused_with("3")

    assert wrong.returncode != 0
    assert "FuseSoftCap" in wrong.stderr
    assert right.returncode == 0, right.stderr
    assert_opens_without_its_plugin(tmp_path / "model.om")


def test_a_saved_file_with_an_expansion_opens():
    assert_opens_without_its_plugin(SAVED)


def test_nested_expansions_are_carried_whole_on_any_engine():
    composite("Inner", lambda self, op, x: op.Mish(x) + x.shape[0])
    composite("Outer", lambda self, op, x: op.Inner(x * 2))
    graph = graph_of(lambda op, x: op.Outer(x))
    files = [compile(graph, {"ge.engine": engine}).to_bytes() for engine in ("cpu", "host")]
    del _operators["Inner"], _operators["Outer"]

    expected = 2 * X * np.tanh(np.log1p(np.exp(2 * X))) + 3
    for file in files:
        np.testing.assert_allclose(load(file).run([X])[0], expected, rtol=1e-5)


def test_a_composite_in_the_subgraph_of_an_expansion_is_native_and_carried():
    def expand(self, op, x):
        branches = [op.subgraph(f, [x]) for f in (lambda b, x: b.Inner(x), lambda b, x: x)]
        return op.If(x.max() > 0, [x], subgraphs=branches)[0]

    composite("Inner", lambda self, op, x: op.Tanh(x @ WEIGHT @ WEIGHT.T))
    composite("Outer", expand)
    model = compile(graph_of(lambda op, x: op.Outer(x)))
    assert "Product" in kernels(model)
    file = model.to_bytes()
    del _operators["Inner"], _operators["Outer"]

    np.testing.assert_allclose(load(file).run([X])[0], np.tanh(X @ WEIGHT @ WEIGHT.T), atol=1e-4)


def test_a_weight_is_stored_once():
    weight = np.random.default_rng(0).normal(size=(256, 512)).astype("f4")
    model = compile(graph_of(lambda op, x: op.SwiGlu(x @ weight), ("n", 256)))
    assert len(model.to_bytes()) < 1.2 * weight.nbytes
    assert len(load(model.to_bytes()).to_bytes()) < 1.2 * weight.nbytes


def test_an_expansion_folds_and_works_in_a_subgraph():
    def function(op, x):
        def gated(op, x):
            return op.GLU(x) + op.Softsign(np.float32(3))

        def halved(op, x):
            return x[:, :4]

        return op.If(x.max() > 0, [x], subgraphs=[op.subgraph(f, [x]) for f in (gated, halved)])[0]

    model = load(compile(graph_of(function)).to_bytes())

    assert "Softsign" not in model.summary()["op_counts"]
    assert model.summary()["host_ops"] == {"If": 1}
    np.testing.assert_allclose(model.run([X])[0], X[:, :4] / (1 + np.exp(-X[:, 4:])) + 0.75, 1e-5)


def test_reports_name_the_users_node():
    composite(
        "Shuffle", lambda self, op, x: x + op.RandomStandardNormal([1], dtype=DataType.DT_FLOAT) * 0
    )
    model = compile(graph_of(lambda op, x: op.SwiGlu(op.Shuffle(x)), ("n", "m")))

    (on_host,) = model.summary()["host_nodes"]
    assert (on_host["name"], on_host["type"]) == ("model/Shuffle", "Shuffle")
    assert "RandomStandardNormal" in on_host["reason"]
    assert model.summary()["engines"] == {"host": 1, "cpu": 1}
    with pytest.raises(InputError, match=r"'model/SwiGlu' \(SwiGlu\) cannot run at m = 7"):
        model.run([X[:, :7]])


@pytest.mark.parametrize(
    ("expand", "message"),
    [
        (lambda self, op, x: None, "must return what the builder made"),
        (lambda self, op, x: (x, x), "gives 2 outputs, not 1"),
        (lambda self, op, x: x @ WEIGHT.T, "in its expansion, .* inner sizes"),
        (lambda self, op, x: op.Broken(x), "expands to itself"),
    ],
)
def test_a_wrong_expansion_is_an_error_that_names_the_node(expand, message):
    composite("Broken", expand)
    with pytest.raises(GeError, match=f"'model/Broken' .*{message}") as raised:
        compile(graph_of(lambda op, x: op.Broken(x)))
    assert len(str(raised.value)) < 500


def test_a_custom_operator_with_an_expansion_needs_no_kernel():
    @register_op(op_type="Capped", expand=lambda op, x, *, limit: op.Tanh(x / limit) * limit)
    def capped(x: TensorDesc, *, limit: float = 1.0) -> TensorDesc:
        return x

    graph = graph_of(lambda op, x: op.Capped(x @ WEIGHT, limit=3.0) + 1)
    native, host = (compile(graph, {"ge.engine": engine}) for engine in ("cpu", "host"))

    assert kernels(native) == ["Product"]
    for model in (native, host):
        np.testing.assert_allclose(model.run([X])[0], EXPECTED, atol=1e-5)


@pytest.mark.parametrize("dtype", ["int8", "int4"])
@pytest.mark.parametrize("group", [0, 4, 3])
def test_quantised_weights_are_native(dtype, group):
    steps = (WEIGHT * 3).round()
    scales = np.linspace(1, 2, 16 * -(-8 // (group or 8)), dtype="f4").reshape(-1, 16)
    operands = steps.astype(dtype_named(dtype)), scales
    model = compile(
        graph_of(
            lambda op, x: op.WeightQuantBatchMatmulV2(x, *operands, antiquant_group_size=group)
        )
    )

    assert model.summary()["engines"] == {"cpu": 1}
    expected = X @ (steps * scales.repeat(group or 8, 0)[:8])
    np.testing.assert_allclose(load(model.to_bytes()).run([X])[0], expected, atol=1e-4)


def test_an_operator_with_no_rule_exports_through_its_expansion(tmp_path):
    composite("Capped", lambda self, op, x: op.Tanh(x / 3) * 3)
    export(graph_of(lambda op, x: op.Capped(x @ WEIGHT) + 1), tmp_path / "model.onnx")
    (y,) = session(tmp_path / "model.onnx").run(None, {"x": X})
    np.testing.assert_allclose(y, EXPECTED, atol=1e-5)


def test_expanding_in_place_keeps_formats_and_control_edges():
    """The expansion passes NCHW on, where the node left the pool to its `data_format`."""
    composite("Doubled", lambda self, op, x: x * 2)
    window = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
    graph = graph_of(
        lambda op, x: op.MaxPool(op.Doubled(x, formats={0: Format.FORMAT_NCHW}), **window),
        (1, 4, 4, 3),
    )
    doubled, pool = graph.ops
    earlier = graph.add_node("NoOp", outputs=0)
    graph.add_control_edge(earlier, doubled)

    (product,) = ops.expand_node(doubled)

    ops.infer_graph(graph)
    assert (product.type, product.get_in_control_nodes()) == ("Mul", [earlier])
    assert pool.shape == (1, 2, 2, 3)
