"""Whatever a pass does wrong, the error names the pass, its file and the node."""

import contextlib
import sys

import pytest

from ge.compiler import optimize
from ge.error import GeError
from ge.es.all import Abs, Cast, If, MatMul, Neg, ReduceSum, Relu, Tanh
from ge.passes import (
    DecomposePass,
    FusionBasePass,
    PassStage,
    PatternFusionPass,
    SubgraphRewriter,
    register_decompose_pass,
)
from tests.passes.harness import first, free_form, named, rule, trace
from tests.passes.test_manual_rewriting import boundary

GRAPH = trace(lambda x: Tanh(Relu(Neg(x))), [2, 3])
every_stage = pytest.mark.parametrize("stage", PassStage)


def blame(cls, *others, graph=GRAPH, options=None):
    with pytest.raises(GeError, match=r"pass 'Mine' \(from .*\.py\)") as raised:
        optimize(graph, options, passes=[cls, *others])
    return str(raised.value)


def fail(*arguments):
    raise KeyError("oops")


@pytest.mark.parametrize("hooks", [{"put": fail}, {"put": None, "meets": fail}])
def test_an_exception_in_a_hook(hooks):
    message = blame(rule(lambda x: Relu(x), **hooks))
    assert "'Relu_1' (Relu)" in message and "KeyError: 'oops' (test_blame.py, line" in message


def test_an_exception_in_run_names_the_node_at_hand():
    def raises_in_a_loop(graph, context):
        for node in graph.get_all_nodes():
            if node.type == "Relu":
                fail()

    def raises_after_an_edit(graph, context):
        first(graph, "Tanh").set_attr("seen", True)
        fail()

    assert "in run at node 'Relu_1' (Relu): KeyError" in blame(free_form(raises_in_a_loop))
    assert "after editing node 'Tanh_2' (Tanh)" in blame(free_form(raises_after_an_edit))


def test_exceptions_elsewhere():
    assert "oops" in blame(free_form(fail))
    assert "oops" in blame(rule(lambda x: fail(), None))
    assert "SystemExit" in blame(free_form(lambda graph, context: sys.exit(0)))
    assert "oops" in blame(named(type("Bad", (FusionBasePass,), {"__init__": fail})))


@pytest.mark.parametrize(
    ("base", "members", "text"),
    [
        (FusionBasePass, {}, "must define run"),
        (PatternFusionPass, {}, "must define patterns"),
        (PatternFusionPass, {"patterns": lambda self: None}, "must return a list"),
        (PatternFusionPass, {"patterns": lambda self: ["Relu"]}, "must be Graph"),
        (PatternFusionPass, {"patterns": lambda self: [GRAPH]}, "must define replacement"),
        (PatternFusionPass, {"patterns": lambda self: [GRAPH], "replacement": None}, "TypeError"),
    ],
)
def test_missing_hooks(base, members, text):
    assert text in blame(named(type("Bad", (base,), {"__module__": __name__, **members})))


@pytest.mark.parametrize(
    ("put", "text"),
    [
        (lambda x: None, "not None"),
        (lambda x: [], "not []"),
        (lambda x: 1.0, "not 1.0"),
        (lambda x: [x, x], "has 2 outputs"),
        (lambda x: x + x.get_owner_builder().create_input(1), "reads input 1"),
        (lambda x: type(x.get_owner_builder())().create_input(0), "another builder"),
    ],
)
def test_a_wrong_replacement(put, text):
    message = blame(rule(lambda x: Relu(x), put))
    assert text in message and "Relu_1" in message


def test_other_wrong_results():
    assert "True or False" in blame(rule(lambda x: Relu(x), None, lambda match: "no"))
    cls = type("Bad", (DecomposePass,), {"__module__": __name__, "replacement": lambda s, n: None})
    register_decompose_pass("Mine", PassStage.AFTER_INFER_SHAPE, ["Relu"])(cls)
    assert "at node 'Relu_1' (Relu): TypeError" in blame(cls)


