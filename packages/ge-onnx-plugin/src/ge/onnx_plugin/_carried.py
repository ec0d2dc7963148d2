"""Running the ONNX node that an `OnnxReference` carries."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx

from ge import ops
from ge.graph import Graph, TensorType, ValueType, dims, is_integer
from ge.onnx_plugin._kernels import KERNELS
from ge.onnx_plugin._parser.routes import Routes, imported_opsets, origin_of
from ge.onnx_plugin._parser.schemas import attribute_value, signature_of
from ge.onnx_plugin._parser.scope import Scope
from ge.onnx_plugin._parser.tensors import TensorReader
from ge.onnx_plugin._types import from_proto

_Run: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]
_Operand: TypeAlias = tuple[ValueType, bytes | None]
"""A type, and the elements if they may be axes or sizes."""

_MOST_SIZES = 16


class CarriedNode:
    """Runs the node by the first of these that can: a kernel of ours; the usual conversion, which
    now knows the inputs' shapes; `onnx.reference`, if the parser still chooses it.
    """

    def __init__(self, serialised: bytes) -> None:
        self._model = onnx.ModelProto.FromString(serialised)
        self._node, self._opsets = (
            self._model.graph.node[0],
            imported_opsets(self._model.opset_import),
        )
        self._origin = origin_of(self._node, self._opsets)
        self._names = [entry.name for entry in self._model.graph.input]
        self._converted = functools.lru_cache(maxsize=32)(self._convert)

    def run(self, inputs: Sequence[Any]) -> tuple[Any, ...]:
        """The outputs that the node names. Raises `ValueError` if the inputs are wrong."""
        if self._kernel is None:
            operands = map(_operand, inputs, self._model.graph.input)
            return tuple(self._converted(*operands)(inputs))
        by_name = dict(zip(self._names, inputs, strict=True))
        results = self._kernel(*(by_name[name] for name in self._node.input))
        pairs = zip(
            self._node.output, results if isinstance(results, tuple) else [results], strict=False
        )
        return tuple(result for name, result in pairs if name)

    @functools.cached_property
    def _kernel(self) -> Callable[..., Any] | None:
        prepare = KERNELS.get((self._origin.domain, self._origin.type))
        if prepare is None or (signature := signature_of(self._origin)) is None:
            return None
        attributes, read = [*signature.defaults, *self._node.attribute], TensorReader(None).read
        try:
            return prepare({found.name: attribute_value(found, read) for found in attributes})
        except NotImplementedError as error:
            raise ValueError(f"this form is not supported: {error}") from None

    def _convert(self, *operands: _Operand) -> _Run:
        graph = Graph(self._model.graph.name)
        scope = Scope(graph, self._opsets, Routes(self._model), TensorReader(None), "the model")
        for name, (type, elements) in zip(self._names, operands, strict=True):
            scope.values[name] = value = graph.add_input(type, name)
            if elements is not None:
                array = np.frombuffer(elements, value.dtype).reshape(np.array(value.shape, int))
                scope.values[name] = graph.add_constant(array, name)
        outputs = [entry.name for entry in self._model.graph.output]
        graph.set_outputs(scope.convert_graph(self._model.graph, [self._node], outputs), outputs)
        if any(node.attrs.get("origin_type") == str(self._origin) for node in graph.nodes):
            return self._on_onnx_reference()
        return ops.Evaluator.of(graph)

    def _on_onnx_reference(self) -> _Run:
        from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

        evaluator = ReferenceEvaluator(self._model)

        def run(inputs: Sequence[Any]) -> Any:
            try:
                return evaluator.run(None, dict(zip(self._names, inputs, strict=True)))
            except Exception as error:  # it reports bad operands in many ways
                raise ValueError(f"onnx.reference failed on {self._origin}: {error}") from error

        return run


def _operand(data: Any, declared: onnx.ValueInfoProto) -> _Operand:
    if isinstance(data, np.ndarray) and declared.type.HasField("tensor_type"):
        may_be_sizes = is_integer(data.dtype) and data.ndim <= 1 and data.size <= _MOST_SIZES
        return TensorType(data.dtype, data.shape), data.tobytes() if may_be_sizes else None
    return from_proto(declared.type, lambda axis: dims.symbol(f"{declared.name}_dim{axis}")), None
