"""Where a pass is written."""

import contextlib
import inspect
from typing import Any

from ge.hooks import PassSpec

_MOST_LINES = 200


def source_of(spec: PassSpec) -> dict[str, Any] | None:
    """Its file, first line and text; None if Python cannot find them."""
    candidates: list[Any] = [spec.apply]
    if spec.cls is not None:  # a class that `type()` made has its text in a base class
        bases = spec.cls.__mro__[1:]
        candidates = [spec.cls, *(base for base in bases if not base.__module__.startswith("ge."))]
    for candidate in candidates:
        with contextlib.suppress(OSError, TypeError):
            lines, first = inspect.getsourcelines(candidate)
            text = "".join(lines[:_MOST_LINES])
            return {"file": inspect.getsourcefile(candidate), "line": first, "text": text}
    return None
