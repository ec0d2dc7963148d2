"""ONNX's operators on plain tensors that have no counterpart in GE."""

import functools
from collections.abc import Sequence

import numpy as np

from ge.graph import Array, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    Attr,
    Builder,
    Input,
    Operator,
    Output,
    Term,
    axis_of,
    operator,
)
from ge.ops._library._composing import positions
from ge.ops._library.scatters import checked_slices

_REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@operator
class OnnxDet(Operator):
    """The determinant of each matrix."""

    widens = True

    x = Input(FLOATS)
    y = Output(like=x)

    def infer(self) -> Dims:
        self.same(self.x.shape[-2], self.x.shape[-1], "the matrices must be square")
        return self.x.shape[:-2]

    def reference(self, x: Array) -> Array:
        return np.linalg.det(x)


@operator
class OnnxCumProd(Operator):
    """`Cumsum` with products."""

    widens = True

    x = Input(NUMBERS)
    axis = Input(INTEGERS)
    exclusive = Attr(bool, default=False)
    reverse = Attr(bool, default=False)
    y = Output(like=x)

    def reference(self, x: Array, axis: Array) -> Array:
        along, order = axis_of(axis, x.ndim), slice(None, None, -1 if self.reverse else 1)
        rows = np.moveaxis(x, along, 0)[order]
        if self.exclusive:
            rows = np.concatenate([np.ones_like(rows[:1]), rows[:-1]])
        return np.moveaxis(np.cumprod(rows, 0, x.dtype)[order], 0, along)


@operator
class OnnxUnique(Operator):
    """The distinct slices along `axis`: in ascending order if `sorted`, else as first met."""

    x = Input()
    axis = Attr(int, default=0)
    sorted = Attr(bool, default=True)
    y = Output(like=x)
    indices = Output(dtype=np.int64)
    inverse_indices = Output(dtype=np.int64)
    counts = Output(dtype=np.int64)

    def infer(self) -> Sequence[Dims]:
        shape, count, axis = self.x.shape, dims.fresh(), axis_of(self.axis, self.x.rank)
        return [(*shape[:axis], count, *shape[axis + 1 :]), (count,), (shape[axis],), (count,)]

    def reference(self, x: Array) -> tuple[Array, ...]:
        axis = axis_of(self.axis, x.ndim)
        comparable = x.astype(str) if x.dtype.kind == "O" else x
        comparable = comparable.astype(np.float32) if x.dtype.kind == "V" else comparable
        _, first, inverse, counts = np.unique(comparable, True, True, True, axis)
        order = np.arange(len(first)) if self.sorted else np.argsort(first)
        inverse = np.argsort(order)[inverse.ravel()]
        return x.take(first[order], axis), first[order], inverse, counts[order]

    def expand(self, op: Builder, x: Term) -> tuple[Term, ...]:
        """For a vector of numbers: sort it, and find where each run of equal ones begins."""
        if x.rank != 1 or x.dtype.kind not in "iuf" or not self.sorted:
            raise Unknown("a vector of numbers to sort")
        (ordered, order), places = op.Sort(x), positions(op, x.shape[0])
        before = op.GatherV2(ordered, op.Maximum(places - 1, 0), 0)
        begins = (places == 0) | ((ordered != before) & (before == before))  # NaNs make one run
        starts = op.NonZero(begins)[0]
        runs = op.Cumsum(begins.astype(np.int64), 0) - 1
        counts = op.SearchSorted(runs, positions(op, starts.shape[0]), right=True) - starts
        inverse = op.ScatterElements(runs, order, runs)
        return op.GatherV2(ordered, starts, 0), op.GatherV2(order, starts, 0), inverse, counts


@operator
class OnnxScatterND(Operator):
    """`TensorScatterUpdate` that combines each update with what is already there."""

    widens = True

    x = Input()
    indices = Input(INTEGERS)
    updates = Input(like=x)
    reduction = Attr(str, choices=tuple(_REDUCTIONS))
    y = Output(like=x)

    def infer(self) -> Dims:
        return checked_slices(self, self.x.shape, self.indices, self.updates)

    def reference(self, x: Array, indices: Array, updates: Array) -> Array:
        if updates.shape != indices.shape[:-1] + x.shape[indices.shape[-1] :]:
            raise ValueError("the updates do not have the shape of what they address")
        y = x[None].copy()  # the unit axis gives an empty index something to address
        places = (np.zeros(indices.shape[:-1], int), *np.moveaxis(indices, -1, 0))
        _REDUCTIONS[self.reduction].at(y, places, updates)
        return y[0]


@operator
class OnnxRandomUniform(Operator):
    """Numbers from 0 up to 1. With a `seed`, each load of the model draws the same series."""

    why_not_native = "A seed must keep giving the series of NumPy's generator."

    pure = False

    shape = Input(INTEGERS)
    seed = Attr(float, default=None)
    y = Output(dtype=np.float64)

    def infer(self) -> Dims:
        return tuple(self.sizes_or_fresh("shape"))

    def reference(self, shape: Array) -> Array:
        return np.asarray(self._generator.random_sample(tuple(shape.tolist())))

    @functools.cached_property
    def _generator(self) -> "np.random.RandomState":
        return np.random.RandomState(None if self.seed is None else int(self.seed) % 2**32)
