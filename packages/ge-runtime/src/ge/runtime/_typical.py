"""Typical values of a model's named sizes, to tune for and to plan with."""

import math

from ge.graph import Graph, TensorType, dims, is_integer

_USUAL_SIZE = 128


def typical_sizes(graph: Graph) -> dict[str, int]:
    """For the sizes of the inputs: the largest gear; else a batch of 1, and 128 for the rest."""
    sizes: dict[str, int] = {}
    for value in graph.inputs:
        shape = (value.type.shape if isinstance(value.type, TensorType) else None) or ()
        batched = len(shape) > 2 or (len(shape) == 2 and is_integer(value.dtype))
        for axis, dim in enumerate(shape):
            if (name := dims.symbol_name(dim)) and name not in sizes:
                is_batch = "batch" in name.lower() or (axis == 0 and batched)
                sizes[name] = 1 if is_batch else _USUAL_SIZE
    limits = graph.size_limits
    for name in limits.ranges:
        sizes[name] = limits.clamp(name, sizes.get(name, _USUAL_SIZE))
    if gears := limits.gears:
        sizes.update(zip(gears.symbols, max(gears.values, key=math.prod), strict=True))
    return sizes
