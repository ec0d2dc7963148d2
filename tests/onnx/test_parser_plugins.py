"""`onnx_plugin`, its callbacks, and how plugins are found."""

import base64
import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from ge.compiler import compile
from ge.error import GeError, GeWarning
from ge.es import GraphBuilder
from ge.graph import DataType, Operator, Tensor
from ge.onnx_plugin import OnnxNode, _parser_plugins, onnx_plugin
from tests.atc.running import atc, ge
from tests.onnx.oracle import HOST, assert_close, node_model, types_in

EXAMPLE = Path(__file__).parents[2] / "examples/onnx_plugin"
X = np.array([[-1, 0.5, 1.5], [2, -2, 3]], np.float32)


@pytest.fixture(autouse=True)
def _forget_this_tests_plugins(monkeypatch):
    monkeypatch.setattr(_parser_plugins, "_own", [])


def plugin_for(target, **more):
    return onnx_plugin(**{"source": "Op", "domain": "acme", "opsets": [1], "target": target} | more)


def compiled(inputs=(X,), **attrs):
    return compile(node_model("Op", inputs, domain="acme", **attrs)[0], HOST)


@pytest.mark.parametrize(
    ("argument", "error"),
    [
        ({"source": "a:b"}, TypeError),
        ({"domain": ""}, TypeError),
        ({"target": 3}, TypeError),
        ({"opsets": "11"}, TypeError),
        ({"opsets": 11}, TypeError),
        ({"opsets": [True]}, TypeError),
        ({"opsets": []}, ValueError),
        ({"opsets": [0, 1]}, ValueError),
    ],
)
def test_arguments_are_checked(argument, error):
    with pytest.raises(error):
        onnx_plugin(**{"source": "Op", "domain": "acme", "opsets": [1], "target": "Elu"} | argument)


def test_binding():
    plugin, rival = plugin_for("Elu", opsets=[3, 1, 3]), plugin_for("Relu")
    assert plugin.opsets == (1, 3)
    with pytest.raises(AttributeError):
        plugin.target = "Relu"
    with pytest.raises(TypeError):
        plugin.parse_node(print)

    def callback(node, target): ...

    assert plugin.parse_node(callback) is callback
    with pytest.raises(ValueError, match="already has a parse_node"):
        plugin.parse_node(callback)
    with pytest.raises(ValueError, match="acme::1::Op already has a parser plugin"):
        rival.parse_node(callback)


def test_parse_node_sees_the_node_and_sets_the_target():
    kept = []

    @plugin_for("Elu").parse_node
    def parse(node, target):
        assert (node.name, node.origin_type) == ("node", "acme::1::Op")
        assert (node.inputs, node.outputs) == (("x0",), ("y0",))
        assert dict(node.attrs) == {"k": 2.0, "words": ["a", "é"]}
        assert (target.name, target.type, target.get_attr("alpha")) == ("node", "Elu", 1.0)
        assert target.get_input_desc(0).shape == [2, 3] and target.get_input_desc(1) is None
        with pytest.raises(TypeError):
            node.attrs["k"] = 1
        for value in ([], {}, [1, "a"], [[1]], b"x", None):
            with pytest.raises(ValueError):
                target.set_attr("extra", value)
        for value in ([1.5], [True], DataType.DT_INT8, Tensor.from_numpy(X)):
            target.set_attr("extra", value)
        with pytest.raises(RuntimeError):
            copy.copy(target)
        target.register_input("x")  # the prototype has it already
        target.set_attr("alpha", node.attrs["k"])
        kept.append(target)

    model = compiled(k=2.0, words=["a", "é"])

    assert_close(model.run([X]), [np.where(X > 0, X, 2 * np.expm1(X))])
    with pytest.raises(RuntimeError, match="after its callback"):
        kept[0].get_attr("alpha")
    for cls in (Operator, OnnxNode):
        with pytest.raises(RuntimeError):
            cls()


def test_parse_operator_reads_json_and_wins_over_parse_node():
    plugin, entries = plugin_for("Relu"), {}
    plugin.parse_node(lambda node, target: 1 / 0)

    @plugin.parse_operator
    def parse(source, target):
        entries.update(
            (e.pop("name"), e) for e in json.loads(source.get_attr("attribute"))["attribute"]
        )
        with pytest.raises(RuntimeError, match="read-only"):
            source.set_attr("a", 1)

    compiled(a=0.1, b=0, c="", d=[0.5], e=onnx.numpy_helper.from_array(X))

    tensor = entries.pop("e")["t"]
    assert entries == {
        "a": {"type": 1, "f": "0.1"},
        "b": {"type": 2, "i": 0},
        "c": {"type": 3, "s": ""},
        "d": {"type": 6, "floats": [0.5]},
    }
    assert (tensor["dims"], base64.b64decode(tensor["raw_data"])) == ([2, 3], X.tobytes())


def test_dynamic_ports_are_wired_by_position():
    @plugin_for("ConcatD").parse_node
    def parse(node, target):
        target.register_dynamic_input("x", len(node.inputs))
        target.set_attr("concat_dim", 1)

    assert_close(compiled([X, X]).run([X, -X]), [np.hstack([X, -X])])


def test_decompose_alone_takes_the_ports_of_the_node():
    @plugin_for("PartitionedCall").decompose
    def expand(source):
        builder = GraphBuilder()
        a, b = builder.create_inputs(2)
        return builder.build_and_reset([a - b, b * 2])

    a = np.arange(3)
    model = compiled([a, a], outputs=2)
    assert_close(model.run([a, a + 1]), [np.full(3, -1), 2 * a + 2])
    assert {node.sources for node in model.graph.ops} == {("node",)}


