"""From graph nodes to steps over views. Layouts are chosen here, and never enter the graph."""

from ge_engine_cpu._lowering import convolutions, elementwise, movement, norms, products, reductions
from ge_engine_cpu._lowering.context import Lowering
from ge_engine_cpu._lowering.rules import can_lower, lower_segment

__all__ = [
    "Lowering",
    "can_lower",
    "convolutions",
    "elementwise",
    "lower_segment",
    "movement",
    "norms",
    "products",
    "reductions",
]
