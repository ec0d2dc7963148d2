"""Writes `all.pyi`, through which editors and mypy see the operator functions.

After changing a built-in operator, run `python -m ge.es._stub`.
"""

import inspect
from pathlib import Path

from ge import ops
from ge.es import _functions

PATH = Path(__file__).with_name("all.pyi")
_HEAD = """\
# Generated from the operators' declarations by `python -m ge.es._stub`. Do not edit.
# ruff: noqa
# fmt: off

from collections.abc import Sequence
from typing import Any, NamedTuple

from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Operand
from ge.graph import DataType, Graph, Tensor

def __getattr__(name: str) -> Any: ...  # the operators that plugins declare
"""


def render() -> str:
    built_in = [
        operator
        for name, operator in sorted(ops.operators().items())
        if operator.__module__.startswith("ge.ops.") and _functions.resolve(name)
    ]
    aliases = "".join(f"{alias} = {name}\n" for alias, name in _functions.ALIASES.items())
    return "\n".join([_HEAD, *map(_declaration, built_in), aliases])


def _declaration(operator: type[ops.Operator]) -> str:
    prototype, lines = operator.prototype, []
    if len(prototype.outputs) > 1:
        lines.append(f"class {prototype.type}Output(NamedTuple):")
        for output in prototype.outputs:
            annotation = _functions.output_annotation(output)
            hides = "  # type: ignore[assignment]" * hasattr(tuple, output.name)
            lines.append(f"    {_functions.identifier(output.name)}: {annotation}{hides}")
        lines.append("")
    signature, parts = _functions.signature(prototype), []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        default = "" if parameter.default is parameter.empty else f" = {_shown(parameter.default)}"
        parts.append(f"{parameter.name}: {parameter.annotation}{default}")
    lines.append(f"def {prototype.type}({', '.join(parts)}) -> {signature.return_annotation}:")
    summary = " ".join(inspect.cleandoc(operator.__doc__ or "").split("\n\n")[0].split())
    lines.append(f"    {summary!r}" if summary else "    ...")
    return "\n".join(lines) + "\n"


def _shown(default: object) -> str:
    if isinstance(default, float) and not -float("inf") < default < float("inf"):
        return "..."
    return repr(default) if isinstance(default, str) else str(default)


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8", newline="\n")
