"""Writing the nodes of a graph as ONNX nodes."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper

from ge import ops
from ge.graph import (
    STRUCTURAL_TYPES,
    Array,
    Dim,
    DType,
    Graph,
    Node,
    Value,
    ValueType,
    dims,
    dtype_name,
    topological_order,
)
from ge.graph.dims import Unknown
from ge.onnx_plugin._export.rules import rule_for
from ge.onnx_plugin._parser.structure import needed_for
from ge.onnx_plugin._types import element_number, to_proto
from ge.onnx_plugin.conversion import NEWEST_OPSET

USUAL_OPSET = 21
_OPSET_OF_TYPE = {
    "bfloat16": 22,
    "float4_e2m1fn": 23,
    "float8_e8m0fnu": 24,
    "int2": 25,
    "uint2": 25,
    "float6_e2m3fn": 28,
    "float6_e3m2fn": 28,
}


@dataclass
class Document:
    """What the writers of a model's graphs share. Every name in it is unique."""

    opsets: dict[str, int] = field(default_factory=lambda: {"": USUAL_OPSET})
    initializers: dict[str, Array] = field(default_factory=dict)
    better_names: dict[str, str] = field(default_factory=dict)
    refused: dict[tuple[str, str], list[Node]] = field(default_factory=lambda: defaultdict(list))
    taken: dict[str, int] = field(default_factory=dict)
    _constants: dict[object, str] = field(default_factory=dict)

    def unique(self, wanted: str) -> str:
        name = wanted
        while name in self.taken:
            self.taken[wanted] += 1
            name = f"{wanted}_{self.taken[wanted]}"
        self.taken[name] = 0
        return name

    def constant(self, array: Array, name: str) -> str:
        """Equal small arrays, and the same large one, are stored once."""
        small = array.size <= 16 and array.dtype != object
        identity = array.tobytes() if small else (array.ctypes.data, array.strides)
        key = (array.dtype, array.shape, identity)
        if key not in self._constants:
            self._constants[key] = self.unique(name)
            self.initializers[self._constants[key]] = array
            self.admit(array.dtype)
        return self._constants[key]

    def require(self, opset: int, domain: str = "") -> None:
        self.opsets[domain] = max(self.opsets.get(domain, 0), opset)

    def admit(self, dtype: DType) -> None:
        self.require(_OPSET_OF_TYPE.get(dtype.name, 0))


