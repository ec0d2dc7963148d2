import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from google.protobuf import text_format

from ge.compiler import compile
from ge.error import GeError
from ge.graph import DumpFormat, Graph
from tests.graph.graphs import branching, chain

READABLE = """\
graph("branching"):
  %x : [#users=1] = Node[type=Data] (attrs = {index: 0})
  %flag : [#users=1] = Node[type=Data] (attrs = {index: 1})
  %Const_0 : [#users=1] = Node[type=Const] (attrs = {value: [0]})
  %Split_1 : [#users=2] = Node[type=Split] (inputs = (split_dim=%Const_0, x=%x), attrs = {num_split: 2})
  %ret : [users=1] = get_element[node=%Split_1](0)
  %ret_1 : [users=1] = get_element[node=%Split_1](1)
  %If_2 : [#users=1] = Node[type=If] (inputs = (cond=%flag, input_0=%ret), attrs = {then_branch: %then, else_branch: %else})

  return (output_0=%If_2, output_1=%ret_1)

graph("then"):
  %input_0 : [#users=1] = Node[type=Data] (attrs = {index: 0})
  %Relu_0 : [#users=1] = Node[type=Relu] (inputs = (x=%input_0))
  return (%Relu_0)

graph("else"):
  %input_0 : [#users=1] = Node[type=Data] (attrs = {index: 0})
  %Const_0 : [#users=1] = Node[type=Const] (attrs = {value: [2.000000]})
  %Mul_1 : [#users=1] = Node[type=Mul] (inputs = (x1=%input_0, x2=%Const_0))
  return (%Mul_1)
"""  # noqa: E501


def parsed(text):
    return text_format.Parse(text, onnx.ModelProto())


def attributes(node):
    return {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}


def test_the_readable_grammar_hides_control_edges_and_private_attributes():
    graph = branching()
    graph.add_control_edge(*graph.ops)
    graph.ops[0].set_attr("_private", 1)
    assert str(graph) == graph.dump_to_stream() == READABLE
    assert "_private" in graph.dump_to_stream(DumpFormat.kTxt)


@pytest.mark.parametrize(
    "array, shown",
    [
        (np.arange(6).reshape(2, 3), "[0 1 2 3 4 5]"),
        (np.arange(7), "[0 1 2 ... 4 5 6]"),
        (np.float16([0.5, -1]), "[0.500000 -1.000000]"),
        (np.array([True, False]), "[true false]"),
        (np.zeros((0, 2)), "<empty>"),
        (np.array(["text"]), "<not_supported>"),
    ],
)
def test_readable_constants(array, shown):
    graph = Graph()
    graph.add_constant(array)
    assert f"(attrs = {{value: {shown}}})" in str(graph)


def test_readable_values_and_unknown_ports():
    graph = chain()
    attrs = {"strides": [1, 2], "data_format": "NCHW"}
    graph.add_node("Conv2D", graph.inputs, attrs)
    graph.add_node("MatMul", [], {"transpose_x1": True})
    graph.add_node("Unheard", graph.inputs, {"hidden": 1})
    assert 'attrs = {strides: {1, 2}, data_format: "NCHW"}' in str(graph)
    assert "(attrs = {transpose_x1: true})" in str(graph)
    assert "Node[type=Unheard] (inputs = (_input_0=%input_0))" in str(graph)


def test_the_onnx_dump_parses_as_onnx_text():
    graph = branching()
    graph.add_control_edge(*graph.ops)
    model = parsed(graph.dump_to_stream(DumpFormat.kOnnx))
    nodes = {node.name: node for node in model.graph.node}
    split = nodes["Split_1"]
    assert (model.ir_version, model.producer_name, split.op_type) == (6, "GE", "ge:Split")
    assert split.output == ["Split_1:0", "Split_1:1", "Split_1:-1"]
    assert nodes["If_2"].input == ["flag:0", "Split_1:0", "Split_1:-1"]
    assert [output.name for output in model.graph.output] == ["If_2", "Split_1"]
    assert {
        "num_split": 2,
        "input_desc_nums": 2,
        "input_desc_dtype:1": b"DT_FLOAT",
        "input_desc_layout:1": b"ND",
        "input_desc_shape:1": [4],
        "output_desc_nums": 2,
    }.items() <= attributes(split).items()
    assert "value_data" not in attributes(nodes["Const_0"])
    assert nodes["then"].op_type == "subgraph"
    assert attributes(nodes["then"])["graph"].node[1].op_type == "ge:Relu"


