"""The engines under comparison, each at its best settings, and a fair way to time them."""

import os
import tempfile
import time
from pathlib import Path

os.environ.update(ORT_DISABLE_TELEMETRY="1", CI="true")

import ge.compiler
import ge.runtime

BFLOAT16 = {"ge.exec.precision_mode": "allow_mix_precision_bf16"}


def shape_option(inputs):
    shapes = (f"{name}:{','.join(map(str, array.shape))}" for name, array in inputs.items())
    return {"ge.inputShape": ";".join(shapes)}


def graph_engine(path, inputs, threads, static, options=()):
    options = dict(options) | (shape_option(inputs) if static else {})
    with tempfile.TemporaryDirectory() as folder:
        ge.compiler.compile(path, options).save(om := Path(folder, "model.om"))
        model = ge.runtime.load(om, threads=threads)
    return lambda: model.run(inputs)


def onnxruntime_session(path, inputs, threads, static):
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    for declared in onnx.load(path, load_external_data=False).graph.input if static else ():
        sizes = zip(declared.type.tensor_type.shape.dim, inputs[declared.name].shape, strict=True)
        for dim, size in sizes:
            if dim.dim_param:
                options.add_free_dimension_override_by_name(dim.dim_param, size)
    return lambda: onnxruntime.InferenceSession(path, options)


def onnx_runtime(path, inputs, threads, static):
    session = onnxruntime_session(path, inputs, threads, static)()
    return lambda: session.run(None, inputs)


def open_vino(path, inputs, threads, static, precision="f32"):
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    if static:
        model.reshape({name: list(array.shape) for name, array in inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_times(calls, rounds=10):
    """The best of at least `5 * rounds` runs of each, taking turns."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.15)  # until the last one's workers stop spinning
            times, until = [], time.perf_counter() + 0.15
            while len(times) < 5 or time.perf_counter() < until:
                times.append(seconds(call))
            best[name] = min(best[name], *times)
    return best


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
