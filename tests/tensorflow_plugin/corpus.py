"""Runs a folder of frozen graphs against their recorded outputs.

    python -m tests.tensorflow_plugin.corpus FOLDER [PATTERN...]

Each case is NAME/model.pb with NAME/data.npz, whose keys are `in:TENSOR` and `out:TENSOR`.
"""

import argparse
import collections
import sys
from pathlib import Path

from ge.compiler import compile
from ge.error import GeError
from tests.tensorflow_plugin.recorded import recording


def verdict_on(path):
    """ "right", "refused" or "wrong", and why."""
    case = recording(path.read_bytes(), path.with_name("data.npz").read_bytes())
    try:
        model = compile(path, case.options())
    except GeError as error:
        return "refused", error
    try:
        case.check(case.run(model))
    except (AssertionError, GeError) as error:
        return "wrong", error
    return "right", None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the names of the cases")
    args = parser.parse_args()
    paths = {path for pattern in args.patterns for path in args.folder.glob(f"{pattern}/model.pb")}
    counts = collections.Counter()
    for path in sorted(paths):
        verdict, error = verdict_on(path)
        counts[verdict] += 1
        if error:
            print(f"{path.parent.name}: {verdict}: {error}", flush=True)
    print(*(f"{counts[verdict]} {verdict}" for verdict in ("right", "refused", "wrong")), sep=", ")
    return 0 if paths and counts["right"] == len(paths) else 1


if __name__ == "__main__":
    sys.exit(main())
