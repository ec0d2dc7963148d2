"""Reading descriptors, tensors and attributes. Bad data raises `ValueError`."""

import json
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ge.error import GeWarning
from ge.formats._air.schema import DATA_TYPES, EXTRAS, held_by
from ge.formats._air.weights import from_bytes
from ge.graph import (
    DataType,
    Format,
    Graph,
    Tensor,
    TensorDesc,
    TensorType,
    ValueType,
    dims,
    limits,
    type_from,
    type_from_json,
)

_LEGACY_DUAL = 13

_BOOKKEEPING = {
    EXTRAS,
    # of descriptors
    *("format_for_int", "origin_format", "origin_format_for_int", "origin_data_type"),
    *("origin_shape", "origin_shape_initialized", "__tensor_desc_data_type__"),
    *("_is_unfed_optional", "_parent_node_index"),
    # of ports
    *("_input_name_key", "_input_name_value", "_output_name_key", "_output_name_value"),
    *("_ir_inputs_key", "_ir_inputs_value", "_ir_outputs_key", "_ir_outputs_value"),
    *("_ir_attr_names", "_opt_input"),
    # TorchAir's notes to itself, which would keep equal nodes from being merged
    *("_meta", "_readable_value", "_fx_tensor_name", "_inputs_all_sym", "_output_dtypes"),
    *("_input_placements", "_executor_type", "input_layout_info", "output_layout_info"),
}


def peek(owner: Any, name: str, default: Any) -> Any:
    """A plain attribute, which must be of the type of `default` unless that is None."""
    if name not in owner.attr:
        return default
    value = held_by(owner.attr[name])[1]
    if default is not None and not isinstance(value, type(default)):
        raise ValueError(f"its attribute {name!r} is of the wrong kind")
    return value


def extras(owner: Any) -> dict[str, Any]:
    return dict(json.loads(peek(owner, EXTRAS, b"{}"))) if EXTRAS in owner.attr else {}


def descriptor(source: Any) -> TensorDesc:
    if not 0 <= source.dtype < len(DATA_TYPES):
        raise ValueError(f"{source.dtype} is no data type")
    data_type = DATA_TYPES[source.dtype]
    if (legacy := peek(source, "__tensor_desc_data_type__", -1)) >= 0:
        data_type = DataType.DT_DUAL if legacy == _LEGACY_DUAL else DataType(legacy)
    format = _format(source.layout, peek(source, "format_for_int", -1))
    desc = TensorDesc(list(source.shape.dim), format, data_type)
    origin, number = peek(source, "origin_format", b""), peek(source, "origin_format_for_int", -1)
    if origin or number >= 0:
        desc.set_origin_format(_format(origin.decode(), number))
    if peek(source, "origin_shape_initialized", False):
        desc.set_origin_shape(peek(source, "origin_shape", []))
    return desc


def _format(name: str, number: int) -> Format:
    """The low byte of a number, or the part of a name before the colon; ND if unset."""
    if number >= 0:
        format = Format(number & 0xFF)
    else:
        name = "FORMAT_" + (name.partition(":")[0].removeprefix("FORMAT_") or "ND")
        if name not in Format.__members__:
            raise ValueError(f"{name} is no format")
        format = Format[name]
    return Format.FORMAT_ND if format is Format.FORMAT_RESERVED else format


class ValueReader:
    def __init__(self, read_graph: Callable[[Any], Graph]) -> None:
        self._read_graph = read_graph
        # Another process numbered its unnamed sizes, and its numbers may be in use here.
        self._unnamed: dict[str, Any] = defaultdict(lambda: dims.symbol_name(dims.fresh()))

    def type(self, source: Any) -> ValueType:
        if "type" in (more := extras(source)):
            return type_from_json(self._renumbered(more["type"][0]))
        return type_from(descriptor(source))

    def tensor(self, source: Any, data: bytes | None = None) -> Tensor:
        desc, stated = descriptor(source.desc), self.type(source.desc)
        if not isinstance(stated, TensorType) or not stated.is_static:
            raise ValueError(f"a tensor cannot be {stated}")
        limits.check_tensor(stated.dtype, desc.shape, "its tensor")
        data = source.data if data is None else data
        if not data and 0 not in desc.shape:
            return Tensor(None, None, desc.data_type, desc.format, desc.shape)
        return Tensor.from_numpy(from_bytes(data, stated.dtype, desc.shape)).set_format(desc.format)

    def attributes(self, owner: Any) -> dict[str, Any]:
        found = {}
        for name in sorted(owner.attr.keys() - _BOOKKEEPING):
            field, value = held_by(owner.attr[name])
            if field not in (None, "func", "na", "expression"):
                found[name] = self._value(field, value)
            elif field and not name.startswith("_"):
                message = f"attribute {name!r} is of a kind that has no Python form, and is dropped"
                warnings.warn(message, GeWarning, stacklevel=1)
        return found

    def _value(self, field: str | None, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(field, item) for item in value]
        match field:
            case "s":
                return value.decode(errors="surrogateescape")
            case "f" | "list_list_float":
                return float(str(np.float32(value)))  # 0.1 again, and the same 32 bits
            case "dt":
                return DataType(value)
            case "td":
                return descriptor(value)
            case "t":
                return self.tensor(value)
            case "g":
                return self._read_graph(value)
        return value

    def _renumbered(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self._renumbered(item) for item in data]
        if isinstance(data, dict):
            return {key: self._renumbered(item) for key, item in data.items()}
        return self._unnamed[data] if isinstance(data, str) and data.startswith("?") else data
