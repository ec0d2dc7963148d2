import copy
import gc
import threading

import numpy as np
import pytest

from ge.es import GraphBuilder, InputType, TensorHolder, attr_scope, control_dependency_scope
from ge.es.all import NoOp, Relu, Split
from ge.graph import DataType, Format


@pytest.fixture
def b():
    return GraphBuilder("g")


def tensor(holder):
    value = holder.node.get_attr("value")
    return value.data_type, value.shape, value.data


def test_names_and_identity(b):
    assert (GraphBuilder().name, GraphBuilder(None).name, b.name) == ("graph", "graph", "g")
    with pytest.raises(TypeError):
        GraphBuilder(3)
    with pytest.raises(AttributeError):
        b.name = "other"
    for duplicate in copy.copy, copy.deepcopy:
        with pytest.raises(RuntimeError):
            duplicate(b)


def test_default_inputs_are_float_scalars(b):
    holders = [b.create_input(index=0), *b.create_inputs(2, start_index=1)]
    for index, holder in enumerate(holders):
        desc = holder.node.get_output_desc(0)
        assert (holder.name, holder.node.get_attr("index")) == (f"input_{index}", index)
        assert (desc.data_type, desc.format, desc.shape) == (
            DataType.DT_FLOAT,
            Format.FORMAT_ND,
            [],
        )


@pytest.mark.parametrize("kind", InputType)
def test_a_described_input(b, kind):
    x = b.create_input(
        0,
        name="x",
        type_str=kind,
        data_type=DataType.DT_INT8,
        format=Format.FORMAT_NCHW,
        shape=[-1, 3],
    )
    desc = x.node.get_output_desc(0)
    assert kind.value in ("Data", "RefData", "AippData", "AnyData")
    assert (x.name, x.node.type) == ("x", kind.value)
    assert (desc.data_type, desc.format, desc.shape) == (
        DataType.DT_INT8,
        Format.FORMAT_NCHW,
        [-1, 3],
    )


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda b: b.create_input("0")),
        (TypeError, lambda b: b.create_input(0, type_str="Data")),
        (TypeError, lambda b: b.create_input(0, data_type=0)),
        (TypeError, lambda b: b.create_input(0, shape=[1.5])),
        (TypeError, lambda b: b.create_input(0, name=1)),
        (ValueError, lambda b: b.create_input(-1)),
        (ValueError, lambda b: [b.create_input(0), b.create_input(0, name="x")]),
        (ValueError, lambda b: [b.create_input(i, name="x") for i in (0, 1)]),
        (ValueError, lambda b: b.create_inputs(0)),
        (ValueError, lambda b: b.create_const_int64([1, 2, 3], [2, 2])),
        (TypeError, lambda b: b.create_const_int32([1.5])),
        (TypeError, lambda b: b.create_const_float("1")),
        (TypeError, lambda b: b.create_const_float([[1.0]])),
        (TypeError, lambda b: b.create_vector_int64(1)),
        (TypeError, lambda b: b.create_scalar_int64([1])),
        (ValueError, lambda b: b.create_scalar_uint64(-1)),
        (ValueError, lambda b: b.create_scalar_uint32(-1)),
        (ValueError, lambda b: b.create_scalar_uint32(2**32)),
        (ValueError, lambda b: b.create_scalar_int32(2**31)),
        (TypeError, lambda b: b.set_graph_attr_int64("a", "1")),
        (TypeError, lambda b: b.set_node_attr_bool(b.create_input(0), "a", 1)),
        (TypeError, lambda b: b.set_graph_output("x", 0)),
        (TypeError, lambda b: b.build_and_reset(b.create_input(0))),
        (TypeError, lambda b: b.build_and_reset([1.0])),
        (RuntimeError, lambda b: b.build_and_reset([b.create_input(1)])),
        (RuntimeError, lambda b: [b.set_output(b.create_input(0), 1), b.build_and_reset()]),
        (RuntimeError, lambda b: TensorHolder()),
        (TypeError, lambda b: b.create_input(0).set_data_type(1)),
        (TypeError, lambda b: b.create_input(0).set_format("NCHW")),
        (TypeError, lambda b: b.create_input(0).set_shape(3)),
        (TypeError, lambda b: b.create_input(0) + "1"),
        (TypeError, lambda b: b.create_input(0).mul(None)),
        (TypeError, lambda b: b.create_input(0) % 2),
        (ValueError, lambda b: b.create_input(0) + [[1], [2, 3]]),  # noqa: RUF005
        (ValueError, lambda b: b.create_input(0) + 2**64),
        (ValueError, lambda b: b.create_input(0) + GraphBuilder().create_input(0)),
    ],
)
def test_bad_calls(b, error, call):
    with pytest.raises(error):
        call(b)


