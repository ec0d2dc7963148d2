"""Figures that need no real model: the CPU's peak, a call's overhead, streams and denormals."""

import ctypes
import functools
import tempfile
from pathlib import Path

import numpy as np
import onnx.parser

import ge.compiler
import ge.runtime
from ge.es import all as es
from ge_engine_cpu._codegen.function import Function, Variable
from ge_engine_cpu._codegen.objects import compile_object
from ge_engine_cpu._codegen.values import F32, multiply_add
from ge_engine_cpu._execution.library import Library
from ge_engine_cpu._target import host_target
from tests.benchmarks.contenders import best_times, graph_engine, onnx_runtime, print_table
from tests.cpu.harness import build, const, sample


def peak_flops():
    """Of one core: independent multiply-adds, with no memory traffic."""
    target, turns, chains = host_target(), 2_000_000, 12
    f = Function(target, 1)
    memory = f.pointer(f.parameters[0], F32)
    x = memory.load(target.lanes)
    totals = [Variable((memory + n).load(target.lanes)) for n in range(chains)]
    for _ in f.range(0, turns):
        for total in totals:
            total.value = multiply_add(x, x, total.value)
    memory.store(sum(total.value for total in totals))
    library, zeros = Library(compile_object({"peak": f}, target), ["peak"]), np.zeros(64, F32)
    call = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(library.address("peak"))
    return (
        2 * turns * chains * target.lanes / best_times({0: lambda: call(zeros.ctypes.data)}, 2)[0]
    )


def one_node():
    text = '<ir_version: 8, opset_import: ["" : 17]> m (float[4] x) => (float[4] y) {y = Relu(x)}'
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(onnx.parser.parse_model(text), path := Path(folder, "m.onnx"))
        return [make(path, {"x": sample((4,))}, 1, False) for make in (graph_engine, onnx_runtime)]


def runner(function, x, threads, options=None):
    image = ge.compiler.compile(build(function, [x]), options).to_bytes()
    model = ge.runtime.load(image, threads=threads)
    return lambda: model.run([x])


def towers(x):
    """32 branches of six small layers."""
    ends = []
    for tower in range(32):
        y = x
        for layer in range(6):
            y = es.Tanh(es.MatMul(y, const(x, sample((64, 64), seed=6 * tower + layer) / 8)))
        ends.append(y)
    return es.ConcatD(ends, concat_dim=1)


def depthwise(taps, x):
    attrs = {"strides": [1] * 4, "pads": [1] * 4, "groups": len(taps), "data_format": "NCHW"}
    return es.Conv2D(x, const(x, taps), **attrs)


def report():
    x, weight, taps = sample((128, 512)), sample((512, 512)), sample((64, 1, 3, 3))
    comparisons = {
        "A one-node model: ours, and ONNX Runtime's": one_node(),
        "32 small branches on two threads: streams, and a single stream": [
            runner(towers, sample((16, 64)), 2, {"ge.enableSingleStream": single})
            for single in "01"
        ],
        "A product with denormal weights, and with normal ones": [
            runner(lambda x, w=w: es.MatMul(x, const(x, w)), x, 1) for w in (weight * 1e-40, weight)
        ],
        "The same for a depthwise convolution": [
            runner(functools.partial(depthwise, taps * scale), sample((1, 64, 56, 56)), 1)
            for scale in (1e-40, 1)
        ],
    }
    rows = []
    for name, calls in comparisons.items():
        first, second = best_times(dict(enumerate(calls))).values()
        rows.append([name, f"{first * 1e6:.1f}", f"{second * 1e6:.1f}", f"{first / second:.2f}"])
    print_table(["", "us", "us", "Ratio"], rows)


if __name__ == "__main__":
    report()
