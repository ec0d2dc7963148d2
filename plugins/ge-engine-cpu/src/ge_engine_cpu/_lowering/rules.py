"""Finding the rule for a node, and lowering a whole segment."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ge import ops
from ge.graph import Array, Dims, DType, Node, TensorType, Value, dims, dtype_name
from ge.graph.dims import Unknown
from ge.hooks import Segment
from ge.ops import library
from ge.ops.families import Casts, Gathers
from ge.runtime import sizes_given_to
from ge_engine_cpu._codegen.narrow_floats import BF16, between_operators
from ge_engine_cpu._codegen.nibbles import NIBBLES
from ge_engine_cpu._codegen.values import I64
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._lowering.blocked_weights import BlockedWeights
from ge_engine_cpu._lowering.caches import caches_of
from ge_engine_cpu._lowering.context import (
    Lowering,
    Truncated,
    Unsupported,
    elements,
    is_fixed,
    stored_as,
)
from ge_engine_cpu._lowering.plugin_rules import plugin_rules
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
rules = ops.Rules[Rule]()


def lowers(*operators: type[ops.Operator]) -> Callable[[RuleT], RuleT]:
    """Register a rule for operator classes and families."""
    return rules(*operators)


def refusal(node: Node, target: Target) -> str | None:
    """Why `node` cannot be lowered, or None if it can.

    Found by trying, so that no second list of conditions can fall out of step with the rules.
    """
    if node.subgraphs:
        return "the host takes each branch or turn, and any engine the work inside"
    takes_complex = ops.find(node.type) in (library.Bitcast, library.Shape, library.Size)
    for value in filter(None, (*node.inputs, *node.outputs)):
        if not isinstance(value.type, TensorType):
            return "it has no code for sequences and optionals"
        is_pairs = takes_complex and value.dtype.kind == "c" and value.content is None
        is_precomputed = value.is_constant and _is_cast_of_weight(node)
        is_nibbles = value.dtype in NIBBLES and _takes_nibbles(node, value)
        if value.dtype not in _DTYPES and not (is_pairs or is_precomputed or is_nibbles):
            return f"it has no code for {dtype_name(value.dtype)}"
    if ops.has_effects(node):
        return "the operator has side effects"
    if reason := ops.bind(node).refusal():
        return reason
    trial = Lowering(target)
    try:
        for value in filter(None, node.inputs):
            if value.content is None:
                trial.views[value] = View.temporary(*stored_as(value))
        with tuning_for({}):
            _lower(trial, node)
    except Unsupported as error:
        return str(error) or "its kernel does not cover these attributes and input types"
    except Unknown as error:
        return f"its kernel needs to know {error} at compile time"
    return None


def _takes_nibbles(node: Node, value: Value) -> bool:
    """4-bit integers can be looked up, widened, and multiplied by as weights, and nothing else."""
    op = ops.bind(node)
    if isinstance(op, Gathers):
        return value is not op.indices
    if isinstance(op, Casts):
        return value is op.x and value.content is None and op.y.dtype not in NIBBLES
    return BlockedWeights.of(node.outputs[0]) is not None


def _is_cast_of_weight(node: Node) -> bool:
    """Such a cast is done at compile time, so the weight may have a type such as int4."""
    op = ops.bind(node)
    return (
        isinstance(op, Casts)
        and op.x.is_constant
        and op.x.dtype.kind in "Vf"
        and dims.is_at_most(2, dims.product(op.x.shape))
    )


class Results(NamedTuple):
    """The arrays that a segment writes: its outputs, then the sizes of those that are truncated."""

    arrays: list[View]
    truncated: list[tuple[int, int]]  # pairs of an output's number and an axis
    caches: list[tuple[int, int, int]]  # an input's number, its output's, and the axis that grows


def lower_segment(lowering: Lowering, segment: Segment) -> tuple[list[Step], Results]:
    """The unfused steps of all its nodes, and the arrays in which its results end up."""

    def boundary(number: int, dtype: DType, shape: Dims) -> View:
        return View.over(Boundary(dtype, dims.product(shape), number), shape)

    def give(number: int, view: View, dtype: DType) -> None:
        array = boundary(len(segment.inputs) + number, dtype, view.shape)
        arrays[number] = lowering.write(array, Load(view))

    for number, value in enumerate(segment.inputs):
        if value.content is None:
            lowering.views[value] = boundary(number, *stored_as(value))
    numbers = {value: number for number, value in enumerate(segment.outputs)}
    arrays: dict[int, View] = {}
    caches = []
    for cache in caches_of(segment):
        given, returned = segment.inputs.index(cache.past), numbers[cache.present]
        lowering.views[cache.past] = cache.view(cache.past, given)
        home = lowering.homes[cache.present] = cache.view(
            cache.present, len(segment.inputs) + returned
        )
        arrays[returned] = home.resized(cache.room(cache.present))
        caches.append((given, returned, cache.axis))
    truncated: list[tuple[int, int]] = []
    for node in segment.nodes:
        lowering.names = [node.name]
        cut = _lower(lowering, node)
        for value in filter(numbers.__contains__, node.outputs):
            if value not in lowering.homes:
                give(numbers[value], lowering.view(value), stored_as(value)[0])
            elif lowering.view(value).buffer is not lowering.homes[value].buffer:
                lowering.write(lowering.homes[value], Load(lowering.view(value)))
            if value.dtype.kind == "c":  # the array to allocate for those pairs
                arrays[numbers[value]] = View.temporary(value.dtype, value.shape)
            if value in cut:
                give(len(numbers) + len(truncated), cut[value].size, I64)
                truncated.append((numbers[value], cut[value].axis))
    return lowering.steps, Results([arrays[number] for number in sorted(arrays)], truncated, caches)


def _lower(lowering: Lowering, node: Node) -> dict[Value, Truncated]:
    """Add the node's steps and note its results. Give those whose size depends on the data."""
    if node.outputs and all(value.content is not None for value in node.outputs):
        return {}  # arithmetic on sizes, which inference has done
    earlier, given = len(lowering.steps), sizes_given_to(node)
    unsized = [value for value in node.outputs if not dims.symbols(value.shape) <= given]
    results = _apply_rule(lowering, ops.bind(node), finds_sizes=bool(unsized))
    if len(lowering.steps) > earlier and not unsized and (known := _precomputed(lowering, node)):
        results, lowering.steps[earlier:] = [known], []
    if any(value.uses for value in node.outputs[len(results) :]):
        raise Unsupported("its kernel does not compute an output that is used")
    cut = {}
    for value, result in zip(node.outputs, results, strict=False):
        view = result.view if isinstance(result, Truncated) else result
        dtype, shape = stored_as(value)
        assert view.rank == len(shape) and view.dtype in (dtype, between_operators(dtype)), node
        if value not in unsized:
            # Inference may spell a size differently, having required the two spellings to be equal.
            lowering.views[value] = view.resized(shape)
        elif isinstance(result, Truncated):
            lowering.views[value], cut[value] = view, result
        else:
            raise Unsupported("the size of its result depends on the data")
    return cut


