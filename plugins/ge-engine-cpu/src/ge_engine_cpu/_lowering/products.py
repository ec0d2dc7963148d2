"""Matrix products, and the packing of any product's weights."""

from typing import Any

import numpy as np

from ge.graph import DType, Value, dims
from ge.hooks import WeightLayout
from ge.ops.families import GEMM, MatrixProducts
from ge_engine_cpu._codegen.dot_products import dot_product
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32, I8, I32, U8, Val
from ge_engine_cpu._kernels.fold import Fold
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.tiles import Tile, group_of
from ge_engine_cpu._lowering.blocked_weights import BlockedWeights
from ge_engine_cpu._lowering.context import Lowering, Unsupported, is_fixed, rearranged
from ge_engine_cpu._lowering.operands import Traits, operands
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._lowering.saturation import headroom
from ge_engine_cpu._tensors.formulas import Formula, Load, apply, cast
from ge_engine_cpu._tensors.views import View


def product(
    lowering: Lowering, a: View, b: View, out: View, batch_rank: int, zero: View | None = None
) -> View:
    """out[batch, rows, n] from a[batch, rows, depth] and b[batch, depth, n]; n is one axis.

    `zero` [batch, n] is subtracted from a constant `b`.
    """
    tile, rows_end = Tile.choose(lowering.target, b.shape[-1]), out.rank - 1
    # Walk the depth as `a` lies in memory.
    depth = [axis - rows_end for axis in a.order if axis >= rows_end]
    a = a.permuted([*range(rows_end), *(rows_end + axis for axis in depth)])
    b = b.permuted([*range(batch_rank), *(batch_rank + axis for axis in depth), -1])
    for axis in range(batch_rank):
        if b.strides[axis] == 0:
            b, zero = b.sliced(axis, 0, 1), zero and zero.sliced(axis, 0, 1)
    if out.dtype == np.float64 and b.shape[-1] != 1:
        raise Unsupported("it has no float64 products, and the host has BLAS")
    one_column = b.shape[-1] == 1 and a.dtype == out.dtype and a.is_contiguous_along(-1)
    if one_column or out.dtype not in (F32, I32):
        return _without_tiles(lowering, a, b, out, batch_rank, zero)
    if packed := is_fixed(b):
        b = panels(b, batch_rank, tile, a.dtype)
    else:
        flat = dims.product(b.shape[batch_rank:-1])
        a = lowering.reshaped(a, (*a.shape[:rows_end], flat))
        b = lowering.reshaped(b, (*b.shape[:batch_rank], flat, b.shape[-1]))
    room = None
    if a.dtype == U8 and not dot_product(lowering.target, U8):
        room = headroom(b, lowering.target)
        room = room and room.resized(out.shape[:batch_rank] + room.shape[batch_rank:])
        tile = tile.leaving(lowering.target, 3)  # for an element, its products, and ones
    b = b.resized(out.shape[:batch_rank] + b.shape[batch_rank:])
    zeros = zero and _zero_panels(zero, tile, a.dtype).resized((*b.shape[:-2], 1, tile.width))
    return lowering.add(
        Product(
            out=out,
            a=a,
            b=b,
            packed=packed,
            tile=tile,
            batch_rank=batch_rank,
            zeros=zeros,
            headroom=room,
        )
    )


