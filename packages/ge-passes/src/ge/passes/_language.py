"""What a `@pattern` method can say beyond operators: choices, names and conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from ge import ops
from ge.es import GraphBuilder, TensorHolder
from ge.es.tensor_like import Operand, convert_to_tensor_holder, resolve_builder
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Dim, Graph, Node, dims, expect
from ge.passes._conditions import Attribute, Condition, ShapePattern

ONE_OF = "OneOf"
"""The type of a pattern's node whose inputs are alternatives. It is no operator."""

_EXAMPLES: dict[Any, Any] = {bool: False, int: 0, float: 1.0, str: ""}


class PatternBuilder(GraphBuilder):
    """The builder of a `@pattern` method. It keeps the conditions beside the graph."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.conditions: list[Condition] = []
        self.attributes: dict[tuple[Node, str], Attribute] = {}

    def add_constant(self, example: Any, **condition: Any) -> TensorHolder:
        """A constant that matches by its condition. `example` only fills the pattern's node."""
        holder = convert_to_tensor_holder(example, self)
        self.conditions.append(Condition(holder.value, **condition))
        return holder

    def _add_op(
        self,
        type: str,
        operands: Sequence[Any],
        attrs: Mapping[str, Any] | None = None,
        dynamic_outputs: Sequence[int] = (),
        subgraphs: Sequence[Graph] = (),
        name: str | None = None,
    ) -> TensorHolder:
        given = dict(attrs or {})
        free = {key: item for key, item in given.items() if isinstance(item, Attribute)}
        for field in ops.lookup(type).prototype.attrs if free else ():
            if field.name in free:
                given[field.name] = _example(field, free[field.name])
        operands = [self._with_sizes(operand) for operand in operands]
        holder = super()._add_op(type, operands, given, dynamic_outputs, subgraphs, name)
        self.attributes.update({(holder.node, key): item for key, item in free.items()})
        return holder

    def _with_sizes(self, operand: Any) -> Any:
        """An operand that names sizes becomes a constant with a condition."""
        items = operand if isinstance(operand, list | tuple) else [operand]
        if not any(isinstance(item, dims.Expr) for item in items):
            return operand
        example = np.ones(len(items) if items is operand else (), np.int64)
        return self.add_constant(example, elements=tuple(items))


def _example(field: ops.Attr[Any], free: Attribute) -> Any:
    for listed in free.among, [field.default], field.choices:
        if listed and listed[0] is not None:
            return listed[0]
    return [] if get_args(field.type) else _EXAMPLES.get(field.type)


def pattern_builder(builder: GraphBuilder, what: str) -> PatternBuilder:
    if not isinstance(builder, PatternBuilder):
        raise TypeError(f"{what} can be used only in a @pattern method")
    return builder


def one_of(*alternatives: Operand) -> TensorHolder:
    """A tensor that matches as the first of `alternatives` with which the whole pattern does.

    Raises `TypeError` outside a `@pattern` method.
    """
    builder = pattern_builder(resolve_builder(*alternatives), "one_of")
    values = [convert_to_tensor_holder(each, builder).value for each in alternatives]
    return builder.wrap(builder.graph.add_node(ONE_OF, values).outputs[0])


def optional(result: TensorHolder) -> TensorHolder:
    """`result`, or else the first operand of its operator that is no constant.

    So `optional(x * 2)` matches `x * 2` or `x`. Raises `ValueError` if there is no such operand.
    """
    node = expect(result, TensorHolder, "result").node
    operands = [value for value in node.inputs if value and value.node.type not in CONSTANT_TYPES]
    if not operands or node.type == ONE_OF or node.type in INPUT_TYPES:
        raise ValueError(f"optional takes the result of an operator on a tensor, not of {node}")
    return one_of(result, result.get_owner_builder().wrap(operands[0]))


def require(
    tensor: TensorHolder,
    name: str | None = None,
    *,
    shape: Iterable[Any] | None = None,
    broadcasts_to: Iterable[Any] | None = None,
    dtype: ops.TypeSet | None = None,
    test: Callable[[Any], object] | None = None,
) -> TensorHolder:
    """Put conditions on a tensor of a pattern, and return it. `match[name]` is the real tensor.

    A shape holds integers, named `sizes` and expressions of them, None for any size, and first of
    all `...` for any number of axes. `dtype` is a set such as `ge.ops.FLOATS`, and `test` takes the
    real tensor. Raises `TypeError` outside a `@pattern` method.
    """
    builder = pattern_builder(expect(tensor, TensorHolder, "tensor").get_owner_builder(), "require")
    if dtype is not None:
        expect(dtype, ops.TypeSet, "dtype")
    shapes = shape_pattern(shape), shape_pattern(broadcasts_to)
    builder.conditions.append(Condition(tensor.value, name, *shapes, dtype, test=test))
    return tensor


def attribute(
    name: str | None = None,
    *,
    among: Iterable[Any] | None = None,
    test: Callable[[Any], object] | None = None,
) -> Any:
    """Give this as an attribute of a pattern's operator, to leave it free.

    `match[name]` is the real node's value, which must be one of `among` and pass `test`.
    """
    return Attribute(name, None if among is None else tuple(among), test)


def sizes(names: str) -> tuple[Any, ...]:
    """Named sizes for a pattern's shapes and operands: `b, n = sizes("b n")`.

    Each stands for one size, fixed or symbolic, throughout a match; `match["n"]` gives it.
    """
    return tuple(map(dims.symbol, expect(names, str, "names").replace(",", " ").split()))


def shape_pattern(shape: Iterable[Any] | None) -> ShapePattern | None:
    if shape is None:
        return None
    given = tuple(shape)
    for axis, size in enumerate(given):
        if not (size is None or isinstance(size, Dim) or (size is ... and axis == 0)):
            raise TypeError(
                f"a shape holds integers, sizes, None or a first ...; axis {axis} is {size!r}"
            )
    return given
