"""Matrix products."""

import numpy as np

from ge.graph import Array, Dims, Value, dims
from ge.ops import (
    NUMBERS,
    REALS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    operator,
)
from ge.ops._library._accumulation import Accumulating


def product_shape(op: Operator, left: Dims, right: Dims, transposes: tuple[bool, bool]) -> Dims:
    """The shape that `np.matmul` gives. Transposing a vector changes nothing."""
    if not left or not right:
        raise ValueError("a matrix product takes no scalars")
    *rows, inner = left[-2:][:: -1 if transposes[0] else 1]
    depth, *columns = right[-2:][:: -1 if transposes[1] else 1]
    op.same(inner, depth, "the inner sizes of the product differ")
    return (*op.broadcast([left[:-2], right[:-2]]), *rows, *columns)


def product(left: Array, right: Array, transposes: tuple[bool, bool]) -> Array:
    left, right = (
        side.swapaxes(-1, -2) if flag and side.ndim > 1 else side
        for side, flag in zip((left, right), transposes, strict=True)
    )
    return left @ right


class MatrixProducts(Accumulating):
    """The family `left @ right + addend`, as `np.matmul` has it. int8 accumulates as int32."""

    x1 = Input(NUMBERS)
    x2 = Input(like=x1)
    y = Output(like=x1)

    @property
    def left(self) -> Value:
        """The left operand."""
        return self.x1

    @property
    def right(self) -> Value:
        """The right operand."""
        return self.x2

    @property
    def addend(self) -> Value | None:
        """The bias, which broadcasts to the output."""
        return getattr(self, "bias", None)

    @property
    def transposes(self) -> tuple[bool, bool]:
        """Whether the last two axes of `left`, and of `right`, are swapped first."""
        raise NotImplementedError

    def infer(self) -> Dims:
        shape = product_shape(self, self.x1.shape, self.x2.shape, self.transposes)
        if self.addend is not None:
            self.stretches(self.addend.shape, shape, "the bias does not fit the product")
        return shape

    def reference(self, x1: Array, x2: Array, bias: Array | None) -> Array:
        y = product(self.accumulable(x1), self.accumulable(x2), self.transposes)
        return y if bias is None else y + bias


@operator
class MatMul(MatrixProducts):
    """`x1 @ x2 + bias`."""

    bias = OptionalInput(NUMBERS)
    transpose_x1 = Attr(bool, default=False)
    transpose_x2 = Attr(bool, default=False)

    @property
    def transposes(self) -> tuple[bool, bool]:
        return bool(self.transpose_x1), bool(self.transpose_x2)


@operator
class MatMulV2(MatMul):
    """`x1 @ x2 + bias`."""

    offset_w = OptionalInput()
    offset_x = Attr(int, default=0)


@operator
class MatMulV3(MatMulV2):
    """`x1 @ x2 + bias`."""


@operator
class BatchMatMul(MatrixProducts):
    """`x1 @ x2`, with the leading axes broadcast."""

    adj_x1 = Attr(bool, default=False)
    adj_x2 = Attr(bool, default=False)

    @property
    def transposes(self) -> tuple[bool, bool]:
        return bool(self.adj_x1), bool(self.adj_x2)


@operator
class BatchMatMulV2(BatchMatMul):
    """`x1 @ x2 + bias`, with the leading axes broadcast."""

    bias = OptionalInput(NUMBERS)
    offset_w = OptionalInput()
    offset_x = Attr(int, default=0)


@operator
class GEMM(Operator):
    """`alpha * a @ b + beta * c`. The leading axes broadcast, and so does `c`."""

    widens = True

    a = Input(NUMBERS)
    b = Input(like=a)
    c = Input(like=a)
    alpha = Input(like=a)
    beta = Input(like=a)
    transpose_a = Attr(bool, default=False)
    transpose_b = Attr(bool, default=False)
    y = Output(like=a)

    def infer(self) -> Dims:
        self.scalar(self.alpha, self.beta)
        shape = product_shape(
            self, self.a.shape, self.b.shape, (self.transpose_a, self.transpose_b)
        )
        return self.broadcast([shape, self.c.shape])

    def reference(self, a: Array, b: Array, c: Array, alpha: Array, beta: Array) -> Array:
        y = product(a, b, (self.transpose_a, self.transpose_b))
        return alpha.reshape(()) * y + beta.reshape(()) * c


@operator
class FullyConnection(Accumulating):
    """`x`, flattened from `axis`, times `w` [num_output, K] (or its transpose), plus `b`."""

    widens = False  # the product does, and its weights stay narrow

    x = Input(REALS)
    w = Input(like=x)
    b = OptionalInput(REALS)
    offset_w = OptionalInput()
    num_output = Attr(int)
    transpose = Attr(bool, default=False)
    axis = Attr(int, default=1)
    offset_x = Attr(int, default=0)
    y = Output(like=x)

    def infer(self) -> Dims:
        shape, axis = self.x.shape, axis_of(self.axis, self.x.rank)
        weights = dims.product(shape[axis:]) * self.num_output
        self.same(dims.product(self.w.shape), weights, "w must have num_output * K elements")
        if self.b is not None:
            self.same(
                dims.product(self.b.shape), self.num_output, "b must have num_output elements"
            )
        return (*shape[:axis], self.num_output)

    def expand(self, op: Builder, x: Term, w: Term, b: Term | None) -> Term:
        rows, depth = x.shape[: self.axis], dims.product(x.shape[self.axis :])
        w = w.reshape(*(self.num_output, depth)[:: -1 if self.transpose else 1])
        if x.dtype == np.int8:
            x, w = x.astype(np.int32), w.astype(np.int32)
        bias = None if b is None else b.reshape(self.num_output)
        return op.BatchMatMulV2(x.reshape(*rows, depth), w, bias, adj_x2=not self.transpose)
