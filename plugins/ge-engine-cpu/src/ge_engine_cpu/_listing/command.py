"""`ge kernels`."""

import argparse
import difflib
import textwrap
from collections.abc import Iterator
from typing import Any

from ge.cli import add_model_argument, open_model, print_json
from ge.error import GeError

_FORMS = ("steps", "llvm", "asm")


class Kernels:
    name = "kernels"
    help = "print the native kernels of a model: as steps, LLVM IR or assembly"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_model_argument(parser)
        parser.add_argument(
            "--node",
            action="append",
            default=[],
            help="only the kernels that compute this node, by its name here or in the source model",
        )
        parser.add_argument(
            "--show", nargs="+", choices=_FORMS, default=["steps"], help="default: steps"
        )
        parser.add_argument("--json", action="store_true", help="report as JSON")

    def run(self, args: argparse.Namespace) -> int:
        kernels = [*_kernels(args.model, args.node, args.show)]
        if args.json:
            print_json(kernels)
            return 0
        for kernel in kernels:
            print(f"{kernel['kind']} of {', '.join(map(repr, kernel['nodes']))}")
            for form in args.show:
                print(textwrap.indent(kernel[form].expandtabs().strip("\n"), "    "), end="\n\n")
        if not kernels:
            print("The model has no native kernels; `ge inspect` says why.")
        return 0


def _kernels(path: str, wanted: list[str], forms: list[str]) -> Iterator[dict[str, Any]]:
    from ge_engine_cpu._assembly.assembler import recording
    from ge_engine_cpu._codegen.objects import listings
    from ge_engine_cpu._listing.steps import StepPrinter

    with recording() as built:  # a file keeps only object code, so its kernels are written anew
        model = open_model(path, trust_native_code=False)
    nodes = [node for graph in model.graph.walk() for node in graph.ops]
    _check_names(wanted, {name for node in nodes for name in (node.name, *node.sources)})
    found = False
    for segment, kernels in built:
        known_as = {node.name: {node.name, *node.sources} for node in segment.nodes}
        names = [f"input {value.node.name!r}" for value in segment.inputs]
        names += [f"output {value.node.name!r}" for value in segment.outputs]
        printer = StepPrinter([*names, "output size"])
        for step, kernel in kernels.items():
            texts = {"steps": "\n".join(printer.lines(step))}  # of all, to number the buffers alike
            if wanted and not any(known_as[name].intersection(wanted) for name in step.nodes):
                continue
            if forms != ["steps"]:
                texts["llvm"], texts["asm"] = listings("kernel", kernel)
            found = True
            yield {"kind": step.name, "nodes": step.nodes} | {form: texts[form] for form in forms}
    if wanted and not found:
        raise GeError(
            f"no kernel computes {', '.join(map(repr, wanted))}: it is a view that costs nothing, "
            "or it is on the host, which `ge inspect` shows"
        )


def _check_names(wanted: list[str], names: set[str]) -> None:
    for name in wanted:
        if name not in names:
            close = "".join(
                f" Did you mean {n!r}?" for n in difflib.get_close_matches(name, names, 1)
            )
            raise GeError(
                f"the model has no node {name!r}; `ge inspect --graph` lists them.{close}"
            )
