"""What verification finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ge.error import GeError


@dataclass(frozen=True)
class Verdict:
    status: Literal["passed", "unchecked", "failed"]
    detail: str = ""
    """Why it is unchecked, or how it failed."""
    error: float = 0.0
    """The largest, as a share of the expected tensor's largest magnitude."""


class VerificationError(GeError):
    """A rewrite, or the built model, gives other results than the source graph."""

    def __init__(
        self, message: str, *, pass_name: str | None = None, reproducer: Path | None = None
    ) -> None:
        super().__init__(message, code="E13028" if pass_name else None)
        self.pass_name = pass_name
        """None if no one rewrite is to blame."""
        self.reproducer = reproducer
