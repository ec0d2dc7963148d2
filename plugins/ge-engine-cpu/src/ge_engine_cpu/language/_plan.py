"""Planning one node from a plugin's kernels, and registering the function that does so."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from ge.error import PluginError
from ge.graph import Dim, Value, dims
from ge.graph.dims import Unknown
from ge.hooks import describe_exception
from ge.ops import Operator
from ge_engine_cpu._codegen.narrow_floats import between_operators, in_registers
from ge_engine_cpu._codegen.values import Val
from ge_engine_cpu._kernels.kernel import Kernel as EngineKernel
from ge_engine_cpu._lowering.context import Lowering, Truncated, Unsupported
from ge_engine_cpu._lowering.plugin_rules import plugin_rules
from ge_engine_cpu._lowering.products import product
from ge_engine_cpu._provenance import note_kernel_source
from ge_engine_cpu._tensors.buffers import Buffer, Fixed
from ge_engine_cpu._tensors.formulas import Load, apply, cast
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View
from ge_engine_cpu.language._kernel import Kernel
from ge_engine_cpu.language._step import PluginKernel, Source
from ge_engine_cpu.language._tensor import Tensor

Planner = TypeVar("Planner", bound=Callable[[Any, "Plan"], Tensor | Sequence[Tensor]])


class Plan:
    """The work of one node, as a series of kernels over tensors."""

    def __init__(self, lowering: Lowering, node: str) -> None:
        self._lowering, self._node = lowering, node
        self._made: set[Buffer] = set()
        self._first_step = len(lowering.steps)

    def input(self, value: Value) -> Tensor:
        """An operand of the node, in whatever layout its producer chose. It is read-only."""
        return self._tensor(self._lowering.view(value))

    def constant(self, elements: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Tensor:
        """A read-only tensor of these elements, which is stored with the code."""
        array = np.asarray(elements, dtype)
        return self._tensor(View.over(Fixed(array.dtype, array.size, lambda: array), array.shape))

    def output(self, value: Value, order: Sequence[int] | None = None) -> Tensor:
        """As `empty`, with the type and shape of a result of the node."""
        return self.empty(between_operators(value.dtype), value.shape, order)

    def empty(
        self, dtype: npt.DTypeLike, shape: Sequence[Dim], order: Sequence[int] | None = None
    ) -> Tensor:
        """A new tensor for kernels to fill. `order` lists its axes in memory, outermost first."""
        view = View.temporary(np.dtype(dtype), shape, order)
        self._made.add(view.buffer)
        return self._tensor(view)

    def copy(self, x: Tensor, order: Sequence[int] | None = None) -> Tensor:
        """A new tensor with the elements of `x`, which kernels may change.

        It costs nothing where the producer of `x` can write there directly.
        """
        y = self.empty(between_operators(x.dtype), x.shape, order or x._view.order)
        self._lowering.write(y._view, Load(x._view))
        return y

    def vectorised_along(self, x: Tensor, axis: int) -> Tensor:
        """`x`, copied if need be so that `axis` is innermost in memory. It is read-only."""
        view, axis = x._view, axis % len(x.shape)
        order = [*(other for other in view.order if other != axis), axis]
        laid_out = view if view.is_contiguous_along(axis) else self._lowering.copy(view, order)
        return self._tensor(laid_out)

    def map(self, function: Callable[..., Val], *operands: Tensor) -> Tensor:
        """`function` of the operands' elements, at each index of the first operand.

        The others broadcast to it, and the result has its type. This fuses with its neighbours.
        """
        shape, dtype = operands[0].shape, operands[0].dtype
        k = EngineKernel(self._lowering.target)
        # A trial call, so that a mistake is blamed on the plugin and not on code generation.
        function(*(k.constant(1, in_registers(x.dtype)) for x in operands))
        loads = (Load(x._view.broadcast(shape)) for x in operands)
        return self._tensor(self._lowering.compute(apply(function, *loads), dtype, shape))

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        """[batch, rows, depth] times [batch, depth, columns], by the engine's own kernel."""
        dtype, lowering = in_registers(a.dtype), self._lowering
        left = a._view if a.dtype == dtype else lowering.compute(Load(a._view), dtype, a.shape)
        out = View.temporary(dtype, (*a.shape[:2], b.shape[2]))
        return self._tensor(product(lowering, left, b._view, out, batch_rank=1))

    def kernel(
        self, *, cycles: Dim, read_once: Sequence[Tensor] = ()
    ) -> Callable[[Callable[[Kernel], None]], None]:
        """Add the decorated function as the node's next kernel. Profiles show its name.

        `cycles` is a rough cost, which decides whether threads are worth waking. `read_once` lists
        the tensors of which it loads each element about once: element-wise nodes that produce them
        are then computed in those loads. Element-wise nodes that follow are fused into the stores
        of the first tensor that it writes, unless it also reads that tensor.

        A kernel may write only what `empty`, `output` or `copy` gave, and no earlier kernel read.
        """

        def add(function: Callable[[Kernel], None]) -> None:
            source = Source(function, self._lowering, self._node)
            step = PluginKernel.traced(source, cycles, [x._view for x in read_once])
            if not {view.buffer for view in step.writes} <= self._writable():
                raise ValueError(f"{function.__name__} writes a read-only tensor; use plan.copy")
            self._lowering.add(step)

        return add

    @staticmethod
    def typical(size: Dim) -> int:
        """A likely value of a size, to choose an algorithm by. Any other value must work too."""
        return typical(size)

    def _tensor(self, view: View) -> Tensor:
        return Tensor(view, self._lowering)

    def _writable(self) -> set[Buffer]:
        """Fusion and streams move readers freely, so what has been read may not change."""
        writable = set(self._made)
        for step in self._lowering.steps[self._first_step :]:
            writable -= {view.buffer for view in step.reads} - {v.buffer for v in step.writes}
        return writable


