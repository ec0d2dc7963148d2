"""From the words of a command line to flags and their text."""

import difflib
import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ge.error import GeError
from ge.pyatc._flags import REFUSED, Flag

_FLAG = re.compile(r"--?([A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)


@dataclass
class Words:
    flags: dict[str, str] = field(default_factory=dict)
    """By full name, in the order last given."""
    strays: list[str] = field(default_factory=list)


def asks_for_help(args: Sequence[str]) -> bool:
    return any(re.fullmatch(r"--?(h|help)(=.*)?", word) for word in args)


def split(args: Sequence[str], table: Mapping[str, Flag]) -> Words:
    """Take `--flag=value` and `--flag value`, with one dash or two."""
    words, pending = Words(), deque(args)
    while pending:
        word = pending.popleft()
        if not (match := _FLAG.fullmatch(word.lstrip())):
            if word.strip():  # a blank one is what `\ ` leaves at the end of a line
                words.strays.append(word)
            continue
        name, value = _full_name(match[1], [*table, *REFUSED]), match[2]
        if value is None and pending and not _FLAG.fullmatch(pending[0]):
            value = pending.popleft()
        if value is None and (value := table[name].bare if name in table else "") is None:
            raise GeError(f"--{name} needs a value: {table[name].values.shown}", code="E10004")
        words.flags.pop(name, None)
        words.flags[name] = value.strip("\r\n")  # a script saved on Windows ends lines with \r
    return words


def _full_name(given: str, names: Sequence[str]) -> str:
    name = given.replace("-", "_")
    if name in names:
        return name
    longer = [known for known in names if known.startswith(name)]
    if len(longer) == 1:
        return longer[0]
    if longer:
        choices = ", ".join(f"--{known}" for known in longer)
        raise GeError(f"--{given} is short for several flags: {choices}", code="E10003")
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean --{nearest[0]}?" if nearest else "`atc --help` lists the flags."
    raise GeError(f"there is no flag --{given}. {hint}", code="E10003")
