"""`ge inspect`."""

import argparse

from ge.cli._console import print_json, print_table
from ge.cli._describing import counts, summary_of, summary_rows, under
from ge.cli._models import add_model_argument, open_model


class Inspect:
    name = "inspect"
    help = "describe a compiled model"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_model_argument(parser)
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="report as JSON")
        form.add_argument(
            "--graph", action="store_true", help="print the optimised graph, with its types"
        )

    def run(self, args: argparse.Namespace) -> int:
        model = open_model(args.model)
        if args.graph:
            from ge.formats._dumps.readable import readable

            print(readable(model.graph, types=True))
            return 0
        summary = summary_of(model)
        if args.json:
            print_json(summary)
            return 0
        rows = [("Source", summary["facts"].get("source", "unknown"))]
        rows += summary_rows(summary, brief=False)
        rows.append(("Operators", counts(summary["op_counts"])))
        rows += under("Targets", [f"{name}: {text}" for name, text in summary["targets"].items()])
        rows += under("Options", [f"{key}={value}" for key, value in summary["options"].items()])
        print_table(rows, "")
        return 0
