"""What needs a device is inferred, and refused by name."""

import numpy as np
import pytest

from ge import compiler, ops
from ge.error import GeError
from ge.graph import Tensor
from tests.ops.harness import build, normal

X, GROUP = normal(4, 2), {"group": "world"}
PLACEHOLDER = {
    "origin_shape": [4, 2],
    "origin_format": 2,
    "storage_shape": [4, 2],
    "storage_format": 2,
    "expand_dim_rules": "",
    "dtype": 0,
    "addr": 0,
    "size": 32,
}


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "shape"),
    [
        ("ConstPlaceHolder", [], PLACEHOLDER, (4, 2)),
        (
            "ExtendConv2D",
            [normal(1, 2, 4, 4), normal(3, 2, 2, 2)],
            {"strides": [1] * 4},
            (1, 3, 3, 3),
        ),
        ("HcomAllReduce", [X], {"reduction": "sum", **GROUP}, (4, 2)),
        ("HcomAllGather", [X], {"rank_size": 2, **GROUP}, (8, 2)),
        ("HcomReduceScatter", [X], {"reduction": "sum", "rank_size": 2, **GROUP}, (2, 2)),
        ("HcomBroadcast", [(X,)], {"root_rank": 0, **GROUP}, (4, 2)),
        ("HcomAllToAll", [X], GROUP, (4, 2)),
        ("MatMulV2", [X, X.T], {"offset_x": 3}, (4, 4)),
        ("TransData", [X], {"src_format": "ND", "dst_format": "FRACTAL_NZ"}, None),
        ("AscendDequant", [X.astype("i4"), np.ones(2, "u8")], {}, (4, 2)),
    ],
)
def test_it_is_inferred_and_refused(name, inputs, attrs, shape):
    node, _, _ = build(name, inputs, attrs)
    assert node.outputs[0].type.shape == shape
    with pytest.raises(GeError, match=name):
        compiler.compile(node.graph)


@pytest.mark.parametrize("name", ["Const", "Constant"])
def test_constants_need_no_device(name):
    node, _, _ = build(name, [], {"value": Tensor.from_numpy(X)})
    np.testing.assert_array_equal(ops.evaluate(node.graph, [])[0], X)
