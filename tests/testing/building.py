"""Short ways to write a pass, for tests that need dozens."""

import numpy as np

from ge.es import GraphBuilder
from ge.passes import (
    DecomposePass,
    FusionBasePass,
    PassStage,
    PatternFusionPass,
    pattern,
    register_decompose_pass,
    register_fusion_pass,
)

EARLY, INFERRED, FUSED, LATE = PassStage


def rule(find, put, when=None):
    """A pattern pass. `find` and `put` take the placeholders; `when` takes the match."""
    count = find.__code__.co_argcount

    class Rule(PatternFusionPass):
        @pattern
        def found(self, inputs):
            return find(*inputs[:count])

        def meet_requirements(self, match):
            return when is None or bool(when(match))

        def replacement(self, inputs):
            return put(*inputs[:count])

    return Rule


def decomposition(op_type, put):
    """A decomposition. `put` takes the node's inputs."""

    class Decomposition(DecomposePass):
        op_types = (op_type,)

        def replacement(self, node):
            builder = GraphBuilder("parts")
            return builder.build_and_reset([put(*builder.create_inputs(node.get_inputs_size()))])

    return Decomposition


def edit(op_type, change):
    """A pass that calls `change(graph, node)` for each node of a type, and reports nothing."""

    class Edit(FusionBasePass):
        def run(self, graph, context):
            for node in graph.get_all_nodes():
                if node.type == op_type and not node.is_removed:
                    change(node.graph, node)

    return Edit


def named(name, cls, stage=INFERRED):
    cls = type(name, (cls,), {})
    if issubclass(cls, DecomposePass):
        return register_decompose_pass(name, stage, cls.op_types)(cls)
    return register_fusion_pass(name, stage)(cls)


def bypass(graph, node):
    node.outputs[0].replace_uses(node.inputs[0])
    graph.remove_node(node)


def weights(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def constant(beside, array):
    return beside.get_owner_builder().create_const(np.asarray(array))
