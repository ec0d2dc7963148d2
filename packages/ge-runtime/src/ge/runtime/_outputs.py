"""A run for some of a model's outputs, or into arrays that the caller owns."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ge.error import InputError
from ge.graph import Array, Graph, TensorType, dims
from ge.runtime._executor import Executor


def run_chosen(
    graph: Graph,
    executor: Executor,
    inputs: Mapping[str, Any] | Sequence[Any],
    variables: Mapping[str, Array],
    outputs: Sequence[str] | None,
    out: Mapping[str, Array],
) -> list[Any]:
    """`Model.run` with `outputs` or `out`."""
    if isinstance(outputs, str):
        raise TypeError(f"outputs is a list of names; write [{outputs!r}]")
    names = list(graph.output_names)
    chosen = names if outputs is None else list(outputs)
    for name in (*chosen, *out):
        if name not in names:
            raise InputError(f"there is no output {name!r}; the model has {names}")
    for name, array in out.items():
        wanted = graph.outputs[names.index(name)].type
        usable = isinstance(array, np.ndarray) and array.flags.writeable
        if not (usable and isinstance(wanted, TensorType) and array.dtype == wanted.dtype):
            raise InputError(f"out[{name!r}] must be a writable array of {wanted}")
    for (a, first), (b, second) in itertools.combinations(out.items(), 2):
        if np.shares_memory(first, second):
            raise InputError(f"out[{a!r}] and out[{b!r}] overlap")
    needed = list(dict.fromkeys([*chosen, *out]))
    homes = {names.index(name): array for name, array in out.items()}
    found = executor.run_for(inputs, variables, [*map(names.index, needed)], homes)
    results = dict(zip(needed, found, strict=True))
    for name, array in out.items():
        if array.shape != results[name].shape:
            raise InputError(
                f"out[{name!r}] has shape {dims.show(array.shape)}, but the output has "
                + dims.show(results[name].shape)
            )
        if results[name] is not array:
            array[...], results[name] = results[name], array
    return [results[name] for name in chosen]
