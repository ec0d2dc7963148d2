"""From object code to addresses."""

import ctypes
import functools
import itertools
import sys
from collections.abc import Iterable

import llvmlite.binding as llvm

from ge_engine_cpu._target import addressing, has_jitlink, process_triple

_numbers = itertools.count()
_C89_MATH = "acos asin atan atan2 ceil cos cosh exp floor fmod log log10 pow sin sinh tan tanh"


class Library:
    """Loaded object code. It is unloaded when this object is collected."""

    def __init__(self, code: bytes, names: Iterable[str]) -> None:
        # ORC raises on a symbol that it cannot find, where MCJIT would crash later.
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name, address in _math_functions().items():
            builder.import_symbol(name, address)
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
def _math_functions() -> dict[str, int]:
    """Those that a search of the process could find in the wrong library.

    On Windows, ntdll and msvcrt have their own, which differ from the C runtime's at the edges.
    """
    addresses: dict[str, int] = {}
    if sys.platform == "win32":
        for name, suffix in itertools.product(_C89_MATH.split(), ["", "f"]):
            function = ctypes.cdll.ucrtbase[name + suffix]
            addresses[name + suffix] = ctypes.cast(function, ctypes.c_void_p).value
    return addresses


@functools.cache
def _linker() -> llvm.LLJIT:
    """JITLink where there is one, which keeps a library's code and constants in one mapping.

    The default linker maps them one by one. They may then lie over 2 GiB apart, which a 32-bit
    relocation cannot reach, and LLVM aborts the process.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple = process_triple()
    machine = llvm.Target.from_triple(triple).create_target_machine(**addressing(triple))
    return llvm.create_lljit_compiler(
        machine, use_jit_link=has_jitlink(triple), suppress_errors=True
    )
