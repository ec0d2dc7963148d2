"""Attributes and tensors as Python and NumPy values."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ge.graph import Array, DType, dtype_named, limits

# For each of TensorFlow's type numbers: its name, and the field that lists its elements.
_TYPES = {
    1: ("float32", "float_val"),
    2: ("float64", "double_val"),
    3: ("int32", "int_val"),
    4: ("uint8", "int_val"),
    5: ("int16", "int_val"),
    6: ("int8", "int_val"),
    8: ("complex64", "scomplex_val"),
    9: ("int64", "int64_val"),
    10: ("bool", "bool_val"),
    14: ("bfloat16", "half_val"),
    17: ("uint16", "int_val"),
    18: ("complex128", "dcomplex_val"),
    19: ("float16", "half_val"),
    22: ("uint32", "uint32_val"),
    23: ("uint64", "uint64_val"),
}
_OTHER_TYPES = {7: "string", 11: "qint8", 12: "quint8", 13: "qint32", 20: "resource", 21: "variant"}

MAX_BYTES = 2**31 - 1
"""Protobuf's limit on a message, and so on a file and on any constant that it spells out."""


class Attributes(Mapping[str, Any]):
    """A node's attributes, each decoded when it is read. `functions` finds one by its name."""

    def __init__(self, protos: Mapping[str, Any], functions: Callable[[str], Any]) -> None:
        self._protos = protos
        self._decoders: dict[str, Callable[[Any], Any]] = {
            **_DECODERS,
            "func": lambda reference: functions(reference.name),
        }

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        proto = self._protos[name]
        kind = proto.WhichOneof("value")
        if kind == "list":
            fields = proto.list.ListFields()
            return [self._decoders[field.name](item) for field, items in fields for item in items]
        if kind == "placeholder":
            raise NotImplementedError(f"its attribute {name!r} is left to its function's caller")
        return [] if kind is None else self._decoders[kind](getattr(proto, kind))

    def __contains__(self, name: object) -> bool:
        return name in self._protos

    def __iter__(self) -> Iterator[str]:
        return iter(self._protos)

    def __len__(self) -> int:
        return len(self._protos)


def _dtype(number: int) -> DType:
    if number not in _TYPES:
        name = _OTHER_TYPES.get(number, f"number {number}")
        raise NotImplementedError(f"it has the element type {name}")
    return dtype_named(_TYPES[number][0])


def _shape(proto: Any) -> tuple[int, ...] | None:
    return None if proto.unknown_rank else tuple(dim.size for dim in proto.dim)


def _tensor(proto: Any) -> Array:
    dtype, shape = _dtype(proto.dtype), _shape(proto.tensor_shape) or ()
    limits.check_tensor(dtype, shape, "its tensor")
    count = math.prod(shape)
    limits.check_count(count * dtype.itemsize, MAX_BYTES, "its tensor", "bytes")
    if content := proto.tensor_content:
        if len(content) != count * dtype.itemsize:
            raise ValueError(f"its tensor {dtype}{list(shape)} has {len(content)} bytes")
        elements = np.frombuffer(content, np.uint8 if dtype.kind == "b" else dtype)
        return elements.astype(dtype, copy=False).reshape(shape)
    listed = _listed_elements(proto, dtype)
    if len(listed) > count:
        raise ValueError(f"its tensor {dtype}{list(shape)} has {len(listed)} elements")
    # A short list repeats its last entry, and an empty one means zeros.
    elements = np.full(count, listed[-1] if len(listed) else 0, dtype)
    elements[: len(listed)] = listed
    return elements.reshape(shape)


def _listed_elements(proto: Any, dtype: DType) -> Array:
    field = _TYPES[proto.dtype][1]
    numbers = np.array(getattr(proto, field), np.uint64 if field == "uint64_val" else None)
    if field == "half_val":  # bit patterns
        return numbers.astype(np.uint16).view(dtype)
    if dtype.kind == "c":  # pairs
        return numbers.astype(np.float64).view(np.complex128)
    return numbers.astype(dtype)


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "s": lambda text: text.decode(errors="replace"),
    "i": int,
    "f": float,
    "b": bool,
    "type": _dtype,
    "shape": _shape,
    "tensor": _tensor,
}
