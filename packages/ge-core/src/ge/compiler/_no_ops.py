"""Recognising the nodes that change nothing."""

import contextlib

from ge import ops
from ge.graph import STRUCTURAL_TYPES, Format, Value
from ge.graph.dims import Unknown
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


def unchanged_inputs(op: ops.Operator) -> list[Value]:
    """The values that can stand for the node's outputs, one for each; else none."""
    passed = _passed_on(op)
    return passed if all(map(_may_stand_for, passed, op.node.outputs)) else []


def _passed_on(op: ops.Operator) -> list[Value]:
    """The values that the node provably gives back unchanged, one for each output; else none."""
    node = op.node
    if isinstance(op, Identities) or node.type == "IdentityN":
        return [value for value in node.inputs if value is not None]
    if node.requirements:  # each run must still check them
        return []
    with contextlib.suppress(Unknown):
        if isinstance(op, Transposes):
            return _untransposed(op)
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


def _untransposed(op: Transposes) -> list[Value]:
    order, producer = list(op.permutation), op.x.node
    if order == sorted(order):
        return [op.x]
    if producer.type in STRUCTURAL_TYPES or producer.has_control_edges:
        return []
    inner = ops.bind(producer)
    if isinstance(inner, Transposes) and [inner.permutation[i] for i in order] == sorted(order):
        return [inner.x]
    return []


def _may_stand_for(new: Value, old: Value) -> bool:
    """A copy of a variable is not the variable, and a format must not reach further than it did."""
    keeps_layout = old.format is not Format.FORMAT_ND or new.format is Format.FORMAT_ND
    return keeps_layout and ops.storage_of(new) is None
