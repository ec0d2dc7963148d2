"""Operators that reorder axes."""

from typing import Any

from ge.graph import Array, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import INTEGERS, Attr, Input, Operator, Output, axes_of, keeps_meaning, operator


class Transposes(Operator):
    """The family in which output axis i is axis `perm[i]` of `x`."""

    moves_values = symbolic = True

    x = Input()
    y = Output(like=x)

    @property
    def permutation(self) -> tuple[int, ...]:
        """Axis i of the result is axis `permutation[i]` of `x`."""
        perm = self.ints("perm")
        if len(perm) != self.x.rank:
            raise ValueError(f"perm {perm} is no permutation of {self.x.rank} axes")
        return axes_of(perm, self.x.rank)

    def infer(self) -> Dims:
        try:
            return tuple(self.x.shape[axis] for axis in self.permutation)
        except Unknown:
            return tuple(dims.fresh() for _ in self.sizes_or_fresh("perm") or self.x.shape)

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


@operator
class Permute(Transposes):
    """`TransposeD`, where the axes that `order` leaves out follow in their own order."""

    order = Attr(list[int], default=[0])

    def _completed(self, rank: int) -> tuple[int, ...]:
        first = axes_of(self.order, rank)
        return (*first, *(axis for axis in range(rank) if axis not in first))

    @property
    def permutation(self) -> tuple[int, ...]:
        return self._completed(self.x.rank)

    @keeps_meaning
    def reference(self, x: Array, perm: Any) -> Array:
        return x.transpose(self._completed(x.ndim))
