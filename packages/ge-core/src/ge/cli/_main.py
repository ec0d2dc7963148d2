"""Choosing a subcommand and running it."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import importlib_metadata

from ge.cli._console import INTERRUPTED, console, explain
from ge.error import GeWarning
from ge.hooks import Command, Registry, plugins


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run `ge` with `args`, by default the process's, and raise `SystemExit` with its status."""
    with console(warn=lambda text: print(f"ge: warning: {text}", file=sys.stderr)):
        try:
            status = _dispatch(args)
            sys.stdout.flush()
        except KeyboardInterrupt:
            status = INTERRUPTED
        except Exception as error:
            print(f"ge: error: {explain(error)}", file=sys.stderr)
            status = 1
    sys.exit(status)


def _dispatch(args: Sequence[str] | None) -> int:
    commands = Registry[Command]("command")
    commands.failures = []  # `ge plugins` must still start, to report them
    plugins().collect("ge_register_commands", commands)
    for plugin in commands.failures:
        warnings.warn(
            f"the commands of {plugin.origin} failed to load: {plugin.error}",
            GeWarning,
            stacklevel=1,
        )
    parser = argparse.ArgumentParser(
        prog="ge", description="Work with compiled models and plugins. `atc` compiles a model."
    )
    vars(parser)["color"] = False  # Python 3.14 asks the device, not the stream, about colours
    parser.add_argument(
        "--version", action="version", version=importlib_metadata.version("ge-core")
    )
    choices = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in sorted(commands, key=lambda command: command.name):
        subparser = choices.add_parser(command.name, help=command.help, description=command.help)
        subparser.set_defaults(_run=command.run)
        command.configure(subparser)
    try:
        parsed = parser.parse_args(args)
    except SystemExit as stop:
        return int(stop.code or 0)
    if "_run" not in parsed:
        parser.print_help()
        return 2
    return parsed._run(parsed)
