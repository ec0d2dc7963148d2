"""MiniLM with narrow weights: latency beside its float32 form, and the size of its `.om`.

ONNX Runtime's tools make the forms. Each is compiled for any size, and they take turns, one run at
a time. The figure is the median, over the turns, of its time over that of float32.
"""

import argparse
import statistics
import time

import onnx

import ge.compiler
import ge.runtime
from tests.benchmarks import workloads
from tests.benchmarks.contenders import print_table, seconds
from tests.benchmarks.inference import cosine
from tests.models.sources import minilm
from tests.zoo.exports import cached, quantised_minilm

LENGTHS = (8, 128)


def float16_minilm():
    def write(path):
        from onnxruntime.transformers.float16 import convert_float_to_float16
        from onnxruntime.transformers.onnx_model import OnnxModel

        half = convert_float_to_float16(onnx.load(minilm()), keep_io_types=True)
        OnnxModel(half).save_model_to_file(str(path))

    return cached("minilm-float16", write)


def int4_minilm(form):
    def write(path):
        from onnxruntime.quantization import QuantFormat
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        kinds = ("MatMul", "Gather") if form == "QOperator" else ("MatMul",)
        settings = {"op_types_to_quantize": kinds, "quant_format": QuantFormat[form]}
        model = onnx.version_converter.convert_version(onnx.load(minilm()), 21)  # which has int4
        quantiser = MatMulNBitsQuantizer(model, 4, 32, accuracy_level=4, **settings)
        quantiser.process()
        quantiser.model.save_model_to_file(str(path))

    return cached(f"minilm-int4-{form}", write)


FORMS = {
    "float32": minilm,
    "float16": float16_minilm,
    "dynamic int8": quantised_minilm,
    "int4": lambda: int4_minilm("QOperator"),
    "int4 as QDQ": lambda: int4_minilm("QDQ"),
}


def report(files, threads, duration):
    """`files` has each form's `.om`, as bytes."""
    models = {name: ge.runtime.load(om, threads=threads) for name, om in files.items()}
    rows = {name: [f"{len(om) / FORMS[name]().stat().st_size:.2f}"] for name, om in files.items()}
    for length in LENGTHS:
        inputs, times = workloads.text(length=length), {name: [] for name in models}
        until = time.perf_counter() + duration
        while time.perf_counter() < until:
            for name, model in models.items():
                model.run(inputs)  # so that its weights are as warm as in a serving loop
                times[name].append(seconds(lambda model=model, inputs=inputs: model.run(inputs)))
        for name, own in times.items():
            ratio = statistics.median(a / b for a, b in zip(own, times["float32"], strict=True))
            rows[name].append(f"{statistics.median(own) * 1e3:.2f} ms, {ratio:.2f}")
    (exact,) = models["float32"].run(inputs)
    for name, model in models.items():
        rows[name].append(f"{cosine(model.run(inputs)[0], exact):.5f}")
    header = ["", ".om / source", *(f"{length} tokens" for length in LENGTHS), "Cosine"]
    print_table(header, [[name, *row] for name, row in rows.items()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=5, help="for each length")
    args = parser.parse_args()
    files = {name: ge.compiler.compile(source()).to_bytes() for name, source in FORMS.items()}
    report(files, args.threads, args.seconds)


if __name__ == "__main__":
    main()
