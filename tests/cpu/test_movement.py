import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ge.compiler
from ge.error import InputError
from ge.es import all as es
from tests.cpu.harness import build, check, kernels, sample, shapes


def random_step(data, x, array):
    """One operator on the holder `x`, and the same on `array`, which tracks its shape."""
    axis = data.draw(st.integers(0, array.ndim - 1))
    size = array.shape[axis]
    kinds = ["transpose", "slice", "merge", "pad", "concat", "tile", "gather", "add", "sum"]
    match data.draw(st.sampled_from(kinds)):
        case "transpose":
            perm = list(data.draw(st.permutations(range(array.ndim))))
            return es.Transpose(x, perm), array.transpose(perm)
        case "slice":
            start, step = (
                data.draw(st.integers(0, size - 1)),
                data.draw(st.sampled_from([1, 2, -1])),
            )
            y = es.StridedSliceV2(x, [start], [step * 2**40], [axis], [step])
            return y, array[(slice(None),) * axis + (slice(start, None, step),)]
        case "merge":
            return es.Flatten(x, axis=axis), array.reshape(int(np.prod(array.shape[:axis])), -1)
        case "pad":
            mode = data.draw(st.sampled_from(["constant", "edge", "reflect", "wrap", "symmetric"]))
            pads = np.zeros((array.ndim, 2), int)
            pads[axis] = data.draw(st.integers(0, 3)), data.draw(st.integers(0, 3))
            return es.PadV3(x, pads.ravel().tolist(), mode=mode), np.pad(array, pads, mode)
        case "concat":
            return es.ConcatD([x, x * 2], concat_dim=axis), np.concatenate([array, array * 2], axis)
        case "tile":
            counts = [2 if other == axis else 1 for other in range(array.ndim)]
            return es.Tile(x, counts), np.tile(array, counts)
        case "gather":
            indexes = data.draw(st.lists(st.integers(-size, size - 1), min_size=1, max_size=19))
            y = es.GatherV2(x, indexes, axis, negative_index_support=True)
            return y, array.take(indexes, axis)
        case "sum":
            total = array.sum(axis, array.dtype, keepdims=True)
            return x - es.ReduceSum(x, [axis], keep_dims=True), array - total
    return x + 1, array + 1