class Writer:
    """The nodes of one ONNX graph. `w.Relu(x)` adds one and gives the name of its output.

    An operand is such a name, a value, None, an array, a list of integers, or a Python number,
    which takes the type of the first input of the node that is being written.
    """

    def __init__(self, document: Document) -> None:
        self.document = document
        self.nodes: list[onnx.NodeProto] = []
        self._tensors: dict[Value, str] = {}
        self._dtypes: dict[str, DType] = {}
        self._current: Node | None = None

    def __getattr__(self, type: str) -> Callable[..., str]:
        if not type[0].isupper():
            raise AttributeError(type)
        return lambda *operands, **attrs: self.node(type, operands, **attrs)[0]

    def node(
        self, type: str, operands: Sequence[Any], outputs: int = 1, /, **attrs: Any
    ) -> list[str]:
        inputs = [self.tensor(operand) for operand in operands]
        while inputs and not inputs[-1]:
            inputs.pop()
        if inputs and (dtype := self._dtypes.get(inputs[0])):
            self.document.require(_first_opset_taking(type, dtype))
        results = [self.document.unique(f"{self.prefix}/{type}") for _ in range(outputs)]
        proto = helper.make_node(type, inputs, results, results[0])
        for name, value in attrs.items():
            if value is not None:
                kind = onnx.AttributeProto.INTS if value in ([], ()) else None
                proto.attribute.append(helper.make_attribute(name, value, attr_type=kind))
        if attrs.get("ceil_mode"):  # only then does ONNX drop a window that starts in the padding
            self.document.require(22)
        self.nodes.append(proto)
        return results

    @property
    def prefix(self) -> str:
        return self._current.name if self._current else "graph"

    def tensor(self, operand: Any) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, Value):
            if operand.is_constant:
                return self.document.constant(
                    np.asarray(operand.constant), operand.name or operand.node.name
                )
            self._dtypes[self._tensors[operand]] = operand.dtype
            return self._tensors[operand]
        if isinstance(operand, list | tuple):
            operand = np.array(operand, np.int64)
        elif not isinstance(operand, np.ndarray | np.generic):
            assert self._current is not None and self._current.inputs[0] is not None
            operand = np.array(operand).astype(self._current.inputs[0].dtype)
        return self.document.constant(np.asarray(operand), f"{self.prefix}/Const")

    def cast(self, operand: Any, dtype: npt.DTypeLike, own: npt.DTypeLike | None = None) -> str:
        """`own` is the type of an operand that is no value, if that is known."""
        own = operand.dtype if isinstance(operand, Value) else own
        if own is not None and np.dtype(own) == dtype:
            return self.tensor(operand)
        if isinstance(operand, Value) and operand.is_constant:
            return self.tensor(np.asarray(operand.constant).astype(dtype))
        return self.Cast(operand, to=element_number(np.dtype(dtype)))

    def shaped(self, operand: Any, shape: list[int], dtype: npt.DTypeLike | None = None) -> Any:
        """An input or attribute, reshaped and cast; None stays None."""
        if operand is None:
            return None
        if not isinstance(operand, Value) or operand.is_constant:
            elements = operand.constant if isinstance(operand, Value) else operand
            return self.tensor(np.asarray(elements).astype(dtype or elements.dtype).reshape(shape))  # type: ignore[union-attr]
        tensor = self.cast(operand, dtype or operand.dtype)
        known = getattr(operand.type, "shape", None)
        fits = known is not None and len(known) == len(shape) and shape in ([], [-1])
        return tensor if fits else self.Reshape(tensor, shape)

    def vector(self, operand: Any) -> Any:
        """Axes, sizes or bounds, as ONNX takes them."""
        return self.shaped(operand, [-1], np.int64)

    def transposed(self, operand: Any, order: Sequence[int]) -> str:
        if list(order) == sorted(order):
            return self.tensor(operand)
        y = self.Transpose(x := self.tensor(operand), perm=[int(axis) for axis in order])
        if x in self._dtypes:
            self._dtypes[y] = self._dtypes[x]
        return y

    def inline(self, graph: Graph, inputs: Sequence[str]) -> list[str]:
        """Write the nodes of `graph`, whose inputs are these tensors, and give its outputs."""
        caller = self._current
        self._tensors.update(zip(graph.inputs, inputs, strict=True))
        for node in topological_order(graph.nodes):
            if node.type not in STRUCTURAL_TYPES and node.outputs:
                self._write(node)
        self._current = caller
        return [self.tensor(value) for value in graph.outputs]

    def subgraph(
        self,
        inputs: Sequence[ValueType],
        outputs: Sequence[ValueType],
        write: Callable[[Writer, list[str]], Sequence[str]],
    ) -> onnx.GraphProto:
        """A graph that sees this one's tensors. `write` gets its writer and its inputs."""
        inner = Writer(self.document)
        inner._tensors, inner._current = self._tensors, self._current
        names = [self.document.unique(f"{self.prefix}/input") for _ in inputs]
        results = [inner.Identity(result) for result in write(inner, names)]
        described = functools.partial(map, lambda n, t: value_info(n, t, lambda dim: None))
        name = self.document.unique(f"{self.prefix}/graph")
        return helper.make_graph(
            needed_for(inner.nodes, results),
            name,
            [*described(names, inputs)],
            [*described(results, outputs)],
        )

    def _write(self, node: Node) -> None:
        self._current, first = node, len(self.nodes)
        try:
            op = ops.bind(node)
            written = rule_for(op)(self, op)
            results = [written] if isinstance(written, str) else written
            self._bind(node, results, self.nodes[first:])
        except (NotImplementedError, Unknown, ValueError) as error:
            reason = f"it needs to know {error}" if isinstance(error, Unknown) else str(error)
            self.document.refused[node.type, reason].append(node)
            self._tensors.update(dict.fromkeys(node.outputs, node.name))

    def _bind(self, node: Node, results: Sequence[str | None], new: list[onnx.NodeProto]) -> None:
        producers = {name: proto for proto in new for name in proto.output}
        for value in node.outputs:
            if value.index >= len(results) or (tensor := results[value.index]) is None:
                if value.uses:
                    raise NotImplementedError(f"ONNX has nothing for its output {value.index}")
                continue
            self._tensors[value] = tensor
            self.document.admit(value.dtype)
            if tensor in producers and value.name and value.name not in self.document.taken:
                self.document.better_names[tensor] = self.document.unique(value.name)
            if tensor in producers and value.index == 0:
                producers[tensor].name = node.name


@functools.cache
def _first_opset_taking(type: str, dtype: DType) -> int:
    """From the usual one on: operators gain element types over the versions."""
    name = f"tensor({onnx.TensorProto.DataType.Name(element_number(dtype)).lower()})"
    for opset in range(USUAL_OPSET, min(NEWEST_OPSET, onnx.defs.onnx_opset_version()) + 1):
        if onnx.defs.has(type, opset):
            first = onnx.defs.get_schema(type, opset).inputs[0]
            if any(name in allowed for allowed in first.types):
                return opset
    raise NotImplementedError(f"ONNX's {type} does not take {dtype_name(dtype)}")


def value_info(
    name: str, value_type: ValueType, size: Callable[[Dim], int | str | None]
) -> onnx.ValueInfoProto:
    return helper.make_value_info(name, to_proto(value_type, size))


def fixed(sizes: Sequence[Dim]) -> list[int]:
    """Sizes that ONNX takes as an attribute."""
    if names := dims.symbols(sizes):
        raise Unknown(f"the size {min(names)}")
    return [size for size in sizes if isinstance(size, int)]
