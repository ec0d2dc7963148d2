"""The cpu engine: it lowers a segment to kernels, compiles them with LLVM, and runs them.

It has no public names; the runtime finds it through the entry point `ge.plugins`.
"""

__all__: list[str] = []