def _apply_rule(
    lowering: Lowering, op: ops.Operator, finds_sizes: bool
) -> Sequence[View | Truncated]:
    """A plugin's kernel if there is one that takes the node, else the engine's own rule."""
    declined = None
    if kernel := plugin_rules.find(type(op)):
        try:
            return kernel(lowering, op)
        except Unsupported as error:  # the steps that it leaves behind are dead
            declined = error
    try:
        if finds_sizes:
            raise Unsupported("the size of its result depends on the data")
        if (rule := rules.find(op)) is None:
            raise Unsupported("it has no kernel for this operator")
        found = rule(lowering, op)
    except Unsupported as error:
        raise declined or error from None
    return [found] if isinstance(found, View) else found


def _precomputed(lowering: Lowering, node: Node) -> View | None:
    """A result that folding left alone, as its wider type would bloat the graph."""
    y, *others = node.outputs
    inputs = [lowering.view(value) if value else None for value in node.inputs]
    given = [view for view in inputs if view is not None]
    if others or y.dtype.kind == "c" or not all(map(is_fixed, given)):
        return None
    size = dims.product(y.shape)
    if not dims.is_at_most(size, sum(view.footprint for view in given)):
        return None

    def read() -> Array:
        return ops.NodeEvaluator(node)([view and elements(view) for view in inputs])[0]

    return View.over(Fixed(y.dtype, size, read), y.shape)
