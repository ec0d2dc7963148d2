"""What the author of an operator is told about a mistake in it."""

import numpy as np
import pytest

from ge import ops
from ge.compiler import compile
from ge.error import GeError, GeWarning
from ge.graph import Graph, TensorType, dims
from ge.ops import FLOATS, Attr, Input, Operator, OptionalInput, Output, _registry


@pytest.fixture(autouse=True)
def _forget_the_operator():
    yield
    _registry._operators.pop("Mine", None)


def declare(**members):
    x = Input(FLOATS)
    return ops.operator(type("Mine", (Operator,), {"x": x, "y": Output(like=x), **members}))


def run(**members):
    declare(**members)
    graph = Graph()
    x = graph.add_input(TensorType(np.dtype("f4"), (dims.symbol("n"), 2)))
    graph.set_outputs(ops.add_op(graph, "Mine", [x], name="mine").outputs)
    return compile(graph, passes=[]).run([np.ones((1, 2), "f4")])[0].tolist()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"expand": lambda self, x: x}, "takes the builder first"),
        (
            {"bias": OptionalInput(), "expand": lambda self, op, x, bais: x},
            "'bais' of Mine.expand names no input",
        ),
        ({"x": Input}, r"write Input\(...\)"),
        ({"node": Attr(int, default=0)}, "hides Operator.node"),
        ({"ports": Input()}, "hides Operator.ports"),
    ],
)
def test_a_malformed_class_is_refused_where_it_is_declared(members, message):
    with pytest.raises(TypeError, match=message):
        declare(**members)


def test_malformed_fields_are_refused():
    with pytest.raises(TypeError, match="TypeSet such as FLOATS"):
        Input(np.float32)
    with pytest.raises(TypeError, match=r"Attr\(float, default=1.0\)"):
        Attr(1.0)


def test_a_stray_parameter_of_a_reference_gets_a_warning():
    with pytest.warns(GeWarning, match="'bias' of Mine.reference"):
        declare(reference=lambda self, x, bias: x)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"expand": lambda self, op, x: x * self.limt}, "no attribute 'limt'"),
        ({"expand": lambda self, op, x: x * (x > 0)}, "add a Cast"),
        ({"expand": lambda self, op, x: x * x.shape[0] ** -0.5}, "'Expr'"),
        ({"reference": lambda self, x: x.nothing}, "no attribute 'nothing'"),
        ({"reference": lambda self, x: x, "infer": lambda self: {}["y"]}, "KeyError"),
    ],
)
def test_a_fault_names_the_node_and_the_line(members, message):
    with pytest.raises(GeError, match=rf"'mine' \(Mine\).*{message}.*test_mistakes.py, line \d+"):
        run(**members)


def test_a_list_is_not_taken_for_a_shape_nor_none_for_a_result():
    with pytest.raises(GeError, match="as a tuple"):
        run(reference=lambda self, x: x, infer=lambda self: [*self.x.shape])
    with pytest.raises(GeError, match="returned None"):
        run(reference=lambda self, x: None, infer=lambda self: ())


def test_keyword_parameters_and_float64_arrays_work_in_native_code():
    def expand(self, op, x, *, factor):
        return x * factor + np.array([0.0, 1.0])

    assert run(factor=Attr(float, default=3.0), expand=expand) == [[3, 4]]
