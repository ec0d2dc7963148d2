"""Run with one package and its dependencies installed: it works, or says what is missing."""

import sys
from pathlib import Path

import numpy as np

import ge.compiler
from ge.error import GeError
from ge.graph import Graph, TensorType
from ge.ops import add_op


def relu():
    graph = Graph()
    x = graph.add_input(TensorType(np.dtype("float32"), (2,)))
    graph.set_outputs(add_op(graph, "Relu", [x]).outputs)
    return graph


def assert_asks_for(package, source):
    try:
        ge.compiler.compile(source)
    except GeError as error:
        assert package in str(error), error
    else:
        raise AssertionError(f"compiled without {package}")


def core():
    relu().save_to_air("m.air")
    assert [node.type for node in ge.compiler.optimize("m.air").ops] == ["Relu"]
    assert_asks_for("ge-runtime", "m.air")
    Path("m.onnx").write_bytes(b"\x08\x08")
    assert_asks_for("ge-onnx-plugin", "m.onnx")


def es():
    from ge.es import GraphBuilder

    builder = GraphBuilder()
    graph = builder.build_and_reset([builder.create_input(0) + 1.0])
    assert [node.type for node in graph.ops] == ["Add"]


def passes():
    from ge.es import GraphBuilder
    from ge.es.all import Erf

    builder = GraphBuilder()
    x = builder.create_input(0, shape=[3])
    graph = builder.build_and_reset([x * (Erf(x / 2**0.5) + 1.0) * 0.5])
    assert [node.type for node in ge.compiler.optimize(graph).ops] == ["GeluV2"]


def runtime():
    import acl

    model = ge.compiler.compile(relu())
    assert model.run([[-1.0, 2.0]])[0].tolist() == [0, 2]
    assert acl.init() == 0


def onnx_plugin():
    import onnx.parser

    text = '<ir_version: 8, opset_import: ["" : 17]> m (float[2] x) => (float[2] y) {y = Relu(x)}'
    model = onnx.parser.parse_model(text)
    assert [node.type for node in ge.compiler.optimize(model).ops] == ["Relu"]
    assert_asks_for("ge-runtime", model)


if __name__ == "__main__":
    globals()[sys.argv[1].removeprefix("ge-").replace("-", "_")]()
