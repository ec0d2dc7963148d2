"""`ge batch`."""

import argparse
import os
import time

from ge.cli import add_model_argument, open_model, print_json
from ge.error import GeError
from ge.files import user_path


class Batch:
    name = "batch"
    help = "run a model over Parquet or .npy files, on Ray"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_model_argument(parser)
        parser.add_argument(
            "--input",
            required=True,
            action="extend",
            nargs="+",
            metavar="PATH",
            help="Parquet or .npy files, or folders of them",
        )
        parser.add_argument(
            "--output", required=True, metavar="FOLDER", help="a new folder, for Parquet files"
        )
        parser.add_argument("--address", help="of a Ray cluster (default: start Ray here)")
        parser.add_argument(
            "--batch-size",
            type=_positive,
            metavar="N",
            help="the most rows in a run (default: the model's fixed size or largest gear, or 16)",
        )
        parser.add_argument(
            "--threads", type=_positive, default=1, metavar="N", help="per worker (default: 1)"
        )
        parser.add_argument(
            "--workers", type=_positive, metavar="N", help="default: enough to use every CPU"
        )
        parser.add_argument("--json", action="store_true", help="report as JSON")

    def run(self, args: argparse.Namespace) -> int:
        output = user_path(args.output).absolute()
        if output.suffix.lower() in (".npy", ".npz"):
            raise GeError(f"--output is {args.output!r}, but it names a folder for Parquet files")
        if output.exists() and (not output.is_dir() or any(output.iterdir())):
            raise GeError(f"--output: {output} exists already; name a new or empty folder")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # it calls harmless things errors
        from ge_ray._files import find_files
        from ge_ray._job import run_job

        start, files = time.perf_counter(), find_files(args.input)
        rows = run_job(open_model(args.model), files, output, args)
        seconds = time.perf_counter() - start
        if args.json:
            print_json({"rows": rows, "output": str(output), "seconds": seconds})
        else:
            print(f"Wrote {rows} rows to {output} in {seconds:.1f} s.")
        return 0


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)
