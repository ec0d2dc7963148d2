"""Random ONNX graphs must give the same results here as in ONNX Runtime.

A seed fixes a graph of up to 25 nodes and three sets of inputs, of three shapes if it is dynamic.
A graph that differs or crashes is made small, printed, and saved with its inputs.
"""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

from tests.differential.campaign import outcomes, runnable_targets


def main():
    available = runnable_targets()
    parser = argparse.ArgumentParser("python -m tests.differential", description=__doc__)
    parser.add_argument("--count", type=int, default=5000, help="graphs (default: 5000)")
    parser.add_argument("--seed", type=int, default=0, help="that of the first (default: 0)")
    parser.add_argument("--targets", default=",".join(available), help="(default: %(default)s)")
    parser.add_argument("--folder", type=Path, default="build/differential", help="for failures")
    arguments = parser.parse_args()
    targets = arguments.targets.split(",")
    if not set(targets) <= set(available):
        parser.error(f"--targets is {arguments.targets}, but this CPU runs {','.join(available)}")
    os.environ.update(ORT_DISABLE_TELEMETRY="1", CI="true")

    tally, started = Counter(), time.monotonic()
    for outcome in outcomes(range(arguments.seed, arguments.seed + arguments.count), targets):
        if outcome.case is None:
            print(f"seed {outcome.seed} is skipped: ONNX Runtime crashed on it", flush=True)
        elif outcome.fault:
            print(outcome, flush=True)
            outcome.case.save(arguments.folder, f"seed-{outcome.seed}")
        tally["skipped" if outcome.case is None else "fail" if outcome.fault else "agree"] += 1
        if tally.total() % 100 == 0 or tally.total() == arguments.count:
            counts = ", ".join(f"{tally[word]} {word}" for word in ("agree", "fail", "skipped"))
            print(f"{counts} in {time.monotonic() - started:.0f} s", flush=True)
    return 0 if tally["agree"] and not tally["fail"] else 1


if __name__ == "__main__":
    sys.exit(main())
