"""The one path from a source model to a runnable one."""

from ge.compiler._boundary import apply_input_shapes, shaped_inputs
from ge.compiler._pipeline import compile, optimize

__all__ = ["apply_input_shapes", "compile", "optimize", "shaped_inputs"]
