"""The published attributes of an error."""

import contextlib
from collections.abc import Iterator

from ge.error import GeError


@contextlib.contextmanager
def reporting(api_name: str, **context: object) -> Iterator[None]:
    """Set `api_name` and `context` on any `GeError` that leaves the `with` block."""
    try:
        yield
    except GeError as error:
        error.error_message = error.error_message or str(error.args[0])
        error.api_name = api_name
        error.context.update(context)
        raise
