"""The errors and warnings that the engine gives."""

import re
from typing import Any

from ge.error._tracebacks import describe_exception

__all__ = ["GeError", "GeWarning", "InputError", "PluginError", "describe_exception", "printable"]

# The C0 and C1 controls, Unicode's line separators, and the codes that reorder text.
_CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, *, keep: str = "") -> str:
    """`text` with each control code but those in `keep` written as an escape, such as `\\x1b`.

    Names come from a model's file, and raw control codes in them could command a terminal.
    """
    return _CONTROL_CODES.sub(lambda c: c[0] if c[0] in keep else repr(c[0])[1:-1], text)


class GeError(RuntimeError):
    """A failure that the user can act on. Its text says what went wrong, where, and the way out.

    `code` is what `atc` prints before the message, such as "E10016", or None. From a published call
    such as `Session.run_graph`, `api_name` is that call, `error_message` the cause alone, and
    `context` holds details such as the graph's id.
    """

    def __init__(
        self,
        message: str,
        *,
        error_message: str | None = None,
        api_name: str | None = None,
        context: dict[str, Any] | None = None,
        code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.error_message = error_message
        self.api_name = api_name
        self.context = dict(context or {})
        self.code = code

    def __str__(self) -> str:
        text = str(self.args[0])
        if self.error_message and self.error_message not in text:
            text += f": {self.error_message}"
        if self.context:
            text += f" ({', '.join(f'{key}={value}' for key, value in self.context.items())})"
        return printable(text, keep="\n\t")


class InputError(GeError, ValueError):
    """The inputs of a run do not fit the model."""


class PluginError(GeError):
    """A plugin cannot be loaded, or clashes with another."""


class GeWarning(UserWarning):
    """The work goes on, but not in the way that was asked for or expected."""

    def __str__(self) -> str:
        return printable(super().__str__(), keep="\n\t")
