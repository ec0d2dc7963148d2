"""A command line, checked against the table of flags."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ge.compiler._reading import UnknownFormat, unknown_format
from ge.error import GeError
from ge.files import user_path
from ge.formats._registry import format_of, framework_of
from ge.pyatc import _flags
from ge.pyatc._flags import CHECK, COMPILE, Flag
from ge.pyatc._raw_options import read_raw_options
from ge.pyatc._words import Words, split


@dataclass(frozen=True)
class Request:
    command_line: str
    mode: str
    flags: Mapping[str, str]
    """Those that act, each in its one spelling."""
    options: Mapping[str, str]
    without_effect: Sequence[str]


def read_request(program: str, args: Sequence[str]) -> Request:
    table = _flags.flag_table()
    words = split(args, table)
    flags = _checked({name: text for name, text in words.flags.items() if text.strip()}, table)
    mode = flags.get("mode", COMPILE)
    _check_complete(words, mode, table)
    options: dict[str, str] = {}
    without_effect: list[str] = []
    if mode in (COMPILE, CHECK):
        if "raw_ge_options" in flags:
            lenient = flags.get("raw_ge_options_ignore_unsupported") == "true"
            from_file, options, without_effect = read_raw_options(flags["raw_ge_options"], lenient)
            flags = _checked(from_file, table) | flags
        if "framework" not in flags:
            flags |= _implied_framework(flags["model"])
        flags.setdefault("export_compile_stat", "1")
    _check_combinations(flags)
    acting = {n: v for n, v in flags.items() if mode in table[n].modes and table[n].acts(v)}
    options |= {key: value for name, value in acting.items() if (key := table[name].option)}
    without_effect += (f"--{name}" for name in flags if name not in acting)
    return Request(shlex.join([program, *args]), mode, acting, options, without_effect)


def _checked(given: Mapping[str, str], table: Mapping[str, Flag]) -> dict[str, str]:
    flags = {}
    for name, text in given.items():
        if name not in table:
            raise GeError(f"--{name} is not supported: {_flags.REFUSED[name]}", code="E10055")
        flag = table[name]
        if (value := flag.values.read(text)) is None:
            problem = f"--{name} is {text!r}; it takes {flag.values.shown}"
            raise GeError(problem, code=flag.values.code)
        if value in flag.refusals:
            problem = f"--{name}={value} is not supported: {flag.refusals[value]}"
            raise GeError(problem, code="E10055")
        flags[name] = value
    return flags


def _check_complete(words: Words, mode: str, table: Mapping[str, Flag]) -> None:
    required = _flags.REQUIRED[mode]
    for name in required:
        if name in words.flags and not words.flags[name].strip():
            raise GeError(f"--{name} is empty; put no blank after the =", code="E10004")
    if words.strays:
        raise GeError(
            f"{words.strays[0]!r} belongs to no flag. Flags start with two plain dashes, and a "
            "value with blanks needs quotes.",
            code="E10003",
        )
    if missing := " and ".join(f"--{name}" for name in required if name not in words.flags):
        last = table.get(next(reversed(words.flags), ""))
        if last and ";" in last.values.shown:
            problem = f"{missing} must be given. Did a ; in --{last.name} end the line? Quote it."
            raise GeError(problem, code="E10054")
        example = "atc --model=model.onnx --framework=5 --output=model"
        hint = f", as in: {example}" if mode == COMPILE else f" in --mode={mode}"
        raise GeError(f"{missing} must be given{hint}", code="E10007")


def _implied_framework(model: str) -> dict[str, str]:
    if format := format_of(model):
        return {"framework": framework_of(format)}
    if not os.path.exists(model):  # noqa: PTH110 (never raises)
        raise with_framework_code(unknown_format(user_path(model), ""))
    return {}  # a plugin may parse it, and register no format


def with_framework_code(error: GeError) -> GeError:
    """To scripts, a model of unknown format is a required flag that is missing."""
    if isinstance(error, UnknownFormat):
        error.code = "E10007"
    return error


def _check_combinations(flags: Mapping[str, str]) -> None:
    for one, other in _flags.EXCLUSIVE:
        if one in flags and other in flags:
            raise GeError(f"--{one} and --{other} exclude each other; keep one", code="E10047")
    for name, partner in _flags.DEVICE_LAYOUTS.items():
        switches = {item.strip() for item in flags.get(name, "").lower().split(",")}
        if partner in flags and switches & {"true", "1"}:
            raise GeError(
                f"--{name}=true is not supported: NC1HWC0 is a layout of Ascend chips. Leave the "
                "flag out, and use the model's own layout.",
                code="E10055",
            )
