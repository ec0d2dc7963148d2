"""The ways in which a graph grows, a topic to a module. Importing one registers its rules."""

from tests.differential.builder import Builder
from tests.differential.rules import (  # noqa: F401
    attention,
    control_flow,
    elementwise,
    images,
    movement,
    products,
    quantised,
    reductions,
)


def generate(seed):
    """The `Case` of this seed."""
    return Builder(seed).case()
