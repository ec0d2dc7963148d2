"""The input values at which an operator inside a rewrite changes its behaviour.

In `Minimum(x * 0.001, 50)` the bound takes effect at x = 50000, which is none of the constants. So
each threshold is carried back towards the inputs, through the inverses of the operators on the way.
"""

import math
import re
from collections.abc import Callable, Iterator

from ge import ops
from ge.graph import Graph, Node, Value, is_float, is_integer
from ge.ops.families import Casts, Identities, Reductions, Reshapes, Transposes

COMPARES = re.compile("Clip|Minimum|Maximum|Greater|Less|Equal|Threshold|Shrink")
"""The operator types that compare an operand with their constants."""

_OWN_THRESHOLDS = {
    **dict.fromkeys(("Round", "Rint"), (0.5, 1.5)),
    **dict.fromkeys(("Floor", "Ceil", "Trunc"), (1.0,)),
    **dict.fromkeys(("Relu", "Sign"), (0.0,)),
    "Relu6": (6.0,),
    "HardSwish": (3.0,),
}

# Each gives x from the result y and the constant c of `operator(x, c)`.
_INVERSES: dict[str, Callable[[float, float], float]] = {
    **dict.fromkeys(("Add", "AddV2", "Adds"), lambda y, c: y - c),
    **dict.fromkeys(("Mul", "Muls"), lambda y, c: y / c),
    **dict.fromkeys(("Div", "RealDiv"), lambda y, c: y * c),
    **dict.fromkeys(("Abs", "Relu", "Minimum", "Maximum"), lambda y, _: y),
    "Sub": lambda y, c: y + c,
    "Pow": lambda y, c: math.pow(y, 1 / c),
    "Neg": lambda y, _: -y,
    "Sqrt": lambda y, _: y * y,
    "Square": lambda y, _: math.sqrt(y),
    "Rsqrt": lambda y, _: 1 / (y * y),
    "Reciprocal": lambda y, _: 1 / y,
    "Exp": lambda y, _: math.log(y),
    "Log": lambda y, _: math.exp(y),
}
# The same for `operator(c, x)`, where the order matters.
_INVERSES_OF_SECOND: dict[str, Callable[[float, float], float]] = {
    **dict.fromkeys(("Div", "RealDiv"), lambda y, c: c / y),
    "Sub": lambda y, c: c - y,
    "Pow": lambda y, c: math.log(y, c),
}
_KEEP_MAGNITUDES = (Casts, Identities, Reductions, Reshapes, Transposes)


def input_thresholds(graph: Graph) -> Iterator[float]:
    """For each threshold of `graph`, the value that an input must have to reach it."""
    for node in graph.ops:
        thresholds = list(_OWN_THRESHOLDS.get(node.type, ()))
        if COMPARES.search(node.type):
            thresholds += _numbers(node)
        for operand in _varying_operands(node) if thresholds else ():
            yield from filter(None, (_carried_back(operand, y) for y in thresholds))


def _carried_back(value: Value, number: float) -> float | None:
    """What must go in for `value` to be `number`, as far back as the operators can be inverted."""
    try:
        while len(operands := _varying_operands(node := value.node)) == 1:
            if not isinstance(ops.bind(node), _KEEP_MAGNITUDES):
                inverse = _INVERSES.get(node.type)
                if node.inputs[0] is not operands[0]:
                    inverse = _INVERSES_OF_SECOND.get(node.type, inverse)
                elif node.type == "Mul" and node.inputs[1] is operands[0]:
                    inverse = _INVERSES["Square"]
                if inverse is None:
                    break
                number = inverse(number, next(iter(_numbers(node)), 1.0))
            value = operands[0]
    except (ArithmeticError, ValueError):
        return None
    return number if abs(number) < 1e18 else None


def _varying_operands(node: Node) -> list[Value]:
    return list({value: None for value in node.inputs if value and not value.is_constant})


def _numbers(node: Node) -> list[float]:
    """The first element of each constant operand, then the float attributes."""
    arrays = (value.constant for value in node.inputs if value and value.is_constant)
    numeric = (x for x in arrays if x is not None and (is_float(x.dtype) or is_integer(x.dtype)))
    found = [float(array.flat[0]) for array in numeric if array.size]
    return found + [setting for setting in node.attrs.values() if isinstance(setting, float)]
