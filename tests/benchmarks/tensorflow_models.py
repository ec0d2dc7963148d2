"""Frozen Keras models beside TensorFlow and OpenVINO, at a batch of 1. Prints Markdown.

GE keeps the free batch. The others get their best settings: OpenVINO a fixed shape, and TensorFlow
oneDNN and a session's callable.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks import contenders

MODELS = ("MobileNetV2", "ResNet50")
ENGINES = ("GE", "TensorFlow", "OpenVINO")


def tensorflow(path, inputs, threads):
    import tensorflow as tf

    v1 = tf.compat.v1
    with tf.Graph().as_default():
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        config = v1.ConfigProto(
            intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
        )
        run = v1.Session(config=config).make_callable(["Identity:0"], ["x:0"])
    return lambda: run(inputs["x"])


def freeze(name, path):
    from tests.tensorflow_plugin.keras_models import build, frozen_model

    path.write_bytes(frozen_model(build(name)).SerializeToString())


def measure(path, threads, rounds):
    inputs = {"x": np.random.default_rng(0).standard_normal((1, 224, 224, 3), np.float32)}
    calls = {
        "GE": contenders.graph_engine(path, inputs, threads, static=False),
        "TensorFlow": tensorflow(path, inputs, threads),
        "OpenVINO": contenders.open_vino(path, {"x:0": inputs["x"]}, threads, static=True),
    }
    (expected,) = calls["TensorFlow"]()
    errors = [np.abs(calls[name]()[0] - expected).max() / np.abs(expected).max() for name in calls]
    assert max(errors) < 1e-4, errors
    ours, *others = times = list(contenders.best_times(calls, rounds).values())
    cells = [path.stem, str(threads), *(f"{time * 1e3:.1f}" for time in times)]
    print("|", " | ".join([*cells, f"{min(others) / ours:.2f}", f"{errors[0]:.0e}"]), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--folder", type=Path, help="keeps the frozen models for the next run")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        for name in MODELS:
            measure(args.folder / f"{name}.pb", *args.threads, args.rounds)
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.folder or Path(temporary)
        folder.mkdir(exist_ok=True)
        for name in MODELS:
            if not (folder / f"{name}.pb").exists():
                freeze(name, folder / f"{name}.pb")
        header = ["ms", "Threads", *ENGINES, "GE against the faster", "GE's error"]
        print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
        for threads in args.threads:  # TensorFlow sizes its pool once for each process
            settings = [f"--threads={threads}", f"--rounds={args.rounds}", f"--folder={folder}"]
            environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}
            command = [sys.executable, "-m", __spec__.name, "--measure", *settings]
            subprocess.run(command, env=environment, check=True)


if __name__ == "__main__":
    main()
