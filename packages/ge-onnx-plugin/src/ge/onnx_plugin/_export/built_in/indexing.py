"""Indexing and scattering in NumPy's and PyTorch's ways, which ONNX has no single operator for."""

import functools
from collections.abc import Sequence

import numpy as np

from ge.graph import Value
from ge.onnx_plugin._export.rules import export_rule
from ge.onnx_plugin._export.writer import Writer
from ge.ops import axis_of, library


@export_rule(library.IndexByTensor)
def index(w: Writer, op: library.IndexByTensor) -> str:
    return _indexed(w, w.tensor(op.x), op.x.rank, op.indices, op.indices_mask)


@export_rule(library.IndexPutV2)
def index_put(w: Writer, op: library.IndexPutV2) -> str:
    places = _indexed(w, _places(w, op.x), op.x.rank, op.indices, op.ints("indexed_sizes"))
    return _written_at(w, op.x, places, w.tensor(op.value), "add" if op.accumulate else None)


@export_rule(library.InplaceIndexAdd)
def index_add(w: Writer, op: library.InplaceIndexAdd) -> str:
    places = w.Gather(_places(w, op.var), w.vector(op.indices), axis=op.axis)
    updates = w.Mul(op.updates, w.shaped(op.alpha, [])) if op.alpha else w.tensor(op.updates)
    return _written_at(w, op.var, places, updates, "add")


@export_rule(library.ScatterNd)
def scatter_into_zeros(w: Writer, op: library.ScatterNd) -> str:
    zeros = w.Expand(np.zeros((), op.y.dtype), w.vector(op.shape))
    return w.ScatterND(zeros, w.cast(op.indices, np.int64), op.x, reduction="add")


@export_rule(library.Scatter)
def scatter(w: Writer, op: library.Scatter) -> str:
    reduction, rank = op.reduce.replace("update", "none"), op.var.rank
    axis, indices = axis_of(op.axis, rank), w.cast(op.indices, np.int64)
    if op.indices.rank == rank and (rank != 2 or op.indices.shape == op.updates.shape):
        return w.ScatterElements(op.var, indices, op.updates, axis=axis, reduction=reduction)
    if op.indices.rank == rank and not op.updates.type.is_static:  # type: ignore[union-attr]
        raise NotImplementedError("only the run can tell which kind of indices it has")

    def counted(along: int) -> str:
        size = w.Gather(w.Shape(op.updates), np.int64(along))
        return w.Reshape(w.Range(np.int64(0), size, np.int64(1)), [-1, *[1] * (rank - along - 1)])

    coordinates = [*map(counted, range(rank))]
    by_entry = [-1, *[1] * (rank - 1)]
    if op.indices.rank == 2:  # pairs of an entry and a start
        entries, indices = (w.Gather(indices, np.int64(column), axis=1) for column in (0, 1))
        coordinates[0] = w.Reshape(entries, by_entry)
    coordinates[axis] = w.Add(coordinates[axis], w.Reshape(indices, by_entry))
    return w.ScatterND(op.var, _stacked(w, coordinates), op.updates, reduction=reduction)


@export_rule(library.SearchSorted)
def search_sorted(w: Writer, op: library.SearchSorted) -> str:
    """By counting the entries that come before each value, so the order plays no part."""
    entries, values = w.Unsqueeze(op.sorted_sequence, [-2]), w.Unsqueeze(op.values, [-1])
    if op.sorted_sequence.rank == 1:
        entries = w.tensor(op.sorted_sequence)
    before = (w.LessOrEqual if op.right else w.Less)(entries, values)
    if op.values.dtype.kind == "f":  # NaN comes last
        passed = np.True_ if op.right else w.Not(w.IsNaN(entries))
        before = w.Or(before, w.And(w.IsNaN(values), passed))
    return w.cast(w.ReduceSum(w.cast(before, np.int64), [-1], keepdims=0), op.out.dtype)


def _indexed(w: Writer, x: str, rank: int, indices: Sequence[Value], mask: Sequence[int]) -> str:
    """`x[...]`, where `mask` has a 1 for each of `indices` and a 0 for each `:`."""
    taken: list[int] = []
    coordinates, remaining, axis = [], iter(indices), 0
    for flag in mask or [1] * len(indices):
        index = next(remaining, None) if flag else None
        width = index.rank if index and index.dtype == bool else 1
        if index and index.dtype == bool:
            coordinates += [w.Gather(w.NonZero(index), np.int64(row)) for row in range(width)]
        elif index:
            coordinates.append(w.cast(index, np.int64))
        taken += range(axis, axis + width) if index else []
        axis += width
    order = [*taken, *(axis for axis in range(rank) if axis not in taken)]
    y = w.GatherND(w.transposed(x, order), _stacked(w, coordinates))
    # Indices on neighbouring axes leave their result in their place, and others put it first.
    found = max(1 if index.dtype == bool else index.rank for index in indices)
    place = taken[0] if taken[-1] - taken[0] < len(taken) else 0
    total = found + rank - len(taken)
    return w.transposed(
        y, [*range(found, found + place), *range(found), *range(found + place, total)]
    )


def _stacked(w: Writer, coordinates: Sequence[str]) -> str:
    """Broadcast together, along a new last axis."""
    shape = w.Shape(functools.reduce(w.Add, coordinates))
    return w.Concat(*(w.Unsqueeze(w.Expand(c, shape), [-1]) for c in coordinates), axis=-1)


def _places(w: Writer, x: Value) -> str:
    """For each element of `x`, its position when flattened."""
    return w.Reshape(w.Range(np.int64(0), w.Size(x), np.int64(1)), w.Shape(x), allowzero=1)


def _written_at(w: Writer, x: Value, places: str, updates: str, reduction: str | None) -> str:
    flat = (w.Reshape(tensor, [-1]) for tensor in (x, places, w.Expand(updates, w.Shape(places))))
    return w.Reshape(w.ScatterElements(*flat, reduction=reduction), w.Shape(x), allowzero=1)
