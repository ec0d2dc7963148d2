"""ge-cpu-kernels against the NumPy references, which ONNX's own cases check."""

import numpy as np
import pytest

import ge.compiler
from ge.error import InputError
from ge.es import all as es
from ge.testing import Drawn, check_operator
from tests.cpu.harness import build, check, kernels, sample

SPECIAL = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, 1, -1, 1e-40])


def with_ties(shape, dtype="f4"):
    def draw(rng, shape, sizes):
        if np.dtype(dtype).kind != "f":
            limits = np.iinfo(dtype)
            return rng.choice(np.array([limits.min, limits.max, 0, 1, 2, 99], dtype), shape)
        return np.where(rng.random(shape) < 0.2, rng.choice(SPECIAL, shape), rng.normal(size=shape))

    return Drawn(shape, dtype, draw)


def indices(shape, below, dtype="i8"):
    def draw(rng, shape, sizes):
        limits = np.array([sizes.get(size, size) for size in np.array(below, object).flat])
        return rng.integers(-limits, np.maximum(limits, 1), shape)

    return Drawn(shape, dtype, draw)


@pytest.mark.parametrize(("k", "dtype"), [(3, "f4"), (70, "f4"), (5, "u8"), (65, "f2")])
def test_top_k_on_every_target(target, k, dtype):
    sizes = [{"n": k + more} for more in (0, 1, 17, 1000)]
    x, attrs = with_ties((2, "n"), dtype), {"largest": k != 5}
    check_operator("TopKV2", x, np.int64(k), attrs=attrs, sizes=sizes, tolerance=0)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4", "i8", "f8"])
def test_sorting_every_type_along_a_leading_axis(dtype):
    attrs = {"axis": 0, "descending": dtype[0] == "i"}
    check_operator("Sort", with_ties(("n", "m"), dtype), attrs=attrs, tolerance=0)


@pytest.mark.parametrize("k", [0, 1, 80])
def test_top_k_of_a_rising_row_where_every_element_is_a_candidate(k):
    rising = Drawn(("n",), draw=lambda rng, shape, sizes: np.arange(*shape))
    check_operator("TopK", rising, np.int32([k]), sizes=[{"n": 80}, {"n": 3001}], tolerance=0)


def test_a_k_from_the_data_sizes_the_results_and_what_follows():
    def best(x, k):
        values, places = es.TopKV2(x, k, dim=1)
        return [es.SoftmaxV2(values), places + 1]

    x = sample((3, 40, 2))
    model = check(best, x, np.int64([7]))
    assert [y.shape for y in model.run([x, np.int64([0])])] == [(3, 0, 2)] * 2
    with pytest.raises(InputError, match=r"TopKV2.*41 is out of range"):
        model.run([x, np.int64([41])])


def test_the_neighbours_of_top_k_fuse_into_it():
    def best(x):
        values, places = es.TopKV2(es.Sigmoid(x), 4)
        return [es.Exp(values), places]

    assert kernels(check(best, sample((5, 70)))) == ["select_and_sort"]


@pytest.mark.parametrize("right", [False, True])
def test_search_sorted(right):
    ordered = Drawn(
        ("r", "n"), draw=lambda *given: np.sort(with_ties(()).draw(*given).astype("f4"))
    )
    check_operator("SearchSorted", ordered, with_ties(("r", "m")), attrs={"right": right})


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
@pytest.mark.parametrize("axis", [0, 1])
def test_scatter_elements(reduction, axis):
    places = indices(("i", "m") if axis == 0 else ("n", "i"), "nm"[axis])
    attrs = {"axis": axis, "reduction": reduction}
    check_operator("ScatterElements", ("n", "m"), places, places.shape, attrs=attrs)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1", "?"])
def test_scattering_rows_on_every_target(target, dtype):
    data, updates = Drawn((5, "m"), dtype), Drawn((9, "m"), dtype)
    sizes, attrs = [{"m": 17}, {"m": 1030}], {"reduction": "add"}
    check_operator("OnnxScatterND", data, indices((9, 1), 5), updates, attrs=attrs, sizes=sizes)


@pytest.mark.parametrize(
    ("type", "inputs", "attrs"),
    [
        ("TensorScatterUpdate", [("n", "m", 3), indices(("i", 2), ["n", "m"]), ("i", 3)], {}),
        ("TensorScatterUpdate", [("n", "m"), indices((2, "i", 2), ["n", "m"]), (2, "i")], {}),
        ("OnnxScatterND", [(3, "m"), Drawn((2, 0), "i8"), (2, 3, "m")], {"reduction": "mul"}),
        ("ScatterNdUpdate", [("n", 2, "m"), indices(("i", 1), "n", "i4"), ("i", 2, "m")], {}),
        ("ScatterNd", [indices(("i", 1), 6), ("i", 19), np.int64([6, 19])], {}),
        ("ScatterElements", [(9, 8), indices((3, "i"), 8), (4, "i")], {"axis": 1}),
        (
            "Scatter",
            [("n", 2, 12, "m"), indices(("n",), 6), ("n", 2, 3, "m")],
            {"reduce": "update", "axis": 2},
        ),
        ("Scatter", [(5, 12), indices(("n", 2), [5, 6]), ("n", 3)], {"reduce": "add", "axis": 1}),
        (
            "InplaceIndexAdd",
            [(2, "n", "m"), indices(("i",), "n"), (2, "i", "m"), np.float32(0.5)],
            {"axis": 1},
        ),
        (
            "IndexPutV2",
            [
                (2, 7, 5, "m"),
                ("m",),
                np.int64([0, 1, 1]),
                np.int64([0]),
                [indices((4, 1), 7), indices((3,), 5)],
            ],
            {"accumulate": True},
        ),
    ],
)
def test_the_other_scatters(type, inputs, attrs):
    check_operator(type, *inputs, attrs=attrs)


def test_an_index_out_of_range_is_an_error_and_the_input_is_unchanged():
    arrays = [sample((4, 3)), np.int64([[1], [4]]), sample((2, 3), seed=1)]
    model = ge.compiler.compile(build(es.TensorScatterUpdate, arrays))
    with pytest.raises(InputError, match="index 4 is out of range for size 4"):
        model.run(arrays)
    np.testing.assert_array_equal(arrays[0], sample((4, 3)))


def test_a_scatter_updates_its_producer_s_result_in_the_caller_s_array():
    def layer(x, places, rows):
        return es.TensorScatterUpdate(es.Relu(x), places, rows * 2.0)

    model = check(layer, sample((40, 30)), np.int64([[1], [7]]), sample((2, 30)))
    assert (kernels(model), model.summary()["arena_bytes"]) == (["Map", "scatter"], 0)
