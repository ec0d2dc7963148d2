"""From ATen operators to GE's, a topic to a module. Importing one registers its rules."""

from ge_torch._rules import (  # noqa: F401
    creation,
    elementwise,
    images,
    indexing,
    movement,
    norms,
    products,
    reductions,
)
from ge_torch._rules.decompositions import decompositions
from ge_torch._rules.table import RULES

__all__ = ["RULES", "decompositions"]
