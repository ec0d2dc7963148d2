"""Choosing among the formats that plugins register."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ge.error import GeError, PluginError
from ge.files import user_path
from ge.hooks import ModelFormat, Registry, plugins

_NO_CAFFE = "Caffe models cannot be read; convert the model to ONNX and use --framework=5"

PUBLISHED = {
    "0": ((".prototxt", ".caffemodel"), _NO_CAFFE),
    "3": ((".pb",), "reading a TensorFlow model needs ge-tensorflow"),
}
"""The vendor's other frameworks: their suffixes, and what to say if no plugin reads them."""


def installed_formats() -> list[ModelFormat]:
    """Every registered format. Raises `PluginError` if two have one name or number."""
    registry = Registry[ModelFormat]("format")
    plugins().collect("ge_register_formats", registry)
    numbered: dict[int, ModelFormat] = {}
    for format in registry:
        if format.framework is not None:
            first = numbered.setdefault(format.framework, format)
            if first is not format:
                both = " and ".join(
                    f"{f.name} of {registry.origins[f.name]}" for f in (first, format)
                )
                raise PluginError(
                    f"{both} both have --framework={format.framework}. Leave a distribution out "
                    "with GE_DISABLE_PLUGINS=NAME.",
                    code="E13029",
                )
    return list(registry)


def format_of(path: str | os.PathLike[str], framework: str = "") -> ModelFormat | None:
    """The format in which to read `path`, or None if no registered one fits.

    `framework`, a format's number or name, decides if it is given. Otherwise the content does,
    and then the suffix. A format that has the suffix and cannot tell by content is believed.
    """
    if framework:
        return format_named(framework)
    path = user_path(path)
    by_suffix = [format for format in readers() if format.matches_suffix(path)]
    candidates = [
        *(format for format in by_suffix if recognizes(format, path)),
        *(format for format in by_suffix if format.recognizes is None),
    ]
    by_content = (format for format in readers() if recognizes(format, path))
    return next(iter(candidates), None) or next(by_content, None) or next(iter(by_suffix), None)


def readers() -> list[ModelFormat]:
    return [format for format in installed_formats() if format.read]


def writers() -> list[ModelFormat]:
    return [format for format in installed_formats() if format.write]


def format_named(framework: str) -> ModelFormat | None:
    wanted = framework.strip().lower()
    return next((f for f in readers() if wanted in (f.name.lower(), framework_of(f))), None)


def framework_of(format: ModelFormat) -> str:
    """The value of `--framework` that selects it."""
    return format.name if format.framework is None else str(format.framework)


def recognizes(format: ModelFormat, path: Path) -> bool:
    """A file that cannot be opened is of no format; reading it will say why."""
    with contextlib.suppress(OSError, GeError):
        is_plain = path.is_file() or path.is_dir()  # opening a pipe would wait for its writer
        return is_plain and format.recognizes is not None and format.recognizes(path)
    return False


def suffixes(formats: Iterable[ModelFormat]) -> str:
    """For help and errors: ".air, .onnx or .pb"."""
    *others, last = sorted({suffix for format in formats for suffix in format.suffixes}) or ["none"]
    return f"{', '.join(others)} or {last}" if others else last


def frameworks() -> str:
    """For help and errors: "1 for AIR (.air), 5 for ONNX (.onnx)"."""
    return ", ".join(
        f"{framework_of(format)} for {format.name} ({' '.join(format.suffixes)})"
        for format in sorted(readers(), key=framework_of)
    )
