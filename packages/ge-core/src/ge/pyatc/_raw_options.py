"""The file of `--raw_ge_options`."""

import json
import warnings
from typing import Any

from ge.compiler._options import declared_options
from ge.error import GeError, GeWarning
from ge.files import check_decoded, read_text

_LEVELS = ("global", "session", "graph")  # the later wins


def read_raw_options(path: str, lenient: bool) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """Options that have a flag, by its name; the others, by key; and the keys with no effect."""
    declared = {key: o for o in declared_options() for key in (o.key, *o.aliases)}
    text = check_decoded(read_text(path, "the options file"), path)

    def fault(key: str, problem: str, code: str = "E10032") -> GeError:
        line = text.count("\n", 0, max(text.find(f'"{key}"'), 0)) + 1
        return GeError(f"{path}, line {line}: {problem}", code=code)

    def sections(data: Any, owner: str, names: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise fault(owner, f"expected an object with any of {names}")
        found = {key.lower().replace("_", " ").strip(): key for key in data}
        for name in found.keys() - set(names):
            raise fault(found[name], f"{found[name]!r} is none of {names}")
        return {name: data[found[name]] for name in names if name in found}

    try:
        top = sections(json.loads(text), "", ("compile options", "execute options"))
    except json.JSONDecodeError as error:
        problem = f"{error.msg}. The file must be plain JSON, with no comments or trailing commas"
        raise GeError(f"{path}, line {error.lineno}: {problem}", code="E10032") from None
    flags, others, without_effect = {}, {}, []
    levels = sections(top.get("compile options", {}), "compile options", _LEVELS)
    for level, options in levels.items():
        if not isinstance(options, dict):
            raise fault(level, f"{level!r} must be an object of options")
        for key, value in options.items():
            if not isinstance(value, str | int):
                raise fault(key, f"the value of {key!r} must be a string")
            if option := declared.get(key):
                if complaint := option.complaint({key: str(value)}):
                    raise fault(key, complaint, option.values.code)
                if option.flag:
                    flags[option.flag] = str(value)
                elif option.acts(str(value)):
                    others[key] = str(value)
                else:
                    without_effect.append(key)
            elif lenient:
                warnings.warn(f"{fault(key, f'unknown option {key!r}')}", GeWarning, stacklevel=2)
            else:
                remedy = "--raw_ge_options_ignore_unsupported=true skips it"
                raise fault(key, f"unknown option {key!r}; {remedy}", "E10055")
    return {name: value for name, value in flags.items() if value.strip()}, others, without_effect
