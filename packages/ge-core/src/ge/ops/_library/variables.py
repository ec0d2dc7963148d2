"""State that lasts from run to run."""

from collections.abc import Sequence

import numpy as np

from ge.graph import (
    UNINFERRED,
    Array,
    Dims,
    Node,
    Tensor,
    TensorType,
    ValueType,
    dims,
    dtype_name,
    topological_order,
)
from ge.ops import Attr, Input, OpenInput, Operator, Output, infer_where_possible, operator
from ge.ops._evaluator import fits


@operator
class Variable(Operator):
    """State, known by the node's name. Until it is assigned it holds `value`, or zeros."""

    why_not_native = "The host keeps variables from run to run."

    pure = False

    x = OpenInput()
    index = Attr(int, default=0)
    value = Attr(Tensor, default=None)
    container = Attr(str, default="")
    shared_name = Attr(str, default="")
    y = Output()

    def infer_types(self) -> Sequence[ValueType]:
        """As described; failing that, as its first value; failing that, floats of any shape."""
        if self.y.type is not UNINFERRED:
            return [self.y.type]
        if self.value is not None:
            return [TensorType(self.value.dtype, tuple(self.value.shape))]
        for user, port in self.y.uses:
            first = user.inputs[1] if (user.type, port) == ("Assign", 0) else None
            if first is None or self.node in (sources := topological_order([first.node])):
                continue
            infer_where_possible(node for node in sources if _is_pending(node))
            if first.type is not UNINFERRED and isinstance(first.type, TensorType):
                return [TensorType(first.dtype, first.shape if first.type.is_static else None)]
        return [TensorType(UNINFERRED.dtype, None)]

    def reference(self) -> Array:
        wanted = self.y.type
        assert isinstance(wanted, TensorType)
        held = self.variables.get(self.node.name)
        if held is None:
            held = self._initial(wanted) if self.value is None else self.value.numpy()
        if held.dtype != wanted.dtype or not fits(held.shape, wanted.shape):
            found = dtype_name(held.dtype) + dims.show(held.shape)
            raise ValueError(f"it holds {found}, but this graph describes it as {wanted}")
        return held

    def _initial(self, wanted: TensorType) -> Array:
        if not wanted.is_static and not any(user.type == "Assign" for user, _ in self.y.uses):
            raise ValueError("it has no value yet; assign it first, or give it a fixed shape")
        return np.zeros([n if isinstance(n, int) else 0 for n in wanted.shape or ()], wanted.dtype)


def _is_pending(node: Node) -> bool:
    """Other variables are left to their turn: one of them may be waiting for this one."""
    return node.type != "Variable" and any(value.type is UNINFERRED for value in node.outputs)


@operator
class Assign(Operator):
    """Makes `value` the value of the variable `ref`, and gives it."""

    why_not_native = "The host keeps variables from run to run."

    ref = Input()
    value = Input(like=ref)
    validate_shape = Attr(bool, default=True)
    use_locking = Attr(bool, default=False)
    updated = Output(updates=ref)

    def infer(self) -> Dims:
        kept = self.ref.type
        if self.validate_shape and isinstance(kept, TensorType) and kept.is_static:
            return self.same_shape(self.ref.shape, self.value.shape, "value must fit the variable")
        return self.value.shape

    def reference(self, value: Array) -> Array:
        return value
