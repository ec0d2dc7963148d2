"""The kernels of ge-cpu-kernels beside ONNX Runtime's, each as a model of one node.

Both get the same arrays, in ONNX's layout, and take turns. The figure is our median time over ONNX
Runtime's, so less is better.
"""

import argparse
import statistics
import time

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import ge.compiler

TURNS = 15
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def top_k(shape, k):
    return "TopK", [normal(*shape)], [np.int64([k])], 2, {}


def suppression(classes, count, limit, least_score):
    """Boxes as a detector gives them: in clusters, and mostly with low scores."""
    centres = rng.uniform(0, 640, (60, 2))[rng.integers(0, 60, count)] + normal(count, 2) * 12
    halves = rng.uniform(15, 60, (count, 2))
    boxes = np.hstack([centres - halves, centres + halves]).astype("f4")[None]
    scores = (rng.random((1, classes, count)) ** 60).astype("f4")
    limits = [np.int64([limit]), np.float32([0.45]), np.float32([least_score])]
    return "NonMaxSuppression", [boxes, scores], limits, 1, {}


def scatter_elements(shape, count, reduction):
    places = rng.integers(0, shape[0], (count, shape[1]))
    inputs = [normal(*shape), places, normal(*places.shape)]
    return "ScatterElements", inputs, [], 1, {"reduction": reduction}


def scatter_rows(shape, count):
    places = rng.permutation(shape[0])[:count, None]
    return "ScatterND", [normal(*shape), places, normal(count, *shape[1:])], [], 1, {}


def deformable(channels, side):
    x, weights = normal(1, channels, side, side), normal(channels, channels, 3, 3)
    inputs = {0: x, 2: normal(1, 18, side, side), 4: normal(1, 9, side, side)}
    return "DeformConv", inputs, {1: weights, 3: normal(channels)}, 1, {"pads": [1] * 4}


def roi_align(height, width, count):
    corners = rng.uniform(0, [width, height], (count, 2, 2))
    rois = np.sort(corners, 1).reshape(count, 4).astype("f4")
    attrs = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    return "RoiAlign", [normal(1, 256, height, width), rois, np.zeros(count, "i8")], [], 1, attrs


CASES = {
    "TopK, 5 of 1M": lambda: top_k((1, 1_000_000), 5),
    "TopK, 1,000 of 200k": lambda: top_k((1, 200_000), 1000),
    "TopK, 50 of 8 x 50k": lambda: top_k((8, 50_257), 50),
    "TopK, 2 of 4,096 x 8": lambda: top_k((4096, 8), 2),
    "TopK as a sort of 100k": lambda: top_k((1, 100_000), 100_000),
    "NMS, 80 classes x 8,400": lambda: suppression(80, 8400, 100, 0.25),
    "NMS, 1 x 20,000, no threshold": lambda: suppression(1, 20_000, 1000, -1),
    "ScatterElements, add": lambda: scatter_elements((10_000, 64), 20_000, "add"),
    "ScatterND, 1,000 rows": lambda: scatter_rows((10_000, 256), 1000),
    "DeformConv, 64 x 80 x 80": lambda: deformable(64, 80),
    "DeformConv, 256 x 28 x 28": lambda: deformable(256, 28),
    "RoiAlign, 300 on 50 x 76": lambda: roi_align(50, 76, 300),
    "RoiAlign, 20 on 200 x 304": lambda: roi_align(200, 304, 20),
}


def one_node(type, inputs, constants, outputs, attrs):
    """The model and its feeds. Lists are numbered in order, the inputs first."""
    if isinstance(inputs, list):
        inputs, constants = dict(enumerate(inputs)), dict(enumerate(constants, len(inputs)))
    feeds = {f"x{port}": array for port, array in inputs.items()}
    results = [f"y{number}" for number in range(outputs)]
    ports = [f"x{port}" for port in range(len(inputs) + len(constants))]
    graph = helper.make_graph(
        [helper.make_node(type, ports, results, **attrs)],
        type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [*map(helper.make_empty_tensor_value_info, results)],
        [numpy_helper.from_array(array, f"x{port}") for port, array in constants.items()],
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9
    ), feeds


def milliseconds(source, feeds, threads):
    """Ours and ONNX Runtime's, whose results must agree."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(source.SerializeToString(), options)
    model = ge.compiler.compile(source)
    model.threads = threads
    for found, expected in zip(model.run(feeds), session.run(None, feeds), strict=True):
        allowed = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
        np.testing.assert_allclose(found, expected, atol=allowed, rtol=0)
    runs = {lambda: model.run(feeds): [], lambda: session.run(None, feeds): []}
    for _ in range(TURNS):
        for run, times in runs.items():
            time.sleep(0.05 * (threads > 1))  # until the other's threads have stopped spinning
            run()
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    return [1e3 * statistics.median(times) for times in runs.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    args = parser.parse_args()
    print("| Case |", *(f"{n} threads: ms, ratio |" for n in args.threads))
    print("|---|" + "---|" * len(args.threads))
    for name, case in CASES.items():
        if args.only in name:
            source, feeds = one_node(*case())
            pairs = [milliseconds(source, feeds, threads) for threads in args.threads]
            print(f"| {name} |", *(f"{a:.2f}, {a / b:.2f} |" for a, b in pairs), flush=True)


if __name__ == "__main__":
    main()
