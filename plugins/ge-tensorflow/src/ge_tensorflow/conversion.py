"""Converters: functions that turn one TensorFlow node into GE nodes, knowing its inputs' types.

    @converter("Softsign")
    def softsign(c: Conversion) -> Term:
        return c.x / (abs(c.x) + 1)

A distribution names the module that has them in the entry-point group `ge.tensorflow.plugins`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ge.graph import Value
from ge.graph.dims import Unknown
from ge.hooks import note_registration
from ge.ops import Term
from ge_tensorflow._building import Builder, Region
from ge_tensorflow._control_flow import Operand
from ge_tensorflow._registry import CONVERTERS, Converter

__all__ = ["Conversion", "Results", "converter"]

Results: TypeAlias = Term | Operand | Sequence[Term | Operand]
"""What a converter returns: the node's output, or its outputs in order."""

F = TypeVar("F", bound=Callable[["Conversion"], Results])


class Conversion(Builder):
    """One TensorFlow node while it is converted, and the `ge.ops.Builder` that adds its GE nodes.

    `type` is the operator's name. `attrs` has the attributes that the file gives, without defaults:
    text is `str`, types are NumPy's, tensors are arrays, and shapes are tuples with -1, or None.
    """

    def __init__(
        self,
        region: Region,
        name: str,
        type: str,
        operands: Sequence[Operand],
        attrs: Mapping[str, Any],
    ) -> None:
        super().__init__(region, name)
        self.type, self.attrs = type, attrs
        self.operands = operands  # as they come: values, perhaps of an outer graph, and lists

    @property
    def x(self) -> Term:
        """The first input."""
        return self.input(0)

    @property
    def inputs(self) -> list[Term]:
        """All the inputs, without control edges."""
        return [self.input(index) for index in range(len(self.operands))]

    def input(self, index: int) -> Term:
        """One input. Raises `ValueError` if it is missing, or is a TensorArray or TensorList."""
        if index >= len(self.operands):
            raise ValueError(f"its input {index} is missing")
        if not isinstance(operand := self.operands[index], Value):
            raise ValueError(f"its input {index} is a list, not a tensor")
        return self.term(operand)

    def known(self, x: Term) -> Any:
        """The elements of `x` as an array. Raises `Unknown` unless every run has the same."""
        if x.value.constant is None:
            raise Unknown(f"the elements of {x.value}")
        return x.value.constant

    def sizes(self, x: Term) -> list[Any]:
        """The elements of a small integer tensor: integers where known, otherwise int64 terms."""
        content = x.value.content
        if not isinstance(x.size, int):
            raise Unknown(f"the length of {x.value}")
        items = [None] * x.size if content is None else content.ravel().tolist()
        if all(isinstance(item, int) for item in items):
            return items
        flat = x.astype(np.int64).reshape(x.size)
        return [item if isinstance(item, int) else flat[i] for i, item in enumerate(items)]


def converter(*types: str, outputs: Sequence[str] = ()) -> Callable[[F], F]:
    """Make the decorated function the converter of these TensorFlow operators.

    It takes a `Conversion` and returns `Results`. It raises `ValueError` if the node is wrong, and
    `NotImplementedError` to leave this form to the built-in converter, if there is one. If it gives
    several results, `outputs` must have the names of the operator's outputs, which TensorFlow's
    functions use in place of numbers; an output that is a list has one name.
    """
    if not types or not all(isinstance(type, str) for type in types):
        raise TypeError('converter takes the names of operators: @converter("Softsign")')

    def register(convert: F) -> F:
        record = Converter(convert, tuple(outputs))
        for type in types:
            CONVERTERS.add(type, record)
        if not record.is_built_in:
            note_registration(f"the TensorFlow converter of {types[0]}")
        return convert

    return register
