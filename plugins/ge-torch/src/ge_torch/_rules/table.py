"""The table of rules."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import torch

from ge.graph import Value

Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes a `Builder`, then the positional arguments of the schema and those keyword arguments that
it names. Gives the leading results, which are then cast to PyTorch's types."""
RuleT = TypeVar("RuleT", bound=Rule)

RULES: dict[Any, Rule] = {}


def lowers(names: str, namespace: Any = torch.ops.aten) -> Callable[[RuleT], RuleT]:
    """Register a rule for some operators: `"sum"` is `aten.sum.default`."""

    def register(rule: RuleT) -> RuleT:
        for name in names.split():
            packet, _, overload = name.partition(".")
            RULES[getattr(getattr(namespace, packet), overload or "default")] = rule
        return rule

    return register
