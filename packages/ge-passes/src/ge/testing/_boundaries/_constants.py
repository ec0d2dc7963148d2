"""The numbers that a rewrite mentions, in its constants and attributes."""

import math
import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from ge import ops
from ge.graph import Graph, Node, Tensor, Value, is_float, is_integer
from ge.testing._numbers import MASK_FILLER
from ge.testing._seeding import PRODUCTS

_SMALL_CONSTANT = 16  # elements; of a larger one, only the least and the greatest count
_LARGEST_VALUE = 1e30
_LONGEST = 2**17  # a larger number stands for "to the end"
_THRESHOLDS = re.compile("Clip|Clamp|Minimum|Maximum|Greater|Less|Equal|Threshold|HardTanh")
_NOT_QUANTITIES = re.compile("axis|axes|dim$|perm|type|mask|^N$|^_")


class Numbers(NamedTuple):
    """Each list has first the numbers that only one side has, as the likeliest to matter."""

    values: list[float]
    lengths: list[int]


def mentioned_numbers(before: Graph, after: Graph) -> Numbers:
    """The numbers of both sides, to try as elements and as the lengths of axes."""
    old, new = (dict.fromkeys(numbers_in(graph)) for graph in (before, after))
    numbers = sorted(old | new, key=lambda number: number in old and number in new)
    extents = [size for graph in (before, after) for size in _table_lengths(graph)]
    whole = [abs(int(number)) for number in numbers if number == int(number)]
    return Numbers(numbers, [n for n in dict.fromkeys(whole + extents) if 1 < n <= _LONGEST])


def numbers_in(graph: Graph) -> Iterator[float]:
    """Those of its constants and attributes, but for axes, weights and the fillers of masks."""
    for node in _operators(graph):
        declared = ops.find(node.type)
        found = [number for value in _constant_operands(node) for number in _elements(value)]
        for attr in declared.prototype.attrs if declared else ():
            setting = node.attrs.get(attr.name, attr.default)
            if not _NOT_QUANTITIES.search(attr.name) and not _is_product(node):
                items = setting if isinstance(setting, list | tuple) else [setting]
                found += [item for item in items if type(item) in (int, float)]
        is_threshold = bool(_THRESHOLDS.search(node.type))
        for number in found:
            is_filler = abs(number) >= MASK_FILLER and isinstance(number, float)
            limit = _LARGEST_VALUE if is_threshold else 0 if is_filler else _LONGEST
            if math.isfinite(number) and abs(number) <= limit:
                yield number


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


def _operators(graph: Graph) -> list[Node]:
    return [node for level in graph.walk() for node in level.ops]


def _is_product(node: Node) -> bool:
    return issubclass(ops.find(node.type) or object, PRODUCTS)


def _constant_operands(node: Node) -> list[Value]:
    operands = () if _is_product(node) else node.inputs
    return [value for value in operands if value is not None and value.is_constant]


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


def _table_lengths(graph: Graph) -> Iterator[int]:
    """A table of positions, or a causal mask, serves only up to its own length."""
    for node in _operators(graph):
        if re.search("Slice|Gather", node.type) and (table := node.inputs[0]) is not None:
            yield from () if table.constant is None else table.constant.shape