@settings(max_examples=25)
@given(
    shape=shapes(elements=600), dtype=st.sampled_from(["int8", "int32", "int64"]), data=st.data()
)
def test_chains_of_views_and_copies_agree_with_numpy(target, shape, dtype, data):
    given_array, expected = sample(shape, dtype), []

    def chain(x):
        array, results = given_array, []
        for last in [False] * data.draw(st.integers(0, 5)) + [True]:
            x, array = random_step(data, x, array)
            if last or data.draw(st.integers(0, 3)) == 0:
                results.append(x)
                expected.append(array)
        return results

    model = check(chain, given_array, dynamic=[data.draw(st.sets(st.integers(0, 3)))])
    for got, wanted in zip(model.run([given_array]), expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_splits_stacks_and_triangles(target):
    def function(x):
        a, b = es.SplitVD(x, 2, size_splits=[2, -1], split_dim=1, num_split=2)
        return [
            a,
            es.Pack(es.Unpack(b, 3, num=3), axis=2),
            es.Tril(x, diagonal=1),
            es.Triu(x, diagonal=-2),
        ]

    check(function, sample((3, 7, 18)), dynamic=[(2,)])


def test_sizes_become_tensors_without_the_host(target):
    def function(x):
        shape = es.Shape(x)
        length = es.Gather(shape, 1)
        return [
            shape * 2,
            es.Range(0, length, 1),
            es.Fill(shape, 2.5),
            x / es.Cast(length, dst_type=0),
        ]

    check(function, sample((3, 21)), dynamic=[(0, 1)])


def test_gather_elements(target):
    indexes = np.abs(sample((4, 19), "int32")) % 6 - 3
    check(
        lambda x, i: [es.GatherElements(x, i, dim=axis) for axis in (0, 1)],
        sample((5, 20)),
        indexes,
    )


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("bad", [5, -1, 2**62])
def test_an_index_out_of_range_is_an_error_that_leaves_the_model_usable(axis, bad):
    x, indexes = sample((5, 5)), np.array([0, 4, 2])
    model = ge.compiler.compile(build(lambda x, i: es.GatherV2(x, i, axis), [x, indexes]))
    with pytest.raises(InputError, match=rf"'GatherV2_1'.*index {bad} is out of range for size 5"):
        model.run([x, np.array([0, bad, 2])])
    np.testing.assert_array_equal(model.run([x, indexes])[0], x.take(indexes, axis))


def test_views_need_no_kernel_of_their_own():
    x = sample((4, 6, 8))
    model = check(lambda x: es.Relu(es.Transpose(es.Reshape(x, [4, 2, 3, 8]), [1, 0, 2, 3])), x)
    assert kernels(model) == ["Map"]
    assert model.summary()["arena_bytes"] == 0


def test_gather_by_coordinates(target):
    places = np.abs(sample((3, 18, 2), "int64")) % 4
    check(
        lambda x, y, i: [es.GatherNd(x, i), es.GatherNd(y, i)],
        sample((4, 5, 19)),
        sample((4, 5)),
        places,
    )


@pytest.mark.parametrize("pads", [[-1, 2], [3, -2], [-6, 4], [4, -6]])
def test_a_pad_that_crops(pads):
    check(lambda x: es.PadV3(x, [0, 0, *pads], 1.5), sample((2, 5)), dynamic=[(1,)])


def test_rearrangements(target):
    def function(x):
        return [
            es.DepthToSpace(x, block_size=2, data_format="NCHW"),
            es.DepthToSpace(x, block_size=2, mode="CRD"),
            es.SpaceToDepth(x, block_size=2),
            es.ReverseV2(x, [1, -1]),
            es.PRelu(x, [0.25]),
            es.BiasAdd(x, [1.0] * 8, data_format="NCHW"),
        ]

    check(function, sample((2, 8, 6, 12)), dynamic=[(0,)])


@settings(max_examples=16)
@given(
    mode=st.sampled_from(["nearest", "linear", "cubic"]),
    transform=st.sampled_from(["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]),
    rounding=st.sampled_from(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    scales=st.tuples(*[st.sampled_from([0.2, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0])] * 2),
    flags=st.tuples(st.booleans(), st.booleans()),
)
def test_resize(target, mode, transform, rounding, scales, flags):
    x, (by_sizes, dynamic) = sample((2, 3, 5, 10)), flags
    target = {"scales": [1.0, 1.0, *scales]}
    if by_sizes:
        target = {"sizes": [2, 3, int(5 * scales[0]), int(10 * scales[1])]}
    attrs = {"mode": mode, "coordinate_transformation_mode": transform, "nearest_mode": rounding}
    check(lambda x: es.Resize(x, **target, **attrs), x, dynamic=[(2, 3)] * dynamic)


@pytest.mark.parametrize("flag", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
def test_image_resizes(flag):
    resizes = es.ResizeNearestNeighborV2, es.ResizeBilinearV2
    check(lambda x: [resize(x, [9, 4], **flag) for resize in resizes], sample((2, 5, 7, 18)))


@pytest.mark.parametrize("mask", [[1, 1], [0, 1, 1], [1, 0, 1], [0, 0, 1, 1]])
def test_advanced_indexing(mask):
    rows, columns = sample((3, 1), "int64") % 4 - 2, sample((19,), "int32") % 4
    check(
        lambda x, *indexes: es.IndexByTensor(x, list(indexes), indices_mask=mask),
        sample((4, 5, 6, 7)),
        rows,
        columns,
    )


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize(("channels", "dynamic"), [(3, ()), (20, ()), (17, (0, 2, 3))])
def test_grid_sampling(target, mode, channels, dynamic):
    x, grid = sample((2, channels, 5, 7)), sample((2, 4, 9, 2))
    x[0, 0, 0, 0], grid[1, 0, :3, 0] = np.inf, [np.nan, np.inf, -1e30]

    def samples(x, grid):
        return [
            es.GridSampler2D(
                x, grid, interpolation_mode=mode, padding_mode=pad, align_corners=align
            )
            for pad in ("zeros", "border")
            for align in (False, True)
        ]

    check(samples, x, grid, dynamic=[dynamic, dynamic[:1]])


def test_a_result_that_is_also_read_is_not_copied_out():
    def grow(past, new):
        cache = es.ConcatD([past, es.Transpose(es.Relu(new), [1, 0])], concat_dim=1, N=2)
        return [cache, es.SoftmaxV2(cache), cache]

    arrays = sample((3, 40)), sample((2, 3))
    model = check(grow, *arrays, dynamic=[(1,)])
    assert sorted(kernels(model)) == ["Map", "Map", "Softmax"]
