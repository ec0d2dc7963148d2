"""The kinds of value that a flag takes."""

import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Values:
    shown: str
    read: Callable[[str], str | None] = str
    """The value in its one spelling, or None if it is not of this kind."""
    code: str = "E10001"


def one_of(*choices: str, code: str = "E10001") -> Values:
    by_lower_case = {choice.lower(): choice for choice in choices}
    return Values("|".join(choices), lambda text: by_lower_case.get(text.strip().lower()), code)


def matching(shown: str, pattern: str) -> Values:
    return Values(shown, lambda text: text if re.fullmatch(pattern, text, re.DOTALL) else None)


def _switch(off: str, on: str, code: str) -> Values:
    """People mix the two spellings up, so each kind takes both."""
    spellings = {"0": off, "false": off, "1": on, "true": on}
    return Values(f"{off}|{on}", lambda text: spellings.get(text.strip().lower()), code)


ZERO_OR_ONE = _switch("0", "1", "E10006")
TRUE_OR_FALSE = _switch("false", "true", "E10005")
FILE = Values("FILE")
