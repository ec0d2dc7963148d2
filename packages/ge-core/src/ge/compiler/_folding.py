"""Constant folding: doing at compile time what does not depend on the inputs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.compiler._no_ops import unchanged_inputs
from ge.error import GeError
from ge.graph import STRUCTURAL_TYPES, Array, Graph, Node, TensorType, Value, dims
from ge.graph.dims import Unknown
from ge.hooks import PassRun
from ge.ops.families import Casts

_GROWTH_ALLOWED = 64 * 1024  # bytes by which one fold may enlarge the model
_NEGLIGIBLE = 1024  # bytes: constants this small may have thousands of users to look through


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
    if passed := unchanged_inputs(op):
        return passed
    arrays: Any = [value.constant for value in node.outputs]
    if any(array is None for array in arrays):
        arrays = _evaluated(op)
    return _as_constants(graph, node, arrays) if arrays and not op.has_effects else None


def _as_constants(graph: Graph, node: Node, arrays: Sequence[Array]) -> list[Value]:
    results = [graph.add_constant(array, f"{node.name}/folded") for array in arrays]
    for old, new in zip(node.outputs, results, strict=True):
        new.name, new.node.sources = old.name, node.sources or (node.name,)
    return results


def _evaluated(op: ops.Operator) -> list[Array] | None:
    """The node's results, if it reads only constants and they would not bloat the model."""
    node = op.node
    if not (op.pure and op.folds) or node.subgraphs or not _reads_only_constants(node):
        return None
    if not all(isinstance(value.type, TensorType) for value in node.outputs):
        return None
    if _widens_quantized_weights(op):
        return None
    allowed = _GROWTH_ALLOWED + sum(_freed(value, node) for value in set(node.inputs) if value)
    if sum(map(_size, node.outputs)) > allowed:
        return None
    try:
        results = ops.NodeEvaluator(node)([value and value.constant for value in node.inputs])
    except GeError:  # perhaps in a branch never taken; a run that reaches it will report it
        return None
    return results if sum(result.nbytes for result in results) <= allowed else None


def _widens_quantized_weights(op: ops.Operator) -> bool:
    """Integer products begin so. Engines read the bytes, and many small layers would add up."""
    if not isinstance(op, Casts) or op.y.dtype != np.int32:
        return False
    return op.x.dtype in (np.int8, np.uint8) and op.x.rank > 1 and _size(op.x) > _NEGLIGIBLE


def _freed(constant: Value, node: Node) -> int:
    """The bytes of `constant` that folding `node` may spend: those that no other user claims."""
    left = _size(constant)
    for user in dict.fromkeys(user for user, _ in constant.uses) if left > _NEGLIGIBLE else ():
        if user is not node:
            left -= sum(map(_size, user.outputs)) if _reads_only_constants(user) else left
    return max(left, 0)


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
