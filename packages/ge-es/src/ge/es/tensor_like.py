"""Literals: numbers and lists that stand where a tensor is expected."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ge import ops
from ge.es.tensor_holder import TensorHolder
from ge.graph import Array, Graph, Node, Tensor

if TYPE_CHECKING:
    from ge.es.graph_builder import GraphBuilder

__all__ = ["Operand", "TensorLike", "convert_to_tensor_holder", "resolve_builder"]

TensorLike: TypeAlias = int | float | Sequence["TensorLike"] | Array | np.generic
"""A number or nested list. A NumPy array or scalar is taken too, and keeps its element type."""
Operand: TypeAlias = TensorHolder | TensorLike
"""What an operator's function takes as an input."""


def resolve_builder(*values: object, owner_builder: GraphBuilder | None = None) -> GraphBuilder:
    """The builder of the first holder among `values`, lists included; else `owner_builder`."""
    for value in values:
        if isinstance(value, TensorHolder):
            return value._builder
        for item in value if isinstance(value, list | tuple) else ():
            if isinstance(item, TensorHolder):
                return item._builder
    if owner_builder is None:
        raise ValueError(
            "no input is a TensorHolder, so there is no graph to add to; pass owner_builder="
        )
    return owner_builder


def convert_to_tensor_holder(value: Operand, owner_builder: GraphBuilder) -> TensorHolder:
    """`value` as a holder of `owner_builder`. Each use of a literal makes a new `Const`."""
    if isinstance(value, TensorHolder):
        return owner_builder._own(value)
    if (type(value) is float or type(value) is int) and value:
        return owner_builder._add_literal(_number(value))
    if isinstance(value, np.ndarray | np.generic):
        return owner_builder.create_const(np.array(value))
    return owner_builder._add_literal(_constant(value))


@functools.lru_cache(maxsize=256, typed=True)
def _number(value: float) -> Node:
    """Replacements use the same few numbers over and over. Not for zero: -0.0 equals 0.0."""
    return _constant(value)


def _constant(literal: Any) -> Node:
    """A `Const` in a graph of its own, to be copied."""
    attrs = {"value": Tensor.from_numpy(_elements(literal)), ops.LITERAL: True}
    return Graph().add_node("Const", (), attrs)


def _elements(literal: Any) -> Array:
    kinds = _kinds(literal)
    dtype = np.float32 if float in kinds else np.bool_ if kinds == {bool} else np.int64
    try:
        return np.array(literal, dtype)
    except OverflowError:
        raise ValueError(f"the literal {literal!r:.60} does not fit 64 bits") from None
    except ValueError:
        raise ValueError(f"the rows of the literal {literal!r:.60} differ in length") from None


def _kinds(literal: Any) -> set[type]:
    if isinstance(literal, list | tuple):
        return set().union(*map(_kinds, literal))
    for kind, scalar in (float, np.floating), (bool, np.bool_), (int, np.integer):
        if isinstance(literal, (kind, scalar)):
            return {kind}
    raise TypeError(
        "an input must be a TensorHolder, a number or a list of numbers, "
        f"not {type(literal).__name__}"
    )
