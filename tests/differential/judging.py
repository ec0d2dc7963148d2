"""Compiling and running a case, and saying what is wrong with the results."""

import os
from typing import NamedTuple

import numpy as np

import ge.compiler
import ge.runtime
from tests.differential.values import F64, FEEDS, largest


class Fault(NamedTuple):
    kind: str
    detail: str


def judge(case, target, through_file):
    """The first `Fault`, or None if every feed agrees on one thread and on two."""
    os.environ.update(GE_CHECK_MEMORY="1", GE_CPU_TARGET=target)
    try:
        model = ge.compiler.compile(case.model())
        model = ge.runtime.load(model.to_bytes()) if through_file else model
    except Exception as error:
        return Fault("does not compile", f"{type(error).__name__}: {error}")
    first_bits = {}
    for threads in 1, 2:
        model.threads = threads
        for feed in range(FEEDS):
            originals = case.inputs(feed)
            inputs = {name: array.copy() for name, array in originals.items()}
            try:
                results = model.run(inputs)
            except Exception as error:
                return Fault("does not run", f"feed {feed}: {type(error).__name__}: {error}")
            for name, result in zip(case.outputs, results, strict=True):
                if detail := difference(np.asarray(result), case.values[name], feed):
                    return Fault("is wrong", f"feed {feed}, {threads} threads: {name} {detail}")
            if any(inputs[name].tobytes() != originals[name].tobytes() for name in inputs):
                return Fault("changes an input", f"feed {feed}")
            bits = [result.tobytes() for result in results]
            if first_bits.setdefault(feed, bits) != bits:
                return Fault("depends on the threads", f"feed {feed}")
    return None


def difference(result, value, feed):
    """How `result` differs from what `value` expects, in words; None if it does not."""
    expected, tolerance = value.data[feed], value.tolerance(feed)
    if (result.dtype, result.shape) != (expected.dtype, expected.shape):
        return f"is {result.dtype}{result.shape}, not {expected.dtype}{expected.shape}"
    result, expected = result.astype(F64), expected.astype(F64)
    wrong = ~np.isclose(result, expected, rtol=0, atol=tolerance)
    if not wrong.any():
        return None
    return (
        f"is off by {np.abs(result[wrong] - expected[wrong]).max():.3g} in {wrong.sum()} of "
        f"{wrong.size}, where the largest is {largest(expected):.3g} and {tolerance:.3g} is allowed"
    )
