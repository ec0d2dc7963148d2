"""The environment variables that plugins may read. Python reports no such read, so we search."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ge.hooks._provenance import environments_of_plugins

_QUOTED_NAME = re.compile(rb"""["']([A-Za-z_]\w+)["']""")
_NAMED_CONSTANT = re.compile(rb"""(?m)= ["']([A-Z_][A-Z0-9_]+)["']\s*(?:#|$)""")
_CHANGE_NO_MODEL = frozenset(
    {"GE_CACHE_DIR", "GE_CACHE_MB", "GE_CHECK_MEMORY", "GE_NUM_THREADS", "GE_TRACEBACK"}
)


def variables_named_in(files: Iterable[str]) -> list[str]:
    """Each quoted name in a module that reads variables, and constants that may name one for it."""
    names: set[bytes] = set()
    for path in files:
        with contextlib.suppress(OSError):
            text = Path(path).read_bytes() if path.endswith(".py") else b""
            reads_variables = b"environ" in text or b"getenv" in text
            names.update((_QUOTED_NAME if reads_variables else _NAMED_CONSTANT).findall(text))
    return sorted(set(map(bytes.decode, names)) - _CHANGE_NO_MODEL)


def values_seen(names: Iterable[str]) -> list[list[str | None]]:
    """The values now, after any others that a plugin saw earlier and may have remembered."""
    states = [*environments_of_plugins, dict(os.environ)]
    keys = [name.upper() if os.name == "nt" else name for name in names]
    return [[value for value, _ in itertools.groupby(s.get(key) for s in states)] for key in keys]
