import importlib
import inspect
import json
import keyword
from pathlib import Path

import numpy as np
import pytest

from ge import ops
from ge.compiler import compile
from ge.error import PluginError
from ge.es import GraphBuilder, TensorHolder, _stub, get_plugin, list_plugins
from ge.es import all as op
from ge.graph import DataType, Tensor

PROTOTYPES = json.loads((Path(__file__).parents[1] / "data/operators.json").read_text("utf-8"))
STOCK = ["all", "custom", "cv", "hcom", "math", "nn", "transformer"]
WITHOUT_FUNCTION = ["Variable", "Switch", "StreamSwitch", "Merge", "StreamMerge"]
WITHOUT_FUNCTION += ["Enter", "Exit", "LoopCond", "NextIteration"]


@pytest.fixture
def b():
    return GraphBuilder()


@pytest.fixture
def x(b):
    return b.create_input(0)


def branch(name, function):
    builder = GraphBuilder(name)
    return builder.build_and_reset([function(builder.create_input(0))])


def test_every_published_operator_has_its_parameters_in_order():
    for name in PROTOTYPES.keys() - WITHOUT_FUNCTION:
        prototype = PROTOTYPES[name]
        counts = [f"{o['name']}_num" for o in prototype["outputs"] if o["kind"] == "dynamic"]
        inputs, subgraphs, attrs = (
            [
                field["name"] + "_" * keyword.iskeyword(field["name"])
                for field in prototype.get(part, [])
            ]
            for part in ("inputs", "subgraphs", "attrs")
        )
        expected = [*inputs, *counts, *subgraphs, *attrs, "owner_builder", "node_name"]
        assert list(inspect.signature(getattr(op, name)).parameters) == expected, name


def test_the_stub_is_current():
    assert _stub.PATH.read_text("utf-8") == _stub.render(), "run `python -m ge.es._stub`"


@pytest.mark.parametrize("package", STOCK)
def test_every_stock_module_has_every_operator(package):
    module = importlib.import_module(f"ge.es.{package}")
    assert module.Relu is op.Relu and module.Matmul is op.MatMul and "Add" in dir(module)
    assert get_plugin(package) is module and package in list_plugins()


@pytest.mark.parametrize("name", ["NoSuchOperator", *WITHOUT_FUNCTION])
def test_a_missing_operator_is_an_import_error(name):
    with pytest.raises(ImportError):
        exec(f"from ge.es.all import {name}")


def test_star_import_and_the_published_paths():
    names = {}
    exec("from ge.es.nn import *", names)
    exec("from ge.es.graph_builder import TensorHolder, InputType, attr_scope", names)
    exec(
        "from ge.es.tensor_like import TensorLike, resolve_builder, convert_to_tensor_holder", names
    )
    assert names["Conv2D"] is op.Conv2D and names["TensorHolder"] is TensorHolder
    assert get_plugin("absent") is None


def test_arguments_go_by_position_or_by_keyword(x):
    by_position = op.GEMM(x, x, x, 1.0, 1.0, False, True).node
    by_keyword = op.GEMM(c=x, b=x, a=x, beta=1.0, alpha=1.0, transpose_b=True).node
    assert by_position.attrs == by_keyword.attrs == {"transpose_a": False, "transpose_b": True}
    conv = op.Conv2D(x, x, None, None, [1, 2, 2, 1], [0, 0, 0, 0]).node
    assert (conv.get_attr("strides"), conv.get_attr("data_format")) == ([1, 2, 2, 1], "NHWC")
    assert op.SelectV2(x, x, **{"else": 1}).node.inputs[2].is_constant


def test_a_skipped_input_keeps_later_ports_in_place(x):
    node = op.MatMulV2(x, x, None, 3).node
    assert node.get_inputs_size() == 3
    assert node.get_in_data_nodes_and_port_indexes(3)[0].type == "Const"


def test_attribute_conversions(b, x):
    assert repr(op.Elu(x, alpha=1).node.get_attr("alpha")) == "1.0"
    assert op.Cast(x, dst_type=DataType.DT_INT32).node.get_attr("dst_type") == 3
    assert op.Const(value=Tensor([1.0, 2.0]), owner_builder=b).shape == (2,)
    assert op.ConcatV2([x, x, [1.0]], 0).node.get_attr("N") == 1


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda x: op.Add(x)),
        (TypeError, lambda x: op.Add(x, None)),
        (TypeError, lambda x: op.Add(x, x, x)),
        (TypeError, lambda x: op.Add(x, x, x1=x)),
        (TypeError, lambda x: op.Relu(x, alpha=1)),
        (TypeError, lambda x: op.Relu(x, owner_builder="b")),
        (TypeError, lambda x: op.Cast(x)),
        (TypeError, lambda x: op.Elu(x, alpha="1")),
        (TypeError, lambda x: op.MatMul(x, x, transpose_x1=1)),
        (TypeError, lambda x: op.SoftmaxV2(x, axes=1)),
        (TypeError, lambda x: op.ConcatV2(x, 0)),
        (TypeError, lambda x: op.Split(0, x, num_split=2)),
        (TypeError, lambda x: op.If(x, [x], 1, "then", "else")),
        (ValueError, lambda x: op.Split(0, x, -1, num_split=2)),
        (ValueError, lambda x: op.Relu(1.0)),
        (ValueError, lambda x: op.Const(value=Tensor([1.0]))),
        (ValueError, lambda x: op.AddN([x, GraphBuilder().create_input(0)], N=2)),
    ],
)
def test_bad_calls(x, error, call):
    with pytest.raises(error):
        call(x)


