"""What the published methods of `Graph` need of the file formats.

The formats need the operators, which are built on the IR. So the IR knows only this interface, and
finds its implementation by name at first use, as it would a plugin.
"""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ge.graph._enums import DumpFormat

if TYPE_CHECKING:
    from ge.graph.graph import Graph


class Serializer(Protocol):
    def save_air(self, graph: Graph, path: Path, external_weights: bool) -> None: ...

    def load_air(self, path: Path) -> Graph: ...

    def dump_text(self, graph: Graph, format: DumpFormat) -> str: ...

    def dump_to_file(self, graph: Graph, format: DumpFormat, suffix: str) -> None: ...


def serializer() -> Serializer:
    return pkgutil.resolve_name("ge.formats._serializer:SERIALIZER")
