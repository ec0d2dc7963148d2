"""Calls, conditions and loops, and the operators that only pass a value on."""

import functools
from collections.abc import Sequence

from ge_tensorflow._building import Builder
from ge_tensorflow._control_flow import Operand, branch, loop
from ge_tensorflow._reader.converting import call
from ge_tensorflow._reader.functions import Function
from ge_tensorflow.conversion import Conversion, Results, converter


@converter("Const", "HostConst")
def constant(c: Conversion) -> Results:
    value = c.graph.add_constant(c.attrs["value"], c.name)
    c.adopt(value.node)
    return value


@converter("Identity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy", "GuaranteeConst")
@converter("PlaceholderWithDefault", "CheckNumerics", "CheckNumericsV2", "Print", "DebugIdentity")
def identity(c: Conversion) -> Results:
    """No node is added, so that a pattern sees the weights behind an `Identity` as constants."""
    return c.operands[0]


@converter("IdentityN", outputs=["output"])
def identities(c: Conversion) -> Results:
    return list(c.operands)


def _called(function: Function, arguments: Sequence[Operand], b: Builder) -> list[Operand]:
    return call(function, b.region, arguments, b.name)


@converter("PartitionedCall", "StatefulPartitionedCall", outputs=["output"])
def function_call(c: Conversion) -> Results:
    return _called(c.attrs["f"], c.operands, c)


@converter("If", "StatelessIf", outputs=["output"])
def condition(c: Conversion) -> Results:
    functions = [c.attrs["then_branch"], c.attrs["else_branch"]]
    branches = [functools.partial(_called, function, c.operands[1:]) for function in functions]
    if (known := c.x.value.constant) is not None:  # the other branch need not even be valid
        return branches[0 if (known.size if known.ndim else known.item()) else 1](c)
    return branch(c, "If", c.x, branches)


@converter("Case", "StatelessCase", outputs=["output"])
def case(c: Conversion) -> Results:
    branches = [functools.partial(_called, f, c.operands[1:]) for f in c.attrs["branches"]]
    if (known := c.x.value.constant) is not None:
        return branches[known.item() if 0 <= known.item() < len(branches) else -1](c)
    return branch(c, "Case", c.x, branches)


@converter("While", "StatelessWhile", outputs=["output"])
def while_loop(c: Conversion) -> Results:
    """What the body only passes on is no variable, so weights stay constants within it."""
    cond, body = c.attrs["cond"], c.attrs["body"]
    if not len(c.operands) == len(body.parameters) == len(body.results):
        raise ValueError(f"its body must take and give {len(c.operands)} values")
    changing = [position for position in range(len(c.operands)) if not body.passes_on(position)]

    def with_invariants(variables: Sequence[Operand]) -> list[Operand]:
        current = dict(zip(changing, variables, strict=True))
        return [current.get(position, operand) for position, operand in enumerate(c.operands)]

    def test(b: Builder, variables: Sequence[Operand]) -> list[Operand]:
        return _called(cond, with_invariants(variables), b)

    def step(b: Builder, variables: Sequence[Operand]) -> list[Operand]:
        results = _called(body, with_invariants(variables), b)
        return [results[position] for position in changing]

    return with_invariants(loop(c, [c.operands[position] for position in changing], test, step))
