"""From object code to addresses."""

import functools
import itertools
from collections.abc import Iterable

import llvmlite.binding as llvm

_numbers = itertools.count()


class Library:
    """Loaded object code. It is unloaded when this object is collected."""

    def __init__(self, code: bytes, names: Iterable[str]) -> None:
        # ORC raises on a symbol that it cannot find, where MCJIT would crash later.
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name in names:
            builder.export_symbol(name)
        self._tracker = builder.link(_linker(), f"ge{next(_numbers)}")

    def address(self, name: str) -> int:
        return self._tracker[name]


@functools.lru_cache(maxsize=8)
def shared_library(code: bytes, names: tuple[str, ...]) -> Library:
    """ORC keeps some kilobytes for each library ever linked, so a reloaded model reuses its own."""
    return Library(code, names)


@functools.cache
def _linker() -> llvm.LLJIT:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler(suppress_errors=True)
