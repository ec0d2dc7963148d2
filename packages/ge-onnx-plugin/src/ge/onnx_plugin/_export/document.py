"""The state of one export, which the writers of its graphs share."""

from collections import defaultdict
from dataclasses import dataclass, field

from ge.graph import Array, Node, TensorType, Value, ValueType
from ge.onnx_plugin._export.rules import ExportRule
from ge.ops import Rules

_MOST_COMPARED = 16  # elements


class Names:
    """Hands out each name once."""

    def __init__(self) -> None:
        self._suffixes: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._suffixes

    def unique(self, wanted: str) -> str:
        name = wanted
        while name in self._suffixes:
            self._suffixes[wanted] += 1
            name = f"{wanted}_{self._suffixes[wanted]}"
        self._suffixes[name] = 0
        return name


@dataclass
class Document:
    rules: Rules[ExportRule]
    opset: int
    """Of the default domain."""
    domains: tuple[str, ...]
    """The others that rules may use."""
    versions: dict[str, int] = field(default_factory=dict)
    """Of the other domains that nodes were written in."""
    names: Names = field(default_factory=Names)
    better_names: dict[str, str] = field(default_factory=dict)
    tensors: dict[Value, str] = field(default_factory=dict)
    types: dict[str, ValueType] = field(default_factory=dict)
    initializers: dict[str, Array] = field(default_factory=dict)
    refused: dict[tuple[str, str], list[Node]] = field(default_factory=lambda: defaultdict(list))
    """By operator type and reason."""
    needed_opset: int = 0
    """The latest opset that a refused node has asked for."""
    _constants: dict[object, str] = field(default_factory=dict)

    def constant(self, array: Array, name: str) -> str:
        """Equal small arrays, and the same large one, are stored once."""
        small = array.size <= _MOST_COMPARED and array.dtype != object
        identity = array.tobytes() if small else (array.ctypes.data, array.strides)
        key = (array.dtype, array.shape, identity)
        if key not in self._constants:
            name = self._constants[key] = self.names.unique(name)
            self.initializers[name], self.types[name] = array, TensorType(array.dtype, array.shape)
        return self._constants[key]
