"""`ge run`."""

import argparse
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ge.cli._console import print_json, print_table
from ge.cli._models import add_input_arguments, add_model_argument, chosen_inputs, open_model
from ge.graph import Array, dtype_name, is_float, is_integer
from ge.samples._array_files import named_tensors, write_arrays


class Run:
    name = "run"
    help = "run a model once"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_model_argument(parser)
        add_input_arguments(parser)
        parser.add_argument(
            "-o",
            "--output",
            type=_array_file,
            metavar="FILE",
            help="save the outputs: by name in an .npz file, or the only one in an .npy file",
        )
        parser.add_argument(
            "--save-inputs", type=_array_file, metavar="FILE", help="save the inputs likewise"
        )
        parser.add_argument("--threads", type=int, help="default: GE_NUM_THREADS, else every CPU")
        parser.add_argument(
            "--untrusted",
            action="store_true",
            help="make the native code anew from the graph, and run none that is in the file",
        )
        parser.add_argument("--json", action="store_true", help="report as JSON")

    def run(self, args: argparse.Namespace) -> int:
        model = open_model(args.model, threads=args.threads, trust_native_code=not args.untrusted)
        inputs = chosen_inputs(model, args)
        start = time.perf_counter()
        results = model.run(inputs)
        seconds = time.perf_counter() - start
        outputs = dict(zip((entry.name for entry in model.outputs), results, strict=True))
        for path, arrays in ((args.output, outputs), (args.save_inputs, inputs)):
            if path is not None:
                write_arrays(path, arrays)
        report = {
            "inputs": [_statistics(*item) for item in named_tensors(inputs)],
            "outputs": [_statistics(*item) for item in named_tensors(outputs)],
        }
        if args.json:
            print_json({**report, "seconds": seconds})
            return 0
        print_table([_row(side[:-1], entry) for side in report for entry in report[side]], "")
        saved = f" Saved the outputs in {args.output}." if args.output else ""
        print(f"The first run took {seconds * 1000:.2f} ms.{saved}")
        return 0


def _array_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".npy", ".npz"):
        raise argparse.ArgumentTypeError(f"{text!r} must end in .npy or .npz")
    return Path(text)


def _statistics(name: str, array: Array) -> dict[str, Any]:
    entry = {"name": name, "dtype": dtype_name(array.dtype), "shape": list(array.shape)}
    if not (is_float(array.dtype) or is_integer(array.dtype) or array.dtype == bool):
        return entry
    numbers = array.astype(np.float64)
    finite = numbers[np.isfinite(numbers)]
    found = {"min": finite.min(), "max": finite.max(), "mean": finite.mean()} if finite.size else {}
    found = {key: float(number) for key, number in found.items() if math.isfinite(number)}
    return {**entry, **found, "not_finite": numbers.size - finite.size}


def _row(side: str, entry: Mapping[str, Any]) -> list[str]:
    figures = [f"{key} {entry[key]:.6g}" for key in ("min", "max", "mean") if key in entry]
    if entry.get("not_finite"):
        figures.append(f"{entry['not_finite']} NaN or infinite")
    return [side, entry["name"], f"{entry['dtype']}{entry['shape']}", ", ".join(figures)]
