"""Checking a node against its prototype."""

from collections.abc import Iterator

import numpy as np

from ge.graph import DType, Value, dtype_name, is_float
from ge.ops._fields import DynamicInput, OpenInput
from ge.ops._operator import Operator


def validate(op: Operator) -> None:
    """Raise `ValueError` if ports, element types or attributes are not as declared."""
    node, prototype = op.node, op.prototype
    covered = 0
    for field in prototype.inputs:
        values = [node.inputs[port] for port in op.ports(field.name)]
        covered += len(values)
        if isinstance(field, OpenInput):
            continue
        if field.kind != "optional" and (
            None in values or (not values and field.kind != "dynamic")
        ):
            raise ValueError(f"its input {field.name!r} is not connected")
        for value in values:
            if value is not None and not field.types.holds(value.dtype):
                dtype = op.element_type(field.name)
                if not field.types.holds(dtype):
                    raise ValueError(
                        f"{field.name} takes {field.types.name}, not {dtype_name(dtype)}"
                    )
    if covered < len(node.inputs):
        raise ValueError(f"it takes {covered} inputs, not {len(node.inputs)}")
    if len(prototype.output_fields(node)) != len(node.outputs):
        raise ValueError(f"it has {len(prototype.outputs)} outputs, not {len(node.outputs)}")
    wanted = sum(field.kind == "required" for field in prototype.subgraphs)
    if len(node.subgraphs) < wanted:
        raise ValueError(f"it takes {wanted} subgraphs, not {len(node.subgraphs)}")
    for _, value, dtype in misfits(op):
        if not _adapts(value, dtype):
            raise ValueError(
                f"{value} is {dtype_name(value.dtype)} where its partner is {dtype_name(dtype)}; "
                "add a Cast"
            )
    for attr in prototype.attrs:
        if attr.name not in node.attrs:
            if attr.required:
                raise ValueError(f"its attribute {attr.name!r} is missing")
        elif attr.choices and node.attrs[attr.name] not in attr.choices:
            raise ValueError(f"{attr.name} is {node.attrs[attr.name]!r}, not one of {attr.choices}")


def misfits(op: Operator) -> Iterator[tuple[int, Value, DType]]:
    """The inputs that lack the element type which `like` ties them to: port, value, that type."""
    inputs = op.node.inputs
    if len({value.dtype for value in inputs if value is not None}) < 2:
        return
    for field in op.prototype.inputs:
        if field.leader is not field or (isinstance(field, DynamicInput) and field.mixed):
            continue
        if ports := op.partners(field.name):
            dtype = op.element_type(field.name)
            for port in ports:
                value = inputs[port]
                if value is not None and value.dtype != dtype:
                    yield port, value, dtype


def _adapts(value: Value, dtype: DType) -> bool:
    """A constant takes its partner's type, unless that would change it by more than rounding."""
    constant = value.constant if value.is_constant else None
    if constant is None or "O" in (constant.dtype.kind, dtype.kind):
        return False
    if constant.dtype.kind == "c":
        return dtype.kind == "c"
    with np.errstate(all="ignore"):
        return is_float(dtype) or np.array_equal(constant.astype(dtype), constant)
