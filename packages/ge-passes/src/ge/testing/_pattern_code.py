"""A piece of a graph, written as the pattern that matches it."""

from __future__ import annotations

import keyword
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError, printable
from ge.es import all as functions
from ge.graph import STRUCTURAL_TYPES, Array, Node, Value, expect, topological_order

_LARGEST_LITERAL = 8  # elements; a larger constant becomes an input
_SIGNS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "BatchMatMulV2": "@"}
_LITERAL_TYPES = (np.float32, np.int64, np.bool_)


def pattern_code(node: Node, *, depth: int = 8, inputs: Iterable[Value] = ()) -> str:
    """The source of a `@pattern` method that matches `node` and what leads only to it.

    It goes back at most `depth` operators, and stops at `inputs`, which become the first
    placeholders. Raises `GeError` if a pattern cannot hold `node`.
    """
    if expect(depth, int, "depth") < 1:
        raise ValueError(f"depth must be at least 1, not {depth}")
    if not can_be_written(expect(node, Node, "node")):
        raise GeError(f"a pattern cannot hold {node}; name a node that reads it, or one before it")
    return code_for([node], depth - 1, list(inputs), {})


def code_for(
    nodes: Sequence[Node], further: int, inputs: Sequence[Value | None], names: Mapping[Value, str]
) -> str:
    """For `nodes`, the last of which gives the result, and `further` levels of their producers.

    `inputs` keep their places among the placeholders, and constants in `names` their names.
    """
    body = dict.fromkeys(filter(can_be_written, nodes))
    for _ in range(further):
        operands = (value for node in body for value in node.inputs if value is not None)
        body |= {value.node: None for value in operands if _is_private(value.node, body, inputs)}
    ordered = [node for node in topological_order(body) if node in body]
    writer = _Writer([None if value and value.node in body else value for value in inputs], names)
    statements = [writer.statement(node) for node in ordered]

    root = nodes[-1]
    results = [value for value in root.outputs if value.uses] or [root.outputs[0]]
    results += (
        value
        for node in ordered
        for value in node.outputs
        if node is not root and any(user not in body for user, _ in value.uses)
    )
    returned = ", ".join(writer.spelling[value] for value in results)
    note = "  # the others are also used outside" * (results[-1].node is not root)
    statements.append(f"return [{returned}]{note}" if len(results) > 1 else f"return {returned}")
    imports = ["import numpy as np"] * writer.uses_numpy
    if writer.called:
        imports.append(f"from ge.es.all import {', '.join(sorted(writer.called))}")
    method = ["@pattern", "def found(self, inputs):", *(f"    {line}" for line in statements)]
    return "\n".join([*method[:2], *(f"    {line}" for line in imports), *method[2:]])


def can_be_written(node: Node) -> bool:
    operator = ops.find(node.type)
    if operator is None or node.type in STRUCTURAL_TYPES or node.subgraphs or not node.outputs:
        return False
    has_function = hasattr(functions, node.type) and any(node.inputs)
    return has_function and len(operator.prototype.dynamic_inputs) < 2


def _is_private(node: Node, body: Collection[Node], inputs: Sequence[Value | None]) -> bool:
    """Whether only `body` reads it. What computes sizes or constants is left to a placeholder."""
    return can_be_written(node) and all(
        value not in inputs and value.content is None and all(u in body for u, _ in value.uses)
        for value in node.outputs
    )


class _Writer:
    def __init__(self, inputs: Sequence[Value | None], names: Mapping[Value, str]) -> None:
        self.spelling: dict[Value, str] = {}
        for index, value in enumerate(inputs):
            if value is not None:
                self.spelling.setdefault(value, f"inputs[{index}]")
        self.called: set[str] = set()
        self.uses_numpy = False
        self._placeholders, self._names = len(inputs), names
        self._variables: Counter[str] = Counter()

    def statement(self, node: Node) -> str:
        op = ops.bind(node)
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub(r"V\d+D?$|D$", "", node.type)).lower()
        self._variables[stem] += 1
        variable, expression = f"{stem}_{self._variables[stem]}", self._expression(op)
        fields = op.prototype.output_fields(node)
        for value, field in zip(node.outputs, fields, strict=False):
            member = f".{_identifier(field.name)}" * (len(op.prototype.outputs) > 1)
            place = f"[{value.index - fields.index(field)}]" * (field.kind == "dynamic")
            self.spelling[value] = variable + member + place
        return f"{variable} = {expression}  # {printable(str(node.outputs[0].type))}"

    def _expression(self, op: ops.Operator) -> str:
        node, prototype = op.node, op.prototype
        connected = [value for value in node.inputs if value is not None]
        if all(value not in self.spelling and self._is_literal(value) for value in connected):
            self._placeholder(connected[0])  # an operator needs one tensor, to find its graph
        spelled = [self._operand(value) for value in node.inputs]
        arguments = [
            f"[{', '.join(found)}]" if isinstance(found, list) else found or "None"
            for found in (field.select(op, spelled) for field in prototype.inputs)
        ]
        while arguments[-1] == "None":
            arguments.pop()
        keywords = [
            f"{field.name}_num={prototype.output_count(node, field)}"
            for field in prototype.dynamic_outputs
        ]
        for attr in prototype.attrs:
            setting = node.attrs.get(attr.name, attr.default)
            if setting != attr.default and isinstance(setting, int | float | str | list):
                keywords.append(f"{_identifier(attr.name)}={_source(setting)}")
        if node.type in _SIGNS and len(arguments) == 2 and not keywords:
            return f" {_SIGNS[node.type]} ".join(arguments)
        self.called.add(node.type)
        return f"{node.type}({', '.join([*arguments, *keywords])})"

    def _operand(self, value: Value | None) -> str:
        if value is None:
            return "None"
        if value not in self.spelling and value in self._names:
            kind = "number" if ops.Operator.known(value).size == 1 else "constant"
            return f"inputs.{kind}({self._names[value]!r})"
        if value not in self.spelling and self._is_literal(value):
            return self._literal(ops.Operator.known(value))
        return self.spelling.get(value) or self._placeholder(value)

    def _placeholder(self, value: Value) -> str:
        self.spelling[value] = f"inputs[{self._placeholders}]"
        self._placeholders += 1
        return self.spelling[value]

    @staticmethod
    def _is_literal(value: Value) -> bool:
        held = value.constant if value.is_constant else None
        return held is not None and held.size <= _LARGEST_LITERAL and held.dtype.kind in "biuf"

    def _literal(self, array: Array) -> str:
        if array.dtype in _LITERAL_TYPES and array.size:
            return _source(array.tolist())
        self.uses_numpy = True
        elements = _source(array.tolist(), short=array.dtype != np.float64)
        return f"np.array({elements}, {array.dtype.name!r})"


def _source(item: Any, short: bool = True) -> str:
    """Python for a number, string or list. A `short` float has the digits that float32 needs."""
    if isinstance(item, list):
        return f"[{', '.join(_source(each, short) for each in item)}]"
    if not isinstance(item, float):
        return repr(int(item) if isinstance(item, int) and not isinstance(item, bool) else item)
    if not math.isfinite(item):
        return f'float("{item}")'
    with np.errstate(over="ignore"):
        return str(np.float32(item)) if short and float(np.float32(item)) == item else repr(item)


def _identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name
