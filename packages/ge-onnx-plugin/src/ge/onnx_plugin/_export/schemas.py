"""Checking a node that is about to be written against ONNX's schema for the target opset."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import defs, helper

from ge.graph import OptionalType, SequenceType, TensorType, ValueType
from ge.onnx_plugin._types import element_number, element_type
from ge.onnx_plugin.conversion import NEWEST_OPSET

LAST_OPSET = min(NEWEST_OPSET, defs.onnx_opset_version())
_FIXED_TYPES = {"tensor(bool)": np.dtype(np.bool_), "tensor(int64)": np.dtype(np.int64)}


class NeedsOpset(NotImplementedError):
    """Only a later version of the default domain can say this."""

    def __init__(self, what: str, opset: int) -> None:
        super().__init__(f"{what} needs opset {opset}")
        self.opset = opset


@dataclass
class Call:
    """An ONNX node before it has names for its outputs. An absent input is an empty name."""

    type: str
    inputs: list[str]
    outputs: int
    attrs: dict[str, Any]


def conform(call: Call, types: Sequence[ValueType | None], opset: int) -> None:
    """Drop the attributes that `opset` lacks and that are at their default, and check the rest.

    `types` are those of the inputs, where known. Raises `NeedsOpset` if a later opset would do,
    and `NotImplementedError` if none would.
    """

    def demand(what: str, holds: Callable[[defs.OpSchema], bool]) -> None:
        for version in range(opset, LAST_OPSET + 1):
            if (schema := _schema(call.type, version)) and holds(schema):
                if version > opset:
                    raise NeedsOpset(what, version)
                return
        raise NotImplementedError(f"ONNX has no {what}")

    demand(call.type, lambda schema: True)
    demand(f"{call.type} of {len(call.inputs)} inputs", lambda s: len(call.inputs) <= s.max_input)
    if len(call.inputs) < (least := defs.get_schema(call.type, opset).min_input):
        raise NotImplementedError(f"{call.type} needs {least} inputs, not {len(call.inputs)}")
    for name in set(call.attrs) - _attributes(call.type, opset).keys():
        if call.attrs.pop(name) != _attributes(call.type, LAST_OPSET).get(name):
            demand(f"{call.type} with {name}", functools.partial(_has_attribute, name))
    names = tuple(None if found is None else type_name(found) for found in types)
    shown = ", ".join(dict.fromkeys(filter(None, names)))
    demand(f"{call.type} on {shown}", lambda s: _takes(call.type, s.since_version, names))
    if call.type == "Cast":
        name = type_name(TensorType(element_type(call.attrs["to"]), None))
        demand(f"Cast to {name}", lambda schema: name in schema.outputs[0].types)


def output_types(
    call: Call, types: Sequence[ValueType | None], opset: int
) -> list[ValueType | None]:
    """The outputs' types, as far as the schema ties them to the inputs', without their shapes."""
    if call.type == "Cast":
        return [TensorType(element_type(call.attrs["to"]), getattr(types[0], "shape", None))]
    inputs, outputs = _parameters(call.type, opset)
    dtypes = {
        inputs[min(index, len(inputs) - 1)][0]: found.dtype
        for index, found in enumerate(types)
        if isinstance(found, TensorType)
    }
    results: list[ValueType | None] = []
    for index in range(call.outputs):
        variable, allowed = outputs[min(index, len(outputs) - 1)]
        dtype = _FIXED_TYPES.get(min(allowed)) if len(allowed) == 1 else dtypes.get(variable)
        results.append(None if dtype is None or not variable else TensorType(dtype, None))
    return results


def first_opset_with(value_type: ValueType) -> int:
    """The first opset in which a graph's input or output can have this element type."""
    name = type_name(TensorType(value_type.dtype, None))
    versions = range(1, LAST_OPSET + 1)
    return next((v for v in versions if name in _parameters("Identity", v)[0][0][1]), LAST_OPSET)


def type_name(value_type: ValueType) -> str:
    """As schemas write it, such as `seq(tensor(float))`."""
    if isinstance(value_type, SequenceType):
        return f"seq({type_name(value_type.element)})"
    if isinstance(value_type, OptionalType):
        return f"optional({type_name(value_type.element)})"
    return f"tensor({onnx.TensorProto.DataType.Name(element_number(value_type.dtype)).lower()})"


@functools.cache
def _schema(type: str, opset: int) -> defs.OpSchema | None:
    schema = defs.get_schema(type, opset) if defs.has(type, opset) else None
    return None if schema is None or schema.deprecated else schema


def _has_attribute(name: str, schema: defs.OpSchema) -> bool:
    return name in schema.attributes


@functools.cache
def _attributes(type: str, opset: int) -> dict[str, Any]:
    """Each with its default, or None."""

    def default(proto: onnx.AttributeProto) -> Any:
        value = helper.get_attribute_value(proto) if proto.type else None
        return value.decode() if isinstance(value, bytes) else value

    attributes = defs.get_schema(type, opset).attributes
    return {name: default(attribute.default_value) for name, attribute in attributes.items()}


@functools.cache
def _parameters(type: str, opset: int) -> list[list[tuple[str, frozenset[str]]]]:
    """For the inputs and then the outputs: each one's type variable, and the types it allows.

    The variable is empty for a list of values whose types may differ.
    """
    schema = defs.get_schema(type, opset)
    return [
        [(found.type_str * found.is_homogeneous, frozenset(found.types)) for found in parameters]
        for parameters in (schema.inputs, schema.outputs)
    ]


@functools.cache
def _takes(type: str, opset: int, names: tuple[str | None, ...]) -> bool:
    inputs = _parameters(type, opset)[0]
    bound: dict[str, str] = {}
    for index, name in enumerate(names):
        variable, allowed = inputs[min(index, len(inputs) - 1)]
        if name and (
            name not in allowed or (variable and bound.setdefault(variable, name) != name)
        ):
            return False
    return True