@pytest.mark.parametrize(
    "format, name",
    [
        (DumpFormat.kOnnx, r"ge_onnx_\d{8}_chain_0_a_b\.pbtxt"),
        (DumpFormat.kTxt, r"ge_proto_\d{8}_chain_0_a_b\.txt"),
        (DumpFormat.kReadable, r"ge_readable_\d{8}_chain_0_a_b\.txt"),
    ],
)
def test_a_dump_file_holds_the_streams_text(format, name):
    chain().dump_to_file(format, suffix="a/b")
    (path,) = Path().iterdir()
    assert re.fullmatch(name, path.name)
    assert path.read_text() == chain().dump_to_stream(format=format)


@pytest.mark.parametrize("args", [(2,), (DumpFormat.kTxt, None)])
def test_dump_arguments_are_checked(args):
    with pytest.raises(TypeError):
        chain().dump_to_file(*args)


def dumped(monkeypatch, pattern="ge_*", **variables):
    for name, value in {"DUMP_GE_GRAPH": "2", **variables}.items():
        monkeypatch.setenv(name, value)
    compile(branching(), {"ge.oo.level": "O1"})
    return sorted(Path().glob(pattern))


def stages(paths):
    return [path.stem.partition("_graph_0_")[2] for path in paths]


def test_a_library_call_leaves_no_files():
    compile(chain())
    assert list(Path().iterdir()) == []


def test_the_main_stages_are_dumped_in_order_in_two_formats(monkeypatch):
    paths = dumped(monkeypatch)
    assert {path.name.split("_")[1] for path in paths} == {"onnx", "proto"}
    found = stages(path for path in paths if path.suffix == ".pbtxt")
    assert [stage for stage in found if stage.startswith(("Run", "Build", "PreRunBegin"))] == [
        "PreRunBegin",
        "RunCustomPassBeforeInferShape",
        "RunCustomPass_AfterInferShape",
        "RunCustomPassAfterBuiltinFusionPass",
        "RunCustomPassAfterOriginGraphOptimize",
        "Build",
    ]


@pytest.mark.parametrize(
    "level, wanted",
    [
        ("3", ["Build"]),
        ("4", ["PreRunBegin"]),
        ("Begin|BeforeInfershape", ["PreRunBegin", "RunCustomPassBeforeInferShape"]),
    ],
)
def test_the_level_chooses_stages(monkeypatch, level, wanted):
    paths = dumped(monkeypatch, DUMP_GRAPH_LEVEL=level, DUMP_GRAPH_FORMAT="readable")
    assert stages(paths) == wanted
    assert paths[0].read_text().startswith('graph("branching"):')


def test_level_one_also_dumps_after_each_pass_that_changed_the_graph(monkeypatch):
    monkeypatch.setenv("DUMP_GE_GRAPH", "3")
    monkeypatch.setenv("DUMP_GRAPH_LEVEL", "1")
    graph = chain()
    graph.add_node("Neg", graph.inputs)
    compile(graph)
    assert "AfterPass_DeadCodeRemoval" in stages(Path().glob("ge_proto*"))


@pytest.mark.parametrize(
    "detail, weights, attrs", [("1", True, True), ("2", False, True), ("3", False, False)]
)
def test_how_much_a_dump_holds(monkeypatch, detail, weights, attrs):
    drawing, text = dumped(monkeypatch, DUMP_GE_GRAPH=detail, DUMP_GRAPH_LEVEL="4")
    const = next(node for node in parsed(drawing.read_text()).graph.node if node.name == "Const_0")
    assert ("value_data" in attributes(const), bool(const.attribute)) == (weights, attrs)
    assert (" data: " in text.read_text()) == weights


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_ranks_of_the_dump_folders(monkeypatch, count):
    names = ["ASCEND_WORK_PATH", "DUMP_GRAPH_PATH", "ASCEND_DUMP_PATH"][:count]
    paths = dumped(monkeypatch, "**/ge_*", DUMP_GRAPH_LEVEL="3", **{name: name for name in names})
    assert {path.parent for path in paths} == {Path(names[-1], f"pid_{os.getpid()}_deviceid_0")}


@pytest.mark.parametrize("name", ["DUMP_GE_GRAPH", "DUMP_GRAPH_FORMAT", "DUMP_GRAPH_LEVEL"])
def test_a_bad_variable_is_named(monkeypatch, name):
    with pytest.raises(GeError, match=name):
        dumped(monkeypatch, **{name: "7"})


def test_a_library_call_can_ask_for_the_fusion_result():
    compile(chain(), {"ge.exportCompileStat": "2", "ge.graphId": "4"})
    assert json.loads(Path("fusion_result.json").read_text())[0]["session_and_graph_id"] == "0_4"
