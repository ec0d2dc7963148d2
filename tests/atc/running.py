"""Running the commands in this process, on small ONNX models."""

import contextlib
import io
import re
import shlex
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ge import cli, pyatc, runtime


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def code(self):
        """The error code, which stands straight after the published line."""
        found = re.search(r"^ATC run failed, .*\n(E\w{5}): ", self.out, re.MULTILINE)
        return found and found[1]


def _run(main, line):
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main(args=shlex.split(line))
    return Result(stop.value.code, out.getvalue(), err.getvalue())


def atc(line):
    result = _run(pyatc.main, line)
    assert "internal error" not in result.out and result.err == ""
    return result


def ge(line):
    result = _run(cli.main, line)
    assert "internal error" not in result.err
    return result


def attempt(flags=""):
    return atc(f"--model=model.onnx --output=model {flags}")


def compiled(flags=""):
    result = attempt(flags)
    assert result.status == 0, result.out
    return runtime.load("model.om")


def node(type, inputs, outputs, name=None, **attrs):
    return helper.make_node(type, inputs.split(), outputs.split(), name, **attrs)


def save_model(nodes, inputs, outputs, constants=None, path="model.onnx"):
    """`inputs` maps each name to a shape, or to a dtype and a shape."""

    def described(name, entry):
        dtype, shape = entry if isinstance(entry, tuple) else (np.float32, entry)
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
        )

    graph = helper.make_graph(
        nodes,
        "graph",
        [described(*item) for item in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    opsets = [
        helper.make_opsetid(domain, 1 if domain else 17)
        for domain in {"", *(n.domain for n in nodes)}
    ]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def save_negation(shape, dtype=np.float32):
    save_model([node("Neg", "x", "y", "negate")], {"x": (dtype, shape)}, ["y"])


def save_conv_norm(rng):
    """Conv, BatchNormalization and Relu, of which a built-in pass fuses the first two."""
    constants = {"w": rng.standard_normal((16, 3, 3, 3), np.float32)}
    constants |= {name: rng.random(16, np.float32) + 0.5 for name in ("scale", "b", "mean", "var")}
    nodes = [
        node("Conv", "x w", "conv", "Conv_0"),
        node("BatchNormalization", "conv scale b mean var", "norm", "Norm_1"),
        node("Relu", "norm", "y", "Relu_2"),
    ]
    save_model(nodes, {"x": [1, 3, 8, 8]}, ["y"], constants)


def shapes(entries):
    return {entry.name: list(entry.shape) for entry in entries}
