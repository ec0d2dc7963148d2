"""GELU, as exporters spell it out."""

import itertools
import math
from collections.abc import Callable, Iterator

from ge.es import GraphBuilder, TensorHolder
from ge.es.all import Div, Erf, GeluV2, Pow, RealDiv, Tanh
from ge.graph import Graph, is_float
from ge.passes import MatchResult, PatternFusionPass, PatternInputs, PatternMatcherConfigBuilder

_ROOT_TWO, _BETA, _KAPPA = math.sqrt(2), math.sqrt(2 / math.pi), 0.044715

# GELU is x * (1 + curve(x)) / 2. Commutative matching covers the order of each pair of operands.
_CURVES: list[Callable[[TensorHolder], TensorHolder]] = [
    lambda x: Erf(RealDiv(x, _ROOT_TWO)),
    lambda x: Erf(Div(x, _ROOT_TWO)),
    lambda x: Erf(x * (1 / _ROOT_TWO)),
    lambda x: Tanh((x + Pow(x, 3) * _KAPPA) * _BETA),
    lambda x: Tanh((x + x * x * x * _KAPPA) * _BETA),
    lambda x: Tanh((x + x * _KAPPA * x * x) * _BETA),
    lambda x: Tanh(x * _BETA * (1 + x * _KAPPA * x)),
]
_PRODUCTS: list[Callable[[TensorHolder, TensorHolder], TensorHolder]] = [
    lambda x, gate: x * gate * 0.5,
    lambda x, gate: x * 0.5 * gate,
    lambda x, gate: x * (gate * 0.5),
]


def _forms() -> Iterator[Graph]:
    for curve, product in itertools.product(_CURVES, _PRODUCTS):
        builder = GraphBuilder("gelu")
        x = builder.create_input(0)
        yield builder.build_and_reset([product(x, 1 + curve(x))])


_FORMS = list(_forms())


class GeluFusionPass(PatternFusionPass):
    """The erf and tanh forms of GELU -> GeluV2."""

    def __init__(self) -> None:
        config = PatternMatcherConfigBuilder().enable_commutative_match().enable_close_const_match()
        super().__init__(config.build())

    def patterns(self) -> list[Graph]:
        return _FORMS

    def meet_requirements(self, match: MatchResult) -> bool:
        (x,), (y,) = match.inputs, match.outputs
        if not is_float(x.dtype):
            return match.refuse(f"{x} is not a float tensor")
        constants = (node.outputs[0] for node in match.nodes("Const"))
        if any(constant.rank and constant.rank > x.rank for constant in constants):
            return match.refuse(f"a constant enlarges {x.type} to {y.type}")
        return True

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> TensorHolder:
        return GeluV2(inputs[0], approximate="tanh" if match.nodes("Tanh") else "none")
