"""Between NumPy's dtypes, which the IR keeps, and `DataType`, which the published API shows."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

from ge.graph._enums import DataType

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_NATIVE: dict[DataType, Any] = {
    DataType.DT_FLOAT: np.float32,
    DataType.DT_FLOAT16: np.float16,
    DataType.DT_DOUBLE: np.float64,
    DataType.DT_INT8: np.int8,
    DataType.DT_INT16: np.int16,
    DataType.DT_INT32: np.int32,
    DataType.DT_INT64: np.int64,
    DataType.DT_UINT8: np.uint8,
    DataType.DT_UINT16: np.uint16,
    DataType.DT_UINT32: np.uint32,
    DataType.DT_UINT64: np.uint64,
    DataType.DT_BOOL: np.bool_,
    DataType.DT_STRING: object,
    DataType.DT_COMPLEX64: np.complex64,
    DataType.DT_COMPLEX128: np.complex128,
    DataType.DT_BF16: ml_dtypes.bfloat16,
    DataType.DT_INT4: ml_dtypes.int4,
    DataType.DT_INT2: ml_dtypes.int2,
    DataType.DT_UINT2: ml_dtypes.uint2,
    DataType.DT_FLOAT8_E5M2: ml_dtypes.float8_e5m2,
    DataType.DT_FLOAT8_E4M3FN: ml_dtypes.float8_e4m3fn,
    DataType.DT_FLOAT8_E8M0: ml_dtypes.float8_e8m0fnu,
    DataType.DT_FLOAT6_E3M2: ml_dtypes.float6_e3m2fn,
    DataType.DT_FLOAT6_E2M3: ml_dtypes.float6_e2m3fn,
    DataType.DT_FLOAT4_E2M1: ml_dtypes.float4_e2m1fn,
}
# A type that NumPy lacks is an opaque record under its own name: it round-trips, but not computes.
_TO_NUMPY = {kind: np.dtype(_NATIVE.get(kind, [(kind.name, "u1")])) for kind in DataType}
_FROM_NUMPY = {dtype: kind for kind, dtype in _TO_NUMPY.items()}


def to_dtype(data_type: int) -> DType:
    """The NumPy dtype of a `DataType` or its number."""
    return _TO_NUMPY[DataType(data_type)]


def to_data_type(dtype: npt.DTypeLike) -> DataType:
    """The `DataType` of a NumPy dtype; `DT_UNDEFINED` for the few that GE has no name for."""
    return _FROM_NUMPY.get(np.dtype(dtype), DataType.DT_UNDEFINED)


def dtype_name(dtype: DType) -> str:
    """The name that messages and files use. `dtype_named` is its inverse."""
    return dtype.names[0] if dtype.names else "string" if dtype.kind == "O" else dtype.name


def dtype_named(name: str) -> DType:
    if name.startswith("DT_"):
        return to_dtype(DataType[name])
    return np.dtype(object if name == "string" else name)


def is_float(dtype: DType) -> bool:
    """True for every real floating-point type, the narrow ones included."""
    return dtype.kind == "f" or dtype.type.__name__.startswith(("bfloat", "float"))


def is_integer(dtype: DType) -> bool:
    """True for every integer type, the narrow ones included; false for bool."""
    return dtype.kind in "iu" or dtype.type.__name__.startswith(("int", "uint"))
