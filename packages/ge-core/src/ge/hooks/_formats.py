"""The record of a file format that models are read from or written to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ge.graph import Graph
    from ge.hooks._compilation import Compilation


@dataclass(frozen=True, eq=False)
class ModelFormat:
    """A format, declared once. Offer it through the hook `ge_register_formats`.

    `atc`, `ge`, `compile`, and their help and errors, all derive from these records.
    """

    name: str
    """As messages write it, such as "ONNX". `--framework` takes it too, in any letter case."""
    suffixes: tuple[str, ...]
    """Such as `(".onnx",)`. They match in any letter case."""
    _: KW_ONLY
    framework: int | None = None
    """Its number for `--framework`."""
    read: Callable[[Path, Compilation], Graph] | None = None
    """Parses a file, and raises `GeError` for a bad one. `Compilation.options` has the options."""
    write: Callable[[Graph, Path, Compilation], None] | None = None
    """Writes an inferred graph for `--export`, and must not edit it."""
    recognizes: Callable[[Path], bool] | None = None
    """Says quickly, by content, whether a file or a folder is for `read`. That beats the suffix."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """Options for its models, such as `{"input_format": "NHWC"}`. The user's beat them."""
    names_must_match: bool = True
    """If False, a name in `--input_shape` or the like that the model lacks only gets a warning."""

    def __post_init__(self) -> None:
        if isinstance(self.suffixes, str) or not all(s.startswith(".") for s in self.suffixes):
            raise ValueError(f"suffixes must be a tuple such as ('.onnx',), not {self.suffixes!r}")

    def matches_suffix(self, path: Path) -> bool:
        """Whether the name of `path` ends in one of the suffixes."""
        return path.name.lower().endswith(tuple(suffix.lower() for suffix in self.suffixes))
