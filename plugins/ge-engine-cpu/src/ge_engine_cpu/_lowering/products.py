"""Matrix products, and the packing of any product's weights."""

from typing import Any

from ge.graph import Dims, DType, Value, dims, is_float
from ge.hooks import WeightLayout
from ge.ops.families import GEMM, MatrixProducts
from ge_engine_cpu._codegen.narrow_floats import BF16, in_registers
from ge_engine_cpu._codegen.values import F32, Val
from ge_engine_cpu._kernels.fold import Fold
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.tiles import Tile, group_of
from ge_engine_cpu._lowering.context import Lowering, Unsupported, is_fixed, rearranged
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import Load, apply, cast
from ge_engine_cpu._tensors.views import View


def operand_type(lowering: Lowering, weights: View, contiguous_depth: Any) -> DType:
    """What a product's left operand must be. bfloat16 goes in pairs along the depth."""
    if in_registers(weights.dtype) != F32:
        raise Unsupported
    paired = (
        isinstance(contiguous_depth, int) and contiguous_depth % 2 == 0 and contiguous_depth >= 8
    )
    return BF16 if lowering.bfloat16 and paired and is_fixed(weights) else F32


def product(lowering: Lowering, a: View, b: View, out: View, batch_rank: int) -> View:
    """out[batch, rows, n] from a[batch, rows, depth] and b[batch, depth, n]; n is one axis."""
    tile, rows_end = Tile.choose(lowering.target, b.shape[-1]), out.rank - 1
    # Walk the depth as `a` lies in memory.
    depth = [axis - rows_end for axis in a.order if axis >= rows_end]
    a = a.permuted([*range(rows_end), *(rows_end + axis for axis in depth)])
    b = b.permuted([*range(batch_rank), *(batch_rank + axis for axis in depth), -1])
    own_batch = b
    for axis in range(batch_rank):
        if b.strides[axis] == 0:
            own_batch = own_batch.sliced(axis, 0, 1)
    packed = is_fixed(own_batch)
    if packed:
        own_batch = _panels(own_batch, batch_rank, tile, a.dtype)
    else:
        flat = (*own_batch.shape[:batch_rank], dims.product(b.shape[batch_rank:-1]), b.shape[-1])
        own_batch = lowering.reshaped(own_batch, flat)
        if len(depth) > 1:
            a = lowering.reshaped(a, (*a.shape[:rows_end], flat[-2]))
    b = own_batch.resized(out.shape[:batch_rank] + own_batch.shape[batch_rank:])
    return lowering.add(Product(out=out, a=a, b=b, packed=packed, tile=tile, batch_rank=batch_rank))


def _panels(b: View, batch_rank: int, tile: Tile, dtype: DType) -> View:
    """[batch, panel, depth, column], with the depth's groups side by side."""
    shape: Any = b.shape
    batch, columns, group = shape[:batch_rank], shape[-1], group_of(dtype)
    count: Any = dims.product(batch)
    depth: Any = dims.product(shape[batch_rank:-1])
    panels = -(-columns // tile.width)
    layout = (
        WeightLayout()
        .reshape(count, depth, columns)
        .pad(count, depth, panels * tile.width)
        .reshape(count, depth // group, group, panels, tile.width)
        .transpose(0, 3, 1, 4, 2)
    )
    stored = dtype if is_float(dtype) else b.dtype
    return View.over(rearranged(b, layout, stored), (*batch, panels, depth, tile.width))


def matmul(lowering: Lowering, a: View, b: View, batch: Dims) -> View:
    """[*batch, m, n] in registers' precision, from matrices whose leading axes broadcast."""
    (rows, depth), columns, dtype = a.shape[-2:], b.shape[-1], in_registers(a.dtype)
    out = View.temporary(dtype, (*batch, rows, columns))
    b = b.resized((*b.shape[:-2], depth, columns))
    if dtype != F32 or (columns == 1 and a.is_contiguous_along(-1)):  # no tile would help
        shape, rank = (*out.shape, depth), out.rank
        left = a.broadcast((*batch, rows, depth)).placed([*range(rank - 1), rank], shape)
        right = b.broadcast((*batch, depth, columns)).placed(
            [*range(rank - 2), rank, rank - 1], shape
        )
        return lowering.add(
            Fold(
                out=out,
                kind="sum",
                dtype=dtype,
                inner=(depth,),
                term=Load(left),
                weight=Load(right),
            )
        )
    wanted = operand_type(lowering, b, depth)
    if a.dtype != wanted or (wanted == BF16 and not a.is_contiguous_along(-1)):
        a = lowering.copy(a, dtype=wanted)
    a, b = a.broadcast((*batch, rows, depth)), b.broadcast((*batch, depth, columns))
    # Batch axes along which `b` is the same are just more rows.
    batch_rank = max((axis + 1 for axis in range(len(batch)) if b.strides[axis] != 0), default=0)
    return product(lowering, a, b.permuted([*range(batch_rank), -2, -1]), out, batch_rank)


def _operands(
    lowering: Lowering, op: Any, values: tuple[Value, Value], transposes: tuple[bool, bool]
) -> View:
    """The product of two values, as `np.matmul` shapes it."""
    if values[0].dtype != op.y.dtype:
        raise Unsupported
    a, b = (
        view.permuted([*range(view.rank - 2), -1, -2]) if flag and view.rank > 1 else view
        for view, flag in zip(map(lowering.view, values), transposes, strict=True)
    )
    kept = [axis for axis, view in ((-2, a), (-1, b)) if view.rank > 1]
    a = a if a.rank > 1 else a.broadcast((1, *a.shape))
    b = b if b.rank > 1 else b.placed([0], (*b.shape, 1))
    batch = op.broadcast([a.shape[:-2], b.shape[:-2]])
    return matmul(lowering, a, b, batch).permuted([*range(len(batch)), *kept])


@lowers(MatrixProducts)
def _matrix_product(lowering: Lowering, op: MatrixProducts) -> View:
    shape, y = op.y.shape, _operands(lowering, op, (op.left, op.right), op.transposes)
    total: Any = Load(y.resized(shape))
    if op.addend is not None:
        total = apply(Val.__add__, total, cast(lowering.formula(op.addend, shape), y.dtype))
    return lowering.compute(total, op.y.dtype, shape)


@lowers(GEMM)
def _gemm(lowering: Lowering, op: GEMM) -> View:
    shape = op.y.shape
    y = _operands(lowering, op, (op.a, op.b), (op.transpose_a, op.transpose_b))
    alpha, beta = (
        lowering.scalar(v).with_views(lambda w: w.broadcast(shape)) for v in (op.alpha, op.beta)
    )
    terms = alpha, Load(y.broadcast(shape)), beta, lowering.formula(op.c, shape)
    return lowering.compute(apply(lambda p, y, q, c: p * y + q * c, *terms), op.y.dtype, shape)
