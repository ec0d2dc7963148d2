"""From the start of a process to MiniLM's first result: ge_ort with its cache, and ONNX Runtime.

New processes take turns, and each is timed whole. Both have their bytecode and the model's file in
the page cache. The figure is the best of the turns.
"""

import os
import subprocess
import sys
import tempfile
import time

from tests.benchmarks.contenders import print_table
from tests.models import sources

TURNS = 7
PROGRAM = """
import os, sys, numpy as np, {module} as ort
session = ort.InferenceSession(sys.argv[1])
session.run(None, {{entry.name: np.ones((1, 32), np.int64) for entry in session.get_inputs()}})
os._exit(0)
"""


def seconds(module, model, cache):
    environment = os.environ | {"GE_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", PROGRAM.format(module=module), model]
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True)
    return time.perf_counter() - start


def main():
    model = sources.minilm()
    with tempfile.TemporaryDirectory() as cache:
        first = seconds("ge_ort", model, cache)
        turns = [
            [seconds(m, model, cache) for m in ("ge_ort", "onnxruntime")] for _ in range(TURNS)
        ]
    ours, theirs = map(min, zip(*turns, strict=True))
    print_table(
        ["", "First start, s", "Later starts, s", "ONNX Runtime, s", "Ratio"],
        [["MiniLM-L6", *(f"{figure:.2f}" for figure in (first, ours, theirs, ours / theirs))]],
    )


if __name__ == "__main__":
    main()
