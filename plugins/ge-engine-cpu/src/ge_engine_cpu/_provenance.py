"""A digest of all the source that code is generated from: the engine's, and plugins' kernels.

It is part of the cache key, so a saved model never runs the code of a kernel that has since
changed. It imports no kernel, as loading a model does without them.
"""

import functools
import hashlib
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ge.hooks import note_registration, plugins

_kernel_packages: set[str] = set()  # those that have registered a kernel in this process


def note_kernel_source(function: Callable[..., Any]) -> None:
    note_registration(function.__qualname__)
    _kernel_packages.add(function.__module__.partition(".")[0])


def generator_digest() -> str:
    offering = (p.target for p in plugins().members if hasattr(p.target, "ge_register_kernels"))
    modules = (getattr(target, "__module__", None) or target.__name__ for target in offering)
    packages = {__package__, *_kernel_packages, *(name.partition(".")[0] for name in modules)}
    return hashlib.sha256(b"".join(map(_package_digest, sorted(packages)))).hexdigest()[:12]


@functools.cache
def _package_digest(name: str) -> bytes:
    module = sys.modules.get(name)
    files = [
        path for folder in getattr(module, "__path__", ()) for path in Path(folder).rglob("*.py")
    ]
    files = files or [Path(getattr(module, "__file__", None) or "")]
    if not all(path.is_file() for path in files):
        return secrets.token_bytes()  # typed at a prompt, so no other process has the same code
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).digest()
