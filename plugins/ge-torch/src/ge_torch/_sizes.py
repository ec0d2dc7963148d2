"""PyTorch's symbolic sizes as GE's dimensions.

Comparing a `SymInt` adds a guard, and so a recompilation. Nothing here or in the rules sees one.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch

from ge.graph import Dim, Dims, dims
from ge.graph.dims import Unknown

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

_FOLDS: dict[str, Callable[[Any, Any], Dim]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": dims.maximum,
    "Min": dims.minimum,
}


def to_dim(size: int | torch.SymInt) -> Dim:
    """A part such as `int(1.5 * n)` becomes a symbol. Raises `Unknown` if one may be negative."""
    if isinstance(size, int):
        return size

    def convert(expression: Any) -> Dim:
        if expression.is_Integer:
            return int(expression)
        if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
            return dims.product([convert(expression.base)] * int(expression.exp))
        if fold := _FOLDS.get(type(expression).__name__):
            return functools.reduce(fold, map(convert, expression.args))
        if size.node.shape_env.bound_sympy(expression).lower >= 0:
            return dims.symbol(str(expression))
        raise Unknown(f"the size {expression}")

    return convert(size.node.expr)


def shape_of(tensor: torch.Tensor) -> Dims:
    return tuple(map(to_dim, tensor.shape))


def symbol_names(*sizes: Any) -> set[str]:
    symbolic = (size for size in sizes if isinstance(size, SYMBOLIC))
    return {symbol.name for size in symbolic for symbol in size.node.expr.free_symbols}


def memory_order(tensor: torch.Tensor) -> list[int] | None:
    """The axes from the outermost in memory to the innermost; None if it has gaps or overlaps."""
    shape = [*map(_expression, tensor.shape)]
    strides = [*map(_expression, tensor.stride())]
    units = [axis for axis, size in enumerate(shape) if size == 1]
    pending = [axis for axis in range(len(shape)) if axis not in units]
    order: list[int] = []
    step = 1
    while pending and 0 not in shape:
        axis = next((axis for axis in pending if _same(strides[axis], step)), None)
        if axis is None:
            return None
        pending.remove(axis)
        order.insert(0, axis)
        step *= shape[axis]
    return list(range(len(shape))) if order == sorted(order) else units + order


def _expression(size: int | torch.SymInt) -> Any:
    return size if isinstance(size, int) else size.node.expr


def _same(stride: Any, step: Any) -> bool:
    if stride == step or isinstance(stride, int):
        return bool(stride == step)
    # A stride counts an empty axis as 1, and an empty tensor has every layout.
    plain = stride.replace(lambda e: e.func.__name__ == "Max" and e.args[:-1] == (1,), _last)
    return bool((plain - step).expand() == 0)


def _last(call: Any) -> Any:
    return call.args[-1]
