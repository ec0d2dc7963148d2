"""The reference evaluator: each node by its operator's NumPy reference. Plain, and not fast."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph import (
    STRUCTURAL_TYPES,
    UNINFERRED,
    Array,
    Dims,
    DType,
    Graph,
    Node,
    OptionalType,
    SequenceType,
    Value,
    ValueType,
    dims,
    dtype_name,
    is_float,
    topological_order,
)
from ge.ops._faults import describe_fault
from ge.ops._registry import bind
from ge.ops._state import latest_writes, written_variables
from ge.ops._validation import misfits

Variables = MutableMapping[str, Array]
"""The value of each `Variable`, by its node's name."""
Built = Mapping[Graph, Callable[[Sequence[Any]], list[Any]]]


class NodeEvaluator:
    """One inferred node as a function, which maps an array for each port to a list of results.

    `variables` holds the state of `Variable` nodes, and `built` the subgraphs that an engine
    computes. It raises `GeError` for a node that cannot run, and a call does so for bad operands.
    """

    def __init__(
        self, node: Node, variables: Variables | None = None, built: Built | None = None
    ) -> None:
        self._op = op = bind(node)
        if (reason := op.refusal()) is not None:
            raise GeError(f"{node} cannot run on a CPU: {reason}", code="EZ3003")
        if variables is not None:
            op.variables = variables
        if built:
            op.built_subgraphs = built
        self._casts = [(port, dtype) for port, _, dtype in misfits(op)]
        self._written = written_variables(node)

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        op, arrays = self._op, list(inputs)
        try:
            with np.errstate(all="ignore"):
                for port, dtype in self._casts:
                    arrays[port] = arrays[port].astype(dtype)
                results = op.call(op.reference, [*map(_widened, arrays)] if op.widens else arrays)
                pairs = zip(per_output(op.node, results), op.node.outputs, strict=True)
                outputs = [_conformed(result, value.type) for result, value in pairs]
        except Exception as error:
            fault = describe_fault(op, error)
            shown = ", ".join(_describe(array) for array in inputs if array is not None)
            raise GeError(f"{op.node} cannot run on {shown or 'no inputs'}: {fault}") from error
        for index, name in self._written.items():
            op.variables[name] = outputs[index].copy()  # the result may be a caller's array
        return outputs


class Evaluator:
    """Inferred nodes, in order, as a function. It drops each intermediate after its last use."""

    def __init__(
        self,
        nodes: Iterable[Node],
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        variables: Variables | None = None,
        *,
        reads: Mapping[tuple[Node, int], Value] | None = None,
        built: Built | None = None,
    ) -> None:
        """`reads` gives the ports that read another value than the one connected to them, and
        `built` the subgraphs that something quicker computes."""
        variables, reads = {} if variables is None else variables, reads or {}
        self._inputs, self._outputs = inputs, outputs
        self._steps: list[
            tuple[NodeEvaluator, list[Value | None], Sequence[Value], list[Value]]
        ] = []
        last_use: dict[Value, list[Value]] = {}
        for node in nodes:
            finished: list[Value] = []
            sources = [reads.get((node, port), value) for port, value in enumerate(node.inputs)]
            compute = NodeEvaluator(node, variables, built)
            self._steps.append((compute, sources, node.outputs, finished))
            last_use.update((v, finished) for v in (*sources, *node.outputs) if v is not None)
        kept = set(outputs)
        for value, finished in last_use.items():
            if value not in kept:
                finished.append(value)

    @classmethod
    def of(cls, graph: Graph, variables: Variables | None = None) -> Evaluator:
        """The evaluator of a whole inferred graph, which keeps its state in `variables`."""
        inputs, outputs, ordered = graph.inputs, graph.outputs, topological_order(graph.nodes)
        reads = latest_writes(ordered)
        if (end := graph.net_output) is not None:
            outputs = [reads.get((end, port), value) for port, value in enumerate(outputs)]
        nodes = [node for node in ordered if node.type not in STRUCTURAL_TYPES]
        return cls(nodes, inputs, outputs, variables, reads=reads)

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        data: dict[Value, Any] = dict(zip(self._inputs, inputs, strict=True))

        def read(value: Value | None) -> Any:
            if value in data:
                return data[value]
            return value and value.constant

        for compute, sources, results, finished in self._steps:
            data.update(zip(results, compute([*map(read, sources)]), strict=True))
            for value in finished:
                data.pop(value, None)
        return [read(value) for value in self._outputs]


def evaluate(graph: Graph, inputs: Sequence[Any], variables: Variables | None = None) -> list[Any]:
    """Run an inferred graph with NumPy, on an array for each input, and give its outputs.

    Results may share memory with inputs and constants. Raises `GeError` if a node fails.
    """
    return Evaluator.of(graph, variables)(inputs)


def per_output(node: Node, results: Any) -> Sequence[Any]:
    """What a reference returned, with an entry for each output."""
    return results if isinstance(results, tuple) else (results,) * bool(node.outputs)


def fits(shape: tuple[int, ...], inferred: Dims | None) -> bool:
    """Whether `shape` has the rank and the fixed sizes of `inferred`."""
    if inferred is None or shape == inferred:
        return True
    pairs = zip(shape, inferred, strict=False)
    return len(shape) == len(inferred) and all(isinstance(b, dims.Expr) or a == b for a, b in pairs)


def _is_narrow(dtype: DType) -> bool:
    return dtype.itemsize < 4 and is_float(dtype)


def _widened(data: Any) -> Any:
    narrow = isinstance(data, np.ndarray) and _is_narrow(data.dtype)
    return data.astype(np.float32) if narrow else data


def _conformed(result: Any, wanted: ValueType) -> Any:
    if isinstance(wanted, OptionalType):
        return None if result is None else _conformed(result, wanted.element)
    if isinstance(wanted, SequenceType):
        return result
    if wanted is UNINFERRED:
        raise GeError("a graph must be inferred before it is evaluated; see ge.ops.infer_graph")
    if result is None:
        raise ValueError("the reference returned None")
    array = np.asarray(result)
    if not fits(array.shape, wanted.shape):  # NumPy broadcasts what an operator may not
        raise ValueError(f"the result has shape {dims.show(array.shape)}, but must be {wanted}")
    return array.astype(wanted.dtype, copy=False)


def _describe(data: Any) -> str:
    if isinstance(data, Sequence):
        return f"a sequence of {len(data)}"
    return dtype_name(data.dtype) + dims.show(data.shape)
