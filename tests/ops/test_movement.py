"""Shapes, joins, slices, pads and indexing, against NumPy's own and ONNX Runtime."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ge.error import GeError
from ge.graph import DataType
from tests.ops.harness import channels_last, check, normal, ort, run

X = np.arange(24, dtype="f4").reshape(2, 3, 4)


def test_reading_a_shape():
    check("Shape", [X], [2, 3, 4])
    check("Size", [X], 24, dtype=DataType.DT_INT64)
    check("Rank", [X], 3)


@pytest.mark.parametrize(
    ("name", "before", "operands", "attrs", "after"),
    [
        ("Reshape", (2, 3, 4), [[0, -1, 2]], {}, (2, 6, 2)),
        ("Reshape", (0, 3, 4), [[0, -1]], {}, (0, 12)),
        ("Reshape", (0, 3, 4), [[0, -1, 2]], {}, (0, 6, 2)),
        ("Reshape", (0, 3, 4), [[-1, 4]], {}, (0, 4)),
        ("Reshape", (0, 3, 4), [[3, 0]], {"allowzero": 1}, (3, 0)),
        ("Reshape", (1, 1), [[]], {}, ()),
        ("Reshape", (2, 6, 4), [[-1, 2]], {"axis": 1, "num_axes": 1}, (2, 3, 2, 4)),
        ("Flatten", (2, 3, 4), [], {"axis": -1}, (6, 4)),
        ("Flatten", (2, 3), [], {"axis": 2}, (6, 1)),
        ("FlattenV2", (2, 3, 4, 5), [], {"end_axis": 2}, (2, 12, 5)),
        ("Squeeze", (1, 3, 1), [], {}, (3,)),
        ("Squeeze", (1, 3, 1), [], {"axis": [-1]}, (1, 3)),
        ("SqueezeV3", (1, 3, 1), [[0]], {}, (3, 1)),
        ("SqueezeV3", (1, 0, 1), [], {}, (0,)),
        ("Unsqueeze", (2, 3), [], {"axes": [-1, 0]}, (1, 2, 3, 1)),
        ("UnsqueezeV3", (2, 3), [[1]], {}, (2, 1, 3)),
        ("ExpandDims", (2, 3), [-1], {}, (2, 3, 1)),
    ],
)
def test_reshapes(name, before, operands, attrs, after):
    x = normal(*before)
    check(name, [x, *operands], x.reshape(after), **attrs)


def test_transposes():
    expected = np.einsum("abc->cab", X)
    check("Transpose", [X, [2, 0, 1]], expected)
    check("TransposeD", [X], expected, perm=[-1, 0, 1])
    check("Permute", [X], expected, order=[2])
    check("TransData", [X[None]], channels_last(X[None]), src_format="NCHW", dst_format="NHWC")


def test_repetition():
    column = normal(3, 1)
    check("Expand", [column, [2, 1, 4]], ort("Expand", column, [2, 1, 4]))
    check("BroadcastTo", [column, [2, -1, 4]], column + np.zeros((2, 3, 4)))
    check("Tile", [X, [1, 2, 0]], np.zeros((2, 6, 0)))
    check("TileD", [column], ort("Tile", column[None], [2, 1, 2]), multiples=[2, 1, 2])
    check("Fill", [[2, 1], 7.0], [[7], [7]])
    check("FillD", [[7]], 7, dims=[])
    check("Empty", [[2]], [0, 0], init=True)
    check("LinSpace", [1.0, 2.0, 3], [1, 1.5, 2])


@pytest.mark.parametrize("bounds", [(0, 5, 2), (5, -1, -3), (3, 1, 1), (0.5, 2.0, 0.25)])
def test_range(bounds):
    check("Range", bounds, np.arange(*bounds))


def test_joins():
    parts = normal(2, 1), normal(2, 0), normal(2, 3)
    expected = np.hstack(parts)
    check("Concat", [1, parts], expected)
    check("ConcatV2", [parts, [-1]], expected)
    check("ConcatD", [parts], expected, concat_dim=1)
    check("ConcatV2D", [parts], expected, concat_dim=-1)
    check("Pack", [(X, -X)], np.moveaxis([X, -X], 0, -1), axis=-1)


def test_splits():
    halves, uneven = (X[..., :2], X[..., 2:]), (X[:, :1], X[:, 1:])
    check("Split", [2, X], halves, num_split=2, outputs=2)
    check("SplitD", [X], halves, split_dim=-1, num_split=2, outputs=2)
    check("SplitV", [X, [1, -1], 1], uneven, num_split=2, outputs=2)
    check("SplitVD", [X], uneven, size_splits=[1, 2], split_dim=1, num_split=2, outputs=2)
    check("Unpack", [X], (X[:, 0], X[:, 1], X[:, 2]), num=3, axis=1, outputs=3)


BOUNDS = st.integers(-7, 7) | st.sampled_from([2**31 - 1, 2**63 - 1, -(2**63)])
STEPS = st.sampled_from([1, 2, 3, -1, -2, 2**63 - 1])


@settings(max_examples=150)
@given(st.integers(0, 5), BOUNDS, BOUNDS, STEPS)
def test_strided_slices_are_pythons(length, begin, end, step):
    x = np.arange(2 * length).reshape(2, length)
    check("StridedSlice", [x, [0, begin], [2, end], [1, step]], x[:, begin:end:step])


@settings(max_examples=150)
@given(st.integers(0, 5), BOUNDS, st.integers(-7, 7) | st.just(-(2**63)), STEPS)
def test_strided_slice_v2_is_onnxs(length, begin, end, step):
    operands = [np.arange(2 * length).reshape(2, length), [begin], [end], [-1], [step]]
    check("StridedSliceV2", operands, ort("Slice", *operands))


def test_slices():
    check("Slice", [X, [1, 1, 0], [1, -1, 2]], X[1:, 1:, :2])
    check("SliceD", [X], X[:1, 3:], offsets=[0, 3, 0], size=[1, 0, -1])
    check("StridedSliceV2", [X, [1], [9]], X[1:])
    masks = {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4, "end_mask": 8}
    bounds = {"begin": [-1, 0, 0, 2], "end": [0, 0, 0, 0], "strides": [1, 1, 1, -1]}
    check("StridedSlice", [X, *bounds.values()], X[-1, None, ..., 2::-1], **masks)
    check("StridedSliceD", [X], X[-1, None, ..., 2::-1], **bounds, **masks)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
@pytest.mark.parametrize("pads", [[0, 1, 2, 1, 2, 0], [0, -1, 1, 0, 1, -2]])
def test_pad_modes(mode, pads):
    expected = ort("Pad", X, pads, 5.0, mode=mode)
    if mode == "wrap" and min(pads) < 0:
        expected = np.pad(X[:, 1:, :-2], [(0, 0), (0, 1), (1, 0)], "wrap")
    check("PadV3", [X, pads, 5.0], expected, mode=mode, paddings_contiguous=False)


def test_pads_by_pairs():
    pairs = [[0, 1], [2, 0], [1, 1]]
    check("Pad", [X, pairs], np.pad(X, pairs))
    check("PadD", [X], np.pad(X, pairs), paddings=pairs)
    check("PadV2", [X, pairs, [3.0]], np.pad(X, pairs, constant_values=3))
    check("PadV3", [X, np.ravel(pairs).tolist()], np.pad(X, pairs))
    check("MirrorPad", [X, pairs], np.pad(X, pairs, "symmetric"), mode="SYMMETRIC")


def test_rearrangements():
    check("ReverseV2", [X, [0, -1]], X[::-1, :, ::-1])
    lengths = np.array([3, 1])
    expected = ort("ReverseSequence", X, lengths, batch_axis=0, time_axis=1)
    check("ReverseSequence", [X, lengths], expected, seq_dim=1)
    check("Roll", [X], X[..., [3, 0, 1, 2]], shifts=[1], dims=[2])
    check("Tril", [X], ort("Trilu", X, 1, upper=0), diagonal=1)
    check("Triu", [X], ort("Trilu", X, -1), diagonal=-1)
    check("AsStrided", [X, [2, 2], [1, 4], 3], [[3, 7], [4, 8]])
    check("ViewCopy", [np.zeros(5, "f4"), [2], [2], 1, X, [2], [5], 2], [0, 2, 0, 7, 0])


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_blocks(mode):
    x = normal(2, 8, 2, 4)
    spread, packed = (
        ort("DepthToSpace", x, blocksize=2, mode=mode),
        ort("SpaceToDepth", x, blocksize=2),
    )
    check("DepthToSpace", [x], spread, block_size=2, mode=mode, data_format="NCHW")
    check("DepthToSpace", [channels_last(x)], channels_last(spread), block_size=2, mode=mode)
    check("SpaceToDepth", [x], packed, block_size=2, data_format="NCHW")
    check("SpaceToDepth", [channels_last(x)], channels_last(packed), block_size=2)


def test_gathers():
    index = np.array([[1, 0], [1, 1]])
    check("Gather", [X, index], X[index])
    check("Gather", [X, index], np.stack([X[0][index[0]], X[1][index[1]]]), batch_dims=1)
    check("GatherV2", [X, index - 2, -1], X[..., index - 2], negative_index_support=True)
    check("GatherV2", [X, index, 2], np.stack([X[0][:, index[0]], X[1][:, index[1]]]), batch_dims=1)
    check("GatherV2", [X[:0], index[:0], 0], np.zeros((0, 2, 3, 4)))
    check("GatherV2D", [X, 1], X[:, 1], axis=1)
    check("GatherElements", [X, index[None]], ort("GatherElements", X, index[None], axis=2), dim=2)
    check("GatherNd", [X, index], ort("GatherND", X, index))


@pytest.mark.parametrize("mask", [[], [0, 1, 1], [1, 0, 1]])
def test_advanced_indexing(mask):
    a, b = np.array([[1], [0]]), np.array([0, -1, 1])
    index = {(): np.s_[a, b], (0, 1, 1): np.s_[:, a, b], (1, 0, 1): np.s_[a, :, b]}[tuple(mask)]
    check("IndexByTensor", [X, (a, b)], X[index], indices_mask=mask)
    expected = X.copy()
    expected[index] = -1
    check("IndexPutV2", [X, -1.0, mask, [], (a, b)], expected)


def test_indexing_by_a_mask():
    check("IndexByTensor", [X, (X[0] > 8,)], X[:, X[0] > 8], indices_mask=[0, 1])


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
def test_scatter_elements(reduction):
    operands = X[0], np.array([[1, -3], [0, 2]]), normal(2, 2)
    attrs = {"axis": 1, "reduction": reduction}
    check("ScatterElements", operands, ort("ScatterElements", *operands, **attrs), **attrs)


def test_scatters():
    index, rows = np.array([[1, 2], [0, 0]]), normal(2, 4)
    check("TensorScatterUpdate", [X, index, rows], ort("ScatterND", X, index, rows))
    check("ScatterNdUpdate", [X, index, rows], ort("ScatterND", X, index, rows))
    check("ScatterNd", [np.array([[1], [1]]), np.array([2, 3]), [3]], [0, 5, 0])
    zeros, ones = np.zeros((2, 3), "f4"), np.ones((2, 2), "f4")
    check("InplaceIndexAdd", [zeros, np.array([2, 2]), ones, 2.0], [[0, 0, 4]] * 2, axis=1)
    check(
        "Scatter", [zeros, np.array([1, 0]), ones], [[0, 1, 1], [1, 1, 0]], reduce="update", axis=1
    )


def test_indices_and_values():
    check("OneHot", [np.array([2, -1, 0]), 3, 5.0, 1.0], [[1, 1, 5], [1, 1, 1], [5, 1, 1]], axis=0)
    check("OneHot", [np.array([1]), [2], 1, 0], [[0, 1]])
    sparse = np.array([[0, 3], [np.nan, 0], [0, 1]], "f4")
    check("NonZero", [sparse], [[0, 1, 2], [1, 0, 1]])
    check("NonZero", [sparse], [[0, 1], [1, 0], [2, 1]], transpose=True)
    check("Where", [sparse], [[0, 1], [1, 0], [2, 1]])


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_embedding_bag(mode):
    table, reduce = normal(5, 3), getattr(np, mode)
    rows = np.array([reduce(table[[4, 0]], 0), np.zeros(3), table[2]])
    operands = [table, np.array([4, 0, 2, 1]), np.array([0, 2, 2])]
    check("EmbeddingBag", operands, (rows, [0, 0, 2, 2], [2, 0, 1]), mode=mode, padding_idx=1)


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "complaint"),
    [
        ("Reshape", [X, [5, -1]], {}, "reshape"),
        ("Reshape", [X, [-1, -1]], {}, "more than one -1"),
        ("Fill", [[-2], 1.0], {}, "negative size"),
        ("Gather", [X, np.array(2)], {}, "index 2 is out of range for an axis of size 2"),
        ("Gather", [X, np.array(-1)], {}, "may not be negative"),
        ("Slice", [X, [0, 0, 3], [1, 1, 2]], {}, "ends outside"),
        ("SplitD", [X], {"split_dim": 1, "num_split": 2, "outputs": 2}, "add up"),
        ("AsStrided", [X, [2], [24], 0], {}, "out of range"),
        ("AscendQuantV2", [X[..., :1], [1.0, 2.0]], {}, "broadcast"),
        ("Range", [0, 1, 0], {}, "delta must not be 0"),
    ],
)
def test_bad_operands_name_the_node(name, inputs, attrs, complaint):
    with pytest.raises(GeError, match=f"node '{name}'.*{complaint}"):
        run(name, *inputs, **attrs)
