"""The three classes, their hooks in each published form, patterns, captures and the context."""

import dataclasses
import importlib

import pytest

import ge.passes
from ge.compiler import optimize
from ge.error import GeError, GeWarning
from ge.es import GraphBuilder
from ge.es.all import Abs, BatchNorm, Exp, Log, MatMul, Neg, Relu, Softplus, Split, Tanh
from ge.graph import Format
from ge.passes import (
    DecomposePass,
    MatchResult,
    NodeIo,
    PassContext,
    PassStage,
    Pattern,
    PatternFusionPass,
    PatternMatcherConfigBuilder,
    create_pattern,
    create_replacement,
    pattern,
    register_decompose_pass,
)
from tests.passes.harness import (
    AFTER,
    apply,
    assert_same_results,
    first,
    free_form,
    named,
    rule,
    trace,
)

RELU = trace(lambda x: Relu(x))


def relu_pass(**methods):
    return named(
        type("ReluPass", (PatternFusionPass,), {"patterns": lambda self: [RELU], **methods})
    )


def absolute():
    return trace(lambda x: Abs(x), [])


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (
            "base",
            "FusionBasePass PatternFusionPass DecomposePass PassStage PassContext MatchResult",
        ),
        ("base", "PatternMatcherConfig PatternMatcherConfigBuilder StatusLike"),
        ("pattern", "Pattern NodeIo create_pattern PatternInputs PatternOrGraph"),
        ("replacement", "create_replacement"),
        ("registry", "register_fusion_pass register_decompose_pass PassDescriptor"),
        ("bootstrap", "load_pass_plugins get_registered_passes"),
        ("fuse_inspector", "can_fuse report_fuse FuseCheckResult"),
    ],
)
def test_the_published_modules(module, names):
    submodule = importlib.import_module(f"ge.passes.{module}")
    for name in names.split():
        assert getattr(submodule, name) is getattr(ge.passes, name)
    assert ge.passes.pattern is pattern and callable(pattern)


def test_passes_run_by_stage_then_in_order_each_on_a_new_instance():
    ran = []
    plan = [(stage, f"{stage.value}{i}") for stage in PassStage for i in (2, 1)]
    passes = [free_form(lambda g, c: ran.append(c.get_pass_name()), *entry) for entry in plan]
    optimize(RELU, passes=passes[4:] + passes[:4])
    assert ran == [name for _, name in plan] and ran[0] == "BeforeInferShape2"

    instances = []
    noting = relu_pass(
        __init__=lambda self: None,
        meet_requirements=lambda self, match: not instances.append(self),
        replacement=lambda self, match: instances.append(self) or absolute(),
    )
    apply(RELU, noting)
    apply(RELU, noting)
    assert instances[0] is instances[1] is not instances[2]


@pytest.mark.parametrize("status", [None, True, 1, -1, RELU])
def test_statuses_of_success(status):
    assert apply(RELU, free_form(lambda graph, context: status)).types == ["Relu"]


@pytest.mark.parametrize(
    ("status", "text"), [(False, "False: why"), (0, "0, which means failure.*why")]
)
def test_statuses_of_failure(status, text):
    with pytest.raises(GeError, match=f"'Mine'.*{text}"):
        apply(RELU, free_form(lambda graph, context: context.set_error_message("why") or status))


def test_the_context():
    def run(graph, context):
        assert (context.get_pass_name(), context.get_error_message()) == ("Mine", "")
        context.set_pass_name("a")
        context.set_error_message("b")
        assert (context.get_pass_name(), context.get_error_message()) == ("a", "b")
        context.set_pass_name(pass_name="c")
        context.set_error_message(error_message="d")
        assert (context.get_pass_name(), context.get_error_message()) == ("c", "d")
        assert (
            context.get_option_value("my.key")
            == context.get_option_value(option_key="my.key")
            == "v"
        )
        with pytest.raises(RuntimeError):
            context.get_option_value("absent")

    assert apply(RELU, free_form(run), options={"my.key": "v"}).counts == {"Mine": (0, 0)}


@pytest.mark.parametrize(
    ("base", "members"),
    [
        (PatternFusionPass, {"run": lambda self, graph, context: True}),
        (DecomposePass, {"run": lambda self, graph, context: True}),
        (PatternFusionPass, {"patterns": lambda self, inputs: []}),
        (PatternFusionPass, {"patterns": lambda self: [], "one": pattern(lambda self, inputs: 0)}),
    ],
)
def test_malformed_classes_fail_where_they_are_defined(base, members):
    with pytest.raises(TypeError):
        type("Malformed", (base,), members)


