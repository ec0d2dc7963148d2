"""The CPUs that code is made for. Kernels read their tile sizes from here."""

import functools
import os
import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace

import llvmlite.binding as llvm

from ge.error import GeError


@dataclass(frozen=True)
class Target:
    """A level of an instruction set, with the optional `features` that are used."""

    name: str
    triple: str
    features: tuple[str, ...]
    lanes: int  # float32 values in a vector register
    registers: int

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    def has(self, feature: str) -> bool:
        """An intrinsic that the target lacks aborts LLVM, so each use must ask first."""
        return feature in self.features

    def __str__(self) -> str:
        extras = "".join(
            f"+{feature}" for feature in EXTRAS.get(self.name, ()) if self.has(feature)
        )
        return f"{self.name}{extras} on {self.triple}"


_AVX2 = ("avx", "avx2", "fma", "f16c", "bmi", "bmi2")
_AVX512 = (*_AVX2, "avx512f", "avx512vl", "avx512bw", "avx512dq")

EXTRAS = {"avx512": ("avx512bf16", "avx512vnni"), "avx2": ("avxvnni",), "neon": ("dotprod",)}
"""The features that a level uses where the CPU has them; see `_codegen/dot_products.py`."""

NEON = Target("neon", "aarch64-unknown-linux-gnu", ("neon",), lanes=4, registers=32)
X86_LEVELS = (  # the best first
    Target("avx512", "x86_64-unknown-linux-gnu", _AVX512, lanes=16, registers=32),
    Target("avx2", "x86_64-unknown-linux-gnu", _AVX2, lanes=8, registers=16),
    Target("sse2", "x86_64-unknown-linux-gnu", ("sse2",), lanes=4, registers=16),
)


def process_triple() -> str:
    """Object code is ELF on Windows too: LLVM's in-memory linkers overflow COFF's relocations."""
    return llvm.get_process_triple() + ("-elf" if sys.platform == "win32" else "")


def has_jitlink(triple: str) -> bool:
    """Whether llvmlite offers this linker, which keeps code within 2 GiB of its constants."""
    return "windows" not in triple


def addressing(triple: str) -> dict[str, str]:
    """Options of a target machine. Without JITLink, code must use full 64-bit addresses."""
    if has_jitlink(triple):
        return {"reloc": "pic", "codemodel": "small"}
    return {"reloc": "static", "codemodel": "large"}


def host_target() -> Target | None:
    """The best that this CPU runs, up to `GE_CPU_TARGET`; None if we make no code for it."""
    return _host_target(os.environ.get("GE_CPU_TARGET", "").strip().lower())


@functools.cache
def _host_target(limit: str) -> Target | None:
    triple = process_triple()
    levels = {"x86_64": X86_LEVELS, "aarch64": (NEON,), "arm64": (NEON,)}.get(triple.split("-")[0])
    if levels is None:
        return None
    names = [level.name for level in levels]
    if limit and limit not in names:
        raise GeError(
            f"GE_CPU_TARGET is {limit!r}; on {platform.machine()} use one of {', '.join(names)}",
            code="E13024",
        )
    allowed = levels[names.index(limit) if limit else 0 :]
    present = _host_features()
    best = next((t for t in allowed if all(map(present.get, t.features))), levels[-1])
    extras = filter(present.get, EXTRAS.get(best.name, ()))
    return replace(best, triple=triple, features=(*best.features, *extras))


def _host_features() -> Mapping[str, bool]:
    try:
        return llvm.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on some Arm systems
        return {}
