import warnings

import numpy as np
import pytest

import ge.compiler
from ge.error import GeError, GeWarning, InputError
from ge.graph import Graph, Tensor, TensorType, dims
from ge_engine_cpu._execution.library import shared_library
from tests.runtime.models import F32, assert_computes_layer, layer, layer_inputs, op


@pytest.fixture(scope="module", params=["cpu", "host"])
def model(request):
    found = layer({"ge.engine": request.param})
    assert found.summary()["engines"] == {request.param: 4}
    return found


def unaligned(array):
    memory = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    memory[...] = array
    return memory


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: np.broadcast_to(x[:1], x.shape),
        lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
        lambda x: x.astype(">f4"),
        lambda x: x[:0],
        unaligned,
    ],
    ids=["transposed", "negative", "broadcast", "read-only", "big-endian", "empty", "unaligned"],
)
def test_arrays_of_any_layout_are_taken_and_left_alone(model, form):
    inputs = [*map(form, layer_inputs(9))]
    before = [array.copy() for array in inputs]
    assert_computes_layer(model, inputs)
    for array, copy in zip(inputs, before, strict=True):
        np.testing.assert_array_equal(array, copy)


def test_lists_and_tensors_are_taken_too(model):
    x, shift = layer_inputs(2)
    np.testing.assert_array_equal(
        model.run([x.tolist(), Tensor.from_numpy(shift)]), model.run([x, shift])
    )


def test_inputs_and_outputs_are_described(model):
    described = [
        (entry.name, entry.shape, entry.dtype) for entry in (*model.inputs, *model.outputs)
    ]
    assert described == [("x", (-1, 40), F32), ("shift", (-1, 1), F32), ("y", (-1, 70), F32)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, s: {"X": x, "shift": s}, "no input 'X'; input 'x' is missing"),
        (lambda x, s: {"x": x, "shift": s, "z": s}, "no input 'z'"),
        (lambda x, s: [x], "takes 2 inputs .* but 1 were given"),
        (lambda x, s: [x.astype(float), s], "'x' is float64, but the model takes float32"),
        (lambda x, s: [None, s], "'x' is None"),
        (lambda x, s: [x[:, :9], s], r"'x' has shape \[3, 9\], but the model takes \[batch, 40\]"),
        (lambda x, s: [x[0], s], r"'x' has shape \[40\]"),
        (lambda x, s: [x, s[:2]], r"'shift' has shape \[2, 1\].*batch is 3 in input 'x'"),
    ],
)
def test_wrong_inputs_are_named(model, change, message):
    with pytest.raises(InputError, match=message):
        model.run(change(*layer_inputs(3)))


@pytest.mark.parametrize("engine", ["cpu", "host"])
def test_the_caller_owns_each_result(engine):
    graph = Graph()
    x, constant = graph.add_input(TensorType(F32, (2, 3))), graph.add_constant(np.ones(3, F32))
    y = op(graph, "Add", x, constant)
    graph.set_outputs([x, constant, y, y, op(graph, "Flatten", x, axis=0)])
    model, given = ge.compiler.compile(graph, {"ge.engine": engine}), np.zeros((2, 3), F32)
    for _ in range(2):
        results = model.run([given])
        for result, expected in zip(results, [0, 1, 1, 1, 0], strict=True):
            assert (result == expected).all()
            result += 5


@pytest.mark.parametrize("engine", ["cpu", "host"])
def test_sizes_that_cannot_work_together_are_refused_before_any_kernel(engine):
    graph = Graph()
    a, b = (graph.add_input(TensorType(F32, (dims.symbol(name),))) for name in "mn")
    graph.set_outputs([op(graph, "Add", a, b)])
    with pytest.raises(InputError, match=r"'Add'.* at m = 3, n = 4: the shapes do not broadcast"):
        ge.compiler.compile(graph, {"ge.engine": engine}).run([np.ones(3, F32), np.ones(4, F32)])


def test_a_size_that_depends_on_the_data_reaches_native_code():
    graph = Graph()
    x = graph.add_input(TensorType(F32, (6,)))
    places = op(graph, "NonZero", op(graph, "Relu", x))
    graph.set_outputs([op(graph, "Square", op(graph, "Gather", x, places))])
    model = ge.compiler.compile(graph)
    assert (model.summary()["engines"], model.summary()["segments"]) == ({"cpu": 4}, 2)
    for values in ([1, -2, 3, 0, 5, -6], [-1] * 6, [2] * 6):
        x = np.array(values, F32)
        np.testing.assert_array_equal(model.run([x])[0], [x[x > 0] ** 2])


def test_an_operator_that_no_engine_has_is_refused_by_name():
    graph = Graph()
    x = graph.add_input(TensorType(F32, (2,)))
    graph.set_outputs([op(graph, "HcomAllReduce", x, reduction="sum", group="g")])
    with pytest.raises(GeError, match="HcomAllReduce"):
        ge.compiler.compile(graph)


def test_without_the_cpu_engine_the_host_serves(monkeypatch):
    monkeypatch.setenv("GE_DISABLE_PLUGINS", "ge-engine-cpu")
    with warnings.catch_warnings(action="error"):
        model = layer()
    assert model.summary()["engines"] == {"host": 4}
    assert_computes_layer(model)
    with pytest.raises(GeError, match="no engine 'cpu' is installed"):
        layer({"ge.engine": "cpu"})


def test_native_code_that_cannot_load_gives_one_warning(monkeypatch):
    image = layer().to_bytes()

    def refuse(*arguments):
        raise RuntimeError("executable memory is denied")

    monkeypatch.setattr("llvmlite.binding.JITLibraryBuilder.link", refuse)
    shared_library.cache_clear()
    for make in (layer, lambda: ge.runtime.load(image)):
        with pytest.warns(GeWarning, match="executable memory is denied") as caught:
            assert_computes_layer(make())
        assert len(caught) == 1


def test_memory_reuse_can_be_switched_off(monkeypatch):
    def arena(options=None):
        graph = Graph()
        x = graph.add_input(TensorType(F32, (64, 64)))
        for _ in range(6):
            x = op(graph, "SoftmaxV2", x)
        graph.set_outputs([x])
        return ge.compiler.compile(graph, options).summary()["arena_bytes"] // (64 * 64 * 4)

    assert arena() == 2
    assert arena({"ge.exec.disableReuseMemory": "1"}) == 5
    monkeypatch.setenv("OP_NO_REUSE_MEM", "SoftmaxV2_1")
    assert arena() == 3


def test_memory_is_reported_for_the_largest_gear():
    fixed = layer({"ge.inputShape": "x:8,40;shift:8,1"})
    geared = layer({"ge.inputShape": "x:-1,40;shift:-1,1", "ge.dynamicBatchSize": "2,8"})
    expected, found = (model.summary(detailed=True)["arena_timeline"] for model in (fixed, geared))
    assert found == expected and min(moment["live_bytes"] for moment in found) >= 8 * 70 * 4