@pytest.mark.parametrize("kind", ["int64", "int32", "uint64", "uint32", "float"])
def test_constants(b, kind):
    create, data_type = getattr(b, f"create_const_{kind}"), DataType[f"DT_{kind.upper()}"]
    assert tensor(create(7)) == (data_type, [], 7)
    assert tensor(create([7])) == (data_type, [1], [7])
    assert tensor(create([1, 2, 3, 4], shape=[2, 2])) == (data_type, [2, 2], [[1, 2], [3, 4]])
    assert tensor(getattr(b, f"create_scalar_{kind}")(7)) == (data_type, [], 7)


def test_vectors_and_variables(b):
    assert tensor(b.create_vector_int64([4, 5])) == (DataType.DT_INT64, [2], [4, 5])
    variable = b.create_variable(0, "state")
    assert (variable.name, variable.node.type) == ("state", "Variable")


def test_outputs_may_be_inputs_and_constants_and_unused_nodes_stay(b):
    x, one = b.create_input(0), b.create_scalar_float(1)
    unused = Relu(x)
    b.set_graph_output(one, 1)
    b.set_output(x, 0)
    graph = b.build_and_reset()
    assert graph.outputs == [x.value, one.value]
    assert graph.find_node_by_name(unused.name) is unused.node


@pytest.mark.parametrize(("kind", "value"), [("int64", 3), ("string", "s"), ("bool", True)])
def test_attributes(b, kind, value):
    _, second = Split(0, b.create_input(0), 2, num_split=2)
    getattr(b, f"set_graph_attr_{kind}")("of_graph", value)
    getattr(b, f"set_node_attr_{kind}")(second, "of_node", value)
    getattr(b, f"set_tensor_attr_{kind}")(second, "of_port", value)
    graph = b.build_and_reset([second])
    assert graph.get_attr("of_graph") == second.node.get_attr("of_node") == value
    assert second.node.get_output_attr("of_port", 1) == value


def test_any_node_may_wait_for_others(b):
    x, y = b.create_inputs(2)
    barrier = NoOp(owner_builder=b)
    b.add_control_dependency(x, [y, barrier])
    assert x.node.get_in_control_nodes() == [y.node, barrier.node]


@pytest.mark.parametrize(
    "call",
    [
        lambda b, x: b.build_and_reset([x]),
        lambda b, x: b.create_input(1),
        lambda b, x: b.create_scalar_float(1),
        lambda b, x: b.create_variable(0, "v"),
        lambda b, x: b.set_graph_attr_bool("a", True),
        lambda b, x: b.set_node_attr_int64(x, "a", 1),
        lambda b, x: x + x,
        lambda b, x: Relu(x),
        lambda b, x: x.set_shape([1]),
        lambda b, x: x.set_format(Format.FORMAT_NCHW),
    ],
)
def test_a_builder_is_finished_for_good(b, call):
    x = b.create_input(0)
    graph = b.build_and_reset([x])
    with pytest.raises(RuntimeError):
        call(b, x)
    assert len(graph.nodes) == 2 and x.name == "input_0"


def test_automatic_names_share_one_counter(b):
    y = Relu(b.create_input(0) + 1) * b.create_input(1)
    names = [node.name for node in b.build_and_reset([y]).nodes]
    assert names[:-1] == ["input_0", "Const_0", "Add_1", "Relu_2", "input_1", "Mul_3"]


def test_a_holder_keeps_its_builder_and_its_identity():
    x = GraphBuilder("kept").create_input(0)
    gc.collect()
    twin = x.get_owner_builder().wrap(x.value)
    assert x.get_owner_builder().name == "kept"
    assert x != twin and len({x, twin}) == 2


