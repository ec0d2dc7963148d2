"""Between ONNX's types and the IR's."""

from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper

from ge.graph import Dim, DType, OptionalType, SequenceType, TensorType, ValueType, dims

OUTPUT_AXES = "_onnx_output_axes"
"""A graph's attribute, in JSON: what the source model calls the axes of each output."""

SOURCE_OPSET = "_onnx_opset"
"""A graph's attribute: the source model's version of the default domain."""

_NAMELESS = ("", "*", "None", "-1")  # what exporters write for a size that has no name


def element_type(number: int) -> DType:
    try:
        return np.dtype(helper.tensor_dtype_to_np_dtype(number))
    except KeyError:
        raise ValueError(
            f"{number} is no element type that onnx {onnx.__version__} knows"
        ) from None


def element_number(dtype: DType) -> int:
    try:
        return helper.np_dtype_to_tensor_dtype(dtype)
    except (KeyError, ValueError):
        raise ValueError(f"ONNX has no element type {dtype}") from None


def from_proto(proto: onnx.TypeProto, nameless: Callable[[int], Dim]) -> ValueType:
    """`nameless` gives the size of an axis that has neither a value nor a name."""
    kind = proto.WhichOneof("value")
    if kind == "tensor_type":
        tensor = proto.tensor_type
        sizes = (_size(dim, axis, nameless) for axis, dim in enumerate(tensor.shape.dim))
        shape = tuple(sizes) if tensor.HasField("shape") else None
        return TensorType(element_type(tensor.elem_type), shape)
    if kind == "sequence_type":
        element = from_proto(proto.sequence_type.elem_type, nameless)
        if isinstance(element, TensorType):
            return SequenceType(element)
    elif kind == "optional_type":
        element = from_proto(proto.optional_type.elem_type, nameless)
        if not isinstance(element, OptionalType):
            return OptionalType(element)
    elif kind is None:
        raise ValueError("its type is not stated")
    raise ValueError(
        f"a {kind.replace('_', ' ')} of this kind is not supported: values are tensors, "
        "sequences of tensors and optionals"
    )


def to_proto(value_type: ValueType, size: Callable[[Dim], int | str | None]) -> onnx.TypeProto:
    """`size` says how to write each dimension."""
    if isinstance(value_type, SequenceType):
        return helper.make_sequence_type_proto(to_proto(value_type.element, size))
    if isinstance(value_type, OptionalType):
        return helper.make_optional_type_proto(to_proto(value_type.element, size))
    shape = None if value_type.shape is None else [size(dim) for dim in value_type.shape]
    return helper.make_tensor_type_proto(element_number(value_type.dtype), shape)


def fixed_size(dim: Dim) -> int | None:
    return dim if isinstance(dim, int) else None


def _size(dim: onnx.TensorShapeProto.Dimension, axis: int, nameless: Callable[[int], Dim]) -> Dim:
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    if dim.dim_param in _NAMELESS or dim.dim_param.startswith("?"):
        return nameless(axis)
    return dims.symbol(dim.dim_param)
