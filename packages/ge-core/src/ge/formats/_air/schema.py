"""The messages of an `.air` file. A reader skips the fields that are not listed."""

from typing import Any

from ge.formats.protobuf import Fields, message_classes
from ge.graph._enums import DataType

# fmt: off
_WIRE_ORDER = (
    "UNDEFINED", "FLOAT", "FLOAT16", "INT8", "UINT8", "INT16", "UINT16", "INT32", "INT64", "UINT32",
    "UINT64", "BOOL", "DOUBLE", "STRING", "DUAL_SUB_INT8", "DUAL_SUB_UINT8", "COMPLEX64",
    "COMPLEX128", "QINT8", "QINT16", "QINT32", "QUINT8", "QUINT16", "RESOURCE", "STRING_REF",
    "DUAL", "VARIANT", "BF16", "INT4", "UINT1", "INT2", "UINT2", "COMPLEX32", "HIFLOAT8",
    "FLOAT8_E5M2", "FLOAT8_E4M3FN", "FLOAT8_E8M0", "FLOAT6_E3M2", "FLOAT6_E2M3", "FLOAT4_E2M1",
    "FLOAT4_E1M2",
)
DATA_TYPES = [DataType[f"DT_{name}"] for name in _WIRE_ORDER]
"""By wire number, which only a descriptor's `dtype` uses."""

LIST_FIELDS = {
    "VT_LIST_NONE": "i", "VT_LIST_STRING": "s", "VT_LIST_INT": "i", "VT_LIST_FLOAT": "f",
    "VT_LIST_BOOL": "b", "VT_LIST_BYTES": "bt", "VT_LIST_TENSOR_DESC": "td", "VT_LIST_TENSOR": "t",
    "VT_LIST_GRAPH": "g", "VT_LIST_NAMED_ATTRS": "na", "VT_LIST_DATA_TYPE": "dt",
}
"""Each `val_type`, in the order of their numbers, and the field that holds such a list."""

_MESSAGES: dict[str, Fields] = {
    "ModelDef": [
        (1, "name", "string"), (2, "version", "uint32"), (3, "custom_version", "string"),
        (7, "graph", "GraphDef[]"), (11, "attr", "AttrDef{}"),
    ],
    "GraphDef": [
        (1, "name", "string"), (4, "input", "string[]"), (5, "output", "string[]"),
        (6, "op", "OpDef[]"), (11, "attr", "AttrDef{}"),
    ],
    "OpDef": [
        (1, "name", "string"), (2, "type", "string"), (5, "input", "string[]"),
        (10, "attr", "AttrDef{}"), (20, "has_out_attr", "bool"), (21, "id", "int64"),
        (22, "stream_id", "int64"), (23, "input_name", "string[]"), (24, "src_name", "string[]"),
        (25, "src_index", "int64[]"), (26, "dst_name", "string[]"), (27, "dst_index", "int64[]"),
        (28, "input_i", "int64[]"), (29, "output_i", "int64[]"), (30, "workspace", "int64[]"),
        (31, "workspace_bytes", "int64[]"), (32, "is_input_const", "bool[]"),
        (33, "input_desc", "TensorDescriptor[]"), (34, "output_desc", "TensorDescriptor[]"),
        (35, "subgraph_name", "string[]"),
    ],
    "TensorDescriptor": [
        (1, "name", "string"), (2, "dtype", "DataType"), (3, "shape", "ShapeDef"),
        (4, "layout", "string"), (5, "attr", "AttrDef{}"), (9, "has_out_attr", "bool"),
        (10, "size", "int64"), (11, "weight_size", "int64"), (12, "reuse_input", "bool"),
        (13, "output_tensor", "bool"), (14, "device_type", "string"), (15, "input_tensor", "bool"),
        (16, "real_dim_cnt", "int64"), (17, "reuse_input_index", "int64"),
        (18, "data_offset", "int64"), (19, "cmps_size", "int64"), (20, "cmps_tab", "string"),
        (21, "cmps_tab_offset", "int64"),
    ],
    "AttrDef": [
        (1, "list", "ListValue"), (2, "s", "bytes"), (3, "i", "int64"), (4, "f", "float"),
        (5, "b", "bool"), (7, "bt", "bytes"), (10, "func", "NamedAttrs"),
        (11, "td", "TensorDescriptor"), (12, "t", "TensorDef"), (13, "g", "GraphDef"),
        (14, "list_list_int", "ListListInt"), (15, "dt", "int64"),
        (16, "list_list_float", "ListListFloat"), (17, "expression", "bytes"),
    ],
    "ListValue": [
        (2, "s", "bytes[]"), (3, "i", "int64[]"), (4, "f", "float[]"), (5, "b", "bool[]"),
        (7, "bt", "bytes[]"), (8, "td", "TensorDescriptor[]"), (9, "t", "TensorDef[]"),
        (10, "g", "GraphDef[]"), (11, "na", "NamedAttrs[]"), (12, "dt", "int64[]"),
        (20, "val_type", "ListValueType"),
    ],
    "ShapeDef": [(1, "dim", "int64[]")],
    "TensorDef": [(1, "desc", "TensorDescriptor"), (2, "data", "bytes")],
    "NamedAttrs": [(1, "name", "string"), (2, "attr", "AttrDef{}")],
    "ListListInt": [(1, "list_list_i", "ListInt[]")],
    "ListInt": [(1, "list_i", "int64[]")],
    "ListListFloat": [(1, "list_list_f", "ListFloat[]")],
    "ListFloat": [(1, "list_f", "float[]")],
}
# fmt: on

ModelDef = message_classes(
    "ge.proto",
    _MESSAGES,
    {"DataType": [kind.name for kind in DATA_TYPES], "ListValueType": list(LIST_FIELDS)},
    unions=["AttrDef"],
)["ModelDef"]

EXTRAS = "_ge_extras"
"""JSON on a graph, node or descriptor, with what the format has no field for. GE ignores it."""


def held_by(attr: Any) -> tuple[str | None, Any]:
    """The field of an `AttrDef` that is set, and its value; for a list, that of the elements."""
    field = attr.WhichOneof("value")
    if field == "list":  # `val_type` may be missing, and an empty list needs none
        field = next((name for name in LIST_FIELDS.values() if getattr(attr.list, name)), "i")
        return field, list(getattr(attr.list, field))
    if field == "list_list_int":
        return field, [list(row.list_i) for row in attr.list_list_int.list_list_i]
    if field == "list_list_float":
        return field, [list(row.list_f) for row in attr.list_list_float.list_list_f]
    return field, field and getattr(attr, field)
