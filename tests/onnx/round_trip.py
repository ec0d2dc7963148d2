"""Export ONNX's node test cases, and run the exports on ONNX Runtime.

python -m tests.onnx.round_trip [-k REGEX] [--sizes symbolic] [--opset N] [--domain DOMAIN]

A case counts if it compiles and ONNX Runtime gives its expected values from the source.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import onnx

from ge.compiler import optimize
from ge.error import GeError
from ge.onnx_plugin.exporting import export
from tests.onnx.conformance import assert_same, node_cases, plain
from tests.onnx.oracle import session

# Dropout in training becomes RandomUniformLike, which ONNX Runtime lacks from opset 22 on.
_LEFT_OUT = re.compile("_expanded|training_dropout")


def check(case, model):
    inputs, outputs = (plain(list(data)) for data in case.data_sets[0])
    feeds = dict(zip((entry.name for entry in model.graph.input), inputs, strict=True))
    for pair in zip(session(model).run(None, feeds), outputs, strict=True):
        assert_same(*pair, max(case.rtol, 3e-3), max(case.atol, 1e-5))


def with_symbolic_sizes(model):
    """The first input's axes get names, as far as they are longer than 1."""
    changed = onnx.ModelProto.FromString(model.SerializeToString())
    for entry in changed.graph.input[:1]:
        for axis, dim in enumerate(entry.type.tensor_type.shape.dim):
            if dim.dim_value > 1:
                dim.dim_param = f"size{axis}"
    return changed


def round_trip(case, path, sizes="static", **target):
    """Whether the case counts. Raises if its export fails, is invalid, or gives other values."""
    source = with_symbolic_sizes(case.model) if sizes == "symbolic" else case.model
    try:
        check(case, source)
        graph = optimize(source)
    except Exception:
        return False
    try:
        export(graph, path, **target)
    except GeError as error:
        if "needs opset" in str(error):
            return False
        raise
    onnx.checker.check_model(path, full_check=True)
    check(case, onnx.load(path))
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="")
    parser.add_argument("--sizes", choices=["static", "symbolic"], default="static")
    parser.add_argument("--opset", type=int, help="skips the cases that need a later one")
    parser.add_argument("--domain", action="append", default=[])
    arguments = parser.parse_args()
    target = {"opset": arguments.opset, "domains": arguments.domain}
    passed = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for case in node_cases():
            if _LEFT_OUT.search(case.name) or not re.search(arguments.k, case.name):
                continue
            try:
                passed += round_trip(case, Path(folder, "m.onnx"), arguments.sizes, **target)
            except Exception as error:
                failed += 1
                print(case.name, " ".join(str(error).split())[:300])
    print(f"{passed} exports are right, and {failed} are not")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
