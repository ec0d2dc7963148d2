"""Shape arithmetic resolves to expressions, and what cannot be proved is left for each run."""

import numpy as np
import pytest

from ge.graph import DataType, dims
from tests.ops.harness import build, normal
from tests.ops.sketch import inferred, tensor

B, S = dims.symbol("b"), dims.symbol("s")


def size(g, x, axis):
    return g.GatherV2(g.Shape(x, dtype=DataType.DT_INT64), axis, 0)


def expand_as_pytorch(g, x):
    target = g.Pack((size(g, x, 0), -1, size(g, x, 1)))
    ones = g.Fill(g.Shape(target), 1)
    target = g.SelectV2(g.Equal(target, g.Mul(ones, -1)), ones, target)
    return g.Expand(np.zeros((1, 5, 1), "f4"), target)


def window(g, x):
    return g.Reshape(x, [0, 0, 2, 4])


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda g, x: g.Reshape(x, g.Pack((size(g, x, 0), size(g, x, 1), -1, 2))), (B, S, 4, 2)),
        (lambda g, x: g.Reshape(x, [-1, 8]), (B * S, 8)),
        (lambda g, x: g.Reshape(x, g.Pack((g.ReduceProd(g.Shape(x), 0),))), (8 * B * S,)),
        (expand_as_pytorch, (B, 5, S)),
        (lambda g, x: g.Range(0, g.Add(size(g, x, 1), 3), 2), (dims.ceil_div(S + 3, 2),)),
        (lambda g, x: g.Fill(g.Pack((g.RealDiv(size(g, x, 1), 2),)), 0.0), (S // 2,)),
        (lambda g, x: g.Fill(g.Pack((g.Mod(size(g, x, 1), 2),)), 0.0), (S % 2,)),
        (lambda g, x: g.StridedSliceV2(x, [0], [2**63 - 1], [1]), (B, S, 8)),
        (
            lambda g, x: g.StridedSliceV2(np.zeros(512), [0], g.Pack((size(g, x, 1),))),
            (dims.minimum(S, 512),),
        ),
        (lambda g, x: g.StridedSliceV2(x, [-1], [-(2**63)], [1], [-1]), (B, S, 8)),
        (lambda g, x: g.ConcatD((x, x), concat_dim=1), (B, 2 * S, 8)),
        (lambda g, x: g.Resize(x, None, [1.0, 2.0, 0.5]), (B, 2 * S, 4)),
        (
            lambda g, x: g.MaxPool(
                window(g, x), ksize=[1, 3, 1, 1], strides=[1, 2, 1, 1], padding="SAME"
            ),
            (B, (S + 1) // 2, 2, 4),
        ),
    ],
)
def test_shapes_resolve(function, shape):
    assert inferred(function, tensor("b", "s", 8)).outputs[0].shape == shape


@pytest.mark.parametrize(
    "function",
    [
        lambda g, n: g.Equal(n, 1),
        lambda g, n: g.Less(n, 5),
        lambda g, n: g.Cast(n, dst_type=DataType.DT_INT8),
        lambda g, n: g.Cast(n, dst_type=DataType.DT_BOOL),
        lambda g, n: g.RealDiv(g.Sub(n, 3), 2),
    ],
)
def test_what_depends_on_a_size_is_not_guessed(function):
    graph = inferred(lambda g, x: function(g, size(g, x, 0)), tensor("b"))
    assert graph.outputs[0].content is None


@pytest.mark.parametrize(
    ("name", "inputs", "attrs"),
    [
        ("Add", [normal(2), normal(3)], {}),
        ("MatMul", [normal(2, 3), normal(4, 2)], {}),
        ("MatMul", [normal(2, 3), normal(3, 1), normal(5)], {}),
        ("Reshape", [normal(2, 3), [4, -1]], {}),
        ("ConcatD", [(normal(2, 3), normal(2, 4))], {"concat_dim": 0}),
        ("Squeeze", [normal(2, 3)], {"axis": [0]}),
        ("Slice", [normal(3), [2], [2]], {}),
        ("Pad", [normal(3), [[-2, -2]]], {}),
        ("PadV3", [normal(0), [1, 1]], {"mode": "edge"}),
        ("BroadcastTo", [normal(3), [4]], {}),
        ("Conv2DV2", [normal(1, 3, 4, 4), normal(2, 2, 1, 1)], {"strides": [1] * 4}),
        ("Conv2DV2", [normal(1, 2, 1, 1), normal(2, 2, 3, 3)], {"strides": [1] * 4}),
        ("LayerNorm", [normal(2, 3), normal(4), normal(3)], {}),
        ("BNInfer", [normal(2, 3), *[normal(4)] * 4], {"epsilon": 0}),
        ("TopK", [normal(2), 3], {}),
    ],
)
def test_a_run_with_wrong_sizes_meets_a_requirement(name, inputs, attrs):
    node, _, sizes = build(name, inputs, attrs, sizes="symbolic")
    assert any(need.complaint(sizes) for need in node.requirements)
