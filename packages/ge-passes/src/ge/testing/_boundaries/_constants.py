"""The numbers that a rewrite mentions, in its constants, attributes and element types."""

import math
import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from ge import ops
from ge.graph import DType, Graph, Node, Tensor, Value, is_float, is_integer
from ge.ops.families import Broadcasts, Fills, Reshapes, Splits, Tiles
from ge.testing._boundaries._thresholds import COMPARES, input_thresholds
from ge.testing._numbers import MASK_FILLER
from ge.testing._seeding import PRODUCTS

_SMALL_CONSTANT = 16  # elements; of a larger one, only the least and the greatest count
_LARGEST_VALUE = 1e30
_LONGEST = 2**17  # a larger number stands for "to the end"
_NOT_QUANTITIES = re.compile("axis|axes|dim$|perm|type|mask|^N$|^_")
_STATE_SHAPES = (Broadcasts, Fills, Reshapes, Splits, Tiles)  # their numbers bound no length
# A length at which a type can no longer count the elements of an axis, or half of them.
_COUNTS_UP_TO = {"int8": 512, "uint8": 1024, "bfloat16": 257, "float16": 2049, "int16": 32768}


class Numbers(NamedTuple):
    """Each list has first the numbers that only one side has, as the likeliest to matter."""

    values: list[float]
    """To try as elements."""
    lengths: list[int]
    """To try as the lengths of axes."""
    limits: list[int]
    """The lengths beyond which one side, and not the other, may stop working: windows, tables."""


def mentioned_numbers(before: Graph, after: Graph) -> Numbers:
    """The numbers of both sides of a rewrite."""
    old, new = (dict.fromkeys([*input_thresholds(g), *numbers_in(g)]) for g in (before, after))
    values = sorted(old | new, key=lambda number: number in old and number in new)
    old_limits, new_limits = (dict.fromkeys(_limits(graph)) for graph in (before, after))
    both = old_limits | new_limits
    limits = [n for kind, n in both if ((kind, n) in old_limits) != ((kind, n) in new_limits)]
    whole = [abs(int(number)) for number in values if number == int(number)]
    return Numbers(values, _as_lengths(whole + [n for _, n in both]), _as_lengths(limits))


def numbers_in(graph: Graph) -> Iterator[float]:
    """The numbers in constants and attributes, except axes, weights and masks' fill values."""
    return (number for node in operators(graph) for number in _numbers_of(node))


def new_types(before: Graph, after: Graph) -> set[DType]:
    """The element types that only the new side computes in."""
    return _element_types(after) - _element_types(before)


def operators(graph: Graph) -> list[Node]:
    """The operator nodes of `graph` and of its subgraphs."""
    return [node for level in graph.walk() for node in level.ops]


def fingerprint(graph: Graph) -> Hashable:
    """Equal for graphs that differ only in their names and in the inner values of their weights."""
    place = {node: number for number, node in enumerate(graph.nodes)}

    def operand(value: Value | None) -> Hashable:
        if value is None or not value.is_constant:
            held = None if value is None or value.content is None else str(value.content.tolist())
            return value and (place[value.node], value.index, str(value.type), value.format, held)
        return str(value.type), repr(_elements(value)) if _is_small(value) else None

    def settings(node: Node) -> str:
        attrs = sorted((k, v) for k, v in node.attrs.items() if not k.startswith("_"))
        return repr([(k, v.numpy().tobytes() if isinstance(v, Tensor) else v) for k, v in attrs])

    nodes = tuple(
        (node.type, settings(node), *map(operand, node.inputs), *map(fingerprint, node.subgraphs))
        for node in graph.ops
    )
    return nodes, tuple(map(operand, graph.outputs))


def _numbers_of(node: Node) -> Iterator[float]:
    declared = ops.find(node.type)
    if declared and issubclass(declared, PRODUCTS):
        return
    found = [n for value in node.inputs if value and value.is_constant for n in _elements(value)]
    for attr in declared.prototype.attrs if declared else ():
        setting = node.attrs.get(attr.name, attr.default)
        if not _NOT_QUANTITIES.search(attr.name):
            items = setting if isinstance(setting, list | tuple) else [setting]
            found += [item for item in items if type(item) in (int, float)]
    compares = bool(COMPARES.search(node.type))
    for number in found:
        is_filler = abs(number) >= MASK_FILLER and isinstance(number, float)
        largest = _LARGEST_VALUE if compares else 0 if is_filler else _LONGEST
        if math.isfinite(number) and abs(number) <= largest:
            yield number


def _limits(graph: Graph) -> Iterator[tuple[str, int]]:
    """Each number that may bound a length, with the operator type or element type that has it."""
    for node in operators(graph):
        if not issubclass(ops.find(node.type) or object, _STATE_SHAPES):
            yield from ((node.type, abs(n)) for n in _numbers_of(node) if isinstance(n, int))
        # A table of positions, or a causal mask, serves only up to its own length.
        table = node.inputs[0] if re.search("Slice|Gather", node.type) else None
        if table is not None and table.constant is not None:
            yield from ((node.type, length) for length in table.constant.shape)
    for name in sorted(_COUNTS_UP_TO.keys() & {dtype.name for dtype in _element_types(graph)}):
        yield name, _COUNTS_UP_TO[name]


def _as_lengths(numbers: list[int]) -> list[int]:
    return [number for number in dict.fromkeys(numbers) if 1 < number <= _LONGEST]


def _element_types(graph: Graph) -> set[DType]:
    values = (value for node in operators(graph) for value in (*node.inputs, *node.outputs))
    return {value.dtype for value in (*graph.inputs, *values) if value and not value.is_constant}


def _is_small(value: Value) -> bool:
    return value.constant is not None and value.constant.size <= _SMALL_CONSTANT


def _elements(value: Value) -> list[float]:
    array = value.constant
    if array is None or not (
        is_float(array.dtype) or is_integer(array.dtype) or array.dtype == bool
    ):
        return []
    if not _is_small(value):
        array = np.array([array.min(), array.max()])
    numbers: list[float] = array.astype(float if is_float(array.dtype) else int).ravel().tolist()
    return numbers
