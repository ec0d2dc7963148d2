"""Reading the file of `--insert_op_conf`: protobuf text, with a block for each image input."""

import functools
import re
import unicodedata
from typing import Any

from ge.compiler._boundary._names import suggestion
from ge.error import GeError
from ge.files import check_decoded, read_text

CHANNELS = {"rgb888_u8": 3, "yuv420sp_u8": 3, "xrgb8888_u8": 4, "yuv400_u8": 1}
SIDES = ("top", "bottom", "left", "right")

_MATRIX = (298, 516, 0, 298, -100, -208, 298, 0, 409)
_INT16 = (-32768, 32767)
_RESERVED = ("resize", "support_rotation", "single_line_mode")
_SWITCHES = ("rbuv_swap_switch", "ax_swap_switch", "crop", "csc_switch", "padding", *_RESERVED)
_NUMBERS: dict[str, tuple[float, tuple[float, float] | None]] = {  # default and range
    "related_input_rank": (0, (0, 2**31 - 1)),
    **{
        f"{field}_{axis}": (0, (0, 4096))
        for field in ("src_image_size", "load_start_pos", "crop_size", "resize_output")
        for axis in "hw"
    },
    **{f"{side}_padding_size": (0, (0, 32)) for side in SIDES},
    **{f"matrix_r{n // 3}c{n % 3}": (value, _INT16) for n, value in enumerate(_MATRIX)},
    **{
        f"{end}_bias_{channel}": (value, (0, 255))
        for end in ("input", "output")
        for channel, value in enumerate((16, 128, 128))
    },
    **{f"mean_chn_{channel}": (0, (0, 255)) for channel in range(4)},
    **{f"min_chn_{channel}": (0.0, (0, 255)) for channel in range(4)},
    **{f"var_reci_chn_{channel}": (1.0, (-65504, 65504)) for channel in range(4)},
    "padding_value": (0.0, (-65504, 65504)),
    "cpadding_value": (0.0, None),
    "rotation_angle": (0.0, None),
    "raw_rgbir_to_f16_n": (8, None),
    "max_src_image_size": (0, None),
}
_FIELDS = {
    "aipp_mode": "Mode",
    "input_format": "InputFormat",
    "related_input_name": "string",
    **dict.fromkeys(_SWITCHES, "bool"),
    **{n: "double" if isinstance(v, float) else "int32" for n, (v, _) in _NUMBERS.items()},
}


class AippConfig:
    """One `aipp_op` block. Its fields read as attributes, with their defaults."""

    def __init__(self, block: Any, path: str, lines: dict[int, str]) -> None:
        self._block, self._path, self._lines = block, path, lines

    def __getattr__(self, field: str) -> Any:
        if field in _NUMBERS and not self._block.HasField(field):
            return _NUMBERS[field][0]
        value = getattr(self._block, field)
        if enum := self._block.DESCRIPTOR.fields_by_name[field].enum_type:
            return enum.values_by_number[value].name
        return value

    def each(self, prefix: str, count: int) -> list[float]:
        return [getattr(self, f"{prefix}{index}") for index in range(count)]

    def error(self, field: str, problem: str, code: str = "E10052") -> GeError:
        """An error that names the line of `field`, or else that of the block."""
        found = (n for n, line in self._lines.items() if re.search(rf"\b{field}\b", line))
        line = next(found, min(self._lines))
        return GeError(f"{self._path}, line {line}: {problem}", code=code)


def read_aipp_file(path: str) -> list[AippConfig]:
    from google.protobuf import text_format

    # Full-width punctuation and letter case carry no meaning here, and comments may hold anything.
    text = unicodedata.normalize("NFKC", read_text(path, "the AIPP file")).lower()
    lines = [line.partition("#")[0] for line in text.split("\n")]
    check_decoded("\n".join(lines), path)
    for number, content in enumerate(lines, 1):
        if octal := re.search(r":\s*(-?0\d+)", content):
            problem = f"{octal[1]} would be read as octal; drop the leading zero"
            raise GeError(f"{path}, line {number}: {problem}", code="E10052")
    try:
        blocks = text_format.Parse("\n".join(lines), _file_message()()).aipp_op
    except text_format.ParseError as error:
        line = error.GetLine() or len(lines)
        raise GeError(f"{path}, line {line}: {_reworded(str(error))}", code="E10052") from None
    if not blocks:
        raise GeError(f"{path} has no aipp_op block", code="E10052")
    starts = [n for n, line in enumerate(lines, 1) for _ in re.findall(r"\baipp_op\b", line)]
    starts += starts[-1:] * len(blocks)  # `aipp_op: [{...}, {...}]` has several blocks to a name
    configs: list[AippConfig] = []
    for block, start in zip(blocks, starts, strict=False):
        config = AippConfig(block, path, dict(enumerate(lines[start - 1 :], start)))
        _check(config)
        if any(other.related_input_rank == config.related_input_rank for other in configs):
            raise config.error("aipp_op", f"input {config.related_input_rank} has two blocks")
        configs.append(config)
    return configs


def _reworded(complaint: str) -> str:
    """Protobuf's, without its position, and with the field that was probably meant."""
    if unknown := re.search(r'no field named "(.*)"', complaint):
        return f"there is no field {unknown[1]!r}. {suggestion(unknown[1], _FIELDS)}".strip()
    return re.sub(r"^\d+:\d+ : ('.*?': )?", "", complaint)


def _check(config: AippConfig) -> None:
    if config.aipp_mode == "dynamic":
        problem = "dynamic AIPP is not supported; give the settings here with aipp_mode: static"
        raise config.error("aipp_mode", problem, "E10055")
    for field in ("aipp_mode", "input_format"):
        if getattr(config, field).startswith("no_"):
            raise config.error(field, f"{field} is missing")
    for field in (*_RESERVED, "rotation_angle", "related_input_name"):
        if getattr(config, field):
            raise config.error(field, f"{field} is not supported", "E10055")
    for field, (_, span) in _NUMBERS.items():
        if span and not span[0] <= (value := getattr(config, field)) <= span[1]:
            raise config.error(field, f"{field} is {value:g}, outside {span[0]} to {span[1]}")


@functools.cache
def _file_message() -> Any:
    from ge.formats.protobuf import message_classes

    messages = {
        "file": [(1, "aipp_op", "aipp_op[]")],
        "aipp_op": [(number, *field) for number, field in enumerate(_FIELDS.items(), 1)],
    }
    enums = {"Mode": ["no_mode", "static", "dynamic"], "InputFormat": ["no_format", *CHANNELS]}
    return message_classes("", messages, enums, syntax="proto2")["file"]
