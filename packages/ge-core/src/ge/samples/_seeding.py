"""Seeded inputs that a model accepts, for trying, checking and timing it without data."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ge.error import InputError
from ge.graph import (
    Array,
    Graph,
    Node,
    OptionalType,
    SequenceType,
    TensorType,
    Value,
    dims,
    is_float,
    is_integer,
    limits,
)
from ge.graph.dims import Unknown

_LENGTHS = (16, 64, 256, 1024, 16000)  # tried in turn for sizes other than the batch
_SMALLEST_IMAGE = 64  # most vision models halve it five times

_INDEX_PORTS = ("indices", "index")


def sample_inputs(
    graph: Graph,
    *,
    sizes: Mapping[str, int] | None = None,
    seed: int = 0,
    given: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Every input of an inferred graph, by name and in order: from `given`, or else seeded.

    Floats are standard normal. An integer that indexes a tensor stays inside it, a mask is ones
    with a little padding, and other integers are small. A size that neither `sizes` nor `given`
    fixes is small, and within the graph's ranges, gears and requirements.
    """
    given = given or {}
    chosen = _choose_sizes(graph, sizes or {}, given)
    inputs = {}
    for position, value in enumerate(graph.inputs):
        name, rng = value.node.name, np.random.default_rng([seed, position])
        inputs[name] = given[name] if name in given else _sample(value, chosen, rng)
    return inputs


def _tensor_type(value: Value) -> TensorType:
    found = value.type
    while isinstance(found, OptionalType | SequenceType):
        found = found.element
    return found


def _choose_sizes(
    graph: Graph, asked: Mapping[str, int], given: Mapping[str, Any]
) -> dict[str, int]:
    fixed = dict(asked)
    smallest: dict[str, int | None] = {}  # None for a batch
    for value in graph.inputs:
        shape = _tensor_type(value).shape or ()
        for axis, dim in enumerate(shape):
            for name in sorted(dims.symbols([dim])):
                is_image = len(shape) >= 4 and axis > 0 and is_float(value.dtype)
                is_batch = axis == 0 and len(shape) > 1
                smallest.setdefault(name, None if is_batch else _SMALLEST_IMAGE if is_image else 0)
        actual = getattr(given.get(value.node.name), "shape", ())
        for dim, size in zip(shape, actual, strict=False):
            if (symbol := dims.symbol_name(dim)) and fixed.setdefault(symbol, size) != size:
                source = "was asked for" if symbol in asked else "is in another input"
                problem = f"input {value.node.name!r} has {symbol} = {size}, but {fixed[symbol]}"
                raise InputError(f"{problem} {source}")
    for name in asked.keys() - smallest.keys():
        raise InputError(f"the model has no size {name!r}; those that vary are {list(smallest)}")
    size_limits = graph.size_limits
    if size_limits.gears:
        choices = size_limits.gears.sizes
        fitting = (c for c in choices if all(fixed.get(n, size) == size for n, size in c.items()))
        fixed = next(fitting, choices[0]) | fixed

    if fixed.keys() >= smallest.keys():
        return fixed
    from ge import ops

    graph = graph.clone()
    ops.infer_graph(graph)  # a graph from a file has its types, but not its requirements
    attempts = []
    for length in _LENGTHS:
        free = {}
        for name in smallest.keys() - fixed.keys():
            floor = smallest[name]
            free[name] = size_limits.clamp(name, 1 if floor is None else max(length, floor))
        attempts.append(fixed | free)
        if _satisfy(graph, attempts[-1], set(free)):
            return attempts[-1]
    return attempts[0]  # the run will say what is wrong with it


def _satisfy(graph: Graph, sizes: dict[str, int], free: set[str]) -> bool:
    """Whether the graph can run at `sizes`, once free ones that it ties to others are solved."""
    needs = [need for node in graph.nodes for need in node.requirements]
    for need in needs:
        with contextlib.suppress(KeyError):  # a size that depends on the data
            for side, other in ((need.left, need.right), (need.right, need.left)):
                if (name := dims.symbol_name(side)) in free and need.complaint(sizes):
                    sizes[name] = max(dims.evaluate(other, sizes), 0)
                    free.remove(name)
    shapes = (_tensor_type(value).shape or () for node in graph.nodes for value in node.outputs)
    varying = {dim for shape in shapes for dim in shape if not isinstance(dim, int)}
    return all(
        dims.evaluate(dim, sizes) > 0 for dim in varying if dims.symbols([dim]) <= sizes.keys()
    ) and not any(
        need.complaint(sizes)
        for need in needs
        if dims.symbols([need.left, need.right]) <= sizes.keys()
    )


