"""The record of an export rule, and the table of the installed ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ge.hooks import Registry, plugins
from ge.ops import Operator, Rules

if TYPE_CHECKING:
    from ge.onnx_plugin._export.writer import Writer

Written: TypeAlias = str | Sequence[str | None]
"""The name of the ONNX tensor for each output. Outputs that nothing uses may be None or missing."""


@dataclass(frozen=True)
class ExportRule:
    """Writes the nodes of some operator classes or families.

    `write` takes the `Writer` and the operator, bound to its node. It raises `NotImplementedError`
    (or `dims.Unknown`) to decline a form; what it has written by then is dropped. Rules for a class
    are tried before those for its family, and of two for one class, the one registered later.
    A rule with a `domain` is tried only if the user allows that domain.
    """

    operators: tuple[type[Operator], ...]
    write: Callable[[Writer, Any], Written]
    domain: str = ""

    @property
    def name(self) -> str:
        """The function and its operators, by which a registry knows the rule."""
        operators = ", ".join(operator.__name__ for operator in self.operators)
        return f"{self.write.__module__}.{self.write.__name__}({operators})"


def export_rule(
    *operators: type[Operator], domain: str = ""
) -> Callable[[Callable[[Writer, Any], Written]], ExportRule]:
    """Make the decorated function an `ExportRule` for these operator classes and families."""
    return lambda write: ExportRule(operators, write, domain)


def installed_rules() -> list[ExportRule]:
    registry = Registry[ExportRule]("ONNX export rule")
    plugins().collect("ge_register_onnx_export_rules", registry)
    return list(registry)


def rule_table(rules: Sequence[ExportRule], domains: Sequence[str]) -> Rules[ExportRule]:
    """Of the rules for the default domain and for `domains`."""
    table = Rules[ExportRule]()
    for rule in rules:
        for operator in rule.operators if rule.domain in ("", *domains) else ():
            table.add(operator, rule)
    return table
