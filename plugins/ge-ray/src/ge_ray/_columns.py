"""Between Arrow's columns and rows of arrays.

Rows of one shape are one array, whose axis 0 counts them. Other rows are a list of arrays.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ray.data.extensions import ArrowTensorArray

from ge.graph import Array, dims, dtype_name, is_float
from ge.hooks import TensorInfo
from ge_ray._batching import BadRow


def rows_of(column: pa.ChunkedArray, info: TensorInfo) -> Any:
    """The rows as the input `info` takes them. Raises `BadRow`."""
    try:
        return _fitted(_stacked(column), info)
    except ValueError:  # they differ in shape, or one of them is bad
        rows = []
    for row in range(len(column)):
        try:
            rows.append(_fitted(_stacked(column.slice(row, 1)), info)[0, ...])
        except ValueError as error:
            raise BadRow(row, [info.name], str(error)) from None
    return rows


def as_tensors(rows: Sequence[Array]) -> pa.Array:
    """In Ray's tensor type, which comes back as NumPy arrays."""
    if np.ndim(rows[0]) == 0 or rows[0].dtype.kind == "O":
        return as_lists(rows)
    if isinstance(rows, np.ndarray):
        return ArrowTensorArray.from_numpy(_widened(rows))
    return ArrowTensorArray.from_numpy([*map(_widened, rows)])


def as_lists(rows: Array | Sequence[Array]) -> pa.Array:
    """As nested lists, which any reader of Parquet understands."""
    if not isinstance(rows, np.ndarray):
        return pa.concat_arrays([as_lists(np.asarray(row)[None]) for row in rows])
    column = pa.array(_widened(rows).reshape(-1))
    for axis in range(rows.ndim - 1, 0, -1):
        offsets = np.arange(math.prod(rows.shape[:axis]) + 1) * rows.shape[axis]
        column = pa.LargeListArray.from_arrays(offsets, column)
    return column


def _widened(array: Array) -> Array:
    """Arrow lacks bfloat16 and the other types that NumPy gets from ml_dtypes."""
    if array.dtype.type.__module__ == "numpy":
        return array
    return array.astype(np.float32 if is_float(array.dtype) else np.int8)


def _stacked(column: pa.ChunkedArray) -> Array:
    chunks = [_array_of(chunk) for chunk in column.chunks if len(chunk)]
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def _array_of(values: pa.Array) -> Array:
    """Raises `ValueError` unless the values are present and all have one shape."""
    if values.null_count:
        raise ValueError("a value is missing (null)")
    if isinstance(values, pa.FixedShapeTensorArray):
        return values.to_numpy_ndarray()
    if isinstance(values, pa.ExtensionArray):  # Ray's tensors, of one shape or of many
        array = values.to_numpy(zero_copy_only=False)
        return np.stack([*array]) if array.dtype.kind == "O" and array.ndim == 1 else array
    if not isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return values.to_numpy(zero_copy_only=False)
    lengths = pc.unique(pc.list_value_length(values)).to_pylist()
    if len(lengths) > 1:
        raise ValueError(f"its inner lists differ in length: {lengths[0]} and {lengths[1]}")
    inner = _array_of(values.flatten())
    return inner.reshape(len(values), *(lengths or [0]), *inner.shape[1:])


def _fitted(rows: Array, info: TensorInfo) -> Array:
    """Raises `ValueError` if the shape is wrong, or if the type cannot hold the values."""
    if info.shape != (-2,):
        wanted, found = info.shape[1:], rows.shape[1:]
        if len(found) <= 1 and -1 not in wanted and math.prod(found) == math.prod(wanted):
            rows = rows.reshape(len(rows), *wanted)  # tables often hold a tensor flat
        elif len(found) != len(wanted) or any(
            size not in (-1, other) for size, other in zip(wanted, found, strict=True)
        ):
            raise ValueError(f"it has shape {dims.show(found)}, but the model takes {list(wanted)}")
    if rows.dtype == info.dtype or not rows.size:
        return rows.astype(info.dtype, copy=False)
    if rows.dtype.kind not in "biuf" or info.dtype.kind == "O":
        found_type = type(rows.flat[0]).__name__
        raise ValueError(f"it holds {found_type}, but the model takes {dtype_name(info.dtype)}")
    with np.errstate(all="ignore"):
        converted = rows.astype(info.dtype)
    kept = np.isinf(converted) == np.isinf(rows) if is_float(info.dtype) else converted == rows
    if not kept.all():
        raise ValueError(f"{rows[~kept][0]} does not fit the model's {dtype_name(info.dtype)}")
    return converted
