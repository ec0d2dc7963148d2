"""Gathers and scatters."""

import numpy as np

from ge.graph import limits
from ge.ops import Term
from ge_tensorflow._converters._common import direct, positions
from ge_tensorflow.conversion import Conversion, Results, converter

direct("Gather GatherNd ScatterNd TensorScatterUpdate Where")
direct("GatherV2", "batch_dims")
direct("OneHot", "axis")


@converter("TensorScatterAdd", "TensorScatterSub", "TensorScatterMax", "TensorScatterMin")
def combining_scatter(c: Conversion) -> Term:
    x, indices, updates = c.inputs
    reduction = c.type.removeprefix("TensorScatter").lower()
    if reduction == "sub":
        reduction, updates = "add", -updates
    return c.main("OnnxScatterND", x, indices, updates, reduction=reduction)


@converter("InvertPermutation")
def invert_permutation(c: Conversion) -> Term:
    return c.main("TensorScatterUpdate", c.x, c.x[:, None], positions(c, c.x.shape[0], c.x.dtype))


@converter("DynamicPartition", outputs=["outputs"])
def partition(c: Conversion) -> Results:
    x, parts = c.inputs
    limits.check_count(c.attrs["num_partitions"], limits.MAX_PORTS, "it", "outputs")
    rows, parts = x.reshape(parts.size, *x.shape[parts.rank :]), parts.reshape(parts.size)
    return [c.GatherNd(rows, c.Where(parts == part)) for part in range(c.attrs["num_partitions"])]


@converter("DynamicStitch", "ParallelDynamicStitch")
def stitch(c: Conversion) -> Term:
    inputs = c.inputs
    indices, parts = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    row = parts[0].shape[indices[0].rank :]
    places = c.concat([own.reshape(own.size) for own in indices])
    rows = c.concat(
        [part.reshape(own.size, *row) for own, part in zip(indices, parts, strict=True)]
    )
    zeros = c.Fill([c.Maximum(places.max(), -1) + 1, *row], np.zeros((), rows.dtype))
    return c.main("TensorScatterUpdate", zeros, places[:, None], rows)


@converter("SparseToDense")
def sparse_to_dense(c: Conversion) -> Term:
    indices, shape, values, default = c.inputs
    indices = indices if indices.rank == 2 else indices.reshape(indices.size, 1)
    updates = values.broadcast_to(indices.shape[0])
    return c.main("TensorScatterUpdate", c.Fill(shape, default), indices, updates)


@converter("UnravelIndex")
def unravel_index(c: Conversion) -> Term:
    flat, sizes = c.inputs
    strides = c.OnnxCumProd(sizes, 0, exclusive=True, reverse=True)
    strides, sizes = (x[:, *[None] * flat.rank] for x in (strides, sizes))
    return flat // strides % sizes


@converter("ListDiff", outputs=["out", "idx"])
def difference(c: Conversion) -> Results:
    x, others = c.inputs
    kept = c.Squeeze(c.Where(c.ReduceAll(x[:, None] != others, [1])), axis=[1])
    return c.GatherV2(x, kept, 0), kept.astype(c.attrs.get("out_idx", np.int32))
