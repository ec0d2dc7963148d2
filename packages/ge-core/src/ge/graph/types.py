"""The published enumerations, at their published path."""

from ge.graph._enums import AttrValueType, DataType, Format, Placement
from ge.graph.tensor_desc import TensorDesc

__all__ = ["AttrValueType", "DataType", "Format", "Placement", "TensorDesc"]
