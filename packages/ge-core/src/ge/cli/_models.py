"""The model and the inputs that a command line names."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import Any

from ge.cli._console import progress
from ge.error import GeError
from ge.files import user_path
from ge.hooks import Model, plugins
from ge.utils import read_inputs, sample_inputs


def open_model(
    path: str | os.PathLike[str], *, threads: int | None = None, trust_native_code: bool = True
) -> Model:
    """Load a compiled model, or compile an `.onnx` or `.air` file with the default options."""
    source: Path | bytes = user_path(path)
    if Path(path).suffix.lower() in (".onnx", ".air"):
        from ge.compiler import compile

        with progress(sys.stderr) as observer:
            compiled = compile(source, observers=[observer])
        if threads is None:
            return compiled
        source = compiled.to_bytes()
    plugins().check()
    model: Model | None = plugins().first(
        "ge_load_model", source=source, threads=threads, trust_native_code=trust_native_code
    )
    if model is None:
        raise GeError("nothing is installed that can load a model; install ge-runtime")
    return model


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `chosen_inputs` reads."""
    group = parser.add_argument_group("inputs (any that is not given gets seeded, valid values)")
    group.add_argument(
        "-i",
        "--input",
        action="extend",
        nargs="+",
        default=[],
        metavar="[NAME=]FILE",
        help="an .npy file for the named or the next input, or an .npz file of inputs by name",
    )
    group.add_argument(
        "--size",
        action="append",
        default=[],
        type=_named_size,
        metavar="NAME=N",
        help="the value of a size that varies, such as batch=8; `ge inspect` shows the names",
    )
    group.add_argument("--seed", type=_natural, default=0, help="for the values (default: 0)")


def chosen_inputs(model: Model, args: argparse.Namespace) -> dict[str, Any]:
    """Every input of `model`, by name and in order."""
    given = read_inputs(args.input, [entry.name for entry in model.inputs])
    return sample_inputs(model.graph, sizes=dict(args.size), seed=args.seed, given=given)


def _named_size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"write NAME=N, not {text!r}")
    return name, _natural(size)


def _natural(text: str) -> int:
    if not re.fullmatch("[0-9]+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)
