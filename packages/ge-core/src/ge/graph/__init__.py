"""The IR. The published `Graph` and `Node` are the compiler's own, not wrappers of another."""

from ge.graph import dims, limits
from ge.graph._attributes import attribute_kind
from ge.graph._checks import Uncopyable, expect
from ge.graph._copying import move_nodes
from ge.graph._dtypes import (
    Array,
    DType,
    dtype_name,
    dtype_named,
    is_float,
    is_integer,
    limits_of,
    to_data_type,
    to_dtype,
)
from ge.graph._enums import AttrValueType, DataType, DumpFormat, Format, Placement
from ge.graph._garbage import young_collections_only
from ge.graph._journal import EditLimitReached, Edits, Journal, NodeState
from ge.graph._operator import Operator, OperatorDraft
from ge.graph._ordering import topological_order
from ge.graph._ports import Port, public_shape, type_from
from ge.graph._size_limits import Gears, SizeLimits
from ge.graph._value import CONSTANT_TYPES, Value
from ge.graph._value_types import (
    UNINFERRED,
    Dims,
    OptionalType,
    SequenceType,
    TensorType,
    ValueType,
    contradicts,
    type_from_json,
    type_to_json,
)
from ge.graph.dims import Dim
from ge.graph.graph import INPUT_TYPES, STRUCTURAL_TYPES, Graph
from ge.graph.node import Node
from ge.graph.tensor import Tensor
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM, UNKNOWN_DIM_SIZE, Shape, TensorDesc

__all__ = [
    "CONSTANT_TYPES",
    "INPUT_TYPES",
    "STRUCTURAL_TYPES",
    "UNINFERRED",
    "UNKNOWN_DIM",
    "UNKNOWN_DIM_NUM",
    "UNKNOWN_DIM_SIZE",
    "Array",
    "AttrValueType",
    "DType",
    "DataType",
    "Dim",
    "Dims",
    "DumpFormat",
    "EditLimitReached",
    "Edits",
    "Format",
    "Gears",
    "Graph",
    "Journal",
    "Node",
    "NodeState",
    "Operator",
    "OperatorDraft",
    "OptionalType",
    "Placement",
    "Port",
    "SequenceType",
    "Shape",
    "SizeLimits",
    "Tensor",
    "TensorDesc",
    "TensorType",
    "Uncopyable",
    "Value",
    "ValueType",
    "attribute_kind",
    "contradicts",
    "dims",
    "dtype_name",
    "dtype_named",
    "expect",
    "is_float",
    "is_integer",
    "limits",
    "limits_of",
    "move_nodes",
    "public_shape",
    "to_data_type",
    "to_dtype",
    "topological_order",
    "type_from",
    "type_from_json",
    "type_to_json",
    "young_collections_only",
]
