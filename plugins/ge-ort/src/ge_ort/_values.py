"""`OrtValue`, and ONNX's names and numbers for element types."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ge.error import GeWarning
from ge.graph import Array, DType, dtype_named
from ge_ort.capi.onnxruntime_pybind11_state import InvalidArgument

# `TensorProto.DataType`, which is listed here because importing onnx is slow.
_TYPE_NAMES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    8: "object",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
    14: "complex64",
    15: "complex128",
    16: "bfloat16",
    17: "float8_e4m3fn",
    18: "float8_e4m3fnuz",
    19: "float8_e5m2",
    20: "float8_e5m2fnuz",
}
_ONNX_NAMES = {"float32": "float", "float64": "double", "object": "string"}


def type_name(dtype: DType) -> str:
    return f"tensor({_ONNX_NAMES.get(dtype.name, dtype.name).replace('_', '')})"


def as_dtype(element_type: Any) -> DType:
    """From a NumPy type, or from ONNX's number for one."""
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if element_type not in _TYPE_NAMES:
        raise InvalidArgument(f"ONNX's element type {element_type} is not supported in an OrtValue")
    return dtype_named(_TYPE_NAMES[element_type])


def warn_of_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        problem = f"ge_ort has no {device_type} device, so the value stays on the CPU"
        warnings.warn(problem, GeWarning, stacklevel=3)


class OrtValue:
    """A tensor in the CPU's memory, a list of them, or None for an optional without a value."""

    def __init__(self, data: Any) -> None:
        self._data = data

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> Self:
        """A value that shares the array's memory."""
        warn_of_device(device_type)
        return cls(np.asarray(numpy_obj))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, onnx_element_type: int) -> Self:
        """A value that reads the array's bytes as another type of the same width."""
        return cls(data.view(as_dtype(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        """A new value of zeros. `element_type` is a NumPy type, or ONNX's number for one."""
        warn_of_device(device_type)
        return cls(np.zeros(shape, as_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any) -> Self:
        """A value that shares the memory of any object with `__dlpack__`."""
        return cls(np.from_dlpack(data))

    def numpy(self) -> Array:
        """The tensor, without a copy. Raises `InvalidArgument` if the value is no tensor."""
        if not self.is_tensor():
            raise InvalidArgument("this OrtValue holds no tensor")
        return self._data

    def update_inplace(self, data: "Array | OrtValue") -> None:
        """Copy in a tensor of the same type and size, or raise `InvalidArgument`."""
        own, new = self.numpy(), np.asarray(data)
        if (own.dtype, own.size) != (new.dtype, new.size):
            raise InvalidArgument(
                f"cannot update {own.dtype}{list(own.shape)} from {new.dtype}{list(new.shape)}"
            )
        own[...] = new.reshape(own.shape)

    def shape(self) -> list[int]:
        """The tensor's sizes."""
        return list(self.numpy().shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        if self.is_tensor_sequence() and self._data:
            return f"seq({type_name(self._data[0].dtype)})"
        return type_name(self.numpy().dtype)

    def element_type(self) -> int:
        """ONNX's number for the tensor's element type."""
        return next(n for n, name in _TYPE_NAMES.items() if self.numpy().dtype.name == name)

    def data_ptr(self) -> int:
        """The address of the tensor's first element."""
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        """The bytes of all its elements."""
        return self.numpy().nbytes

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def has_value(self) -> bool:
        """False for an empty optional."""
        return self._data is not None

    def is_tensor(self) -> bool:
        """Whether it is one dense tensor."""
        return isinstance(self._data, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        """Whether it is a list of tensors."""
        return isinstance(self._data, list)

    def is_sparse_tensor(self) -> bool:
        """Always False."""
        return False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **arguments: Any) -> Any:
        return self.numpy().__dlpack__(**arguments)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()


def unwrapped(value: Any) -> Any:
    return value._data if isinstance(value, OrtValue) else value
