"""The table of rules, and the decompositions that lead to them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from ge.graph import Value

Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes a `Builder`, then the positional arguments of the schema and those keyword arguments that
it names. Gives the leading results, which are then cast to PyTorch's types."""
RuleT = TypeVar("RuleT", bound=Rule)

RULES: dict[Any, Rule] = {}

# Beyond PyTorch's core set; each of these comes apart into operators that have rules.
_ALSO_DECOMPOSED = """
    _addmm_activation _native_batch_norm_legit _native_batch_norm_legit_functional addmv
    grid_sampler_2d linalg_vector_norm narrow_copy native_batch_norm permute_copy view_copy
"""


def lowers(names: str) -> Callable[[RuleT], RuleT]:
    """Register a rule for ATen operators: `"sum"` is `aten.sum.default`."""

    def register(rule: RuleT) -> RuleT:
        for name in names.split():
            packet, _, overload = name.partition(".")
            RULES[getattr(getattr(torch.ops.aten, packet), overload or "default")] = rule
        return rule

    return register


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """PyTorch's own, for what has no rule. Random operators stay whole, to draw the same."""
    extra = get_decompositions([getattr(torch.ops.aten, name) for name in _ALSO_DECOMPOSED.split()])
    table: dict[Any, Callable[..., Any]] = {**core_aten_decompositions(), **extra}
    return {
        operator: decomposition
        for operator, decomposition in table.items()
        if operator not in RULES and not _draws(operator)
    }


def _draws(operator: Any) -> bool:
    composite = operator.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd)
    return torch.Tag.nondeterministic_seeded in operator.tags and not composite
