"""The `atc` command, also known as `pyatc`."""

from ge.pyatc._main import main

__all__ = ["main"]
