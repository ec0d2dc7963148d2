"""Drawing a case: one operator at a time, trying operands and attributes until inference agrees."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import UNINFERRED, DataType, DType, Graph, Node, TensorType, Value, is_float
from ge.testing._fuzzing._cases import FLOAT, Case, Operand, Shape, add_copy, operators_of

_DTYPES = [FLOAT] * 12 + [np.dtype(kind) for kind in (np.float16, np.float64, np.int32)]
_CAST_TARGETS = [DataType.DT_FLOAT, DataType.DT_FLOAT16, DataType.DT_INT32, DataType.DT_BOOL]


class Drawing:
    """Each case has a rank, an element type and a few sizes of its own, so that its parts fit."""

    attempts = 40
    """How often to try to place one operator."""

    def __init__(self, template: Graph, is_example: bool, rng: random.Random) -> None:
        self._template, self._is_example, self._rng = template, is_example, rng
        self._rank = rng.choice([1, 2, 2, 2, 3, 3, 4, 4, 4, 5])
        self._sizes = [rng.randint(2, 5) for _ in range(rng.randint(1, 3))]
        self._dtype = rng.choice(_DTYPES)
        self._wildness = rng.choice([0.05, 0.2, 0.5])
        self._by_name: dict[str, Any] = {}
        self._graph = Graph()
        self._copies: dict[Value, Value] = {}
        self._operands: dict[Value, Operand] = {}
        self._attrs: dict[tuple[Node, str], Any] = {}

    def case(self) -> Case | None:
        nodes = operators_of(self._template)
        for node in nodes:
            # Defaults fit most easily, and would always win if no attempt insisted on a change.
            names = [attr.name for attr in ops.lookup(node.type).prototype.attrs]
            share = 0 if self._is_example else 0.4 / len(nodes)
            insisted = {name for name in names if self._chance(share)}
            attempts = [insisted] * (self.attempts * bool(insisted)) + [set()] * self.attempts
            if not any(self._place(node, changed) for changed in attempts):
                return None
        inner = [v for v in self._copies if v.uses and v not in self._template.outputs]
        shared = self._rng.sample(inner, 1) if inner and self._chance(0.25) else []
        leading = [o.shape[0] for o in self._operands.values() if o.elements is None and o.shape]
        batch = leading[0] if leading and self._chance(0.15) else None
        return Case(self._template, self._operands, self._attrs, tuple(shared), batch)

    def _place(self, node: Node, changed: set[str]) -> bool:
        declared, copies = ops.lookup(node.type), dict(self._copies)
        operands: dict[Value, Operand] = {}
        remembered = dict(self._by_name)
        beside = next((_shape(copies[value]) for value in node.inputs if value in copies), None)
        for name, ports in declared.prototype.input_ports(node).items():
            for value in (node.inputs[port] for port in ports):
                if value is not None and value not in copies:
                    field = declared.prototype.input_named[name]
                    operand = operands[value] = self._operand(value, name, field.types, beside)
                    copies[value] = operand.add_to(self._graph, value)
                    beside = operand.shape if beside is None else beside
        attrs: dict[tuple[Node, str], Any] = {}
        for attr in declared.prototype.attrs:
            own = node.attrs.get(attr.name, attr.default)
            if attr.name not in declared.device_only:
                setting = self.attribute(node, attr, beside or (), attr.name in changed)
                attrs |= {(node, attr.name): setting} if setting not in (None, own) else {}
        try:
            copy = add_copy(self._graph, node, copies, attrs)
            ops.infer_node(copy)
            fits = not ops.bind(copy).refusal() and 0 not in _shape(copy.outputs[0])
        except GeError:
            fits = False
        if fits:
            self._copies = copies
            self._operands |= operands
            self._attrs |= attrs
        else:
            self._by_name = remembered
        return fits

    def _operand(
        self, value: Value, name: str, types: ops.TypeSet, beside: Shape | None
    ) -> Operand:
        original = value.constant
        if not types.holds(FLOAT) and types.holds(np.dtype(np.int64)):
            if original is not None and not self._chance(0.3):
                return Operand.holding(original)
            numbers = self._alike(name, lambda: self._integers(name, beside or ()))
            return Operand.holding(np.array(numbers, np.int64))
        kinds = (self._dtype, FLOAT, np.dtype(bool), value.dtype)
        dtype = next(filter(types.holds, kinds), value.dtype)
        if self._is_example and value.dtype != FLOAT:
            dtype = value.dtype
        if original is not None:
            return self._varied(original, dtype, beside)
        usual = self._is_example and value.type is not UNINFERRED and not self._is_wild()
        shape = _shape(value) if usual else self._shape(beside)
        if beside is not None and self._chance(0.8 if math.prod(shape) == 1 else 0.4):
            return Operand.holding(self._elements(shape, dtype))
        return Operand(shape, dtype)

    def _varied(self, original: Any, dtype: DType, beside: Shape | None) -> Operand:
        """A constant of the pattern: as it is, in another shape, or with other elements."""
        shape = self._shape(beside) if self._is_wild() else original.shape
        with np.errstate(invalid="ignore"):  # an infinity, as an integer
            elements = np.resize(original, shape).astype(dtype)
        is_enlarged = elements.size > original.size
        if (self._is_wild() or (is_enlarged and self._chance(0.6))) and dtype.kind != "b":
            other = self._elements(shape, dtype)
            first = np.arange(elements.size).reshape(shape) == 0
            kinds = [other, np.where(first, elements, other), elements + 0.01, -elements]
            elements = np.asarray(self._rng.choice(kinds)).astype(dtype)
        return Operand.holding(elements)

    def _elements(self, shape: Shape, dtype: DType) -> Any:
        normal = np.random.default_rng(self._rng.getrandbits(32)).standard_normal(shape)
        kinds = [normal, normal, np.abs(normal), np.abs(normal), np.zeros(shape), np.ones(shape)]
        drawn = np.round(self._rng.choice(kinds), 2)
        return np.asarray(drawn if is_float(dtype) else np.ceil(drawn * 3)).astype(dtype)

    def _shape(self, beside: Shape | None) -> Shape:
        rng = self._rng
        rank = rng.randint(0, 4) if self._is_wild() else self._rank
        fresh = tuple(self._size() for _ in range(rank))
        if beside is None:
            return fresh
        tail = beside[rng.randint(0, len(beside)) :]
        if self._is_wild():  # these broadcast, and some enlarge
            stretched = tuple(self._size() if size == 1 else size for size in beside)
            thinned = tuple(rng.choice([1, size]) for size in tail)
            return rng.choice([thinned, stretched, (self._size(), *beside), (1, *beside), (1,)])
        vector, matrix = (rng.choice(beside or (1,)),), (*beside[-1:], self._size())
        window = tuple(rng.choice([1, 1, 2, *beside]) for _ in beside)
        last = beside[-1:]
        return rng.choice([beside, last, last, tail, (), fresh, vector, matrix, window])

    def attribute(self, node: Node, attr: ops.Attr[Any], beside: Shape, insist: bool) -> Any:
        """A setting for an attribute of `node`, whose operand has the shape `beside`."""
        name, own, rng = attr.name, node.attrs.get(attr.name, attr.default), self._rng
        if attr.type is bool:
            chance = self._wildness if self._is_example else 0.4
            return self._alike(name, lambda: not own if self._chance(chance) else bool(own))
        if own not in (None, []) and not (insist or self._is_wild()):
            return own
        if attr.choices or name == "data_format":
            return rng.choice([c for c in attr.choices or ("NCHW", "NHWC") if c != own] or [own])
        if name == "dst_type":
            return int(rng.choice(_CAST_TARGETS))
        if own is None and not attr.required:
            return None
        if attr.type is float:
            return rng.choice([0.5, 2.0, 0.1, -1.5]) * (own or 1.0)
        if attr.type is int and name != "N":
            is_axis = any(word in name for word in ("axis", "dim"))
            return self._axis(beside) if is_axis else rng.choice([2, *beside])
        if attr.type == list[int]:
            return self._alike(name, lambda: np.ravel(self._integers(name, beside)).tolist())
        return own

    def _integers(self, name: str, beside: Shape) -> Any:
        """Likely contents for an operand or attribute, going by its name."""
        rng, rank = self._rng, len(beside)
        axes = list(range(rank))
        if name == "perm":
            return rng.sample(axes, rank)
        if name == "axes":
            some = sorted(rng.sample(axes, rng.randint(min(1, rank), rank)))
            return rng.choice([[-1], axes[-1:], axes[-2:], some, [self._axis(beside)]])
        if "axis" in name or "dim" in name:
            return self._axis(beside)
        if name == "shape":
            merged = [math.prod(beside[:2]), *beside[2:]]
            return rng.choice([rng.sample(beside, rank), merged, [0, -1], [-1], [2, *beside]])
        if name == "paddings":
            amounts = [[rng.randint(0, 1), rng.randint(0, 2)] for _ in beside]
            return rng.choice([amounts, np.ravel(amounts)])
        if name == "pads":
            return [rng.randint(0, 1) for _ in range(2 * max(rank - 2, 1))]
        if name in ("strides", "dilations", "ksize"):
            spatial = [rng.randint(1, 2) for _ in beside[2:]]
            return rng.choice([[1, 1, *spatial], [1, *spatial, 1]])
        numbers = [rng.randint(int(name == "multiples"), 2) for _ in beside]
        return rng.choice([numbers, numbers, [rng.randint(0, 1)], rng.randint(0, 1)])

    def _alike(self, name: str, draw: Callable[[], Any]) -> Any:
        """Mostly what an earlier node got under this name: passes like their axes to agree."""
        if name not in self._by_name or self._chance(max(self._wildness, 0.15)):
            self._by_name[name] = draw()
        return self._by_name[name]

    def _axis(self, beside: Shape) -> int:
        return self._rng.randrange(-len(beside), len(beside)) if beside else 0

    def _size(self) -> int:
        return 1 if self._chance(0.12) else self._rng.choice(self._sizes)

    def _is_wild(self) -> bool:
        return self._chance(self._wildness)

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


def _shape(value: Value) -> Shape:
    known = value.type.shape if isinstance(value.type, TensorType) else None
    return tuple(size if isinstance(size, int) else 2 for size in known or ())
