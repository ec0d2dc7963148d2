"""`ge inspect`."""

import argparse
import json

from ge.cli._console import print_json, print_table
from ge.cli._describing import counts, summary_rows, under
from ge.cli._models import open_model


class Inspect:
    name = "inspect"
    help = "describe a compiled model"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("model", help="an .om file; an .onnx or .air file is compiled first")
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="report as JSON")
        form.add_argument("--graph", action="store_true", help="print the optimised graph")

    def run(self, args: argparse.Namespace) -> int:
        model = open_model(args.model)
        if args.graph:
            print(model.graph)
            return 0
        summary = model.summary()
        limits = {
            key: json.loads(model.graph.attrs[key])
            for key in ("size_ranges", "gears")
            if key in model.graph.attrs
        }
        if args.json:
            print_json(summary | limits)
            return 0
        rows = [("Source", summary["facts"].get("source", "unknown"))]
        rows += summary_rows(summary, brief=False)
        if ranges := limits.get("size_ranges"):
            rows += under(
                "Ranges", [f"{name} {low}~{high}" for name, (low, high) in ranges.items()]
            )
        if gears := limits.get("gears"):
            values = "; ".join(",".join(map(str, gear)) for gear in gears["values"])
            rows.append(("Gears", f"{','.join(gears['symbols'])} = {values}"))
        rows.append(("Operators", counts(summary["op_counts"])))
        rows += under("Targets", [f"{name}: {text}" for name, text in summary["targets"].items()])
        rows += under("Options", [f"{key}={value}" for key, value in summary["options"].items()])
        print_table(rows, "")
        return 0
