"""Inference: the type of every value, and the elements of the small ones."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph import (
    STRUCTURAL_TYPES,
    UNINFERRED,
    Array,
    Format,
    Graph,
    Node,
    TensorType,
    Value,
    dims,
    is_integer,
    topological_order,
)
from ge.graph.dims import Unknown
from ge.ops._evaluator import NodeEvaluator, per_output
from ge.ops._faults import OPERAND_FAULTS, describe_fault
from ge.ops._operator import Operator
from ge.ops._registry import bind
from ge.ops._validation import validate

_SMALL = 64  # elements: enough for any shape, axis list or padding


def infer_graph(graph: Graph) -> None:
    """Infer every node from the types of the `Data` nodes. Raises `GeError` at a bad one."""
    for node in topological_order(graph.nodes):
        infer_node(node)


def infer_where_possible(nodes: Iterable[Node]) -> None:
    """Infer `nodes`, which are in order, passing over those that fail and what follows them."""
    for node in nodes:
        if all(value is None or value.type is not UNINFERRED for value in node.inputs):
            with contextlib.suppress(GeError):
                infer_node(node)


def infer_node(node: Node) -> None:
    """Infer the types of one node's outputs from its inputs. Raises `GeError` if it is invalid."""
    for port, labels in node.labelled_inputs.items():
        if labels.type is not None:
            node.label_input(port, type=None)
    if node.dangling_inputs:
        raise GeError(f"input {node.dangling_inputs[0]} of {node} is not connected")
    if node.type in STRUCTURAL_TYPES:
        if node.outputs and node.outputs[0].type is UNINFERRED:
            raise GeError(f"{node} has neither a value nor a type")
        return
    op = bind(node)
    try:
        validate(op)
        types = op.infer_types()
        if len(types) != len(node.outputs):
            raise ValueError(f"it gives {len(types)} outputs, but the node has {len(node.outputs)}")
    except Exception as error:
        fault = describe_fault(op, error)
        raise GeError(f"{node} is invalid: {fault}{_operands(op)}", code="E14001") from error
    node.requirements = tuple(op.requirements)
    for value, value_type in zip(node.outputs, types, strict=True):
        value.type, value.content = value_type, None
    if op.keeps_format:
        _pass_format_on(node)
    can_fold = op.pure and op.folds and not node.subgraphs
    if can_fold and node.outputs and all(map(is_small, node.outputs)):
        # A fault in the operands is not lost here: the run meets it again, and reports it.
        with contextlib.suppress(Unknown, GeError, *OPERAND_FAULTS):
            for value, content in zip(node.outputs, _contents(op), strict=True):
                value.content = _settled(content, value)


def _operands(op: Operator) -> str:
    names = op.prototype.input_names(op.node)
    shown = [f"{n} = {v} {v.type}" for n, v in zip(names, op.node.inputs, strict=True) if v]
    return f". Inputs: {', '.join(shown[:8])}" if shown else ""


def _pass_format_on(node: Node) -> None:
    format = node.input_format(0)
    if format is not Format.FORMAT_ND and node.output_port(0).format is None:
        source = node.inputs[0]
        with contextlib.suppress(Unknown):
            if source is not None and source.rank == node.outputs[0].rank:
                node.label_output(0, format=format)


def is_small(value: Value) -> bool:
    """Whether inference follows the elements of `value`."""
    if not isinstance(value.type, TensorType) or not value.type.is_static:
        return False
    return dims.product(value.shape) <= _SMALL


def _contents(op: Operator) -> Any:
    inputs = op.node.inputs
    if all(value is None or (is_small(value) and value.constant is not None) for value in inputs):
        return NodeEvaluator(op.node)([value and value.constant for value in inputs])
    return per_output(op.node, op.infer_content())


def _settled(content: Any, value: Value) -> Array | None:
    """`content` in the value's own type, unless it is symbolic."""
    array = np.asarray(content)
    if array.dtype == object and any(isinstance(item, dims.Expr) for item in array.flat):
        return array if is_integer(value.dtype) else None
    return array.astype(value.dtype)
