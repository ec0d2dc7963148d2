"""The errors and warnings that the engine gives."""

from typing import Any

__all__ = ["GeError", "GeWarning", "InputError", "PluginError"]


class GeError(RuntimeError):
    """A failure that the user can act on: what went wrong, where, and the way out.

    `code` is the number that `atc` prints before the message, such as "E10016".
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
        return text


class InputError(GeError, ValueError):
    """The inputs of a run do not fit the model."""


class PluginError(GeError):
    """A plugin cannot be loaded, or clashes with another."""


class GeWarning(UserWarning):
    """The work goes on, but not in the way that was asked for or expected."""
