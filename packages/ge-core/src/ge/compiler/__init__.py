"""The one path from a source model to a runnable one."""

from ge.compiler._pipeline import compile, optimize

__all__ = ["compile", "optimize"]