def kernel_for(*operators: type[Operator] | str) -> Callable[[Planner], Planner]:
    """Give these operators native code on the cpu engine: classes, families, or type names.

    The decorated function takes the bound operator and a `Plan`, and returns a tensor for each
    output. It raises `NotImplementedError` to leave a node to the operator's expansion or to the
    host. Any other exception becomes a `PluginError` that names the node and the line.

    Import the module from the hook `ge_register_kernels`. A kernel takes precedence over the
    engine's own code, and a second one for the same operator raises `PluginError`.
    """

    if not operators or not all(isinstance(operator, type | str) for operator in operators):
        raise TypeError("kernel_for takes operator classes or type names: @kernel_for(MyOperator)")

    def register(planner: Planner) -> Planner:
        def rule(lowering: Lowering, op: Operator) -> list[View | Truncated]:
            try:
                results = planner(op, Plan(lowering, str(op.node)))
                tensors = results if isinstance(results, list | tuple) else [results]
                return [
                    _result(lowering, tensor, value)
                    for tensor, value in zip(tensors, op.node.outputs, strict=False)
                ]
            except NotImplementedError as error:
                raise Unsupported(str(error)) from None
            except (Unsupported, Unknown):
                raise
            except Exception as error:
                raise PluginError(
                    f"the kernel {planner.__module__}.{planner.__qualname__} failed on "
                    f"{op.node}: {describe_exception(error, 'ge_engine_cpu')}",
                    code="E13029",
                ) from error

        plugin_rules.add(operators, rule, planner)
        note_kernel_source(planner)
        return planner

    return register


def _result(lowering: Lowering, tensor: object, value: Value) -> View | Truncated:
    """`tensor` as `value`, whose shape it must have, and to whose type it is converted."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"it must return tensors of the plan, not {tensor!r:.60}")
    view, truncated = tensor._view, tensor._truncated
    differences = (a - b for a, b in zip(view.shape, value.shape, strict=False))
    if view.rank != value.rank or any(isinstance(d, int) and d for d in differences):
        raise ValueError(f"it returned the shape {dims.show(view.shape)} for {value.type}")
    if view.dtype not in (value.dtype, between_operators(value.dtype)):
        view = lowering.compute(cast(Load(view), value.dtype), value.dtype, view.shape)
    return view if truncated is None else truncated._replace(view=view)
