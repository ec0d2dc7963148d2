"""The table of how each operator is written in ONNX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ge.ops import Operator

if TYPE_CHECKING:
    from ge.onnx_plugin._export.writer import Writer

Written: TypeAlias = str | Sequence[str | None]
"""The tensor for each output, as far as the rule can give them."""
Rule: TypeAlias = Callable[["Writer", Any], Written]
R = TypeVar("R", bound=Rule)

_by_type: dict[str, Rule] = {}
_by_family: dict[type[Operator], Rule] = {}


def exports(*operators: str | type[Operator]) -> Callable[[R], R]:
    """Make the decorated function the rule for these operator types and families.

    A rule raises `NotImplementedError` or `dims.Unknown` for a form that ONNX cannot say.
    """

    def register(rule: R) -> R:
        for operator in operators:
            if isinstance(operator, str):
                _by_type[operator] = rule
            else:
                _by_family[operator] = rule
        return rule

    return register


def rule_for(op: Operator) -> Rule:
    families = (rule for family, rule in _by_family.items() if isinstance(op, family))
    if (rule := _by_type.get(op.node.type) or next(families, None)) is None:
        raise NotImplementedError("it has no translation to ONNX")
    return rule
