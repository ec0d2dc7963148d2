"""Turning what an operator's own code raises into a message."""

from ge.error import GeError, describe_exception
from ge.graph.dims import Unknown
from ge.ops._operator import Operator

OPERAND_FAULTS = (ValueError, IndexError, TypeError, ArithmeticError)
"""What a declaration, or NumPy under it, raises when the operands are wrong."""

_SYMBOLIC_SIZE = (
    ". An Expr is a size that varies from run to run; in `expand`, `op.term(size, dtype)` makes a "
    "tensor of it"
)


def describe_fault(op: Operator, error: Exception) -> str:
    """What went wrong in a method of `op`, with the file and line if a plugin declares it.

    Raises `error` again if it is no fault of the operands or of a plugin.
    """
    if op.built_in and isinstance(error, OPERAND_FAULTS):
        return str(error)
    if op.built_in or isinstance(error, GeError | Unknown | MemoryError):
        raise error
    hint = _SYMBOLIC_SIZE if isinstance(error, TypeError) and "Expr" in str(error) else ""
    return describe_exception(error).removeprefix("ValueError: ") + hint
