"""Finding the rule for a node, and lowering a whole segment."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ge import ops
from ge.graph import Array, Node, TensorType, dims
from ge.graph.dims import Unknown
from ge.hooks import Segment
from ge.runtime import sizes_given_to
from ge_engine_cpu._codegen.narrow_floats import BF16, between_operators
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._lowering.context import Lowering, Unsupported, elements, is_fixed
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.buffers import Boundary, Fixed
from ge_engine_cpu._tensors.formulas import Load
from ge_engine_cpu._tensors.sizes import tuning_for
from ge_engine_cpu._tensors.views import View

Rule: TypeAlias = Callable[[Lowering, Any], View | Sequence[View]]
"""Adds the steps for an operator, and gives its leading outputs; nothing may use the others."""
RuleT = TypeVar("RuleT", bound=Rule)

_DTYPES = {
    BF16,
    *map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]),
}
_rules: dict[type | str, Rule] = {}


def lowers(*operators: type | str) -> Callable[[RuleT], RuleT]:
    """Register a rule for families, or for built-in operators by name."""

    def register(rule: RuleT) -> RuleT:
        _rules.update(dict.fromkeys(operators, rule))
        return rule

    return register


def can_lower(node: Node, target: Target) -> bool:
    """Found by trying, so that no second list of conditions can fall out of step with the rules."""
    values = [value for value in (*node.inputs, *node.outputs) if value is not None]
    if not all(isinstance(value.type, TensorType) and value.dtype in _DTYPES for value in values):
        return False
    if ops.has_effects(node) or ops.bind(node).refusal():
        return False
    trial = Lowering(target)
    try:
        if not dims.symbols(dim for value in values for dim in value.shape) <= sizes_given_to(node):
            return False  # a size depends on the data
        for value in node.inputs:
            if value is not None and value.content is None:
                trial.views[value] = View.temporary(value.dtype, value.shape)
        with tuning_for({}):
            _lower(trial, node)
    except (Unsupported, Unknown):
        return False
    return True


def lower_segment(lowering: Lowering, segment: Segment) -> list[Step]:
    boundary = [
        View.over(Boundary(value.dtype, dims.product(value.shape), number), value.shape)
        for number, value in enumerate([*segment.inputs, *segment.outputs])
    ]
    given = zip(segment.inputs, boundary, strict=False)
    lowering.views.update((value, view) for value, view in given if value.content is None)
    results = dict(zip(segment.outputs, boundary[len(segment.inputs) :], strict=True))
    for node in segment.nodes:
        lowering.names = [node.name]
        _lower(lowering, node)
        for value in node.outputs:
            if value in results:
                lowering.write(results[value], Load(lowering.view(value)))
    return lowering.steps


def _lower(lowering: Lowering, node: Node) -> None:
    if node.outputs and all(value.content is not None for value in node.outputs):
        return  # arithmetic on sizes, which inference has done
    op, earlier = ops.bind(node), len(lowering.steps)
    found = _rule_for(type(op))(lowering, op)
    views = [found] if isinstance(found, View) else found
    if len(lowering.steps) > earlier and (known := _precomputed(lowering, node)):
        views, lowering.steps[earlier:] = [known], []
    if any(value.uses for value in node.outputs[len(views) :]):
        raise Unsupported
    for value, view in zip(node.outputs, views, strict=False):
        # Inference may spell a size differently, having required the two spellings to be equal.
        assert view.rank == value.rank, node
        assert view.dtype in (value.dtype, between_operators(value.dtype)), node
        lowering.views[value] = view.resized(value.shape)


def _precomputed(lowering: Lowering, node: Node) -> View | None:
    """A result that folding left alone, as its wider type would bloat the graph."""
    y, *others = node.outputs
    inputs = [lowering.view(value) if value else None for value in node.inputs]
    given = [view for view in inputs if view is not None]
    if others or not all(map(is_fixed, given)):
        return None
    size = dims.product(y.shape)
    if not dims.is_at_most(size, sum(view.footprint for view in given)):
        return None

    def read() -> Array:
        return ops.NodeEvaluator(node)([view and elements(view) for view in inputs])[0]

    return View.over(Fixed(y.dtype, size, read), y.shape)


def _rule_for(operator: type[ops.Operator]) -> Rule:
    """A member that computes in its own way, or a user's namesake, is not what the rule lowers."""
    built_in = operator.__module__.startswith("ge.ops.")
    if built_in and operator.__name__ in _rules:
        return _rules[operator.__name__]
    for family in operator.__mro__:
        if family in _rules:
            shared = getattr(family, "reference", None)
            if built_in and shared in (None, getattr(operator, "reference", None)):
                return _rules[family]
    raise Unsupported
