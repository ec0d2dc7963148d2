from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given

from ge import ops
from ge.compiler import compile
from ge.error import GeError
from ge.formats import _air
from ge.graph import (
    Format,
    Graph,
    OptionalType,
    SequenceType,
    TensorDesc,
    TensorType,
    dims,
)
from tests.air.wire import fields
from tests.graph.graphs import FLOAT, branching, chain, plain, random_graphs, structure
from tests.graph.test_graph_and_node import ATTRIBUTES

FIXTURE = Path(__file__).parents[1] / "data" / "branching.air"


def reloaded(graph, **options):
    graph.save_to_air("graph.air", **options)
    twin = Graph("replaced")
    twin.load_from_air("graph.air")
    return twin


@given(random_graphs())
def test_any_wiring(graph):
    assert structure(reloaded(graph)) == structure(graph)


@pytest.mark.parametrize("inferred", [False, True])
def test_subgraphs_and_types(inferred):
    graph = branching()
    if inferred:
        ops.infer_graph(graph)
    assert structure(reloaded(graph)) == structure(graph)


def test_every_kind_of_attribute():
    graph = chain()
    for number, value in enumerate(ATTRIBUTES):
        graph.set_attr(f"a{number}", value)
        graph.ops[0].set_attr(f"a{number}", value)
    graph.ops[0].set_input_attr("key", 0, "in")
    graph.ops[0].set_output_attr("key", 0, "out")
    assert structure(reloaded(graph)) == structure(graph)


@pytest.mark.parametrize(
    "dtype",
    [
        *(bool, np.int8, np.uint64, np.float16, np.float64, np.complex64, ml_dtypes.bfloat16),
        *(ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.float4_e2m1fn),
        *(ml_dtypes.float8_e4m3fnuz, str),
    ],
)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 1, 1)])
def test_constants_of_every_type(dtype, shape):
    graph = Graph()
    graph.add_constant(np.resize(np.array([1, -2, 0]).astype(dtype), shape[::-1]).T)
    assert structure(reloaded(graph)) == structure(graph)


def test_what_the_format_has_no_field_for():
    graph, batch = Graph("a:b"), dims.symbol("batch")
    tensor = TensorType(FLOAT, (batch, batch * 2 + 1))
    kinds = tensor, TensorType(FLOAT, None), OptionalType(SequenceType(tensor))
    values = [graph.add_input(kind) for kind in kinds]
    values[0].name, values[0].node.sources = "onnx::名", ("first", "second")
    graph.set_outputs(values, ["x", "y", "z"])
    for name in ("loose", "a:b"):
        graph.add_subgraph(Graph(name))
    twin = reloaded(graph)
    assert structure(twin) == structure(graph)
    assert twin.output_names == ["x", "y", "z"]
    assert [subgraph.name for subgraph in twin.get_all_subgraphs()] == ["loose", "a:b"]


def test_unnamed_sizes_stay_shared_and_clash_with_no_others():
    graph, size = Graph(), dims.fresh()
    graph.add_input(TensorType(FLOAT, (size, size)))
    rows, columns = reloaded(graph).inputs[0].shape
    assert rows == columns != size


def test_formats_and_origins():
    graph = chain()
    desc = TensorDesc([2, 3], Format.FORMAT_NCHW).set_origin_shape([6])
    graph.inputs[0].node.update_output_desc(0, desc.set_origin_format(Format.FORMAT_NHWC))
    graph.ops[0].label_input(0, format=Format.FORMAT_ND)
    twin = reloaded(graph)
    assert plain(twin.inputs[0].node.get_output_desc(0)) == plain(desc)
    assert twin.ops[0].input_format(0) is Format.FORMAT_ND


@pytest.mark.parametrize("asked", [True, False])
def test_weights_go_outside_when_asked_or_when_too_large(monkeypatch, asked):
    if not asked:
        monkeypatch.setattr(_air, "MAX_INLINE_BYTES", 1000)
    graph = Graph()
    graph.set_outputs([graph.add_constant(np.arange(5000.0)), graph.add_constant([1])])
    assert structure(reloaded(graph, external_weights=asked)) == structure(graph)
    assert [path.stat().st_size for path in Path("air_weight").iterdir()] == [40000]
    assert Path("graph.air").stat().st_size < 2000


def test_the_bytes_follow_the_published_layout():
    graph = chain()
    ops.add_op(graph, "Conv2D", graph.inputs * 2, {"strides": [1], "pads": [0]})
    graph.save_to_air("graph.air")
    data = Path("graph.air").read_bytes()
    main = fields(fields(data)[7][0])
    assert (data[0], main[1], main[4], main[5]) == (0x3A, [b"chain"], [b"input_0:0"], [b"Add_2:0"])
    conv = fields(main[6][-1])
    assert conv[5] == [b"input_0:0", b"input_0:0", b"", b""]
    assert [fields(desc).get(2) for desc in conv[33]] == [[1], [1], None, None]
    assert fields(conv[33][2])[4] == [b"FORMAT_RESERVED"]
    attrs = {entry[1][0]: fields(entry[2][0]) for entry in map(fields, conv[10])}
    assert attrs[b"offset_x"] == {3: [0]}
    assert fields(attrs[b"_input_name_key"][1][0])[2] == [b"bias", b"filter", b"offset_w", b"x"]
    assert fields(attrs[b"_input_name_value"][1][0]) == {3: [bytes([2, 1, 3, 0])], 20: [2]}


def test_a_file_from_the_first_release_still_runs():
    model, x = compile(FIXTURE), np.float32([-1, 2, 3, 4])
    assert [r.tolist() for r in model.run([x, np.float32(1)])] == [[0, 2], [3, 4]]
    assert [r.tolist() for r in model.run([x, np.float32(0)])] == [[-2, 4], [3, 4]]


@pytest.mark.parametrize("content", [None, b"not protobuf at all", b"IMOD\0\1\0\0"])
def test_a_failed_load_leaves_the_graph(content):
    if content:
        Path("bad.air").write_bytes(content)
    graph = chain()
    with pytest.raises(GeError, match=r"bad\.air"):
        graph.load_from_air("bad.air")
    assert structure(graph) == structure(chain())


def test_loading_replaces_what_was_there():
    graph = chain()
    old = graph.ops[0]
    graph.load_from_air(FIXTURE)
    assert old.is_removed and graph.name == "branching"
    graph.remove_node(graph.get_node("x"))


@pytest.mark.parametrize("method", ["save_to_air", "load_from_air"])
def test_a_path_must_be_one(method):
    with pytest.raises(TypeError):
        getattr(chain(), method)(3)
