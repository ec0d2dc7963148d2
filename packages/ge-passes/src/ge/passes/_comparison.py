"""Comparing one node of a pattern with one real node, and pairing their operands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ge import ops
from ge.graph import CONSTANT_TYPES, Array, Graph, Node, Tensor, Value, dims, dtype_name, is_float
from ge.graph.dims import Unknown
from ge.passes import _twins
from ge.passes._conditions import Attribute, Check, Condition, Names, attribute_violation, unify
from ge.passes._config import PatternMatcherConfig

Edges: TypeAlias = Sequence[tuple[Value | None, Value | None]]
"""Each operand of a pattern's node, with the real one."""


class Comparison:
    """Each problem that it gives is the end of a sentence about the real node."""

    def __init__(
        self,
        config: PatternMatcherConfig,
        conditions: Mapping[Value, Sequence[Condition]],
        attributes: Mapping[tuple[Node, str], Attribute],
    ) -> None:
        self._config, self._conditions, self._attributes = config, conditions, attributes
        self._compares_constants = config.const_values or config.const_tolerance is not None

    def accepts_type(self, wanted: str, real: str) -> bool:
        if wanted in CONSTANT_TYPES:
            return real in CONSTANT_TYPES
        return wanted == real or (self._config.twins and _twins.stands_for(real, wanted))

    def constant(self, wanted: Value, real: Value, user: Node | None) -> str | None:
        """`user` is the real node that reads the constant."""
        described = [c for c in self._conditions.get(wanted, ()) if c.constant or c.elements]
        if not described and not real.is_constant:
            return "is no constant"
        is_number = described[0].number if described else self._config.twins and not wanted.shape
        if is_number and user is not None and _adds_axes(real, user):
            return f"has the shape {dims.show(real.shape)}, which adds axes to {user}"
        if described or not self._compares_constants:
            return None
        mine, theirs = wanted.constant, real.constant
        if mine is None or theirs is None:
            return "has no value to compare"
        if self._config.const_values:
            equal = _identical(mine, theirs)
        else:
            equal = _close(mine, theirs, self._config.const_tolerance or 0.0)
        return None if equal else f"holds {_show(theirs)}, not {_show(mine)}"

    def operator(
        self, wanted: Node, real: Node, names: Names, checks: list[Check]
    ) -> tuple[str | None, Edges | None]:
        """The first problem, if any, and the operands, if they can be paired at all.

        The types must be such as `accepts_type` takes.
        """
        if self._config.twins and ops.find(wanted.type):
            mine, theirs = ops.bind(wanted), ops.bind(real)
            try:
                return self._twin(mine, theirs, _twins.settings(theirs, mine), names, checks)
            except _twins.NoTwinError as error:
                return str(error), None
            except Unknown as unknown:
                if wanted.type != real.type:
                    return f"is a twin of {wanted.type}, but {unknown} is unknown", None
        edges = by_position(wanted, real)
        if edges is None:
            return f"has {real.get_inputs_size()} inputs, not {wanted.get_inputs_size()}", None
        if len(real.outputs) != len(wanted.outputs) and (problem := _output_count(wanted, real)):
            return problem, edges
        if not (self._config.ir_attrs or self._attributes):
            return None, edges
        if operator := ops.find(wanted.type):
            defaults = {attr.name: attr.default for attr in operator.prototype.attrs}
        else:
            defaults = {name: None for name in (*wanted.attrs, *real.attrs) if name[:1] != "_"}
        problems = (
            self._attribute(wanted, name, default, real.attrs.get(name, default), names)
            for name, default in defaults.items()
        )
        return next(filter(None, problems), None), edges

    def _attribute(
        self, wanted: Node, name: str, default: Any, theirs: Any, names: Names
    ) -> str | None:
        if (free := self._attributes.get((wanted, name))) is not None:
            return attribute_violation(free, name, theirs, names)
        mine = wanted.attrs.get(name, default)
        if self._config.ir_attrs and not _same_attribute(mine, theirs):
            return f"has {name} = {theirs!r}, not {mine!r}"
        return None

    def _twin(
        self,
        mine: ops.Operator,
        theirs: ops.Operator,
        settings: _twins.Settings,
        names: Names,
        checks: list[Check],
    ) -> tuple[str | None, Edges | None]:
        """Operands are paired by name, and settings are compared in their normal form."""
        wanted, real = mine.node, theirs.node
        problems: list[str | None] = [*_what_twin_lacks(mine, theirs, settings)]
        edges: list[tuple[Value | None, Value | None]] = []
        for port in mine.prototype.inputs:
            name = port.python_name
            operand = getattr(mine, name)
            other: Any = getattr(theirs, name, None)
            if port.kind == "dynamic":
                if len(operand) != len(other):
                    return f"has {len(other)} inputs {port.name}, not {len(operand)}", None
                edges += zip(operand, other, strict=True)
            elif (setting := settings.get(name)) is None:
                if (operand is None) != (other is None):
                    return f"has {'no' if other is None else 'an'} input {port.name}", None
                edges += [(operand, other)] * (operand is not None)
            elif (written := self._written(operand, setting)) is not None:
                problems.append(_setting_difference(name, written, setting, names, checks))
            elif wanted.type == real.type:
                edges.append((operand, other))
            elif dims.symbols(np.ravel(setting.value)):
                problems.append(f"has a {name} that varies; write it with named sizes")
            else:  # the driver moves it into the graph, if the replacement reads it
                edges.append((operand, Graph().add_constant(np.array(setting.value, np.int64))))
        for attr in mine.prototype.attrs:
            name = attr.python_name
            if name not in settings:
                found = getattr(theirs, name, attr.default)
                problems.append(self._attribute(wanted, attr.name, attr.default, found, names))
            elif (setting := settings[name]) is None:
                continue
            elif (wanted, attr.name) in self._attributes:
                problems.append(self._attribute(wanted, attr.name, None, setting.value, names))
            elif self._config.ir_attrs:
                written = getattr(mine, name)
                problems.append(_setting_difference(name, written, setting, names, checks))
        return next(filter(None, problems), None), edges

    def _written(self, operand: Value | None, setting: _twins.Setting) -> Any:
        """The numbers or sizes that the pattern gives for a setting; None if it gives a tensor."""
        if operand is None:
            return setting.default
        conditions = self._conditions.get(operand, ())
        if conditions or operand.constant is None:
            return next((list(c.elements) for c in conditions if c.elements), None)
        return operand.constant.tolist() if self._compares_constants else setting.value


