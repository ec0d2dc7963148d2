"""Operators that move elements about, or mask them."""

from collections.abc import Sequence

import numpy as np

from ge.graph import Array, Dim, Dims, dims
from ge.ops import (
    BOOLS,
    INTEGERS,
    NUMBERS,
    Attr,
    Builder,
    Input,
    Operator,
    Output,
    Term,
    axes_of,
    axis_of,
    operator,
)
from ge.ops._library._composing import along, positions
from ge.ops._library._layouts import image_axes, picked, placed, restored


@operator
class ReverseV2(Operator):
    """`x`, reversed along each axis in `axis`."""

    symbolic = True

    x = Input()
    axis = Input(INTEGERS)
    y = Output(like=x)

    def reference(self, x: Array, axis: Array) -> Array:
        return np.flip(x, axes_of(axis, x.ndim))


@operator
class ReverseSequence(Operator):
    """Reverses the first `seq_lengths[i]` steps along `seq_dim` of entry i along `batch_dim`."""

    x = Input()
    seq_lengths = Input(INTEGERS)
    seq_dim = Attr(int)
    batch_dim = Attr(int, default=0)
    y = Output(like=x)

    def infer(self) -> Dims:
        batch, _ = axes_of([self.batch_dim, self.seq_dim], self.x.rank)
        self.same_shape(self.seq_lengths.shape, (self.x.shape[batch],), "one length for each entry")
        return self.x.shape

    def expand(self, op: Builder, x: Term, seq_lengths: Term) -> Term:
        batch, time = axes_of([self.batch_dim, self.seq_dim], x.rank)
        lengths = op.GatherV2(positions(op, x.shape[time] + 1), seq_lengths, 0)  # which checks them
        steps, ends = (
            along(positions(op, x.shape[time]), time, x.rank),
            along(lengths, batch, x.rank),
        )
        index = op.SelectV2(steps < ends, ends - 1 - steps, steps)
        return op.GatherElements(x, index.broadcast_to(*x.shape), dim=time)


@operator
class Roll(Operator):
    """Shifts `x` round along `dims`; as if it were flat when there are none."""

    x = Input()
    shifts = Attr(list[int])
    axes = Attr(list[int], default=[], name="dims")
    y = Output(like=x)

    def infer(self) -> Dims:
        return self.x.shape

    def expand(self, op: Builder, x: Term) -> Term:
        y, axes = (x, self.axes) if self.axes else (x.reshape(x.size), [0])
        for shift, axis in np.broadcast(self.shifts, axes):
            before = (slice(None),) * axis_of(axis, y.rank)
            size = y.shape[axis]
            cut = dims.minimum(-int(shift) % dims.maximum(size, 1), size)
            y = op.concat([y[*before, cut:], y[*before, :cut]], int(axis))
        return y.reshape(*x.shape)


class _Blocks(Operator):
    keeps_format = True

    x = Input()
    block_size = Attr(int)
    y = Output(like=x)

    @property
    def data_axes(self) -> tuple[int, ...]:
        """The positions in `x` and `y` of batch, channel, height and width."""
        return image_axes(self, 4)

    def _sizes(self) -> Dims:
        """Batch, channels, height and width."""
        self.at_most(1, self.block_size, "block_size must be positive")
        return picked(self.shape_at_rank(self.x, 4), self.data_axes)


