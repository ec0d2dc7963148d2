"""Constant folding: doing at compile time what does not depend on the inputs."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import STRUCTURAL_TYPES, Array, Format, Graph, Node, TensorType, Value, dims
from ge.graph.dims import Unknown
from ge.hooks import PassRun
from ge.ops.families import (
    Broadcasts,
    Casts,
    Concats,
    Identities,
    Pads,
    Reshapes,
    Slices,
    Tiles,
    Transposes,
)

_GROWTH_ALLOWED = 64 * 1024  # bytes by which one fold may enlarge the model


def adapt_constants(run: PassRun) -> None:
    """Give each constant the type of its partners, so that engines never see a mixture."""
    for graph in run.graph.walk():
        for node in graph.ops:
            for port, value, dtype in list(ops.misfits(ops.bind(node))):
                with np.errstate(all="ignore"):
                    adapted = ops.Operator.known(value).astype(dtype)
                node.set_input(port, graph.add_constant(adapted, value.node.name))
                graph.remove_unused([value.node])
            run.commit()


def embed_files(run: PassRun) -> None:
    """Read each `FileConstant`, so that the model needs no other file."""
    for graph in run.graph.walk():
        for node in graph.nodes:
            if node.type == "FileConstant":
                (constant,) = _as_constants(graph, node, ops.NodeEvaluator(node)([]))
                node.outputs[0].replace_uses(constant)
                graph.remove_node(node)
                run.commit()


def fold(run: PassRun) -> None:
    for graph in run.graph.walk():
        for node in graph.nodes:
            if node.type in STRUCTURAL_TYPES or node.is_removed:
                continue
            ops.infer_node(node)  # what was folded before it may have told more
            if node.has_control_edges:
                continue
            if results := _replacements(graph, node):
                for old, new in zip(node.outputs, results, strict=True):
                    old.replace_uses(new)
                graph.remove_unused([node, *(value.node for value in results if value.is_constant)])
            elif node.type == "Reshape":
                _fix_target_shape(graph, node)
            run.commit()


def _replacements(graph: Graph, node: Node) -> list[Value] | None:
    op = ops.bind(node)
    if (passed := _passed_on(op)) and all(map(_may_stand_for, passed, node.outputs)):
        return passed
    arrays: Any = [value.constant for value in node.outputs]
    if any(array is None for array in arrays):
        arrays = _evaluated(op)
    return _as_constants(graph, node, arrays) if arrays and not op.has_effects else None


def _passed_on(op: ops.Operator) -> list[Value]:
    """The values that the node provably gives back unchanged, one for each output; else none."""
    node = op.node
    if isinstance(op, Identities) or node.type == "IdentityN":
        return [value for value in node.inputs if value is not None]
    if node.requirements:  # each run must still check them
        return []
    with contextlib.suppress(Unknown):
        if isinstance(op, Transposes):
            source, order = op.x, op.permutation
            inner = ops.bind(source.node) if source.node.type not in STRUCTURAL_TYPES else None
            if isinstance(inner, Transposes) and not source.node.has_control_edges:
                undone = [inner.permutation[axis] for axis in order] == sorted(order)
                source, order = (inner.x, tuple(sorted(order))) if undone else (source, order)
            return [source] if list(order) == sorted(order) else []
        if isinstance(op, Casts):
            return [op.x] if op.x.dtype == op.y.dtype else []
        if isinstance(op, Concats):
            return op.x if len(op.x) == 1 else []
        if isinstance(op, Reshapes | Broadcasts | Tiles):
            return [op.x] if op.x.shape == node.shape else []
        if isinstance(op, Slices) and all(span.step == 1 for span in op.spans):
            lengths = tuple(span.length for span in op.spans)
            return [op.x] if op.x.shape == lengths == node.shape else []
        if isinstance(op, Pads):
            return [op.x] if all(pair == (0, 0) for pair in op.amounts) else []
    return []


def _may_stand_for(new: Value, old: Value) -> bool:
    """A copy of a variable is not the variable, and a format must not reach further than it did."""
    keeps_layout = old.format is not Format.FORMAT_ND or new.format is Format.FORMAT_ND
    return keeps_layout and ops.storage_of(new) is None


def _as_constants(graph: Graph, node: Node, arrays: Sequence[Array]) -> list[Value]:
    results = [graph.add_constant(array, f"{node.name}/folded") for array in arrays]
    for old, new in zip(node.outputs, results, strict=True):
        new.name, new.node.sources = old.name, node.sources or (node.name,)
    return results


def _evaluated(op: ops.Operator) -> list[Array] | None:
    """The node's results, if it reads only constants and they would not bloat the model."""
    node = op.node
    if not op.pure or node.subgraphs or not _reads_only_constants(node):
        return None
    if not all(isinstance(value.type, TensorType) for value in node.outputs):
        return None
    freed = (
        _size(value)
        for value in set(node.inputs)
        if value is not None and all(_reads_only_constants(user) for user, _ in value.uses)
    )
    allowed = sum(freed) + _GROWTH_ALLOWED
    if sum(map(_size, node.outputs)) > allowed:
        return None
    try:
        results = ops.NodeEvaluator(node)([value and value.constant for value in node.inputs])
    except GeError:  # perhaps in a branch never taken; a run that reaches it will report it
        return None
    return results if sum(result.nbytes for result in results) <= allowed else None


def _reads_only_constants(node: Node) -> bool:
    return node.type != "NetOutput" and all(v is None or v.is_constant for v in node.inputs)


def _size(value: Value) -> int:
    """In bytes; 0 if it depends on the data."""
    try:
        return math.prod(d if isinstance(d, int) else 0 for d in value.shape) * value.dtype.itemsize
    except Unknown:
        return 0


def _fix_target_shape(graph: Graph, node: Node) -> None:
    """Turn a computed target into a constant one, where 0 (copy) and -1 (solve) can say it."""
    x, target = node.inputs
    assert x is not None and target is not None
    whole = (node.attrs.get("axis", 0), node.attrs.get("num_axes", -1)) == (0, -1)
    if target.is_constant or target.content is None or not whole:
        return
    try:
        source, result = x.shape, node.shape
    except Unknown:
        return
    if 0 in result:  # a constant 0 would copy
        return
    sizes = [
        size if isinstance(size, int) else 0 if source[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(result)
    ]
    if -1 in sizes:  # it cannot be solved for where the other sizes may make 0
        solved = sizes.index(-1)
        others = dims.product(size for axis, size in enumerate(result) if axis != solved)
        if sizes.count(-1) > 1 or not dims.is_at_most(1, others):
            return
        if dims.product(source) != dims.product(result):
            return
    node.set_input(1, graph.add_constant(np.array(sizes, np.int64), f"{node.name}/shape"))
    if node.attrs.get("allowzero"):
        node.set_attr("allowzero", type(node.attrs["allowzero"])(0))
