"""The text of `--input_shape`: `name:1,3,-1,8~64;other:`."""

import re
from typing import NamedTuple, TypeAlias

from ge.compiler._boundary._names import entries
from ge.error import GeError
from ge.graph import dims


class Range(NamedTuple):
    low: int
    high: int


FREE = -1
Size: TypeAlias = int | Range

_SIZE = re.compile(r"([-+]?[0-9]{1,20})(?:\s*~\s*([-+]?[0-9]{1,20}))?")


def parse_shapes(text: str, flag: str, code: str) -> dict[str, list[Size]]:
    shapes: dict[str, list[Size]] = {}
    for entry in entries(text):
        name, _, sizes = (part.strip() for part in entry.rpartition(":"))
        if sizes.startswith("[") and sizes.endswith("]"):
            sizes = sizes[1:-1].strip()
        matches = [_SIZE.fullmatch(size.strip()) for size in sizes.split(",")] if sizes else []
        if not name or None in matches:
            hint = "" if entry.isascii() else " Quotes, colons and commas must be plain ASCII."
            raise GeError(
                f"{flag}: cannot read {entry!r}. Write name:size,size;name:size, where a size is "
                f"a number, -1 or low~high.{hint}",
                code=code,
            )
        shape = [_size(match, f"{flag}: input {name!r}") for match in matches if match]
        if shapes.setdefault(name, shape) != shape:
            raise GeError(f"{flag}: input {name!r} is given two shapes", code=code)
    return shapes


def _size(match: re.Match[str], where: str) -> Size:
    low, high = int(match[1]), int(match[2] or match[1])
    if max(low, high) > dims.MAX_SIZE:
        raise GeError(f"{where} has size {match[0]}; the limit is {dims.MAX_SIZE}", code="E10013")
    if match[2] is None:
        if low < FREE:
            raise GeError(f"{where} has size {low}; a size is positive, or -1", code="E10011")
        return low
    span = Range(low, dims.MAX_SIZE if high == FREE else high)
    if not 0 <= span.low <= span.high:
        raise GeError(f"{where} has the range {match[0]}, which holds no size", code="E10011")
    return span
