"""Float16, simulated: each node reads and writes half precision, and accumulates in float32."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import Graph, Node, Value
from ge.testing._running import Run, randomness, without_kernel


def run_in_half(
    graph: Graph, inputs: Sequence[Any], single: Run
) -> tuple[dict[Value, Any], dict[Node, str]]:
    """Every tensor, and the nodes that overflow, each with how.

    Such a node is run again in float32, as `--keep_dtype` would have it. So one overflow does not
    hide the next, and the tensors are those of the model once all are mended.
    """
    half, variables = Run(dict(zip(graph.inputs, inputs, strict=True))), dict[str, Any]()
    overflows: dict[Node, str] = {}
    for node in graph.ops:
        if not all(value in single.data for value in node.outputs):
            continue
        if without_kernel([node]) or randomness([node]):
            half.data.update((value, single.data[value]) for value in node.outputs)
            continue
        compute, operands = ops.NodeEvaluator(node, variables), [*map(half.read, node.inputs)]
        try:
            narrow = [*map(_rounded, operands)]
            exact = compute(narrow)
            results = [*map(_rounded, exact)]
            expected = [single.data[value] for value in node.outputs]
            problem = _overflow("reads", operands, narrow) or _overflow("gives", exact, results)
            if not problem and _loses_numbers(expected, results):
                wide = compute(operands)
                problem = "gives NaN or infinity" if _loses_numbers(wide, results) else None
        except GeError as error:
            problem = f"fails: {error}"
        if problem:
            overflows[node], results = problem, compute(operands)
        half.data.update(zip(node.outputs, results, strict=True))
    return half.data, overflows


def _rounded(data: Any) -> Any:
    if isinstance(data, list):
        return [*map(_rounded, data)]
    if not _is_single(data):
        return data
    with np.errstate(over="ignore"):
        return data.astype(np.float16).astype(np.float32)


def _is_single(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype == np.float32


def _overflow(verb: str, wide: Sequence[Any], narrow: Sequence[Any]) -> str | None:
    for before, after in zip(wide, narrow, strict=True):
        if _is_single(before) and (lost := np.isinf(after) & np.isfinite(before)).any():
            return f"{verb} {np.abs(before[lost]).max():.3g}, and float16 ends at 65504"
    return None


def _loses_numbers(wide: Sequence[Any], narrow: Sequence[Any]) -> bool:
    return any(
        _is_single(a) and a.shape == b.shape and (np.isfinite(a) & ~np.isfinite(b)).any()
        for a, b in zip(wide, narrow, strict=True)
    )
