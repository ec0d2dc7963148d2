"""The long tail: an operator that carries one ONNX node, and the engine that runs it."""

import functools
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ge.graph import Node, SequenceType, TensorType, ValueType, dims, dtype_named
from ge.hooks import Artifact, LoadContext, Options, Runnable, Segment
from ge.ops import Attr, DynamicInput, DynamicOutput, Evaluator, Operator, operator

if TYPE_CHECKING:
    from ge.onnx_plugin._carried import CarriedNode


@operator
class OnnxReference(Operator):
    """An ONNX node that has no conversion, run with NumPy. It needs `onnx` where it runs.

    `model` is a serialised model of that one node. `types` is JSON, with the kind, element type
    and shape of each output.
    """

    why_not_native = "It stands for an ONNX node that has no converter."

    pure = False  # what it carries may be random, and folding it would hide it from reports

    inputs = DynamicInput(mixed=True)
    origin_type = Attr(str)
    model = Attr(bytes)
    types = Attr(str)
    outputs = DynamicOutput()

    def infer_types(self) -> Sequence[ValueType]:
        return [_stated_type(**stated) for stated in json.loads(self.types)]

    def reference(self, inputs: list[Any]) -> tuple[Any, ...]:
        return self._carried.run(inputs)

    @functools.cached_property
    def _carried(self) -> "CarriedNode":
        from ge.onnx_plugin._carried import CarriedNode  # imports onnx

        return CarriedNode(self.model)


class ReferenceEngine:
    """Takes `OnnxReference` nodes, and control flow that holds one, so that reports name them."""

    name = "onnx-reference"
    priority = 1

    def cache_key(self) -> str:
        return "1"

    def takes(self, node: Node) -> bool:
        nested = (inner for graph in node.subgraphs for inner in graph.get_all_nodes())
        return any(found.type == OnnxReference.__name__ for found in (node, *nested))

    def build(self, segment: Segment, options: Options) -> Artifact:
        return Artifact()

    def load(self, segment: Segment, artifact: Artifact, context: LoadContext) -> Runnable:
        evaluate = Evaluator(segment.nodes, segment.inputs, segment.outputs, context.variables)
        return lambda inputs, sizes: evaluate(inputs)


def _stated_type(sequence: bool, dtype: str, shape: list[int | None] | None) -> ValueType:
    sizes = (dims.fresh() if size is None else size for size in shape or ())
    tensor = TensorType(dtype_named(dtype), None if shape is None else tuple(sizes))
    return SequenceType(tensor) if sequence else tensor
