"""Drawing a case that meets a pattern's conditions: each named size is drawn, and shapes follow."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.graph import DType, Node, Value, dims, is_float
from ge.passes import Condition, Pattern
from ge.passes._conditions import ShapePattern
from ge.passes._config import PatternMatcherConfig
from ge.testing._fuzzing._cases import FLOAT, Case, Operand, Shape
from ge.testing._fuzzing._drawing import Drawing

_SIZES = (1, 2, 2, 3, 4, 4, 5, 6)
_ATTEMPTS = 30


class ConditionedDrawing(Drawing):
    """Keeps to what the pattern and its matcher fix, and draws the rest as `Drawing` does."""

    def __init__(self, pattern: Pattern, config: PatternMatcherConfig, rng: random.Random) -> None:
        super().__init__(pattern.graph, False, rng)
        self._pattern, self._config = pattern, config
        self._conditions: dict[Value, list[Condition]] = {}
        for condition in pattern.conditions:
            self._conditions.setdefault(condition.value, []).append(condition)
        self._leading = tuple(self._size() for _ in range(rng.randint(0, 3)))
        self._named: dict[str, int] = {}
        self._free_settings: dict[str, Any] = {}
        if pattern.conditions:
            self.attempts = 6  # little is left to chance, so a misfit means other sizes

    def case(self) -> Case | None:
        """None if the sizes that were drawn contradict each other."""
        conditions = self._pattern.conditions
        parts = (part or () for c in conditions for part in (c.shape, c.broadcasts_to, c.elements))
        sizes = [size for part in parts for size in part if isinstance(size, dims.Expr)]
        for _ in range(_ATTEMPTS):
            self._named = {}
            for name in sorted(dims.symbols(sizes)):
                earlier = list(self._named.values())
                pool = earlier if earlier and self._chance(0.2) else _SIZES
                self._named[name] = self._rng.choice(pool)
            if all(map(self._agree, self._conditions.values())):
                return super().case()
        return None

    def attribute(self, node: Node, attr: ops.Attr[Any], beside: Shape, insist: bool) -> Any:
        own = node.attrs.get(attr.name, attr.default)
        if (free := self._pattern.attributes.get((node, attr.name))) is None:
            return own if self._config.ir_attrs else super().attribute(node, attr, beside, insist)
        for _ in range(_ATTEMPTS):
            drawn = super().attribute(node, attr, beside, self._chance(0.7))
            setting = self._rng.choice(free.among) if free.among else drawn
            if free.test is None or free.test(setting):
                break
        return self._free_settings.setdefault(free.name, setting) if free.name else setting

    def _agree(self, conditions: Sequence[Condition]) -> bool:
        """Whether the shapes that one tensor must have are the same."""
        shapes = [[*map(self._length, c.shape)][::-1] for c in conditions if c.shape is not None]
        return all(len(set(axis) - {None}) <= 1 for axis in zip(*shapes, strict=False))

    def _length(self, size: Any) -> int | None:
        return None if size is None or size is ... else dims.evaluate(size, self._named)

    def _concrete(self, pattern: ShapePattern) -> Shape:
        leading = self._leading if pattern and pattern[0] is ... else ()
        lengths = (self._length(size) for size in pattern if size is not ...)
        return (*leading, *(self._size() if length is None else length for length in lengths))

    def _operand(
        self, value: Value, name: str, types: ops.TypeSet, beside: Shape | None
    ) -> Operand:
        conditions, original = self._conditions.get(value, []), value.constant
        if held := next((c.elements for c in conditions if c.elements is not None), None):
            numbers = np.array([*map(self._length, held)], np.int64)
            return Operand.holding(numbers.reshape(numbers.shape if value.shape else ()))
        sets = [types, *(c.dtype for c in conditions if c.dtype is not None)]
        kinds = (self._dtype, FLOAT, np.dtype(bool), np.dtype(np.int64), np.dtype(np.int32))
        dtype = next((kind for kind in kinds if all(s.holds(kind) for s in sets)), value.dtype)
        if not conditions:
            is_compared = self._config.const_values or self._config.const_tolerance is not None
            if original is None or not is_compared:
                return super()._operand(value, name, types, beside)
            is_exact = self._config.const_tolerance is None or not types.holds(FLOAT)
            with np.errstate(invalid="ignore"):
                return Operand.holding(original if is_exact else original.astype(dtype))
        shape = self._conditioned_shape(conditions, beside)
        if constant := next((c for c in conditions if c.constant), None):
            return Operand.holding(self._constant(constant, shape, dtype))
        if beside is not None and is_float(dtype) and self._chance(0.15):
            return Operand.holding(self._elements(shape, dtype))
        return Operand(shape, dtype)

    def _conditioned_shape(self, conditions: Sequence[Condition], beside: Shape | None) -> Shape:
        if any(condition.number for condition in conditions):
            return self._rng.choice([(), (), (1,)])
        for condition in conditions:
            if condition.shape is not None:
                return self._concrete(condition.shape)
        for condition in conditions:
            if condition.broadcasts_to is not None:
                whole = self._concrete(condition.broadcasts_to)
                tail = whole[self._rng.choice([0, 0, self._rng.randint(0, len(whole))]) :]
                return tuple(1 if self._chance(0.3) else size for size in tail)
        return self._shape(beside)

    def _constant(self, condition: Condition, shape: Shape, dtype: DType) -> Any:
        """Elements within the condition's bounds, that pass its test if chance allows."""
        for _ in range(_ATTEMPTS):
            elements = self._elements(shape, dtype)
            if condition.number and self._chance(0.6):
                usual = (1e-6, 1e-5, 1e-2, 0.125, 0.5, 1, 2, 3, -1)
                elements = np.full(shape, self._rng.choice(usual)).astype(dtype)
            if condition.between is not None:
                elements = np.asarray(np.clip(elements, *condition.between)).astype(dtype)
            tested = elements.item() if condition.number else elements
            if condition.test is None or condition.test(tested):
                break
        return elements
