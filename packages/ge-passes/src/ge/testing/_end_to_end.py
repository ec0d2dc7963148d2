"""The last check: the built model against the source graph."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import Graph, Node, is_float, is_integer
from ge.hooks import Model, Options, plugins
from ge.ops.families import Casts
from ge.options import standard
from ge.testing._activations import Activations, Sample
from ge.testing._judging import Judge, Mismatch
from ge.testing._numbers import as_numbers, epsilon, gap_between, has_numbers
from ge.testing._running import randomness
from ge.testing._verdicts import Verdict

_TOLERANCE = 1e-3
_COARSE_SHARE = 0.1  # of the root mean square; it is a cosine of 0.995
_QUANTISING = re.compile("Quant|^Rint$|^Round$")
_GROWTH = 10  # by which the rest of a model may enlarge an error that a pass declared

Runner = Callable[[Sequence[Any]], Sequence[Any]]


@dataclass(frozen=True)
class Comparison:
    """The verdict on a whole model."""

    verdict: Verdict
    mismatch: Mismatch | None = None
    unchecked: Sequence[str] = ()
    """A line for each output that could not be compared."""


def compare_with_source(
    activations: Activations, run: Runner, *, declared: float = 0.0, coarse: bool = False
) -> Comparison:
    """`declared` is the sum of the tolerances of the passes that rewrote something."""
    source, names = activations.source, activations.source.output_names
    if not activations.samples:
        return Comparison(Verdict("unchecked", activations.problem))
    dtypes = {value.dtype for node in source.nodes for value in node.outputs}
    step = max((epsilon(dtype) for dtype in dtypes if dtype.itemsize > 1), default=0.0)
    tolerance = max(_TOLERANCE, 8 * step) + _GROWTH * declared
    judge, coarse = Judge(source, None), coarse or is_quantised(source)
    error, doubts = 0.0, dict[int, str]()
    for sample in activations.samples:
        doubts |= sample.doubts
        if not sample.expected:
            continue
        try:
            actual = run(sample.trial.inputs)
        except GeError as fault:
            return _failed(Mismatch(sample.trial, None, str(fault)), names)
        suspects = {}
        for index, expected in sample.expected.items():
            gap = gap_between(expected, actual[index]).largest
            error = max(error, gap)
            exact = not epsilon(source.outputs[index].dtype)
            if gap > tolerance * (not exact) and not (
                coarse and is_roughly(expected, actual[index])
            ):
                suspects[index] = expected
        if mismatch := judge.compare(sample.trial, suspects, actual):
            return _failed(mismatch, names)
    lines = [f"output {names[index]!r}: {why}" for index, why in sorted(doubts.items())]
    if not any(map(_gave_numbers, activations.samples)):
        reason = next(iter(doubts.values()), "the source graph gives only NaN on these inputs")
        return Comparison(Verdict("unchecked", reason))
    allowance = "allowing for quantisation or bfloat16" * coarse
    return Comparison(Verdict("passed", allowance, error), unchecked=lines)


def runner_of(model: Model) -> Runner:
    """Runs `model` as if for the first time, and leaves its variables and random numbers alone."""
    if randomness(model.graph.nodes):
        source = model.to_bytes()
        model = plugins().first("ge_load_model", source=source, threads=1, trust_native_code=True)

    def run(inputs: Sequence[Any]) -> Sequence[Any]:
        kept, model.variables = model.variables, {}
        try:
            return model.run(inputs)
        finally:
            model.variables = kept

    return run


def lowers_precision(options: Options) -> bool:
    return standard.allows_bfloat16(options)


def is_quantised(graph: Graph) -> bool:
    """Whether it rounds activations to steps, so that the least noise may move one by a step."""
    return any(map(_quantises, graph.get_all_nodes()))


def is_roughly(expected: Any, actual: Any) -> bool:
    """Whether the error is within what quantisation or bfloat16 may cause."""
    if gap_between(expected, actual).largest == math.inf or not isinstance(expected, np.ndarray):
        return False
    wanted, found = (np.nan_to_num(as_numbers(x), posinf=0, neginf=0) for x in (expected, actual))
    return bool(np.linalg.norm(found - wanted) <= _COARSE_SHARE * np.linalg.norm(wanted))


def _quantises(node: Node) -> bool:
    source = node.inputs[0] if node.inputs else None
    if source is None or source.is_constant or not is_float(source.dtype):
        return False
    if issubclass(ops.find(node.type) or object, Casts) or node.type == "OnnxCast":
        result = node.outputs[0].dtype
        return (is_integer(result) or is_float(result)) and result.itemsize == 1
    return bool(_QUANTISING.search(node.type))


def _gave_numbers(sample: Sample) -> bool:
    return any(map(has_numbers, sample.expected.values()))


def _failed(mismatch: Mismatch, names: Sequence[str]) -> Comparison:
    where = "" if mismatch.output is None else f"output {names[mismatch.output]!r} differs: "
    detail = f"on {mismatch.trial.label}, {where}{mismatch.problem}"
    return Comparison(Verdict("failed", detail, mismatch.error), mismatch)
