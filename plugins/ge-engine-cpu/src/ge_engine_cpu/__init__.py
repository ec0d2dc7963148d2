"""The cpu engine: it lowers a segment to kernels, compiles them with LLVM, and runs them.

The runtime finds it through the entry point `ge.plugins`. Plugins write kernels for it in
`ge_engine_cpu.language`.
"""

__all__: list[str] = []
