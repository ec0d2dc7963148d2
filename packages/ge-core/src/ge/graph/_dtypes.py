"""Between NumPy's dtypes, which the IR keeps, and `DataType`, which the published API shows."""

import functools
import sys
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ge.graph._enums import DataType

Array: TypeAlias = npt.NDArray[Any]
"""A NumPy array of any element type."""
DType: TypeAlias = np.dtype[Any]
"""Any NumPy dtype."""

_NAMES = {
    DataType.DT_FLOAT: "float32",
    DataType.DT_FLOAT16: "float16",
    DataType.DT_DOUBLE: "float64",
    DataType.DT_INT8: "int8",
    DataType.DT_INT16: "int16",
    DataType.DT_INT32: "int32",
    DataType.DT_INT64: "int64",
    DataType.DT_UINT8: "uint8",
    DataType.DT_UINT16: "uint16",
    DataType.DT_UINT32: "uint32",
    DataType.DT_UINT64: "uint64",
    DataType.DT_BOOL: "bool",
    DataType.DT_STRING: "string",
    DataType.DT_COMPLEX64: "complex64",
    DataType.DT_COMPLEX128: "complex128",
    DataType.DT_BF16: "bfloat16",
    DataType.DT_INT4: "int4",
    DataType.DT_INT2: "int2",
    DataType.DT_UINT2: "uint2",
    DataType.DT_FLOAT8_E5M2: "float8_e5m2",
    DataType.DT_FLOAT8_E4M3FN: "float8_e4m3fn",
    DataType.DT_FLOAT8_E8M0: "float8_e8m0fnu",
    DataType.DT_FLOAT6_E3M2: "float6_e3m2fn",
    DataType.DT_FLOAT6_E2M3: "float6_e2m3fn",
    DataType.DT_FLOAT4_E2M1: "float4_e2m1fn",
}
_KINDS = {_NAMES.get(kind, kind.name): kind for kind in DataType}


@functools.cache
def to_dtype(data_type: int) -> DType:
    """The NumPy dtype of a `DataType` or its number."""
    kind = DataType(data_type)
    # A type that NumPy lacks is an opaque record under its own name: it can be kept, not computed.
    return dtype_named(_NAMES[kind]) if kind in _NAMES else np.dtype([(kind.name, "u1")])


def to_data_type(dtype: npt.DTypeLike) -> DataType:
    """The `DataType` of a NumPy dtype; `DT_UNDEFINED` for the few that GE has no name for."""
    return _kind_of(np.dtype(dtype))


@functools.cache
def _kind_of(dtype: DType) -> DataType:
    kind = _KINDS.get(dtype_name(dtype), DataType.DT_UNDEFINED)
    return kind if to_dtype(kind) == dtype else DataType.DT_UNDEFINED


def dtype_name(dtype: DType) -> str:
    """The name that messages and files use. `dtype_named` is its inverse."""
    return dtype.names[0] if dtype.names else "string" if dtype.kind == "O" else dtype.name


def dtype_named(name: str) -> DType:
    """The dtype that `dtype_name` calls `name`, or that of a `DataType`'s name.

    Raises `TypeError` for an unknown name, or `KeyError` if it starts with `DT_`.
    """
    if name.startswith("DT_"):
        return to_dtype(DataType[name])
    if name == "string":
        return np.dtype(object)
    if name not in np.sctypeDict:
        # It takes half a second to teach NumPy the narrow types, and most models have none.
        import ml_dtypes  # noqa: F401
    return np.dtype(name)


def is_float(dtype: DType) -> bool:
    """True for every real floating-point type, the narrow ones included."""
    return dtype.kind == "f" or dtype.type.__name__.startswith(("bfloat", "float"))


def is_integer(dtype: DType) -> bool:
    """True for every integer type, the narrow ones included; false for bool."""
    return dtype.kind in "iu" or dtype.type.__name__.startswith(("int", "uint"))


def limits_of(dtype: DType) -> Any:
    """NumPy's `finfo` or `iinfo`, for the narrow types too."""
    home = sys.modules[dtype.type.__module__]  # NumPy or ml_dtypes
    return (home.iinfo if is_integer(dtype) else home.finfo)(dtype)
