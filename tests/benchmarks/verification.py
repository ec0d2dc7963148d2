"""What `--verify` adds to a compilation, in runs of the model on the host engine.

    python -m tests.benchmarks.verification [--repeats 3] [MODEL.onnx ...]

By default it measures ResNet-50 at 1 x 3 x 224 x 224 and MiniLM at 1 x 128, which it fetches.
Each is compiled at that fixed shape, and again with its sizes left free. The exit status is 1 if
verification ever takes more than 30 runs.
"""

import argparse
import sys
import time
from pathlib import Path

from ge.compiler import compile
from ge.samples import sample_inputs
from tests.models import sources

LIMIT = 30  # three times what checking on ordinary inputs alone may take
LENGTH = 128


def fastest(repeats, *actions):
    """The best time of each. They take turns, so that a busy machine slows them alike."""
    times = [[] for _ in actions]
    for _ in range(repeats):
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def typical_shapes(model):
    """A batch of 1; images of 224 x 224, and 128 of anything else."""
    return {
        entry.name: [
            size if size >= 0 else 1 if axis == 0 else 224 if len(entry.shape) == 4 else LENGTH
            for axis, size in enumerate(entry.shape)
        ]
        for entry in model.inputs
    }


def measure(path, repeats):
    free = compile(path, {"ge.engine": "host"})
    shapes = typical_shapes(free)
    text = ";".join(f"{name}:{','.join(map(str, shape))}" for name, shape in shapes.items())
    host = compile(path, {"ge.engine": "host", "ge.inputShape": text})
    inputs = sample_inputs(host.graph)
    settings = {"fixed": {"ge.inputShape": text}}
    if any(-1 in entry.shape for entry in free.inputs):
        settings["free"] = {}
    for sizes, options in settings.items():
        plain, verified, run = fastest(
            repeats,
            lambda options=options: compile(path, options),
            lambda options=options: compile(path, {**options, "ge.verify": "true"}),
            lambda: host.run(inputs),
        )
        runs = (verified - plain) / run
        print(
            f"{path.parent.name}/{path.name}, {sizes} sizes: compiling {plain:.2f} s, with "
            f"--verify {verified:.2f} s, one host run {run:.3f} s: it adds {runs:.1f} runs"
        )
        yield runs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    paths = args.models or [sources.resnet50(), sources.minilm()]
    return int(max(runs for path in paths for runs in measure(path, args.repeats)) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
