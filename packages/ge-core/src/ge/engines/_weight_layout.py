"""An invertible arrangement of a weight's elements, which a file can name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ge.graph import Array


@dataclass(frozen=True)
class WeightLayout:
    """Steps that each lose nothing: `reshape`, `transpose`, `pad` with zeros, and `pack`.

    No steps means row-major, as the graph has it.
    """

    steps: tuple[tuple[str, tuple[int, ...]], ...] = ()

    def reshape(self, *shape: int) -> WeightLayout:
        """This layout, followed by a reshape."""
        return WeightLayout((*self.steps, ("reshape", shape)))

    def transpose(self, *axes: int) -> WeightLayout:
        """This layout, followed by a transposition."""
        return WeightLayout((*self.steps, ("transpose", axes)))

    def pad(self, *shape: int) -> WeightLayout:
        """Grow to `shape`."""
        return WeightLayout((*self.steps, ("pad", shape)))

    def pack(self) -> WeightLayout:
        """Put each two 4-bit neighbours along the last axis into a byte, the first in its low bits.

        That axis must have an even size, and no step may follow.
        """
        return WeightLayout((*self.steps, ("pack", ())))

    def apply(self, array: Array) -> Array:
        """The arranged elements; perhaps a view."""
        for step, numbers in self.steps:
            if step == "reshape":
                array = array.reshape(numbers)
            elif step == "transpose":
                array = array.transpose(numbers)
            elif step == "pack":
                nibbles = array.view(np.uint8)
                array = (nibbles[..., ::2] & 15 | nibbles[..., 1::2] << 4).view(array.dtype)
            elif array.shape != numbers:
                array, inner = np.zeros(numbers, array.dtype), array
                array[tuple(map(slice, inner.shape))] = inner
        return array

    def shapes(self, shape: Sequence[int]) -> list[tuple[int, ...]]:
        """The shape before the first step and after each."""
        shapes = [tuple(shape)]
        for step, numbers in self.steps:
            if step == "transpose":
                numbers = tuple(shapes[-1][n] for n in numbers)
            elif step == "pack":
                numbers = (*shapes[-1][:-1], shapes[-1][-1] // 2)
            shapes.append(numbers)
        return shapes

    def invert(self, elements: Array, shape: Sequence[int]) -> Array:
        """The weight of `shape` that `apply` turned into `elements`."""
        *earlier, last = self.shapes(shape)
        array = elements.reshape(last)
        for (step, numbers), before in zip(self.steps[::-1], earlier[::-1], strict=True):
            if step == "reshape":
                array = array.reshape(before)
            elif step == "transpose":
                array = array.transpose(np.argsort(numbers))
            elif step == "pack":
                pairs = array.view(np.uint8)
                array = np.stack([pairs & 15, pairs >> 4], -1).reshape(before).view(array.dtype)
            else:
                array = array[tuple(map(slice, before))]
        return array

    def to_json(self) -> Any:
        """The steps as lists, for a manifest."""
        return [[step, *numbers] for step, numbers in self.steps]

    @classmethod
    def from_json(cls, data: Any) -> WeightLayout:
        """The inverse of `to_json`."""
        return cls(tuple((step, tuple(numbers)) for step, *numbers in data))
