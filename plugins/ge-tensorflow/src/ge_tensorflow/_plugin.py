"""What this distribution offers through the hooks. The reader is imported only to read a model."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ge.hooks import Compilation, ModelFormat, Registry, hookimpl
from ge_tensorflow._file_kinds import recognizes

if TYPE_CHECKING:
    from ge.graph import Graph


def _read(path: Path, compilation: Compilation) -> Graph:
    from ge_tensorflow._reader.model import read

    return read(path, compilation)


@hookimpl
def ge_register_formats(registry: Registry[ModelFormat]) -> None:
    registry.add(
        ModelFormat(
            "TensorFlow",
            (".pb",),
            framework=3,
            read=_read,
            recognizes=recognizes,
            defaults={"input_format": "NHWC"},
        )
    )