def by_position(wanted: Node, real: Node) -> Edges | None:
    """The operands of two nodes that have equally many."""
    mine, theirs = wanted.inputs, real.inputs
    if None in mine or None in theirs:
        mine, theirs = _connected(wanted), _connected(real)
    return list(zip(mine, theirs, strict=True)) if len(mine) == len(theirs) else None


def same_constant(a: Value | None, b: Value | None) -> bool:
    if a is None or b is None or a.constant is None or b.constant is None:
        return False
    return _identical(a.constant, b.constant)


def _connected(node: Node) -> Sequence[Value | None]:
    """A node's inputs, up to the last that is connected."""
    inputs = node.inputs
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    return inputs


def _output_count(wanted: Node, real: Node) -> str | None:
    operator = ops.find(wanted.type)
    if len(real.outputs) != len(wanted.outputs) and operator and operator.prototype.dynamic_outputs:
        return f"has {len(real.outputs)} outputs, not {len(wanted.outputs)}"
    return "has too few outputs" if len(real.outputs) < len(wanted.outputs) else None


def _what_twin_lacks(
    mine: ops.Operator, theirs: ops.Operator, settings: _twins.Settings
) -> Iterator[str | None]:
    """What the real node uses, and the pattern's type has no word for."""
    yield _output_count(mine.node, theirs.node)
    if type(mine) is type(theirs):
        return
    for field in (*theirs.prototype.inputs, *theirs.prototype.attrs):
        name = field.python_name
        is_unsaid = name not in settings and not hasattr(mine, name)
        if is_unsaid and getattr(theirs, name) != getattr(field, "default", None):
            yield f"uses its {field.name}, which {mine.node.type} does not have"
    outputs = zip(mine.node.outputs, mine.prototype.outputs, theirs.prototype.outputs, strict=False)
    for value, wanted, real in outputs:
        if value.uses and value.index and wanted.name != real.name:
            yield f"gives {real.name}, not {wanted.name}"


def _setting_difference(
    name: str, written: Any, setting: _twins.Setting, names: Names, checks: list[Check]
) -> str | None:
    complaint = f"has {name} = {setting.value}, not {written}"
    mine, theirs = (x if isinstance(x, list | tuple) else [x] for x in (written, setting.value))
    mine = mine or setting.default
    if len(mine) != len(theirs):
        return complaint
    normal = [setting.normalize(item, place) for place, item in enumerate(mine)]
    if name == "axes" and not dims.symbols(normal):
        normal, theirs = sorted(normal), sorted(theirs)
    return unify(normal, theirs, names, checks, complaint)


def _adds_axes(constant: Value, user: Node) -> bool:
    """Whether a one-element constant, by broadcasting, raises the rank of its user's result."""
    operator = ops.find(user.type)
    try:
        if not constant.rank or operator is None or not issubclass(operator, ops.Elementwise):
            return False
        others = (value.rank for value in user.inputs if value and value is not constant)
        return constant.rank > max(others, default=constant.rank)
    except Unknown:
        return False


def _identical(a: Array, b: Array) -> bool:
    if a.dtype != b.dtype or a.shape != b.shape:
        return False
    return np.array_equal(a, b) if a.dtype == object else a.tobytes() == b.tobytes()


def _close(wanted: Array, real: Array, tolerance: float) -> bool:
    if wanted.shape != real.shape and not (wanted.ndim == 0 and real.size == 1):
        return False
    if not is_float(real.dtype) or wanted.dtype == object:
        return bool(np.all(wanted == real))
    with np.errstate(all="ignore"):
        rounded = wanted.astype(real.dtype).astype(np.float64)
    return np.allclose(real.astype(np.float64), rounded, rtol=tolerance, atol=0)


def _show(array: Array) -> str:
    if array.size > 4:
        return f"{dtype_name(array.dtype)}{list(array.shape)}"
    if array.dtype == np.float32:  # 1e-06, and not 9.999999974752427e-07
        return f"float32 {array.astype(str).astype(float).tolist()}"
    return f"{dtype_name(array.dtype)} {array.tolist()}"


def _same_attribute(a: Any, b: Any) -> bool:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return _identical(a.numpy(), b.numpy())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_same_attribute, a, b))
    if isinstance(a, float) and isinstance(b, float):
        # Model files hold 32 bits, so a pattern's 1e-5 must equal theirs.
        with np.errstate(over="ignore"):
            return np.array_equal(np.float32(a), np.float32(b), equal_nan=True)
    return a == b
