"""Write the files that later releases must open. Run it with the release installed:

python tests/releases/write_files.py tests/data/release-VERSION
"""

import contextlib
import sys
from pathlib import Path

import numpy as np

from ge import offline_compile
from ge.compiler import compile, optimize
from ge.graph import Graph, TensorType, dims
from ge.ops import add_op

CASES = sorted(
    p.parent for p in (Path(__file__).parents[1] / "data").glob("onnx-cases/*/model.onnx")
)
WEIGHT = np.arange(320, dtype=np.float32).reshape(16, 20) / 100
GEARS = {"ge.inputShape": "x:-1,16", "ge.dynamicBatchSize": "1,3"}


def product():
    graph = Graph("product")
    x = graph.add_input(TensorType(WEIGHT.dtype, (dims.symbol("n"), 16)), "x")
    graph.set_outputs(add_op(graph, "MatMul", [x, graph.add_constant(WEIGHT)]).outputs, ["y"])
    return graph


def write():
    for case in CASES:
        compile(case / "model.onnx").save(f"cases/{case.name}.om")
        optimize(case / "model.onnx").save_to_air(f"cases/{case.name}.air")
    for mode in "12":
        compile(product(), GEARS | {"ge.externalWeight": mode}).save(f"external-{mode}.om")
    product().save_to_air("external.air", external_weights=True)
    offline_compile.build_initialize()
    limits = [GEARS, {"ge.inputShape": "x:1~3,16"}]
    graphs = [offline_compile.GraphWithOptions(product(), options) for options in limits]
    offline_compile.bundle_save_model("bundle", offline_compile.bundle_build_model(graphs))


if __name__ == "__main__":
    with contextlib.chdir(sys.argv[1]):
        write()
