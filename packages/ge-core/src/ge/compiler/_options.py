"""The options that plugins declare, and checking a compilation's against them."""

import difflib
import re
import warnings
from collections.abc import Sequence

from ge.error import GeError, GeWarning
from ge.hooks import Registry, plugins
from ge.options import Option, Options

_SIMILAR = 0.85  # as difflib measures it


def declared_options() -> Registry[Option]:
    registry = Registry[Option]("option")
    plugins().collect("ge_register_options", registry)
    return registry


def check_options(options: Options) -> None:
    """Refuse bad values, and warn of near misses. Other unknown keys are for passes to read."""
    declared = list(declared_options()) if options else []
    for option in declared:
        if complaint := option.complaint(options):
            if option.strict:
                raise GeError(complaint, code="E10001")
            warnings.warn(complaint, GeWarning, stacklevel=4)
    known = {key for option in declared for key in (option.key, *option.aliases)}
    for key in options:
        if key not in known and (meant := _probably_meant(key, declared)):
            message = f"there is no option {key!r}, so it has no effect. Did you mean {meant!r}?"
            warnings.warn(message, GeWarning, stacklevel=4)


def _probably_meant(key: str, declared: Sequence[Option]) -> str | None:
    """Letter case and punctuation are the commonest slips, and the flag's name the next."""
    if key.isalpha() and key.islower():  # a plain word may well be a key of the user's own pass
        return None
    spellings = {
        _letters(name): option.key
        for option in declared
        for name in filter(None, (option.key.rpartition(".")[2], option.flag, option.key))
    }
    similar = difflib.get_close_matches(_letters(key), spellings, 1, _SIMILAR)
    return spellings[similar[0]] if similar else None


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key.strip().lower().removeprefix("ge."))
