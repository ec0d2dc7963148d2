"""What an attribute may hold, and the copy of it that a graph keeps."""

from typing import Any

import numpy as np

from ge.graph._enums import AttrValueType, DataType
from ge.graph.tensor import Tensor
from ge.graph.tensor_desc import TensorDesc

_VT = AttrValueType
_SCALARS: dict[type, AttrValueType] = {  # bool and DataType are ints too, so they come first
    bool: _VT.VT_BOOL,
    DataType: _VT.VT_DATA_TYPE,
    int: _VT.VT_INT,
    float: _VT.VT_FLOAT,
    str: _VT.VT_STRING,
    bytes: _VT.VT_BYTES,
    Tensor: _VT.VT_TENSOR,
    TensorDesc: _VT.VT_TENSOR_DESC,
}
IMMUTABLE = frozenset({bool, float, str})
_NESTED = {_VT.VT_LIST_INT: _VT.VT_LIST_LIST_INT, _VT.VT_LIST_FLOAT: _VT.VT_LIST_LIST_FLOAT}


def attribute_kind(value: object) -> AttrValueType:
    """Classify an attribute's value; `ValueError` if no attribute can hold it."""
    if isinstance(value, list):
        return _list_kind(value)
    for python_type, kind in _SCALARS.items():
        if isinstance(value, python_type):
            return kind
    from ge.graph.graph import Graph  # graphs have attributes, so that module imports this one

    if isinstance(value, Graph):
        return _VT.VT_GRAPH
    raise ValueError(f"an attribute cannot hold a {type(value).__name__}")


def _list_kind(values: list[Any]) -> AttrValueType:
    kinds = {attribute_kind(value) for value in values}
    if _VT.VT_FLOAT in kinds:
        kinds.discard(_VT.VT_INT)
    if _VT.VT_LIST_FLOAT in kinds:
        kinds.discard(_VT.VT_LIST_INT)
    kind = kinds.pop() if kinds else _VT.VT_INT
    if kinds or (kind.name.startswith("VT_LIST") and kind not in _NESTED):
        raise ValueError(f"a list attribute must be uniform, and nest only numbers: {values!r:.60}")
    return _NESTED.get(kind) or AttrValueType[kind.name.replace("VT_", "VT_LIST_")]


def detached(value: Any) -> Any:
    """A checked copy of `value`, through which the original cannot be changed."""
    if type(value) in IMMUTABLE or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    if isinstance(value, Tensor):
        return value._frozen()
    if isinstance(value, TensorDesc):
        return value._copy()
    if isinstance(value, np.generic):
        return detached(value.item())
    if isinstance(value, list | tuple):
        items = [detached(item) for item in value]
        if attribute_kind(items) is _VT.VT_LIST_FLOAT:
            return [float(item) for item in items]
        return items
    if attribute_kind(value) is _VT.VT_INT and not -(2**63) <= value < 2**63:
        raise ValueError(f"an integer attribute must fit 64 bits; {value} does not")
    return value


def read_attribute(attrs: Any, key: object, owner: object) -> Any:
    """The published getter: a copy, and `RuntimeError` for a missing name."""
    if not isinstance(key, str):
        raise TypeError(f"an attribute's name must be str, not {type(key).__name__}")
    if key not in attrs:
        raise RuntimeError(f"{owner} has no attribute {key!r}")
    return detached(attrs[key])
