"""Helpers for programs and plugins."""

from ge.utils._files import write_atomically

__all__ = ["write_atomically"]
