"""The record of an export rule, and the table of the installed ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ge.error import GeError, PluginError, describe_exception
from ge.graph import Value
from ge.graph.dims import Unknown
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

    def apply(self, w: Writer, op: Operator) -> list[str]:
        """Call `write`. Raises `PluginError` for a fault in it, as opposed to a refusal."""
        try:
            written = self.write(w, op)
            results: Any = written if isinstance(written, list | tuple) else [written]
            if written is None or not all(isinstance(x, str | Value | None) for x in results):
                raise TypeError(f"it must return the names of tensors, not {written!r:.60}")
            return [w.tensor(x) for x in results]
        except (NotImplementedError, Unknown, ValueError, GeError, MemoryError):
            raise
        except Exception as error:
            problem = f"the export rule {self.name} failed on {op.node}"
            raise PluginError(f"{problem}: {describe_exception(error)}", code="E13029") from error

    @property
    def name(self) -> str:
        """The function and its operators, by which a registry knows the rule."""
        operators = ", ".join(operator.__name__ for operator in self.operators)
        return f"{self.write.__module__}.{self.write.__name__}({operators})"


def export_rule(
    *operators: type[Operator], domain: str = ""
) -> Callable[[Callable[[Writer, Any], Written]], ExportRule]:
    """Make the decorated function an `ExportRule` for these operator classes and families.

    Raises `TypeError` if one of them is not an operator class.
    """
    for given in operators or [None]:
        if not (isinstance(given, type) and issubclass(given, Operator)):
            raise TypeError(f"export_rule takes operator classes, not {given!r}")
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
