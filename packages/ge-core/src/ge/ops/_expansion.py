"""Expansions: a composite operator as a graph of other operators."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph import (
    UNINFERRED,
    Array,
    Dim,
    Format,
    Graph,
    Node,
    TensorType,
    Value,
    ValueType,
    contradicts,
    dims,
    is_integer,
)
from ge.graph.dims import Unknown
from ge.ops._builder import Builder
from ge.ops._evaluator import Evaluator
from ge.ops._faults import describe_fault
from ge.ops._inference import infer_graph, infer_node, is_small
from ge.ops._operator import IMPLICIT, Operator
from ge.ops._registry import bind, lookup
from ge.ops._term import Term
from ge.ops._validation import misfits

_DEEPEST = 32  # expansions within expansions
_depth = ContextVar("the expansions that are being built", default=0)


class _Endless(BaseException):
    """Passes through the nested expansions, so that only the outermost reports it."""


def expansion(node: Node, *, again: Callable[[Node], bool] | None = None) -> Graph | None:
    """The inferred graph that an inferred node expands to, with an input for each connected port.

    Its nodes are named after `node`. Those for which `again` is true are expanded too, recursively.
    Gives None if the operator has no `expand`, refuses this node, or needs a rank or an operand
    that only the run knows. Raises `GeError` if `expand` fails.
    """
    return _expansion(node, again, 0)


def expand_node(node: Node, body: Graph | None = None) -> list[Node] | None:
    """Replace an inferred node by `body`, which defaults to its `expansion`.

    Gives the new operator nodes in order, or None, with the graph unchanged, if there is no
    expansion. The new outputs take the names and types of the old ones, so the graph stays
    inferred. Outputs that nothing uses are not computed.
    """
    if (body := body or expansion(node)) is None:
        return None
    graph, feeds = node.graph, []
    for value, parameter in zip(filter(None, node.inputs), body.inputs, strict=True):
        if value.dtype != parameter.dtype:  # a constant that has yet to take its partner's type
            adapted = Operator.known(value).astype(parameter.dtype)
            value = graph.add_constant(adapted, value.node.name)
        feeds.append(value)
    copies, results = graph.inline(body, feeds)
    for copy in copies:
        copy.sources = node.sources or (node.name,)
    for old, new in zip(node.outputs, results, strict=True):
        _hand_over(old, new)
    inner = [copy for copy in copies if copy.predecessors()]
    before, after = node.get_in_control_nodes(), node.get_out_control_nodes()
    for sources, targets in ((before, inner + after), (inner, after)):
        for earlier, later in itertools.product(sources, targets):
            graph.add_control_edge(earlier, later)
    graph.remove_node(node)
    graph.remove_unused([*copies, *(value.node for value in feeds if value.is_constant)])
    return [copy for copy in inner if not copy.is_removed]


def _hand_over(old: Value, new: Value) -> None:
    new.name = old.name
    if not new.is_constant:
        new.type = old.type
        new.content = new.content if old.content is None else old.content
    for user, port in list(old.uses):
        if (format := user.input_format(port)) is not new.format:
            user.label_input(port, format=format)
        user.set_input(port, new)


def _expansion(node: Node, again: Callable[[Node], bool] | None, depth: int) -> Graph | None:
    if not lookup(node.type).is_composite or (op := bind(node)).refusal() is not None:
        return None
    if depth == _DEEPEST:
        raise GeError(f"the expansion of {node.type} never ends: it expands to itself")
    try:
        body = build_expansion(op)
    except Unknown:
        return None
    except Exception as error:
        fault = describe_fault(op, error)
        raise GeError(f"{node} cannot be expanded: {fault}", code="E14001") from error
    for inner in [inner for level in body.walk() for inner in level.ops] if again else ():
        wanted = again and not inner.is_removed and lookup(inner.type).is_composite and again(inner)
        if wanted and (nested := _expansion(inner, again, depth + 1)):
            expand_node(inner, nested)
    for level in body.walk():
        level.sort()
    return body


def build_expansion(op: Operator, arrays: Sequence[Any] | None = None) -> Graph:
    """Call `expand` for the node's inputs, or for these arrays in their place.

    Raises `Unknown` where it needs more than is known, and `ValueError` for wrong operands.
    """
    node, graph = op.node, Graph(op.node.name)
    given = _known_of_inputs(op, arrays)
    # The builder computes a size from a tensor that shows its symbols. So for the time being, a
    # size such as `2*n` becomes a symbol of its own.
    stand_ins: dict[Dim, Dim] = {}
    inputs: list[Value | None] = [None] * len(node.inputs)
    for port, (value_type, content) in given.items():
        inputs[port] = value = graph.add_input(value_type, f"{node.name}/input_{port}")
        _describe(value, value_type, content, lambda size: _stand_in(size, stand_ins))
        if (format := node.input_format(port)) is not Format.FORMAT_ND:
            value.node.label_output(0, format=format)
    copy = graph.add_copy(node, inputs)
    if (depth := _depth.get()) == _DEEPEST:
        raise _Endless
    token = _depth.set(depth + 1)
    try:
        graph.set_outputs(_results(type(op)(copy), Builder(graph, node.name)))
        graph.remove_node(copy)
        if stand_ins:
            for value, known in zip(graph.inputs, given.values(), strict=True):
                _describe(value, *known, lambda size: size)
            infer_graph(graph)
    except GeError as error:
        # The traceback shows which line of `expand` added the bad node.
        raise ValueError(f"in its expansion, {error}").with_traceback(error.__traceback__) from None
    except _Endless:
        if depth:
            raise
        raise ValueError("it expands to itself without end") from None
    finally:
        _depth.reset(token)
    _fold_known_values(graph)
    return graph


def evaluate_expansion(op: Operator) -> Callable[[Sequence[Any]], list[Any]]:
    """A function from an array or None for each port of the node, to its outputs."""
    try:
        general = Evaluator.of(build_expansion(op))
    except Unknown:
        general = None

    def evaluate(arrays: Sequence[Any]) -> list[Any]:
        evaluator = general or Evaluator.of(build_expansion(op, arrays))
        pairs = zip(arrays, op.node.inputs, strict=True)
        try:
            return evaluator([array for array, value in pairs if value is not None])
        except GeError as error:
            raise ValueError(f"in its expansion, {error}") from error

    return evaluate


def _known_of_inputs(
    op: Operator, arrays: Sequence[Any] | None
) -> dict[int, tuple[ValueType, Array | None]]:
    """For each connected port, its type, and its elements if they are few and known."""
    adapted, known = {port: dtype for port, _, dtype in misfits(op)}, {}
    for port, value in enumerate(op.node.inputs):
        if value is None:
            continue
        value_type, content = value.type, value.content if is_small(value) else None
        if port in adapted:
            value_type = TensorType(adapted[port], value.shape)
            content = None if content is None else content.astype(adapted[port])
        if arrays is not None and isinstance(value_type, TensorType):
            array = arrays[port]
            value_type = TensorType(value_type.dtype, array.shape)
            content = array if is_integer(array.dtype) or array.size == 1 else content
        known[port] = value_type, content
    return known


def _stand_in(size: Any, stand_ins: dict[Dim, Dim]) -> Any:
    if not isinstance(size, dims.Expr) or dims.symbol_name(size):
        return size
    return stand_ins.setdefault(size, dims.symbol(f"({size})"))


def _describe(
    value: Value, value_type: ValueType, content: Array | None, change: Callable[[Any], Any]
) -> None:
    if isinstance(value_type, TensorType) and value_type.shape is not None:
        value_type = TensorType(value_type.dtype, tuple(map(change, value_type.shape)))
    if content is not None and content.dtype != value_type.dtype:
        content = np.array([*map(change, content.flat)], object).reshape(content.shape)
    value.type, value.content = value_type, content


def _results(op: Operator, builder: Builder) -> list[Value]:
    """What `expand` gives, as distinct new values of the declared types."""
    node = op.node
    try:
        declared = op.declared_types()
    except NotImplementedError:  # an output that leaves even its element type to the expansion
        declared = [UNINFERRED] * len(node.outputs)
    for value, value_type in zip(node.outputs, declared, strict=False):
        value.type, value.content = value_type, None
    terms = [value and builder.term(value) for value in node.inputs]
    if op.widens:
        terms = [None if term is None else builder.widened(term) for term in terms]
    returned = op.call(op.expand, terms, builder)
    returned = returned if isinstance(returned, tuple | list) else [returned]
    if len(returned) != len(node.outputs):
        raise ValueError(f"expand gives {len(returned)} outputs, not {len(node.outputs)}")
    results: list[Value] = []
    for result, wanted in zip(returned, declared, strict=True):
        if not isinstance(result, Term | Value | np.ndarray | np.generic):
            raise ValueError(f"expand must return what the builder made, not {result!r:.60}")
        given = builder.term(result)
        value = (given if wanted is UNINFERRED else given.astype(wanted.dtype)).value
        if value is not given.value:
            value.node.set_attr(IMPLICIT, True)
        if value.node is node:
            raise ValueError("expand returned an output of the node itself")
        _check_shape(value, wanted)
        is_shared = value in results or value in node.inputs
        results.append(builder.op("Identity", value).value if is_shared else value)
    return results


def _check_shape(value: Value, wanted: ValueType) -> None:
    if contradicts(value.type, wanted):
        raise ValueError(f"expand gives {value.type}, where infer gives {wanted}")


def _fold_known_values(graph: Graph) -> None:
    """Turn the values that inference computed into constants, and drop what is then unused."""
    for node in graph.ops:
        for value in node.outputs:
            if value.uses and value.constant is not None:
                constant = graph.add_constant(value.constant, f"{graph.name}/Const")
                for user, port in list(value.uses):
                    user.set_input(port, constant)
    for port, value in enumerate(graph.outputs):
        if value.is_constant:  # every output keeps a node that an engine can account for
            passed = graph.add_node("Identity", [value], name=f"{graph.name}/Identity")
            infer_node(passed)
            assert graph.net_output is not None
            graph.net_output.set_input(port, passed.outputs[0])
    graph.remove_unused(graph.nodes)
    graph.sort()
