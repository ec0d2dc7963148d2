"""Native code for operators that are not compositions of others.

These kernels use `ge_engine_cpu.language` and nothing else of the engine, as anyone's would.
"""

from ge.hooks import hookimpl

__all__: list[str] = []


@hookimpl
def ge_register_kernels() -> None:
    from ge_cpu_kernels import (  # noqa: F401
        _deformable,
        _determinant,
        _roi_align,
        _scatters,
        _search,
        _sorting,
        _suppression,
    )
