import copy
from pathlib import Path

import numpy as np
import pytest

import acl
from ge.error import GeError, GeWarning
from ge.es import GraphBuilder
from ge.es.all import Assign, MatMul
from ge.graph import Graph, Tensor
from ge.offline_compile import (
    GraphWithOptions,
    ModelBuffer,
    build_finalize,
    build_initialize,
    build_model,
    bundle_build_model,
    bundle_save_model,
    load_bundle,
    save_model,
)
from ge.runtime import load
from tests.acl.client import Net, ok, to_device

FIXTURE = Path(__file__).parents[1] / "data" / "counter-bundle.om"


@pytest.fixture(autouse=True)
def _initialised():
    build_initialize({"ge.socVersion": "Ascend910B1", "ge.outputDatatype": "FP32"})
    yield
    build_finalize()


def on_count(function, size=2):
    builder = GraphBuilder()
    count = builder.create_variable(0, "count").set_shape([size])
    return builder.build_and_reset([function(count, builder.create_input(0, shape=[size]))])


def counter():
    """Graphs that set `count`, add to it, and multiply by it."""
    functions = [Assign, lambda count, x: Assign(count, count + x), lambda count, x: count * x]
    return [GraphWithOptions(on_count(function)) for function in functions]


def weighty():
    builder = GraphBuilder()
    weights = builder.create_const_float([*map(float, range(4096))], [64, 64])
    return builder.build_and_reset([MatMul(builder.create_input(0, shape=[1, 64]), weights)])


@pytest.mark.parametrize("name", ["out/net", "out/net.om"])
def test_a_model_is_saved_under_one_suffix_and_its_options_beat_the_global_ones(name):
    model = build_model(on_count(lambda count, x: x + 1.0), {"ge.outputDatatype": "INT8"})
    save_model(name, model)

    assert Path("out/net.om").stat().st_size == model.length == model.get_length()
    (y,) = load("out/net.om").run([np.float32([1, 2])])
    assert (y.dtype, y.tolist()) == (np.int8, [2, 3])


def test_empty_graphs_build():
    assert load(bytes(build_model(Graph("empty")))).run([]) == []
    bundle = bundle_build_model([GraphWithOptions(Graph(name)) for name in "ab"])
    assert len(load_bundle(bytes(bundle))) == 2


def test_external_weights_go_beside_a_model_but_stay_in_a_bundle():
    options = {"ge.externalWeight": "1"}
    save_model("net", model := build_model(weighty(), options))
    assert Path("net.om").stat().st_size < model.length - 16000
    assert load("net.om").run([np.ones((1, 64), np.float32)])[0][0, 0] == sum(range(0, 4096, 64))
    with pytest.warns(GeWarning, match="externalWeight"):
        bundle_build_model([GraphWithOptions(weighty(), options)] * 2)


@pytest.mark.parametrize("is_fresh", [False, True])
def test_the_models_of_a_loaded_bundle_share_variables(is_fresh):
    bundle_save_model("counter", bundle_build_model(counter()))
    path = "counter.om" if is_fresh else FIXTURE
    assign, add, multiply = load_bundle(path)
    assign.run([np.float32([1, 2])])
    add.run([np.float32([10, 10])])

    assert multiply.run([np.float32([2, 3])])[0].tolist() == [22, 36]
    assert load_bundle(path)[2].run([np.float32([2, 3])])[0].tolist() == [0, 0]


def test_a_first_value_holds_for_the_whole_bundle():
    entries = counter()
    entries[0].graph.find_node_by_name("count").set_attr("value", Tensor([4.0, 5.0], shape=[2]))
    multiply = load_bundle(bytes(bundle_build_model(entries)))[2]
    assert multiply.run([np.float32([1, 1])])[0].tolist() == [4, 5]


def test_acl_runs_a_bundle():
    image = np.fromfile(FIXTURE, np.uint8)
    in_memory = acl.mdl.bundle_load_from_mem(to_device(image), image.size)
    for bundle in map(ok, (acl.mdl.bundle_load_from_file(str(FIXTURE)), in_memory)):
        indexes = range(ok(acl.mdl.bundle_get_model_num(bundle)))
        nets = [Net(model_id=ok(acl.mdl.bundle_get_model_id(bundle, i))) for i in indexes]
        assert [net.run(np.float32([2, 3])).tolist() for net in nets] == [[2, 3], [4, 6], [8, 18]]
        assert acl.mdl.bundle_get_model_id(bundle, 3)[1] == 100000
        ok(acl.mdl.bundle_unload(bundle))
        assert acl.mdl.unload(nets[0].id) == acl.mdl.bundle_unload(bundle) == 100011


def test_one_name_cannot_be_two_variables():
    with pytest.raises(GeError, match=r"'count' is float32\[2\] in graph 0 .*\[3\] in graph 1"):
        bundle_build_model([GraphWithOptions(on_count(Assign, size)) for size in (2, 3)])


def test_a_bundle_and_a_model_are_told_apart():
    with pytest.raises(GeError, match="is a bundle"):
        load(FIXTURE)
    with pytest.raises(GeError, match="not a bundle"):
        load_bundle(bytes(build_model(Graph("empty"))))


def test_a_damaged_bundle_is_always_refused(rng):
    whole = FIXTURE.read_bytes()
    for place in [*range(64), *rng.integers(len(whole), size=100)]:
        changed = whole[:place] + bytes([whole[place] ^ rng.integers(1, 256)]) + whole[place + 1 :]
        for damaged in (whole[:place], changed):
            with pytest.raises(GeError, match="cannot load the bundle"):
                load_bundle(damaged)


def test_wrong_arguments():
    graph = Graph("empty")
    model = build_model(graph)
    for function, *arguments in [
        (build_initialize, {"a": 1}), (build_model, "graph"), (build_model, graph, ["a"]),
        (save_model, 3, model), (save_model, "name", b""), (bundle_save_model, None, model),
        (bundle_build_model, (graph,)), (bundle_build_model, [graph, graph]),
        (GraphWithOptions, None), (GraphWithOptions, graph, {1: "a"}),
    ]:  # fmt: skip
        with pytest.raises(TypeError):
            function(*arguments)
    with pytest.raises(ValueError, match="at least 2"):
        bundle_build_model([GraphWithOptions(graph)])
    for forbidden in (ModelBuffer, lambda: copy.copy(model), lambda: save_model("out/", model)):
        with pytest.raises(RuntimeError):
            forbidden()
    assert GraphWithOptions(graph).build_options is not GraphWithOptions(graph).build_options


def test_building_needs_initialisation():
    build_finalize()
    with pytest.raises(GeError, match="build_initialize") as raised:
        build_model(Graph("empty"))
    assert raised.value.api_name == "build_model"