def test_describing_a_port(b):
    y = Relu(b.create_input(0))
    assert y.set_data_type(DataType.DT_INT32).set_format(Format.FORMAT_NHWC).set_shape([2, -1]) is y
    desc = y.node.get_output_desc(0)
    assert (desc.data_type, desc.format, desc.shape) == (
        DataType.DT_INT32,
        Format.FORMAT_NHWC,
        [2, -1],
    )


def test_describing_a_constant_converts_it(b):
    constant = b.create_const_float([1, 2]).set_data_type(DataType.DT_FLOAT16).set_shape([2, 1])
    assert tensor(constant) == (DataType.DT_FLOAT16, [2, 1], [[1], [2]])


@pytest.mark.parametrize(
    ("type", "method"), [("Add", "add"), ("Sub", "sub"), ("Mul", "mul"), ("Div", "truediv")]
)
def test_arithmetic_keeps_the_order_of_operands(b, type, method):
    x = b.create_input(0)
    named = getattr(x, type.lower())(2)
    plain, reflected = getattr(x, f"__{method}__")(2), getattr(x, f"__r{method}__")(2)
    assert {y.node.type for y in (named, plain, reflected)} == {type}
    assert named.node.inputs[0] is plain.node.inputs[0] is reflected.node.inputs[1] is x.value


@pytest.mark.parametrize(
    ("literal", "data_type", "shape"),
    [
        (1, DataType.DT_INT64, []),
        (1.0, DataType.DT_FLOAT, []),
        (True, DataType.DT_BOOL, []),
        (0, DataType.DT_INT64, []),
        ([[1, 2.5]], DataType.DT_FLOAT, [1, 2]),
        ([True, False], DataType.DT_BOOL, [2]),
        ([[[1], [2]]], DataType.DT_INT64, [1, 2, 1]),
        ([], DataType.DT_INT64, [0]),
        (np.float64(1), DataType.DT_DOUBLE, []),
        (np.ones(2, np.float16), DataType.DT_FLOAT16, [2]),
    ],
)
def test_each_use_of_a_literal_is_a_constant_of_its_own_type(b, literal, data_type, shape):
    x = b.create_input(0)
    first, second = (x + literal).node.inputs[1], (literal + x).node.inputs[0]
    assert first.node is not second.node
    assert tensor(b.wrap(first)) == (data_type, shape, np.array(literal).tolist())


def test_negative_zero_keeps_its_sign(b):
    x = b.create_input(0)
    assert [np.signbit((x * z).node.inputs[1].constant) for z in (0.0, -0.0)] == [False, True]


def test_scopes_nest_and_reach_every_node(b):
    first, second = b.create_inputs(2)
    with attr_scope({"a": 1, "b": 1}), control_dependency_scope([first]):
        with attr_scope({"b": 2}), control_dependency_scope([second]):
            inner, data = first + 1, b.create_input(2)
        outer = Relu(inner)
    for node in inner.node, inner.node.inputs[1].node, data.node:
        assert (node.get_attr("a"), node.get_attr("b")) == (1, 2)
        assert node.get_in_control_nodes() == [first.node, second.node]
    assert (outer.node.get_attr("b"), outer.node.get_in_control_nodes()) == (1, [first.node])


def test_scopes_end_with_an_exception_and_stay_in_their_thread(b):
    made = []
    with pytest.raises(KeyError), attr_scope({"a": 1}):
        thread = threading.Thread(target=lambda: made.append(b.create_input(0)))
        thread.start()
        thread.join()
        raise KeyError
    made.append(b.create_input(1))
    assert [holder.node.has_attr("a") for holder in made] == [False, False]


def test_extending_a_graph(b):
    graph = b.build_and_reset([b.create_input(0)])
    more = GraphBuilder.extending(graph, "more/")
    y = Relu(more.wrap(graph.inputs[0]) + 1, node_name="last")
    assert [node.name for node in more.nodes] == ["more/Const_0", "more/Add_1", "last"]
    assert y.node.graph is graph
    with pytest.raises(ValueError):
        GraphBuilder().wrap(y.value)