def test_the_builder_comes_from_any_input_or_from_the_keyword(b, x):
    assert op.ConcatD([[1.0], x], concat_dim=0).get_owner_builder() is b
    assert op.Add(1, 2, owner_builder=b).get_owner_builder() is b


def test_the_forms_of_results(x):
    (only,) = pieces = op.Split(0, x, 1, num_split=1)
    assert isinstance(pieces, list) and isinstance(only, TensorHolder)
    result = op.BatchNorm(x, x, x)
    y, *_, last = result
    assert isinstance(result, op.BatchNormOutput)
    assert y is result.y is result[0] and last is result.reserve_space_3
    assert (result.batch_variance.index, result.batch_variance.name) == (2, y.name)


def test_the_published_example(b, rng):
    v = b.create_input(0, shape=[4, 6])
    left, right = op.Split(1, v, 2, num_split=2)
    array = rng.standard_normal((4, 6), np.float32)
    (y,) = compile(b.build_and_reset([op.Relu(left) * right - 0.5])).run([array])
    np.testing.assert_allclose(y, np.maximum(array[:, :3], 0) * array[:, 3:] - 0.5, atol=1e-6)


def test_literals_take_their_partners_type_and_counts_are_not_trusted(b):
    v = b.create_input(0, data_type=DataType.DT_FLOAT16, shape=[1])
    graph = b.build_and_reset([op.ConcatV2([v * 2, 0.5 + v, v], 0)])
    (y,) = compile(graph).run([np.ones(1, np.float16)])
    np.testing.assert_array_equal(y, np.array([2, 1.5, 1], np.float16), strict=True)


def test_subgraphs_take_the_real_types_and_belong_to_the_parent(b):
    index = b.create_input(0, data_type=DataType.DT_INT32)
    v = b.create_input(1, data_type=DataType.DT_INT64, shape=[2])
    doubled, raised = branch("doubled", lambda v: v * 2), branch("raised", lambda v: v + 1)
    graph = b.build_and_reset(op.Case(index, [v, index], 1, [doubled, raised]))

    assert graph.get_all_subgraphs() == [doubled, raised] and len(doubled.get_all_nodes()) == 4
    model = compile(graph)
    results = [model.run([np.array(i, np.int32), np.array([3, 4])])[0].tolist() for i in (0, 1)]
    assert results == [[6, 8], [4, 5]]


DECLARATION = """
    from ge import ops

    @ops.operator
    class {}(ops.Elementwise):
        x = ops.Input()
        y = ops.Output(like=x)

        def reference(self, x):
            return 3 * x

    def helper():
        return "helped"
"""


@pytest.fixture
def operators_restored():
    from ge.ops import _registry

    before = dict(ops.operators())
    yield
    for name in ops.operators().keys() - before.keys():
        del _registry._operators[name]


def test_an_installed_package_appears_under_ge_es(install, operators_restored, x):
    install("es-acme", "ge.es.plugins", DECLARATION.format("AcmeTriple"), entry="acme")
    from ge.es.acme import AcmeTriple, helper

    assert "acme" in list_plugins() and get_plugin("acme").helper() == helper() == "helped"
    assert AcmeTriple is op.AcmeTriple
    model = compile(x.get_owner_builder().build_and_reset([AcmeTriple(x)]))
    assert model.run([np.array(2, np.float32)])[0] == 6


def test_a_package_may_fill_ge_es_custom(install, operators_restored, x):
    install("es-custom", "ge.es.plugins", DECLARATION.format("MyTriple"), entry="custom")
    from ge.es.custom import MyTriple

    assert MyTriple(x).node.type == "MyTriple"


def test_a_broken_package_is_named(install):
    install("es-broken", "ge.es.plugins", "1 / 0", entry="broken")
    with pytest.raises(PluginError, match="GE_DISABLE_PLUGINS=es-broken"):
        list_plugins()
