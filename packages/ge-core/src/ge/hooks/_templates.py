"""A kind of project that `ge new` can write."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Template:
    """`ge new NAME my-thing` copies each `*.tmpl` under `folder`, less that suffix.

    In paths and in text, `{{distribution}}` becomes `my-thing`, `{{module}}` becomes `my_thing`
    and `{{Class}}` becomes `MyThing`.
    """

    name: str
    help: str
    folder: Path
