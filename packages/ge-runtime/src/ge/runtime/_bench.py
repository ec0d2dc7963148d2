"""`ge bench`."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ge.cli import (
    add_input_arguments,
    add_model_argument,
    chosen_inputs,
    open_model,
    print_json,
    print_table,
)
from ge.error import GeError, printable
from ge.files import write_atomically
from ge.hooks import KernelTiming

T = TypeVar("T")


class Bench:
    name = "bench"
    help = "time a model, or each of its kernels"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_model_argument(parser)
        add_input_arguments(parser)
        parser.add_argument("--threads", type=int, help="default: GE_NUM_THREADS, else every CPU")
        parser.add_argument("--runs", type=int, help="default: as many as take two seconds")
        parser.add_argument(
            "--profile", action="store_true", help="show time, GFLOP/s and GB/s for each kernel"
        )
        parser.add_argument(
            "--trace",
            type=Path,
            metavar="FILE",
            help="write the kernels of one run for chrome://tracing or Perfetto",
        )
        parser.add_argument("--json", action="store_true", help="report as JSON")

    def run(self, args: argparse.Namespace) -> int:
        if args.runs is not None and args.runs < 1:
            raise GeError(f"--runs is {args.runs}; it must be at least 1")
        model = open_model(args.model, threads=args.threads)
        inputs = chosen_inputs(model, args)
        model.run(inputs)  # starts the threads and touches the memory
        seconds = _repeated(lambda: _duration(lambda: model.run(inputs)), args.runs)
        report: dict[str, Any] = {
            "inputs": {name: list(getattr(array, "shape", ())) for name, array in inputs.items()},
            "runs": len(seconds),
            "best_ms": min(seconds) * 1e3,
            "median_ms": statistics.median(seconds) * 1e3,
        }
        if args.profile or args.trace:
            runs = _repeated(lambda: model.profile(inputs), min(len(seconds), 25))
            if args.profile:
                report["kernels"] = [_entry(_median(same)) for same in zip(*runs, strict=True)]
            if args.trace:
                _write_trace(args.trace, min(runs, key=lambda run: sum(k.seconds for k in run)))
        (print_json if args.json else _print)(report)
        return 0


def _duration(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _repeated(call: Callable[[], T], runs: int | None) -> list[T]:
    results: list[T] = []
    deadline = time.perf_counter() + 2
    while len(results) < (runs or 3) or (runs is None and time.perf_counter() < deadline):
        results.append(call())
    return results


def _median(timings: Sequence[KernelTiming]) -> KernelTiming:
    return replace(timings[0], seconds=statistics.median(timing.seconds for timing in timings))


def _entry(timing: KernelTiming) -> dict[str, Any]:
    nanoseconds = max(timing.seconds * 1e9, 1)
    return {
        "kind": timing.kind,
        "nodes": list(timing.nodes),
        "ms": timing.seconds * 1e3,
        "gflops": timing.flops / nanoseconds,
        "gbps": timing.bytes / nanoseconds,
    }


def _print(report: dict[str, Any]) -> None:
    if kernels := report.get("kernels"):
        total = sum(kernel["ms"] for kernel in kernels)
        rows = [
            [
                f"{kernel['ms']:.3f}",
                f"{kernel['ms'] / total:.1%}",
                *(f"{kernel[rate]:.1f}" if kernel[rate] else "" for rate in ("gflops", "gbps")),
                kernel["kind"],
                ", ".join(kernel["nodes"][:4] + ["..."] * (len(kernel["nodes"]) > 4)),
            ]
            for kernel in kernels
        ]
        print_table([["ms", "share", "GFLOP/s", "GB/s", "kernel", "nodes"], *rows], "")
    shapes = ", ".join(f"{printable(name)} {shape}" for name, shape in report["inputs"].items())
    print(
        f"Best {report['best_ms']:.3f} ms, median {report['median_ms']:.3f} ms, "
        f"over {report['runs']} runs on {shapes or 'no inputs'}."
    )


def _write_trace(path: Path, timings: Sequence[KernelTiming]) -> None:
    events = [
        {
            "name": next(iter(timing.nodes), timing.kind),
            "cat": timing.kind,
            "ph": "X",
            "pid": 0,
            "tid": 0,
            "ts": (timing.start - timings[0].start) * 1e6,
            "dur": timing.seconds * 1e6,
            "args": _entry(timing),
        }
        for timing in timings
    ]
    with write_atomically(path) as file:
        file.write(json.dumps({"traceEvents": events}).encode("ascii"))