@pytest.mark.parametrize(("source", "domain"), [("Abs", "ai.onnx"), ("Gelu", "com.microsoft")])
def test_a_plugin_overrides_what_is_installed(source, domain):
    plugin_for("Neg", source=source, domain=domain, opsets=[1, 21]).parse_node(lambda n, t: None)
    model, _ = node_model(source, [X], domain=domain.removeprefix("ai.onnx"))
    assert types_in(compile(model, HOST)) == ["Neg"]


def test_an_exception_is_reported_with_its_place_and_node():
    @plugin_for("Elu").parse_node
    def parse(node, target):
        target.set_attr("alpha", node.attrs["absent"])

    with pytest.raises(GeError) as caught:
        compiled()
    line = parse.__code__.co_firstlineno + 2
    for part in ("node 'node'", "KeyError", f"{__file__}, line {line}", 'node.attrs["absent"]'):
        assert part in str(caught.value)


@pytest.mark.parametrize(
    ("target", "callback", "words"),
    [
        ("Elu", lambda node, target: True, "must return None, not bool"),
        ("Swirl", lambda node, target: None, "no operator 'Swirl'"),
        ("PartitionedCall", lambda node, target: None, "register_input"),
        ("Elu", lambda node, target: target.set_attr("alpha", "x"), "attribute 'alpha' takes"),
    ],
)
def test_a_plugin_that_is_wrong(target, callback, words):
    plugin_for(target).parse_node(callback)
    with pytest.raises(GeError, match=words):
        compiled()


PLUGIN = """
from ge.onnx_plugin import onnx_plugin
onnx_plugin(source="Op", domain="acme", opsets=[1], target="Neg").parse_node(lambda n, t: None)
"""


def test_the_search_path_is_scanned_one_level_deep(monkeypatch):
    Path("plugins/deeper").mkdir(parents=True)
    Path("plugins/deeper/op.py").write_text(PLUGIN)
    Path("plugins/_private.py").write_text(PLUGIN)
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", os.pathsep.join(["absent", "plugins", ""]))
    with pytest.raises(GeError, match="acme::1::Op"):
        compiled()
    Path("plugins/op.py").write_text(PLUGIN + "raise OSError('not yet')")
    with pytest.raises(GeError, match=r"not yet \(op.py, line 4\)"):
        compiled()
    Path("plugins/op.py").write_text(PLUGIN)
    assert types_in(compiled()) == ["Neg"]


def test_the_example_compiles_and_runs_through_acl(monkeypatch):
    model, _ = node_model("ThresholdedRelu", [X], domain="example.domain", alpha=1.0)
    onnx.save(model, "m.onnx")
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(EXAMPLE / "plugin"))
    assert atc("--model=m.onnx --framework=5 --output=m --soc_version=Ascend910B1").status == 0
    command = [sys.executable, EXAMPLE / "run_model.py", "--model", "m.om"]
    assert "[[0.0, 0.0, 1.5], [2.0, 0.0, 3.0]]" in subprocess.check_output(command, text=True)


@pytest.mark.models
def test_the_example_exports_its_operator():
    subprocess.run([sys.executable, EXAMPLE / "export_onnx.py", "--output", "m.onnx"], check=True)
    (node,) = onnx.load("m.onnx").graph.node
    assert (node.domain, node.op_type, node.attribute[0].f) == (
        "example.domain",
        "ThresholdedRelu",
        1,
    )


def install_converters(monkeypatch, *converters):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text("[ge.plugins]\nmine = my_converters\n")
    Path("my_converters.py").write_text(f"""
from ge.hooks import hookimpl
from ge.onnx_plugin.conversion import converter

@hookimpl
def ge_register_onnx_converters(registry):
    for each in [{", ".join(converters)}]:
        registry.add(each)
""")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "my_converters", raising=False)


def test_a_converter_is_offered_through_the_hook(monkeypatch):
    gain = 'converter("Op", domain="acme")(lambda c: c.main("Mul", c.x, c.attrs["k"]))'
    install_converters(monkeypatch, gain)
    assert_close(compiled(k=3.0).run([X]), [3 * X])


@pytest.mark.parametrize("until", ["", ", until=25"])
def test_a_converter_that_ties_with_a_built_in_one_is_used(monkeypatch, until):
    install_converters(monkeypatch, f'converter("Relu"{until})(lambda c: c.main("Neg", c.x))')
    assert_close(compile(node_model("Relu", [X])[0], HOST).run([X]), [-X])


def test_a_converter_that_a_parser_plugin_hides_is_reported(monkeypatch):
    install_converters(monkeypatch, 'converter("Gelu", domain="com.microsoft")(print)')
    with pytest.warns(GeWarning, match="of mine.* is not used"):
        compile(node_model("Gelu", [X], domain="com.microsoft")[0], HOST)


def test_two_added_converters_that_tie_are_an_error(monkeypatch):
    install_converters(monkeypatch, *(f'converter("Relu", until={n})(print)' for n in (24, 25)))
    with pytest.raises(GeError, match="start at the same opset"):
        compile(node_model("Relu", [X])[0], HOST)


def test_a_new_project_passes_its_own_test():
    assert ge("new onnx-plugin my-op").status == 0
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="my-op", check=True)