def is_a(kind, value):
    assert isinstance(value, kind)
    return True


@pytest.mark.parametrize(
    "replacement",
    [
        lambda self, match_result: is_a(MatchResult, match_result) and absolute(),
        lambda self, m, context: is_a(PassContext, context) and create_replacement(absolute()),
        lambda self, inputs: Abs(inputs[0]),
        lambda self, inputs: (Abs(inputs[0]),),
        lambda self, inputs: absolute(),
        lambda self, inputs: inputs[0].get_owner_builder().build_and_reset([Abs(inputs[0])]),
        lambda self, inputs: Abs(inputs[0].set_format(Format.FORMAT_NCHW).set_shape([2, 2])),
        lambda self, inputs, ctx=None: is_a(MatchResult, ctx) and Abs(inputs[0]),
        lambda self, inputs, context: is_a(PassContext, context) and Abs(inputs[0]),
        lambda self, inputs, m, context: (
            is_a(MatchResult, m) and is_a(PassContext, context) and Abs(inputs[0])
        ),
    ],
)
def test_the_forms_of_replacement(replacement):
    meets = lambda self, match, context: is_a(PassContext, context)  # noqa: E731
    graph = trace(lambda x: Relu(Relu(x)))
    outcome = apply(graph, relu_pass(replacement=replacement, meet_requirements=meets))
    assert outcome.types == ["Abs", "Abs"]
    assert outcome.graph.inputs[0].format is Format.FORMAT_ND


def test_one_replacement_graph_may_serve_every_match():
    shared = absolute()
    outcome = apply(trace(lambda x: Relu(Relu(x))), relu_pass(replacement=lambda self, m: shared))
    assert outcome.types == ["Abs", "Abs"] and len(shared.nodes) == 3


def test_the_inputs_of_an_expression_have_the_real_types():
    shapes = []
    noting = rule(lambda x: Relu(x), lambda x: shapes.append(x.shape) or x)
    apply(trace(lambda x, y: [Relu(x), Relu(y)], [3], [4, 5]), noting)
    assert shapes == [(3,), (4, 5)]


def test_refusals_reach_the_trace():
    def reasons(meets, graph=RELU):
        outcome = apply(graph, rule(lambda x: Relu(x), None, meets))
        assert outcome.counts == {"Mine": (1, 0)}
        return outcome.reasons

    assert reasons(lambda match: match.refuse("too small")) == ["too small"]
    assert reasons(lambda match: False) == ["meet_requirements returned False"]
    assert "rank" in reasons(lambda m: m.inputs[0].rank > 1, trace(lambda x: Relu(x), [-2]))[0]
    with pytest.warns(GeWarning, match="returned None"):
        reasons(lambda match: None)


def test_marked_methods_run_in_definition_order_and_see_earlier_results():
    seen = []

    class Base(PatternFusionPass):
        @pattern
        def z(self, inputs):
            return Relu(inputs[0])

    class Both(Base):
        @pattern
        def a(self, inputs):
            return Abs(inputs[0])

        def replacement(self, inputs, match):
            seen.append(match.get_pattern_graph_name())
            assert seen[-1] in str(match)
            return Abs(inputs[0])

    apply(RELU, named(Both))
    assert seen == ["Both_z_pattern", "Both_a_pattern"]
    assert pattern(function := lambda self, inputs: 0) is function


@pytest.mark.parametrize(
    "use",
    [list, lambda i: i[-1], lambda i: i[1:], lambda i: i[:-1], lambda i: i["0"], lambda i: RELU],
)
def test_misuse_of_inputs_in_a_pattern_is_a_type_error(use):
    cls = type("Open", (PatternFusionPass,), {"one": pattern(lambda self, inputs: use(inputs))})
    with pytest.raises(TypeError):
        cls().patterns()


