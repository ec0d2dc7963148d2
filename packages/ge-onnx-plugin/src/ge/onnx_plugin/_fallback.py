"""The long tail: an operator that carries one ONNX node, and the engine that runs it."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Node, SequenceType, TensorType, ValueType, dims, dtype_named
from ge.hooks import Artifact, LoadContext, Options, Runnable, Segment
from ge.ops import Attr, DynamicInput, DynamicOutput, Evaluator, Operator, operator


@operator
class OnnxReference(Operator):
    """An ONNX node that has no conversion, run by `onnx.reference`.

    `model` is a serialised model of that one node. `types` is JSON, with the kind, element type
    and shape of each output.
    """

    pure = False  # what it carries may be random, and folding it would hide it from reports

    inputs = DynamicInput(mixed=True)
    origin_type = Attr(str)
    model = Attr(bytes)
    types = Attr(str)
    outputs = DynamicOutput()

    def infer_types(self) -> Sequence[ValueType]:
        return [_stated_type(**stated) for stated in json.loads(self.types)]

    def reference(self, inputs: list[Any]) -> tuple[Any, ...]:
        try:
            feeds = dict(zip(self._evaluator.input_names, inputs, strict=True))
            results = self._evaluator.run(None, feeds)
        except Exception as error:  # it reports bad operands in many ways
            raise ValueError(f"onnx.reference failed on {self.origin_type}: {error}") from error
        return tuple(r.astype(object) if _is_text(r) else r for r in results)

    @functools.cached_property
    def _evaluator(self) -> Any:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(self.model)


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


def _is_text(result: object) -> bool:
    return isinstance(result, np.ndarray) and result.dtype.kind == "U"
