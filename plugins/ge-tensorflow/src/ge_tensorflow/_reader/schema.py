"""The fields of TensorFlow's protobuf messages that a frozen graph needs. Enums are integers."""

from ge.formats.protobuf import Fields, message_classes

_VALUES = [
    (2, "s", "bytes"),
    (3, "i", "int64"),
    (4, "f", "float"),
    (5, "b", "bool"),
    (6, "type", "int32"),
    (7, "shape", "TensorShapeProto"),
    (8, "tensor", "TensorProto"),
]
_MESSAGES: dict[str, Fields] = {
    "GraphDef": [
        (1, "node", "NodeDef[]"),
        (2, "library", "FunctionDefLibrary"),
        (4, "versions", "VersionDef"),
    ],
    "VersionDef": [(1, "producer", "int32")],
    "NodeDef": [
        (1, "name", "string"),
        (2, "op", "string"),
        (3, "input", "string[]"),
        (5, "attr", "AttrValue{}"),
    ],
    "AttrValue": [
        (1, "list", "ListValue"),
        *_VALUES,
        (9, "placeholder", "string"),
        (10, "func", "NameAttrList"),
    ],
    "ListValue": [
        *((number, name, f"{type}[]") for number, name, type in _VALUES),
        (9, "func", "NameAttrList[]"),
    ],
    "NameAttrList": [(1, "name", "string")],
    "TensorShapeProto": [(2, "dim", "Dim[]"), (3, "unknown_rank", "bool")],
    "Dim": [(1, "size", "int64")],
    "TensorProto": [
        (1, "dtype", "int32"),
        (2, "tensor_shape", "TensorShapeProto"),
        (4, "tensor_content", "bytes"),
        (5, "float_val", "float[]"),
        (6, "double_val", "double[]"),
        (7, "int_val", "int32[]"),
        (9, "scomplex_val", "float[]"),
        (10, "int64_val", "int64[]"),
        (11, "bool_val", "bool[]"),
        (12, "dcomplex_val", "double[]"),
        (13, "half_val", "int32[]"),
        (16, "uint32_val", "uint32[]"),
        (17, "uint64_val", "uint64[]"),
    ],
    "FunctionDefLibrary": [(1, "function", "FunctionDef[]")],
    "FunctionDef": [
        (1, "signature", "OpDef"),
        (3, "node_def", "NodeDef[]"),
        (4, "ret", "string{}"),
    ],
    "OpDef": [(1, "name", "string"), (2, "input_arg", "ArgDef[]"), (3, "output_arg", "ArgDef[]")],
    "ArgDef": [(1, "name", "string")],
}

_CLASSES = message_classes("ge_tensorflow", _MESSAGES, {}, unions=["AttrValue"])
GraphDef, NodeDef = _CLASSES["GraphDef"], _CLASSES["NodeDef"]
