"""Operators that reorder axes."""

from typing import Any

from ge.graph import Array, Dims
from ge.ops import INTEGERS, Attr, Input, Operator, Output, axes_of, operator


class Transposes(Operator):
    """The family in which output axis i is axis `perm[i]` of `x`."""

    symbolic = True

    x = Input()
    y = Output(like=x)

    @property
    def permutation(self) -> tuple[int, ...]:
        perm = self.ints("perm")
        if len(perm) != self.x.rank:
            raise ValueError(f"perm {perm} is no permutation of {self.x.rank} axes")
        return axes_of(perm, self.x.rank)

    def infer(self) -> Dims:
        return tuple(self.x.shape[axis] for axis in self.permutation)

    def reference(self, x: Array, perm: Any) -> Array:
        return x.transpose(axes_of(perm, x.ndim))


@operator
class Transpose(Transposes):
    """Output axis i is axis `perm[i]` of `x`."""

    perm = Input(INTEGERS)


@operator
class TransposeD(Transposes):
    """`Transpose`, with `perm` as an attribute."""

    perm = Attr(list[int])
