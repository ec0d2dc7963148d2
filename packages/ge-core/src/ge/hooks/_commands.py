"""What plugins add to the `ge` command: subcommands, and kinds of project for `ge new`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import argparse


class Command(Protocol):
    """A subcommand of `ge`. Its `GeError` is printed without a traceback."""

    name: str
    help: str

    def configure(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's arguments to its own parser."""

    def run(self, args: argparse.Namespace) -> int:
        """Return the exit status."""


@dataclass(frozen=True)
class Template:
    """`ge new NAME my-thing` copies each `*.tmpl` under `folder`, less that suffix.

    In paths and in text, `{{distribution}}` becomes `my-thing`, `{{module}}` becomes `my_thing`
    and `{{Class}}` becomes `MyThing`.
    """

    name: str
    help: str
    folder: Path
