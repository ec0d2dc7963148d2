"""From object code to addresses."""

import functools
import itertools
from collections.abc import Iterable

import llvmlite.binding as llvm

from ge_engine_cpu._target import process_triple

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
    """JITLink, which keeps a library's code and constants in one mapping.

    The default linker maps them one by one. They may then lie over 2 GiB apart, which a relocation
    cannot reach, and LLVM aborts the process.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(process_triple()).create_target_machine(
        reloc="pic", codemodel="small"
    )
    return llvm.create_lljit_compiler(machine, use_jit_link=True, suppress_errors=True)
