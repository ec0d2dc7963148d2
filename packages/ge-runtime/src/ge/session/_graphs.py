"""A graph that a session holds, and the models compiled from it."""

import threading
from collections.abc import Sequence

from ge.error import InputError
from ge.graph import Array, DataType, Graph, TensorType, Value, to_dtype
from ge.hooks import Model, Options

_KEPT_MODELS = 16  # for one graph, whose undescribed inputs come in ever new shapes


class HeldGraph:
    """Compiled at its first run. The user's graph is never changed."""

    def __init__(self, graph: Graph, options: Options, variables: dict[str, Array]) -> None:
        self._graph, self._options, self._variables = graph, options, variables
        self._is_copy = False
        self._models: dict[tuple[TensorType | None, ...], Model] = {}
        self._lock = threading.Lock()

    def model_for(self, arrays: Sequence[Array]) -> Model:
        with self._lock:
            if not self._is_copy:
                self._graph, self._is_copy = self._graph.clone(), True
            inputs = self._graph.inputs
            if len(arrays) != len(inputs):
                names = [value.node.name for value in inputs]
                raise InputError(f"the graph takes the inputs {names}, but got {len(arrays)}")
            types = tuple(map(_adopted_type, inputs, arrays))
            if types not in self._models:
                if len(self._models) == _KEPT_MODELS:
                    del self._models[next(iter(self._models))]
                self._models[types] = self._compile(types)
            return self._models[types]

    def _compile(self, types: Sequence[TensorType | None]) -> Model:
        from ge.compiler import compile

        graph = self._graph.clone()
        for value, adopted in zip(graph.inputs, types, strict=True):
            value.type = adopted or value.type
        model = compile(graph, self._options)
        model.variables = self._variables
        return model


def _adopted_type(value: Value, array: Array) -> TensorType | None:
    """An input that was made with no shape, or no shape and no type, takes those it is fed."""
    if not isinstance(value.type, TensorType) or value.type.shape != ():
        return None
    untyped = value.dtype == to_dtype(DataType.DT_FLOAT)
    return TensorType(array.dtype if untyped else value.dtype, array.shape)
