"""The table of rules, keyed by ATen overload."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import torch

from ge.graph import Value
from ge.ops import Rules

Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes an `AtenBuilder`, then the positional arguments of the schema and those keyword arguments
that it names. Gives the leading results, which are then cast to PyTorch's types."""
RuleT = TypeVar("RuleT", bound=Rule)

RULES = Rules[Rule]()


def lowers(names: str, namespace: Any = torch.ops.aten) -> Callable[[RuleT], RuleT]:
    """Register a rule for some operators: `"sum"` is `aten.sum.default`."""
    parts = (name.partition(".") for name in names.split())
    return RULES(*(getattr(getattr(namespace, op), form or "default") for op, _, form in parts))
