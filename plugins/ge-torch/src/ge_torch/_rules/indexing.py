"""Reading and writing at indices."""

from collections.abc import Sequence
from typing import Any

from ge.graph import Dim, Value, dims
from ge_torch._builder import AtenBuilder, Operand, Unsupported
from ge_torch._rules.table import lowers


@lowers("embedding")
def _embedding(b: AtenBuilder, table: Value, indices: Value, *for_gradients: Any) -> Value:
    return b.op("GatherV2", table, indices, b.integer(0))


@lowers("select.int")
def _select(b: AtenBuilder, x: Value, axis: int, index: Dim) -> Value:
    if dims.is_at_most(index, -1):
        index += x.shape[axis]
    either_end = not isinstance(index, int)
    return b.op("GatherV2", x, b.integer(index), b.integer(axis), negative_index_support=either_end)


@lowers("index_select")
def _index_select(b: AtenBuilder, x: Value, axis: int, indices: Value) -> Value:
    return b.op("GatherV2", x, b.reshape(indices, indices.shape or (1,)), b.integer(axis))


@lowers("gather")
def _gather(b: AtenBuilder, x: Value, axis: int, indices: Value) -> Value:
    if not x.rank:
        raise Unsupported("on a scalar")
    return b.op("GatherElements", x, _from_start(b, indices, x.shape[axis]), dim=axis)


def _from_start(b: AtenBuilder, indices: Value, size: Dim) -> Value:
    """`indices`, unchanged, but a negative one is an error.

    `GatherElements` and `ScatterElements` would count it from the end. `GatherV2` does not.
    """
    return b.op("GatherV2", b.positions(size), indices, b.integer(0))


@lowers("index.Tensor _unsafe_index.Tensor")
def _index(b: AtenBuilder, x: Value, indices: Sequence[Value | None]) -> Value:
    given, mask = _integer_indices(indices)
    return b.op("IndexByTensor", x, given, indices_mask=mask)


@lowers("index_put _unsafe_index_put")
def _index_put(
    b: AtenBuilder, x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool
) -> Value:
    values, (where, *others) = b.cast(values, b.result_dtype), indices
    if where is not None and where.dtype == bool and not (others or values.rank or accumulate):
        where = b.reshape(where, (*where.shape, *[1] * (x.rank - where.rank)))
        return b.select(where, values, x, b.result_dtype)
    given, mask = _integer_indices(indices)
    operands = x, values, b.integers(mask), b.integers([]), given
    return b.op("IndexPutV2", *operands, accumulate=accumulate)


def _integer_indices(indices: Sequence[Value | None]) -> tuple[list[Value], list[int]]:
    given = [index for index in indices if index is not None]
    if any(index.dtype.kind != "i" for index in given):
        raise Unsupported("with a mask")
    return given, [int(index is not None) for index in indices]


@lowers("scatter.src scatter.value")
def _scatter(
    b: AtenBuilder, x: Value, axis: int, indices: Value, updates: Operand, reduction: str = "none"
) -> Value:
    updates = b.cast(updates, b.result_dtype)
    updates = updates if updates.rank else b.broadcast(updates, indices.shape)
    if not x.rank:
        raise Unsupported("on a scalar")
    indices = _from_start(b, indices, x.shape[axis])
    return b.op("ScatterElements", x, indices, updates, axis=axis, reduction=reduction)


@lowers("scatter_add")
def _scatter_add(b: AtenBuilder, x: Value, axis: int, indices: Value, updates: Value) -> Value:
    return _scatter(b, x, axis, indices, updates, "add")
