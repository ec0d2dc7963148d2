"""Which passes the user has switched on or off: by level, by file, and by option."""

from __future__ import annotations

import difflib
import json
import re
import warnings
from collections.abc import Collection, Iterator
from typing import Any

from ge.error import GeError, GeWarning
from ge.files import check_decoded, read_text
from ge.options import Options, standard

_STATES = {"on": True, "off": False}
_OPTION = "ge.optimizationSwitch (--optimization_switch)"
_COMMENT = r"#[^\n]*|//[^\n]*|/\*.*?\*/"
_STRING = r'"(?:[^"\\\n]|\\.)*"'


class Switches:
    """The option beats the file, and a pass's own name beats `ALL` and `ge.oo.level`."""

    def __init__(self, options: Options) -> None:
        self._fusing = standard.OO_LEVEL.value(options) == "O3"
        self._by_option = dict(_parse_option(standard.OPTIMIZATION_SWITCH.value(options)))
        path = standard.FUSION_SWITCH_FILE.value(options)
        self._by_file = dict(_parse_file(path)) if path else {}

    def allows(self, name: str) -> bool:
        if name in self._by_option:
            return self._by_option[name]
        by_default = self._fusing and self._by_file.get("all", True)
        return self._by_file.get(name.casefold(), by_default)

    def warn_of_unknown(self, known: Collection[str]) -> None:
        """Files in the wild name other engines' passes, so only the option gets a warning."""
        for name in self._by_option:
            if name not in known:
                similar = difflib.get_close_matches(name, known, n=1)
                hint = f"Did you mean {similar[0]!r}?" if similar else "`ge plugins` lists them."
                warnings.warn(
                    f"{_OPTION}: there is no pass {name!r}. {hint}", GeWarning, stacklevel=2
                )


def _parse_option(text: str) -> Iterator[tuple[str, bool]]:
    for item in filter(str.strip, text.split(";")):
        name, _, state = (part.strip() for part in item.partition(":"))
        if not name or state not in _STATES:
            raise GeError(
                f"option {_OPTION} has {item.strip()!r}; write Name:on or Name:off, joined by ';'",
                code="E10001",
            )
        yield name, _STATES[state]


def _parse_file(path: str) -> Iterator[tuple[str, bool]]:
    # Comments go and their line breaks stay, so that errors give the true line.
    text = re.sub(
        f"({_STRING})|{_COMMENT}",
        lambda found: found[1] or "\n" * found[0].count("\n"),
        read_text(path, "the fusion switch file"),
        flags=re.DOTALL,
    )
    check_decoded(text, path)
    try:
        is_json = text.lstrip().startswith(("{", "["))
        for where, name, state in _json_entries(text) if is_json else _line_entries(text):
            if not name or not isinstance(state, str) or state.strip().lower() not in _STATES:
                raise ValueError(f"{where}: expected a pass name with on or off")
            yield name.casefold(), _STATES[state.strip().lower()]
    except ValueError as error:
        raise GeError(f"the fusion switch file {path!r}, {error}", code="E10001") from None


def _line_entries(text: str) -> Iterator[tuple[str, str, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        for item in filter(str.strip, re.split("[;,]", line)):
            name, _, state = item.replace("\N{FULLWIDTH COLON}", ":").partition(":")
            yield f"line {number} ({line.strip()!r:.80})", name.strip(' \t"'), state.strip(' \t"')


def _json_entries(text: str) -> Iterator[tuple[str, str, Any]]:
    text = re.sub(rf"({_STRING})|,(?=\s*[}}\]])", lambda found: found[1] or " ", text)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from None
    switch = _sections(document, "the top level", ["Switch"]).get("Switch", {})
    # UBFusion is about buffers that only Ascend chips have: no pass here belongs to it.
    fusions = _sections(switch, "Switch", ["GraphFusion", "UBFusion"]).get("GraphFusion", {})
    for name, state in _object(fusions, "GraphFusion").items():
        yield f"entry {json.dumps(name)}: {json.dumps(state):.40}", name.strip(), state


def _sections(value: Any, where: str, names: list[str]) -> dict[str, Any]:
    """An object whose keys, in any letter case, are among `names`."""
    known, sections = {name.lower(): name for name in names}, {}
    for key, content in _object(value, where).items():
        if key.strip().lower() not in known:
            raise ValueError(f"{where}: expected {' or '.join(names)}, not {key!r}")
        sections[known[key.strip().lower()]] = content
    return sections


def _object(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{where}: expected an object in braces")
    return value
