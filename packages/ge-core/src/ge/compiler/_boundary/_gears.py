"""Gears: the few sizes that a model allows on its `-1` axes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ge.compiler._boundary._grammar import FREE, Range, Size
from ge.compiler._boundary._names import entries
from ge.error import GeError
from ge.graph import Format, Value, dims
from ge.options import Options, standard

MAX_GEARS = 256
_KINDS = {
    "batch": (standard.DYNAMIC_BATCH_SIZE, "1,2,4"),
    "image": (standard.DYNAMIC_IMAGE_SIZE, "416,416;320,640"),
    "dims": (standard.DYNAMIC_DIMS, "1,64;8,128"),
}


@dataclass(frozen=True)
class GearRequest:
    """What a gear flag says, before it is tied to the sizes of a graph."""

    kind: str
    values: list[tuple[int, ...]]

    @property
    def flag(self) -> str:
        return _flag(self.kind)

    def columns(
        self, shapes: Mapping[Value, Sequence[Size]], layout: str
    ) -> dict[tuple[Value, int], int]:
        """For each `-1` axis, the place in a gear of the value that it takes."""
        axes = [(v, axis) for v, s in shapes.items() for axis, size in enumerate(s) if size == FREE]
        if self.kind == "dims":
            if len(axes) != len(self.values[0]):
                raise GeError(
                    f"--input_shape has {len(axes)} axes of -1, but each gear of {self.flag} has "
                    f"{len(self.values[0])} values",
                    code="E10045" if len(axes) > len(self.values[0]) else "E10046",
                )
            return {place: column for column, place in enumerate(axes)}
        if not axes:
            raise GeError(f"{self.flag} applies to none of the model's inputs", code="E10040")
        columns = {}
        for value in dict.fromkeys(value for value, _ in axes):
            geared = [axis for owner, axis in axes if owner is value]
            if geared != self._allowed_axes(value, len(shapes[value]), layout):
                wanted = "axis 0" if self.kind == "batch" else "H and W of an NCHW or NHWC image"
                hint = self._layout_hint(value, len(shapes[value]), geared, layout)
                raise GeError(
                    f"{self.flag} needs -1 on {wanted} and nowhere else, but input "
                    f"{value.node.name!r} has it on axes {geared}; {hint}"
                    "--dynamic_dims takes any axes",
                    code="E10018" if self.kind == "batch" else "E10019",
                )
            columns.update({(value, axis): column for column, axis in enumerate(geared)})
        return columns

    def _layout_hint(self, value: Value, rank: int, geared: list[int], layout: str) -> str:
        for other in ("NCHW", "NHWC"):
            if geared == self._allowed_axes(value, rank, other):
                read_as = image_layout(value, layout)
                return f"it is read as {read_as}, so give --input_format={other} if it is that; "
        return ""

    def _allowed_axes(self, value: Value, rank: int, layout: str) -> list[int]:
        if self.kind == "batch":
            return [0]
        layout = image_layout(value, layout)
        return [layout.index("H"), layout.index("W")] if rank == len(layout) == 4 else []


def image_layout(value: Value, given: str) -> str:
    """`--input_format`, else what the input itself says, else NCHW."""
    return given or ("NHWC" if value.format is Format.FORMAT_NHWC else "NCHW")


def read_gears(options: Options, shapes: Mapping[str, Sequence[Size]]) -> GearRequest | None:
    given = {kind: text for kind, (option, _) in _KINDS.items() if (text := option.value(options))}
    if not given:
        return None
    flags = [_flag(kind) for kind in given]
    if standard.INPUT_SHAPE_RANGE.value(options):
        flags.append("--input_shape_range")
    if len(flags) > 1:
        raise GeError(f"{' and '.join(flags)} exclude each other; keep one", code="E10009")
    ((kind, text),) = given.items()
    gears = GearRequest(kind, _parse(kind, text))
    sizes = [size for shape in shapes.values() for size in shape]
    if any(isinstance(size, Range) for size in sizes):
        raise GeError(f"{gears.flag} cannot be used with ranges (~); write -1", code="E10040")
    if FREE not in sizes:
        code = "E10040" if kind != "batch" or not shapes else "E10031" if sizes else "E10012"
        raise GeError(f"{gears.flag} needs --input_shape with -1 on each geared axis", code=code)
    return gears


def _flag(kind: str) -> str:
    return f"--{_KINDS[kind][0].flag}"


def _parse(kind: str, text: str) -> list[tuple[int, ...]]:
    flag, example = _flag(kind), _KINDS[kind][1]
    rows = [entries(row, ",") for row in entries(text, "," if kind == "batch" else ";")]
    numeric = all(re.fullmatch("-?[0-9]{1,20}", item) for row in rows for item in row)
    if not numeric or not all(rows) or (kind == "image" and any(len(row) != 2 for row in rows)):
        code = "E10020" if kind == "image" else "E10001"
        raise GeError(f"{flag}: cannot read {text!r}; write it like {example}", code=code)
    gears = [tuple(map(int, row)) for row in rows]
    if not 2 <= len(gears) <= MAX_GEARS:
        code = "E10035" if len(gears) < 2 else "E10036"
        raise GeError(f"{flag} takes 2 to {MAX_GEARS} gears, not {len(gears)}", code=code)
    for position, gear in enumerate(gears):
        where = f"{flag}: the gear {','.join(map(str, gear))}"
        if len(gear) != len(gears[0]):
            raise GeError(f"{where} is not as long as the first", code="E10037")
        if not all(1 <= size <= dims.MAX_SIZE for size in gear):
            raise GeError(f"{where} has a value outside 1..{dims.MAX_SIZE}", code="E10038")
        if gear in gears[:position]:
            raise GeError(f"{where} is given twice", code="E10039")
    return gears
