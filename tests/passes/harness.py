"""Small graphs and one-off passes, and what a pass makes of a graph before anything else does."""

import inspect
from dataclasses import dataclass, field

import numpy as np

from ge import ops
from ge.compiler import optimize
from ge.es import GraphBuilder
from ge.graph import Graph, to_data_type
from ge.hooks import MatchRefused, PassEnded, RewriteApplied, StageEnded
from ge.passes import (
    FusionBasePass,
    PassStage,
    PatternFusionPass,
    clear_registered_passes,
    pattern,
    register_fusion_pass,
)

BEFORE, AFTER = PassStage.BEFORE_INFER_SHAPE, PassStage.AFTER_INFER_SHAPE


def trace(function, *shapes, dtype=np.float32, name="graph"):
    """The graph of `function`. With no `shapes`, each of its parameters is a [2, 2] matrix."""
    shapes = shapes or [[2, 2]] * len(inspect.signature(function).parameters)
    builder, data_type = GraphBuilder(name), to_data_type(dtype)
    inputs = [
        builder.create_input(i, shape=list(s), data_type=data_type) for i, s in enumerate(shapes)
    ]
    result = function(*inputs)
    return builder.build_and_reset(result if isinstance(result, list) else [result])


def named(cls, stage=BEFORE, name="Mine"):
    register_fusion_pass(name=name, stage=stage)(cls)
    clear_registered_passes()
    return cls


def rule(find, put, meets=None, config=None, stage=BEFORE, name="Mine"):
    """A pattern pass. `find` and `put` take the same tensors; `meets` takes the match."""
    count = len(inspect.signature(find).parameters)

    class Rule(PatternFusionPass):
        def __init__(self):
            super().__init__(config and config.build())

        @pattern
        def sought(self, inputs):
            return find(*inputs[:count])

        def meet_requirements(self, match):
            return meets is None or meets(match)

        def replacement(self, inputs):
            return put(*inputs[:count])

    return named(Rule, stage, name)


def free_form(run, stage=BEFORE, name="Mine"):
    class FreeForm(FusionBasePass):
        def run(self, graph, context):
            return run(graph, context)

    return named(FreeForm, stage, name)


def first(graph, type):
    return next(node for node in graph.get_all_nodes() if node.type == type)


@dataclass
class Outcome:
    graph: Graph = None
    counts: dict = field(default_factory=dict)  # by pass: matches and rewrites
    reasons: list = field(default_factory=list)
    rewrites: list = field(default_factory=list)

    @property
    def types(self):
        return [node.type for level in self.graph.walk() for node in level.ops]


def apply(graph, *passes, options=None):
    """Compile with `passes`, and keep the graph as the second stage leaves it."""
    outcome = Outcome()

    def observe(event):
        if isinstance(event, StageEnded) and event.name == "RunCustomPass_AfterInferShape":
            outcome.graph = event.graph.clone()
        elif isinstance(event, MatchRefused):
            outcome.reasons.append(event.reason)
        elif isinstance(event, PassEnded) and event.spec.cls:
            outcome.counts[event.spec.name] = event.matches, event.rewrites
        elif isinstance(event, RewriteApplied) and event.spec.cls:
            outcome.rewrites.append(event.edits)

    options = {"ge.traceNearMisses": "true", **(options or {})}
    optimize(graph, options, passes=passes, observers=[observe])
    return outcome


def assert_same_results(before, after, tolerance=1e-5):
    before, after, rng = before.clone(), after.clone(), np.random.default_rng(0)
    arrays = [(2 * rng.standard_normal(v.shape)).astype(v.dtype) for v in before.inputs]
    ops.infer_graph(before)
    ops.infer_graph(after)
    for old, new in zip(ops.evaluate(before, arrays), ops.evaluate(after, arrays), strict=True):
        np.testing.assert_allclose(new, old, rtol=tolerance, atol=tolerance, strict=True)
