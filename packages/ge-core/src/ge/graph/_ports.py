"""What is said about a port beyond its value's type, and the descriptors that show both."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ge.graph import dims
from ge.graph._dtypes import to_data_type, to_dtype
from ge.graph._enums import Format
from ge.graph._value_types import UNINFERRED, TensorType, ValueType
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM, TensorDesc


@dataclass(frozen=True, slots=True)
class Port:
    """Labels on one input or output of a node. None means "as the value has it"."""

    format: Format | None = None
    origin_format: Format | None = None
    origin_shape: tuple[int, ...] | None = None
    type: ValueType | None = None  # inputs only; it holds until the port is rewired or inferred
    attrs: Mapping[str, Any] = field(default_factory=dict)


BARE_PORT = Port()


def public_shape(value_type: ValueType) -> list[int]:
    """A shape as the published API writes it: -1 for a symbol, `[-2]` for an unknown rank."""
    if value_type is UNINFERRED:
        return []
    if not isinstance(value_type, TensorType) or value_type.shape is None:
        return [UNKNOWN_DIM_NUM]
    return [dim if isinstance(dim, int) else UNKNOWN_DIM for dim in value_type.shape]


def describe(value_type: ValueType, format: Format, port: Port) -> TensorDesc:
    desc = TensorDesc(public_shape(value_type), format, to_data_type(value_type.dtype))
    if port.origin_shape is not None:
        desc.set_origin_shape(list(port.origin_shape))
    return desc if port.origin_format is None else desc.set_origin_format(port.origin_format)


def labelled(port: Port, desc: TensorDesc) -> Port:
    """`port` with the labels of `desc`."""
    origin_shape = None if desc.origin_shape == desc.shape else tuple(desc.origin_shape)
    origin_format = None if desc.origin_format is desc.format else desc.origin_format
    return replace(port, format=desc.format, origin_format=origin_format, origin_shape=origin_shape)


def type_from(desc: TensorDesc, old: ValueType = UNINFERRED) -> ValueType:
    """The type that `desc` states. What it cannot express, such as a size's name, `old` supplies.

    Raises `ValueError` for a shape that is not valid.
    """
    sizes = desc.shape
    dtype = old.dtype if desc.data_type is to_data_type(old.dtype) else to_dtype(desc.data_type)
    if old is not UNINFERRED and dtype == old.dtype and sizes == public_shape(old):
        return old
    if sizes == [UNKNOWN_DIM_NUM]:
        return TensorType(dtype, None)
    if any(size < UNKNOWN_DIM for size in sizes):
        raise ValueError(f"{sizes} is no shape: a size is -1 or more, and -2 stands alone")
    before = old.shape if isinstance(old, TensorType) else None
    if before is None or len(before) != len(sizes):
        before = (0,) * len(sizes)
    shape = (
        size if size != UNKNOWN_DIM else dims.fresh() if isinstance(dim, int) else dim
        for size, dim in zip(sizes, before, strict=True)
    )
    return TensorType(dtype, tuple(shape))
