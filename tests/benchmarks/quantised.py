"""Latency of static int8 CNNs in QDQ form, beside ONNX Runtime and OpenVINO. Prints Markdown.

ONNX Runtime's quantiser makes the models, with a scale for each channel of the int8 weights. Each
engine is told the shapes, and the figure is its best run while they take turns. The cosine is to
ONNX Runtime without its optimisations, which computes in float32: on a CPU without VNNI the peers'
products of bytes may saturate.
"""

import argparse
import statistics

import numpy as np

import ge.compiler
from tests.benchmarks import contenders, workloads
from tests.benchmarks.contenders import best_times, print_table
from tests.benchmarks.inference import cosine
from tests.onnx.oracle import session
from tests.zoo.exports import cached

MODELS = ("ResNet-50", "MobileNetV2")
ACTIVATIONS = ("QUInt8", "QInt8")
PEERS = {"ONNX Runtime": contenders.onnx_runtime, "OpenVINO": contenders.open_vino}


def quantised(name, activations):
    """The path of a headline model, calibrated on the input that it is timed with."""

    def write(path):
        from onnxruntime import quantization

        source, inputs = (make() for make in workloads.HEADLINE[name])

        class Samples(quantization.CalibrationDataReader):
            rest = iter([inputs])

            def get_next(self):
                return next(self.rest, None)

        type = quantization.QuantType[activations]
        quantization.quantize_static(
            source, path, Samples(), per_channel=True, activation_type=type
        )

    return cached(f"{name}-{activations}", write)


def measure(name, activations, threads, rounds):
    """A row of the table, and the ratio to the faster peer."""
    path, inputs = quantised(name, activations), workloads.image()
    engines = {"GE": contenders.graph_engine, **PEERS}
    calls = {engine: load(path, inputs, threads, True) for engine, load in engines.items()}
    expected = session(path).run(None, inputs)[0]
    cosines = [cosine(np.array(call()[0]), expected) for call in calls.values()]
    assert cosines[0] > 0.98, name
    best = best_times(calls, rounds)
    ratio = min(best[peer] for peer in PEERS) / best["GE"]
    stored = len(ge.compiler.compile(path, contenders.shape_option(inputs)).to_bytes())
    times = (f"{time * 1e3:.1f}" for time in best.values())
    figures = f"{ratio:.2f}", " / ".join(f"{c:.4f}" for c in cosines)
    return [
        f"{name}, {activations}",
        *times,
        *figures,
        f"{stored / path.stat().st_size:.2f}",
    ], ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    cases = [(name, activations) for name in args.models for activations in ACTIVATIONS]
    rows, ratios = zip(*(measure(*case, args.threads, args.rounds) for case in cases), strict=True)
    mean = ["Geometric mean", "", "", "", f"**{statistics.geometric_mean(ratios):.2f}**", "", ""]
    header = ["ms", "GE", *PEERS, "vs the faster", "Cosines", ".om / source"]
    print_table(header, [*rows, mean])


if __name__ == "__main__":
    main()