def test_automatic_captures_are_the_used_inputs_and_then_the_outputs():
    captured = []

    class Captures(PatternFusionPass):
        @pattern
        def sought(self, inputs):
            assert inputs[2] is inputs[:3][2]
            return [Neg(inputs[2] * 2) - inputs[0], inputs[0]]

        def meet_requirements(self, match):
            captured.extend(match.get_captured_tensor(i) for i in range(4))
            assert [n.type for n in match.get_matched_nodes()] == ["Const", "Mul", "Neg", "Sub"]
            for index in 4, -1:
                with pytest.raises(RuntimeError):
                    match.get_captured_tensor(index)
            return False

    apply(trace(lambda x, y: Neg(x * 3.0) - Split(0, y, 2, num_split=2)[1]), named(Captures))
    assert [(io.node.type, io.index) for io in captured] == [
        ("Split", 1),
        ("Data", 0),
        ("Sub", 0),
        ("Split", 1),
    ]


def test_explicit_captures():
    builder = GraphBuilder("explicit")
    norm = BatchNorm(*builder.create_inputs(3))
    found, node = create_pattern(builder.build_and_reset([norm.y])), norm.y.node
    chained = found.capture_tensor(norm.batch_mean).capture_tensor(node).capture_tensor(node, 2)
    chained.capture_tensor(NodeIo(node, 3)).capture_tensor(norm.y, index=4)
    assert found.get_captured_tensors() == [NodeIo(node, index) for index in (1, 0, 2, 3, 4)]
    with pytest.raises(dataclasses.FrozenInstanceError):
        NodeIo(node).index = 1
    for error, arguments in (TypeError, ["y"]), (ValueError, [node, 9]), (ValueError, RELU.ops):
        with pytest.raises(error):
            found.capture_tensor(*arguments)

    assert found.is_valid() and isinstance(found.release(), int) and not found.is_valid()
    for call in found.release, found.get_captured_tensors, lambda: found.capture_tensor(node):
        with pytest.raises(RuntimeError):
            call()


@pytest.mark.parametrize("create", [Pattern, create_pattern, create_replacement, PatternFusionPass])
def test_arguments_of_the_wrong_type(create):
    with pytest.raises(TypeError):
        create("graph")


def test_the_matcher_config():
    builder = PatternMatcherConfigBuilder()
    configs = [
        builder.build(),
        builder.enable_const_value_match().build(),
        builder.enable_ir_attr_match().build(),
    ]
    flags = [(c.is_enable_const_value_match(), c.is_enable_ir_attr_match()) for c in configs]
    assert flags == [(False, False), (True, False), (True, True)]


def test_the_published_example():
    factor = rule(lambda k, u, v: k * u + k * v, lambda k, u, v: k * (u + v))
    graph = trace(lambda k, u, v: k * u + k * v)
    outcome = apply(graph, factor)
    assert outcome.types == ["Add", "Mul"]
    assert_same_results(graph, outcome.graph)


def decomposition(op_types, **methods):
    cls = type("Decompose", (DecomposePass,), methods)
    return register_decompose_pass(name="Mine", stage=AFTER, op_types=op_types)(cls)


def test_decomposition_takes_each_listed_node_once():
    cls = decomposition(
        ["Softplus", "Exp"],
        meet_requirements=lambda self, node, context: node.type == "Softplus",
        replacement=lambda self, node, context: trace(lambda x: Log(Exp(x) + 1.0), []),
    )
    graph = trace(lambda x: Tanh(Softplus(Exp(Tanh(x)))))
    outcome = apply(graph, cls)
    assert outcome.types == ["Tanh", "Exp", "Exp", "Add", "Log", "Tanh"]
    assert outcome.counts == {"Mine": (2, 1)}
    assert_same_results(graph, outcome.graph)


def test_decomposition_maps_ports_by_position():
    swapped = trace(lambda a, b, bias: bias + MatMul(a, b), [], [], [])
    graph = trace(MatMul, [2, 3], [3, 4], [4])
    outcome = apply(graph, decomposition(["MatMul"], replacement=lambda self, node: swapped))
    assert first(outcome.graph, "MatMul").get_inputs_size() == 2
    assert_same_results(graph, outcome.graph)


def test_decomposition_may_leave_out_only_unused_outputs():
    cls = decomposition(["BatchNorm"], replacement=lambda self, node: absolute())
    assert apply(trace(lambda x, s: BatchNorm(x, s, s).y, [3, 2], [2]), cls).types == ["Abs"]
    with pytest.raises(GeError, match=r"has 1 output, and what it replaces has 6"):
        apply(trace(lambda x, s: BatchNorm(x, s, s).batch_mean, [3, 2], [2]), cls)