@every_stage
@pytest.mark.parametrize(
    ("put", "text"),
    [
        (lambda x: Cast(x, dst_type=1), "float16[2, 3] where"),
        (lambda x: ReduceSum(x, [0], keep_dims=True), "float32[1, 3] where"),
        (lambda x: ReduceSum(x, [0]), "float32[3] where"),
        (lambda x: MatMul(x, x), "inner sizes"),
    ],
)
def test_a_changed_boundary_or_an_invalid_node(stage, put, text):
    message = blame(rule(lambda x: Relu(x), put, stage=stage))
    assert text in message and "Relu_1" in message


def test_a_deletion_that_loses_a_broadcast():
    graph = trace(lambda x: Relu(x + [[0.0], [0.0]]), [3])  # noqa: RUF005
    assert "float32[3] where node 'Add_1'" in blame(rule(lambda x: x + 0, lambda x: x), graph=graph)


def test_before_inference_a_later_pass_may_mend_an_invalid_node():
    invalid = rule(lambda x: Relu(x), lambda x: MatMul(x, x))
    mend = rule(lambda x: MatMul(x, x), lambda x: Abs(x), name="Mend")
    assert [n.type for n in optimize(GRAPH, passes=[invalid, mend]).ops] == ["Neg", "Abs", "Tanh"]


def test_a_fault_of_the_model_is_not_blamed_on_a_pass():
    graph = trace(lambda x: MatMul(r := Relu(x), r), [2, 3])
    with pytest.raises(GeError, match=r"^node 'MatMul_1'"):
        optimize(graph, passes=[rule(lambda x: Relu(x), lambda x: Abs(x))])


def in_a_branch():
    then, otherwise = trace(lambda x: Tanh(Relu(Neg(x))), name="a"), trace(lambda x: x, name="b")
    return trace(lambda c, x: If(c, [x], 1, then, otherwise), [], [2, 3])


@every_stage
@pytest.mark.parametrize("graph", [GRAPH, in_a_branch()])
@pytest.mark.parametrize(
    ("edit", "text"),
    [
        (lambda g, neg, relu, tanh: g.remove_node(relu), "input 0 of node 'Tanh_2'"),
        (lambda g, neg, relu, tanh: g.remove_edge(neg, 0, relu, 0), "input 0 of node 'Relu_1'"),
        (lambda g, neg, relu, tanh: g.remove_node(tanh), "input 0 of node 'Node_Output'"),
        (lambda g, neg, relu, tanh: g.add_control_edge(tanh, neg), "cycle"),
        (lambda g, neg, relu, tanh: neg.set_input(0, tanh.outputs[0]), "'Relu_1' -> 'Tanh_2'"),
    ],
)
def test_a_broken_graph(stage, graph, edit, text):
    def run(graph, context):
        edit(graph, *(first(graph, type) for type in ("Neg", "Relu", "Tanh")))

    assert text in blame(free_form(run, stage), graph=graph)


@every_stage
def test_edits_that_change_the_outputs(stage):
    def retype(graph, context):
        first(graph, "Cast").set_attr("dst_type", 11)

    message = blame(free_form(retype, stage), graph=trace(lambda x: Neg(Relu(Cast(x, dst_type=1)))))
    assert "from float16[2, 2] to float64[2, 2], at node 'Neg_2'" in message
    assert "0 outputs" in blame(free_form(lambda g, c: g.remove_node(g.net_output), stage))


def replace_for_ever(graph, context):
    again = trace(lambda x: Relu(x))
    while True:
        SubgraphRewriter.replace(boundary(graph, [[("Relu", 0)]], ["Relu"]), again)


def rewire_for_ever(graph, context):
    neg, relu = first(graph, "Neg"), first(graph, "Relu")
    while True:
        with contextlib.suppress(Exception):
            graph.remove_edge(neg, 0, relu, 0)
            graph.add_data_edge(neg, 0, relu, 0)


@pytest.mark.parametrize(
    ("run", "options"), [(replace_for_ever, {"ge.maxPassEdits": "500"}), (rewire_for_ever, None)]
)
def test_a_pass_that_never_stops(run, options):
    message = blame(free_form(run), options=options)
    assert "does not stop rewriting" in message and "it was at node" in message