@operator
class DepthToSpace(_Blocks):
    """Spreads channels over square blocks. The block varies slowest in DCR, and fastest in CRD."""

    mode = Attr(str, default="DCR", choices=("DCR", "CRD"))
    data_format = Attr(str, default="NHWC")

    def infer(self) -> Dims:
        (batch, channels, height, width), side = self._sizes(), self.block_size
        self.same(channels % side**2, 0, "the square of block_size must divide the channels")
        return placed((batch, channels // side**2, height * side, width * side), self.data_axes)

    def reference(self, x: Array) -> Array:
        axes, side = self.data_axes, self.block_size
        x = x.transpose(axes)
        n, c, h, w = len(x), x.shape[1] // side**2, *x.shape[2:]
        if self.mode == "DCR":
            blocks = x.reshape(n, side, side, c, h, w).transpose(0, 3, 4, 1, 5, 2)
        else:
            blocks = x.reshape(n, c, side, side, h, w).transpose(0, 1, 4, 2, 5, 3)
        return restored(blocks.reshape(n, c, h * side, w * side), axes)


@operator
class SpaceToDepth(_Blocks):
    """Gathers square blocks into channels: the inverse of `DepthToSpace` in the mode DCR."""

    data_format = Attr(str, default="NHWC")

    def infer(self) -> Dims:
        (batch, channels, height, width), side = self._sizes(), self.block_size
        for size in (height, width):
            self.same(size % side, 0, "block_size must divide the height and the width")
        shape = batch, channels * side**2, height // side, width // side
        return placed(shape, self.data_axes)

    def reference(self, x: Array) -> Array:
        axes, side = self.data_axes, self.block_size
        x = x.transpose(axes)
        n, c, h, w = *x.shape[:2], x.shape[2] // side, x.shape[3] // side
        blocks = x.reshape(n, c, h, side, w, side).transpose(0, 3, 5, 1, 2, 4)
        return restored(blocks.reshape(n, c * side**2, h, w), axes)


class _Triangles(Operator):
    x = Input(NUMBERS | BOOLS)
    diagonal = Attr(int, default=0)
    y = Output(like=x)

    def infer(self) -> Dims:
        self.at_most(2, self.x.rank, "it needs matrices")
        return self.x.shape

    def diagonals(self, op: Builder) -> Term:
        """The number of the diagonal on which each element lies."""
        rows, columns = (positions(op, size) for size in self.x.shape[-2:])
        return columns - rows[:, None]


@operator
class Tril(_Triangles):
    """Each matrix of `x`, with zeros above the given diagonal."""

    def expand(self, op: Builder, x: Term) -> Term:
        return op.SelectV2(self.diagonals(op) <= self.diagonal, x, 0)


@operator
class Triu(_Triangles):
    """Each matrix of `x`, with zeros below the given diagonal."""

    def expand(self, op: Builder, x: Term) -> Term:
        return op.SelectV2(self.diagonals(op) >= self.diagonal, x, 0)


def _view_index(op: Builder, sizes: Sequence[Dim], strides: Term, offset: Term) -> Term:
    """The flat index of each element of a strided view."""
    index, strides = offset.reshape().astype(np.int64), strides.reshape(len(sizes)).astype(np.int64)
    for axis, size in enumerate(sizes):
        index = index + along(positions(op, size), axis, len(sizes)) * strides[axis]
    return index


@operator
class AsStrided(Operator):
    """The view of the flat elements of `x` that has this size, stride and offset."""

    x = Input()
    size = Input(INTEGERS)
    stride = Input(INTEGERS)
    storage_offset = Input(INTEGERS)
    y = Output(like=x)

    def infer(self) -> Dims:
        return self.non_negative(self.sizes_or_fresh("size"))

    def expand(self, op: Builder, x: Term, stride: Term, storage_offset: Term) -> Term:
        index = _view_index(op, self.sizes("size"), stride, storage_offset)
        return op.GatherV2(x.reshape(x.size), index, 0)


@operator
class ViewCopy(Operator):
    """`dst`, after a strided view of `src` is copied to a strided view of it."""

    dst = Input()
    dst_size = Input(INTEGERS)
    dst_stride = Input(INTEGERS)
    dst_storage_offset = Input(INTEGERS)
    src = Input(like=dst)
    src_size = Input(INTEGERS)
    src_stride = Input(INTEGERS)
    src_storage_offset = Input(INTEGERS)
    updated = Output(updates=dst)

    def infer(self) -> Dims:
        return self.dst.shape

    def expand(
        self,
        op: Builder,
        dst: Term,
        dst_stride: Term,
        dst_storage_offset: Term,
        src: Term,
        src_size: Term,
        src_stride: Term,
        src_storage_offset: Term,
    ) -> Term:
        index = _view_index(op, self.sizes("dst_size"), dst_stride, dst_storage_offset)
        values = op.AsStrided(src, src_size, src_stride, src_storage_offset).broadcast_to(
            *index.shape
        )
        index = op.SelectV2(
            index < 0, dst.size, index
        )  # out of range, and not counted from the end
        flat = (each.reshape(each.size) for each in (dst, index, values))
        return op.ScatterElements(*flat).reshape(*dst.shape)


_PLAIN_FORMATS = {"NCHW", "NHWC", "HWCN", "CHWN", "NCDHW", "NDHWC", "DHWCN", "DHWNC"}


@operator
class TransData(Operator):
    """`src` in another format. Only those that permute the axes run; the blocked ones do not."""

    src = Input()
    src_format = Attr(str)
    dst_format = Attr(str)
    src_subformat = Attr(int, default=0)
    dst_subformat = Attr(int, default=0)
    groups = Attr(int, default=1)
    dst = Output(like=src)

    def refusal(self) -> str | None:
        formats = self.src_format, self.dst_format
        plain = _PLAIN_FORMATS.issuperset(formats) and len(formats[0]) == len(formats[1])
        if plain or formats[0] == formats[1]:
            return None
        return f"only the device converts {formats[0]} to {formats[1]}"

    def _permutation(self, rank: int) -> Sequence[int]:
        if self.src_format == self.dst_format:
            return range(rank)
        return [*map(self.src_format.index, self.dst_format)]

    def infer(self) -> Dims | None:
        return None if self.refusal() else picked(self.src.shape, self._permutation(self.src.rank))

    def expand(self, op: Builder, src: Term) -> Term:
        return src.transpose(*self._permutation(src.rank))