def panels(b: View, batch_rank: int, tile: Tile, dtype: DType) -> View:
    """[batch, panel, depth, column], for a left operand of `dtype`. Groups lie side by side."""
    shape: Any = b.shape
    batch, columns, group = shape[:batch_rank], shape[-1], group_of(dtype)
    count: Any = dims.product(batch)
    depth: Any = dims.product(shape[batch_rank:-1])
    across = -(-columns // tile.width)
    layout = (
        WeightLayout()
        .reshape(count, depth, columns)
        .pad(count, depth, across * tile.width)
        .reshape(count, depth // group, group, across, tile.width)
        .transpose(0, 3, 1, 4, 2)
    )
    # Narrow weights are widened as they are loaded.
    is_narrow = b.dtype in (I8, U8) or (dtype == F32 and in_registers(b.dtype) == F32)
    stored = b.dtype if is_narrow else _weight_type(dtype)
    return View.over(rearranged(b, layout, stored), (*batch, across, depth, tile.width))


def _weight_type(left: DType) -> DType:
    """What a left operand of this type is multiplied with."""
    return I8 if left == U8 else left


def _zero_panels(zero: View, tile: Tile, left: DType) -> View:
    """Zero points [batch, n], laid out like one step of the panels."""
    batch_rank, group = zero.rank - 1, group_of(left)
    repeated = zero.with_axes(batch_rank, (group, 0), (zero.shape[-1], zero.strides[-1]))
    packed = panels(repeated, batch_rank, tile, left)
    return View.over(rearranged(packed, WeightLayout(), _weight_type(left)), packed.shape)


def centred(weights: View, zero: View | None, dtype: DType) -> Formula:
    """Weights of any width as `dtype`, less their zero points."""
    wide = cast(Load(weights), dtype)
    return apply(Val.__sub__, wide, cast(Load(zero), dtype)) if zero else wide


def _without_tiles(
    lowering: Lowering, a: View, b: View, out: View, batch_rank: int, zero: View | None
) -> View:
    """As a `Fold`, for one column or for a type that has no register tile."""
    column, inner = out.rank - 1, a.shape[out.rank - 1 :]
    shape = out.shape + inner
    depth = range(out.rank, len(shape))
    left = a.placed([*range(column), *depth], shape)
    right = (lowering.copy(b) if is_fixed(b) else b).placed(
        [*range(batch_rank), *depth, column], shape
    )
    weight = centred(right, zero and zero.placed([*range(batch_rank), column], shape), out.dtype)
    return lowering.add(
        Fold(out=out, kind="sum", dtype=out.dtype, inner=inner, term=Load(left), weight=weight)
    )


def _matmul(
    lowering: Lowering,
    op: MatrixProducts | GEMM,
    left: Value,
    right: Value,
    transposes: tuple[bool, bool],
) -> View:
    """As `np.matmul` shapes it, in the precision of registers."""
    if left.dtype != op.y.dtype:
        raise Unsupported("its kernel gives only the type of its inputs")
    blocked = BlockedWeights.of(right)
    if blocked and blocked.depth_axis == transposes[1] and not transposes[0]:
        return blocked.product(lowering, left)

    def arrange(b: View) -> View:
        return _matrix(b, transposes[1]) if b.rank > 1 else b.placed([0], (*b.shape, 1))

    given = operands(lowering, left, right, arrange, (max(right.rank - 2, 0),), Traits())
    a, b = _matrix(given.left, transposes[0]), given.weights
    depth, columns = b.shape[-2:]
    if a.dtype != given.dtype or (group_of(a.dtype) > 1 and not a.is_contiguous_along(-1)):
        a = lowering.copy(a, dtype=given.dtype)
    rows, batch = a.shape[-2] if a.rank > 1 else 1, op.broadcast([a.shape[:-2], b.shape[:-2]])
    a = a.resized((*a.shape[:-1], depth)).broadcast((*batch, rows, depth))
    stacked = b.broadcast((*batch, depth, columns))
    # Batch axes along which `b` is the same are just more rows.
    batch_rank = max((n + 1 for n in range(len(batch)) if stacked.strides[n] != 0), default=0)
    y = View.temporary(given.sum_type, (*batch, rows, columns))
    zero = given.weight_zero and given.weight_zero.broadcast((*batch, columns))
    zero = zero and zero.permuted([*range(batch_rank), -1])
    product(lowering, a, stacked.permuted([*range(batch_rank), -2, -1]), y, batch_rank, zero)
    if not given.is_plain or y.dtype != in_registers(left.dtype):
        axes = [*range(y.rank - b.rank, len(batch)), y.rank - 1]
        y = lowering.compute(given.result(y, axes), in_registers(left.dtype), y.shape)
    kept = [axis for axis, value in ((-2, left), (-1, right)) if value.rank > 1]
    return y.permuted([*range(len(batch)), *kept])


def _matrix(view: View, transposed: bool) -> View:
    return view.permuted([*range(view.rank - 2), -1, -2]) if transposed and view.rank > 1 else view


@lowers(MatrixProducts)
def _matrix_product(lowering: Lowering, op: MatrixProducts) -> View:
    shape, y = op.y.shape, _matmul(lowering, op, op.left, op.right, op.transposes)
    total: Formula = Load(y.resized(shape))
    if op.addend is not None:
        total = apply(Val.__add__, total, cast(lowering.formula(op.addend, shape), y.dtype))
    return lowering.compute(total, op.y.dtype, shape)


@lowers(GEMM)
def _gemm(lowering: Lowering, op: GEMM) -> View:
    shape, y = op.y.shape, _matmul(lowering, op, op.a, op.b, (op.transpose_a, op.transpose_b))
    alpha, beta = lowering.scalar(op.alpha, shape), lowering.scalar(op.beta, shape)
    terms = alpha, Load(y.broadcast(shape)), beta, lowering.formula(op.c, shape)
    return lowering.compute(apply(lambda p, y, q, c: p * y + q * c, *terms), op.y.dtype, shape)
