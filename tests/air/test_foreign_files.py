"""Files as GE and TorchAir are documented to write them."""

import os
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError
from ge.graph import DataType, Format, Graph, limits
from tests.air import wire
from tests.air.wire import data, desc, graph, net_output, op, tensor

X = np.float32([1, -2])
WEIGHT = np.float32([10, 20])


def written(*graphs):
    path = Path("export", "model.air")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(wire.model(*graphs))
    return path


def loaded(*graphs):
    found = Graph()
    found.load_from_air(str(written(*graphs)))
    return found


def run(graphs, *inputs):
    return [result.tolist() for result in compile(written(*graphs)).run(list(inputs))]


def test_forward_edges_control_edges_first_and_colons_in_names():
    main = graph(
        "main",
        op("out", "Sub", ["w:-1", "a:b:0", "w:0"]),
        op("w", "Const", value=tensor([2], WEIGHT.tobytes()), _readable_value="..."),
        data("a:b", [2], index=0),
        outputs=["out:0"],
    )
    assert run([main], X) == [[-9, -22]]
    assert [node.name for node in loaded(main).get_node("out").get_in_control_nodes()] == ["w"]


def test_descriptors_use_wire_numbers_and_attributes_api_numbers():
    cast = op("cast", "Cast", ["x:0"], dst_type=9)
    model = compile(written(graph("g", data("x", [-1], wire.INT32), cast, net_output("cast:0"))))
    assert (model.inputs[0].dtype, model.inputs[0].shape) == (np.int32, (-1,))
    assert model.outputs[0].dtype == np.int64


def test_ports_bind_by_name_and_attributes_get_their_defaults():
    names = {"_input_name_key": ["x1", "x2"], "_input_name_value": [1, 0]}
    main = graph(
        "g",
        data("a", [1, 2], index=0),
        data("b", [2, 1], index=1),
        op("product", "MatMulV2", ["b:0", "a:0"], **names),
        net_output("product:0"),
    )
    assert run([main], X[None], WEIGHT[:, None]) == [[[-30]]]
    node = loaded(main).get_node("product")
    assert (node.get_attr("transpose_x1"), list(node.attrs).count("_input_name_key")) == (False, 0)


def test_an_optional_input_left_out_in_the_middle():
    ints = {"ends": 1, "begin": 0, "back": -1}
    constants = (
        op(name, "Const", value=tensor([1], np.int64([n]).tobytes(), wire.INT64))
        for name, n in ints.items()
    )
    ins = [desc(name=name) for name in ("x", "begin", "end", "strides")]
    part = op("part", "StridedSliceV2", ["x:0", "ends:0", "begin:0", "back:0"], ins=ins)
    assert run([graph("g", data("x", [2]), *constants, part, net_output("part:0"))], X) == [[-2]]


def test_formats_on_input_ports_are_kept():
    ins = [desc(layout="NCHW"), desc(layout="ND", format_for_int=0x300 | 16)]
    conv = op("conv", "Conv2D", ["x:0", "x:0"], ins=ins)
    node = loaded(graph("g", data("x", layout="FRACTAL_Z:3"), conv)).get_node("conv")
    formats = [node.get_input_desc(port).format for port in (0, 1)]
    assert formats == [Format.FORMAT_NCHW, Format.FORMAT_HWCN]
    assert node.inputs[0].format is Format.FORMAT_FRACTAL_Z


def test_inputs_with_no_index_follow_the_graphs_list():
    nodes = data("b", [2]), data("a", [2]), op("out", "Sub", ["a:0", "b:0"])
    assert run([graph("g", *nodes, inputs=["a:0", "b:0"], outputs=["out:0"])], WEIGHT, X) == [
        [9, 22]
    ]


def test_subgraphs_follow_their_parent_indexes():
    def branch(name, type):
        return graph(
            name,
            data("first", index=1, _parent_node_index=1),
            data("second", index=2, _parent_node_index=2),
            op("result", type, ["first:0", "second:0"]),
            net_output("first:0", "result:0", ins=[desc(_parent_node_index=n) for n in (1, 0)]),
        )

    inputs = data("c", index=0), data("x", [2], index=1), data("y", [2], index=2)
    choice = op("if", "If", ["c:0", "x:0", "y:0"], outs=[desc()] * 2, subgraphs=["yes", "no"])
    graphs = (
        graph("g", *inputs, choice, net_output("if:0", "if:1")),
        branch("no", "Mul"),
        branch("yes", "Sub"),
    )
    assert run(graphs, np.float32(1), X, WEIGHT) == [[-9, -22], [1, -2]]
    assert run(graphs, np.float32(0), X, WEIGHT) == [[10, -40], [1, -2]]