def _sample(value: Value, sizes: Mapping[str, int], rng: np.random.Generator) -> Any:
    tensor = _tensor_type(value)
    if tensor.shape is None:
        raise InputError(
            f"cannot make up input {value.node.name!r}, whose rank is unknown; give it as a file, "
            "or compile with --input_shape"
        )
    shape = tuple(dims.evaluate(dim, sizes) for dim in tensor.shape)
    limits.check_tensor(tensor.dtype, shape, f"input {value.node.name!r}")
    wanted = value.type.element if isinstance(value.type, OptionalType) else value.type
    count = 2 if isinstance(wanted, SequenceType) else 1
    arrays = [np.asarray(_elements(value, shape, sizes, rng), tensor.dtype) for _ in range(count)]
    return arrays if isinstance(wanted, SequenceType) else arrays[0]


def _elements(
    value: Value, shape: tuple[int, ...], sizes: Mapping[str, int], rng: np.random.Generator
) -> Any:
    dtype = value.dtype
    if dtype.kind == "O":
        return rng.choice(np.array(["a", "graph", "engine", "text"], object), shape)
    if "mask" in value.node.name.lower():
        return _mask(shape)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    if not is_integer(dtype):
        return rng.standard_normal(shape, np.float32)
    whole = np.iinfo(dtype if dtype.kind in "iu" else np.int8)
    if (bound := _index_bound(value, sizes)) is not None:
        return rng.integers(0, min(max(bound, 1), whole.max), shape)
    if dtype in (np.uint8, np.int8):  # pixels, or quantised numbers
        return rng.integers(whole.min, whole.max, shape, endpoint=True)
    return rng.integers(1, 4, shape)  # fit to be a count, a length or a divisor


def _mask(shape: tuple[int, ...]) -> Array:
    """Ones, but for the end of the last row, so that ignoring the mask changes the result."""
    mask = np.ones(shape, np.int8)
    if mask.size and shape and (padding := shape[-1] // 4):
        mask.flat[-padding:] = 0
    return mask


def _index_bound(value: Value, sizes: Mapping[str, int]) -> int | None:
    """How many values `value` may take, if it ends up as an index."""
    bounds, seen, pending = [], set(), [(value, True)]
    while pending:
        if (step := pending.pop()) in seen:
            continue
        seen.add(step)
        current, unchanged = step
        for node, port in current.uses:
            if (extent := _indexed_extent(node, port, sizes)) is not None:
                bounds.append(extent if unchanged else min(extent, 2))
            elif node.subgraphs:  # the last ports are the subgraphs' inputs
                for inner in (subgraph.inputs for subgraph in node.subgraphs):
                    if 0 <= (index := port - len(node.inputs) + len(inner)) < len(inner):
                        pending.append((inner[index], unchanged))
            elif node.type not in ("Shape", "Size"):
                keeps = _moves_values(node)
                results = (result for result in node.outputs if is_integer(result.dtype))
                pending += ((result, unchanged and keeps) for result in results)
    return min(bounds, default=None)


def _moves_values(node: Node) -> bool:
    from ge import ops

    declared = ops.find(node.type)
    return declared is not None and declared.moves_values


def _indexed_extent(node: Node, port: int, sizes: Mapping[str, int]) -> int | None:
    """The length of the axis that `port` indexes; None if it holds no indexes."""
    from ge import ops

    if (declared := ops.find(node.type)) is None or (table := node.inputs[0]) is None:
        return None
    if port == 0 or not declared.prototype.input_names(node)[port].startswith(_INDEX_PORTS):
        return None
    op = declared(node)
    try:
        axes = op.ints("axis") or op.ints("dim") or ([0] if node.type == "Gather" else [])
        lengths = [table.shape[axis] for axis in axes] or table.shape
        return min((dims.evaluate(length, sizes) for length in lengths), default=1)
    except (Unknown, KeyError):
        return 1
