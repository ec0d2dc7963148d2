"""Reductions, running totals and searches."""

import numpy as np

from ge.ops import Term
from ge_tensorflow._converters._common import data_type, direct, main_outputs
from ge_tensorflow.conversion import Conversion, Results, converter

direct({kind: f"Reduce{kind}" for kind in ("Sum", "Mean", "Prod", "Max", "Min")}, "keep_dims")
direct({"All": "ReduceAll", "Any": "ReduceAny"}, "keep_dims")
direct({"ArgMax": "ArgMaxV2", "ArgMin": "ArgMin"}, dtype="output_type")
direct({"Cumsum": "Cumsum", "Cumprod": "OnnxCumProd"}, "exclusive", "reverse")


@converter("EuclideanNorm")
def euclidean_norm(c: Conversion) -> Term:
    total = c.ReduceSum(c.x * c.x, c.input(1), keep_dims=c.attrs.get("keep_dims", False))
    return c.Sqrt(total.astype(np.float64) if total.dtype.kind in "iu" else total).astype(c.x.dtype)


@converter("L2Loss")
def half_sum_of_squares(c: Conversion) -> Term:
    return (c.x * c.x).sum() / 2


@converter("TopKV2", "TopK", outputs=["values", "indices"])
def top_k(c: Conversion) -> Results:
    k = c.input(1) if c.type == "TopKV2" else np.int32(c.attrs["k"])
    values, indices = main_outputs(c, "TopKV2", [c.x, k])
    return values, indices.astype(c.attrs.get("index_type", np.int32))


@converter("InTopKV2", "InTopK")
def in_top_k(c: Conversion) -> Term:
    """Ties count in the target's favour. A bad target, or a row that is not finite, is not in."""
    scores, targets = c.x, c.input(1).astype(np.int64)
    k = c.input(2).astype(np.int64) if c.type == "InTopKV2" else c.attrs["k"]
    valid = (targets >= 0) & (targets < scores.shape[1])
    own = c.GatherElements(scores, c.SelectV2(valid, targets, 0)[:, None], dim=1)
    better = (scores > own).astype(np.int64).sum(1)
    return valid & (better < k) & c.ReduceAll(c.IsFinite(scores), [1])


@converter("NthElement")
def nth_element(c: Conversion) -> Term:
    ordered, _ = c.Sort(c.x, descending=c.attrs.get("reverse", False))
    return c.GatherV2(ordered, c.input(1), -1)


@converter("LowerBound", "UpperBound")
def search_sorted(c: Conversion) -> Term:
    dtype = data_type(c, "out_type", np.int32)
    return c.main("SearchSorted", *c.inputs, dtype=dtype, right=c.type == "UpperBound")


@converter("Bucketize")
def bucketize(c: Conversion) -> Term:
    x = c.x.astype(np.float64 if c.x.dtype == np.float64 else np.float32)
    boundaries = np.array(c.attrs["boundaries"], x.dtype)
    return (c.Unsqueeze(x, axes=[-1]) >= boundaries).astype(np.int32).sum(-1)


@converter("Unique", "UniqueWithCounts", outputs=["y", "idx", "count"])
def unique(c: Conversion) -> Results:
    distinct, _, places, counts = main_outputs(c, "OnnxUnique", [c.x], sorted=False)
    dtype = c.attrs.get("out_idx", np.int32)
    return distinct, places.astype(dtype), counts.astype(dtype)
