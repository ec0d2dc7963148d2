"""Runs a folder of frozen graphs against their recorded outputs.

    python -m tests.tensorflow_plugin.corpus FOLDER [PATTERN...]

Each case is NAME/model.pb with NAME/data.npz, whose keys are `in:TENSOR` and `out:TENSOR`.
"""

import argparse
import collections
import sys
import traceback
from pathlib import Path

import numpy as np

from ge.compiler import compile
from ge.error import GeError


def run_case(folder):
    """The verdict, and what there is to say of it."""
    with np.load(folder / "data.npz") as data:
        inputs = {key[3:].removesuffix(":0"): data[key] for key in data if key.startswith("in:")}
        outputs = {key[4:]: data[key] for key in data if key.startswith("out:")}
    # A size of 0 cannot be typed, so such an axis is left free.
    shapes = (f"{n}:{','.join(str(size or -1) for size in x.shape)}" for n, x in inputs.items())
    options = {"input_shape": ";".join(shapes), "ge.outNodes": ";".join(outputs)}
    try:
        model = compile(folder / "model.pb", options)
    except GeError as error:
        return "refused", str(error)
    for (name, expected), found in zip(outputs.items(), model.run(inputs), strict=True):
        if (found.dtype, found.shape) != (expected.dtype, expected.shape):
            return (
                "wrong",
                f"{name} is {found.dtype}{found.shape}, not {expected.dtype}{expected.shape}",
            )
        rtol, atol = {"e": (1e-2, 1e-3), "f": (1e-4, 1e-5), "d": (1e-4, 1e-5)}.get(
            found.dtype.char, (0, 0)
        )
        if not np.allclose(found, expected, rtol, atol, equal_nan=True):
            return "wrong", f"{name} is {found.ravel()[:8]}, not {expected.ravel()[:8]}"
    return "right", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the names of the cases")
    parser.add_argument("--may-refuse", type=int, default=0, help="so many refusals still pass")
    args = parser.parse_args()
    files = {file for pattern in args.patterns for file in args.folder.glob(f"{pattern}/model.pb")}
    counts = collections.Counter()
    for file in sorted(files):
        try:
            verdict, detail = run_case(file.parent)
        except Exception:
            verdict, detail = "failed", traceback.format_exc(limit=-3)
        counts[verdict] += 1
        if verdict != "right":
            print(f"{file.parent.name}: {verdict}: {detail}", flush=True)
    print(f"{counts['right']} of {len(files)} right;", dict(counts))
    passed = counts["right"] + min(counts["refused"], args.may_refuse)
    return 0 if files and passed == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
