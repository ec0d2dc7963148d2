"""The kinds of value that an option or a flag takes."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Values:
    """A kind of value."""

    shown: str
    """How help and errors write it, such as `FILE` or `O1|O3`."""
    read: Callable[[str], str | None] = str
    """Gives a value in its one spelling, or None if the text is not of this kind."""
    code: str = "E10001"
    """The error code for text that is not of this kind."""


def one_of(*choices: str, code: str = "E10001") -> Values:
    """The kind that has just `choices`, which users may type in any letter case."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    return Values("|".join(choices), lambda text: by_lower_case.get(text.strip().lower()), code)


def matching(shown: str, pattern: str) -> Values:
    """The kind whose values match the regular expression `pattern` as a whole."""
    return Values(shown, lambda text: text if re.fullmatch(pattern, text, re.DOTALL) else None)


def _switch(off: str, on: str, code: str) -> Values:
    """People mix the two spellings up, so each kind takes both."""
    spellings = {"0": off, "false": off, "1": on, "true": on}
    return Values(f"{off}|{on}", lambda text: spellings.get(text.strip().lower()), code)


ZERO_OR_ONE = _switch("0", "1", "E10006")
"""A switch that reads as `0` or `1`. It also takes `false` and `true`."""
TRUE_OR_FALSE = _switch("false", "true", "E10005")
"""A switch that reads as `false` or `true`. It also takes `0` and `1`."""
WHOLE_NUMBER = Values("N", matching("N", "[0-9]{1,100}").read)
"""Decimal digits, with no sign."""
TEXT = Values("VALUE")
"""Any text."""
FILE = Values("FILE", os.path.expanduser)
"""A path, in which `~` is expanded."""
