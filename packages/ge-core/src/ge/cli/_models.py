"""The model and the inputs that a command line names."""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from ge.cli._console import progress
from ge.error import GeError, PluginError
from ge.files import user_path
from ge.formats._registry import format_of, readers, suffixes
from ge.graph import Graph
from ge.hooks import Model, plugins
from ge.samples import read_inputs, sample_inputs

T = TypeVar("T")


def open_model(
    path: str | os.PathLike[str], *, threads: int | None = None, trust_native_code: bool = True
) -> Model:
    """Load a compiled model, or compile one of any installed format with the default options.

    The compile cache is used. The keywords are those of `ge.runtime.load`.
    Raises `GeError` for a bad file.
    """

    def compiled(source: Path) -> Model:
        from ge.compiler import compile

        with progress(sys.stderr) as observer:
            model = compile(source, observers=[observer], cache=True)
        if threads is not None:
            model.threads = threads
        return model

    return _open(user_path(path), lambda p: _load(p, threads, trust_native_code), compiled)


def open_graph(path: str | os.PathLike[str], *, passes: Iterable[type] | None = None) -> Graph:
    """The portable graph of what `open_model` takes. No native code in the file is run.

    `passes` is as for `ge.compiler.optimize`, and applies only to a model that is not compiled.
    """
    from ge.compiler import optimize

    return _open(
        user_path(path),
        lambda source: _load(source, None, trust_native_code=False).graph,
        lambda source: optimize(source, passes=passes),
    )


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """Add the positional argument `model`, for `open_model` or `open_graph`."""
    try:
        sources = suffixes(readers())
    except PluginError:  # `ge plugins` must still start, to report it
        sources = "in any other format"
    parser.add_argument("model", help=f"an .om file; one that is {sources} is compiled first")


def _open(path: Path, load: Callable[[Path], T], compile: Callable[[Path], T]) -> T:
    plugins().check()
    if format_of(path) is not None and path.suffix.lower() != ".om":
        return compile(path)
    try:
        return load(path)
    except GeError as error:
        if error.code != "E10041" or path.suffix.lower() == ".om":
            raise
        from ge.compiler._reading import NotASource

        with contextlib.suppress(NotASource):  # a plugin may parse it, and register no format
            return compile(path)
        raise


def _load(path: Path, threads: int | None, trust_native_code: bool) -> Model:
    model: Model | None = plugins().first(
        "ge_load_model", source=path, threads=threads, trust_native_code=trust_native_code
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
    """Every input of `model` by name: read from the files that `args` names, or else seeded.

    `args` has the arguments of `add_input_arguments`. Raises `InputError` for a bad file or name.
    """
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