def with_weight(type="FileConstant", **where):
    described = {"shape": [2], "dtype": wire.field(15, int(DataType.DT_FLOAT))}
    weight = op(
        "w", type, **where, **({"value": tensor([2], b"")} if type == "Const" else described)
    )
    return [graph("g", weight, net_output("w:0"))]


@pytest.mark.parametrize(
    "file, skipped, graphs",
    [
        (
            "air_weight/Const_0_file",
            0,
            with_weight("Const", location="air_weight/Const_0_file", length=8),
        ),
        (
            "weight/all",
            512,
            with_weight(location="weight/all", offset=512, length=8, file_path="no"),
        ),
        ("layer_weight", 0, with_weight(file_path="/home/someone/export/layer_weight")),
        ("layer_weight", 0, with_weight(file_path="C:\\export\\layer_weight")),
    ],
)
def test_external_weights(file, skipped, graphs):
    path = Path("export", file)
    path.parent.mkdir(parents=True)
    path.write_bytes(bytes(skipped) + WEIGHT.tobytes())
    assert run(graphs) == [[10, 20]]


@pytest.mark.parametrize("location", ["../outside", "{cwd}/outside", "link"])
def test_a_weight_cannot_come_from_outside_the_models_folder(location):
    Path("outside").write_bytes(WEIGHT.tobytes())
    Path("export").mkdir()
    if os.name != "nt":
        Path("export/link").symlink_to("../outside")
    with pytest.raises(GeError, match="not in the model's folder"):
        run(with_weight(location=location.format(cwd=Path.cwd())))


def nested(depth):
    def level(n):
        call = op("call", "PartitionedCall", ["x:0"], subgraphs=[f"g{n + 1}"])
        return graph(
            f"g{n}",
            data("x"),
            *([call, net_output("call:0")] if n < depth else [net_output("x:0")]),
        )

    return [level(n) for n in range(depth + 1)]


def test_nesting_up_to_the_limit_works():
    assert run(nested(limits.MAX_NESTING), np.float32(3)) == [3]


@pytest.mark.parametrize(
    "graphs, code, message",
    [
        ([], "E10041", "empty"),
        ([graph("g", op("a", "Relu", ["gone:0"]))], "E10041", "'gone', which is not in the graph"),
        ([graph("g", data("x"), op("a", "Relu", ["x:1"]))], "E10041", "no output 1"),
        ([graph("g", data("x"), data("x"))], "E13009", "'x'"),
        ([graph("g", op("a", "Relu", ["a:0"]))], "E10041", "cycle"),
        ([graph("g", op("a", "Unheard"), net_output("a:0"))], "E10501", "Unheard"),
        ([graph("g", data("x"), op("a", "Cast", ["x:0"], dst_type="a"))], "E13014", "dst_type"),
        ([graph("g", op("w", "Const", value=tensor([3], bytes(8))))], "E10041", "12 bytes, not 8"),
        ([graph("g", op("w", "Const", value=tensor([3], b"")))], "E10041", "no elements"),
        ([graph("g", op("w", "Const", value=tensor([2**30] * 2, b"1")))], "E10013", "1 TiB"),
        ([graph("g", data("x", [2**30] * 2), net_output("x:0"))], "E10013", "1 TiB"),
        ([graph("g", data("x", [1] * 33), net_output("x:0"))], "E10013", "33 axes"),
        ([graph("g", op("a", "If", subgraphs=["g"]))], "E10041", "subgraph 'g' is missing"),
        (nested(limits.MAX_NESTING + 1), "E10013", "levels of subgraphs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_reason(graphs, code, message):
    with pytest.raises(GeError, match=message) as caught:
        compile(written(*graphs))
    assert caught.value.code == code


def test_too_many_nodes_are_refused_before_any_is_made(monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 2)
    with pytest.raises(GeError, match="3 nodes; the limit is 2"):
        loaded(graph("g", *[op("", "")] * 3))
