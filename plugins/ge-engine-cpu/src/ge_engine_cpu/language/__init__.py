"""The language in which a plugin gives an operator native code.

A function that `kernel_for` decorates plans one node: it takes the operands from a `Plan`, adds
kernels to it, and returns the results. A kernel's body is Python that runs at compile time. Its
loops, branches and arithmetic write the machine code.

    @kernel_for(RunningMax)
    def running_max(op: RunningMax, plan: Plan) -> Tensor:
        x, y = plan.input(op.x), plan.output(op.y)
        rows, columns = x.shape

        @plan.kernel(cycles=x.size, read_once=[x])
        def scan(k: Kernel) -> None:
            for (row,) in k.parallel(rows):
                best = k.variable(x[row, 0])
                for column in k.range(columns):
                    best.value = maximum(best.value, x[row, column])
                    y[row, column] = best.value

        return y
"""

from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.values import Val, maximum, minimum, select
from ge_engine_cpu.language._functions import any_lane, exp, floor, reduce_lanes, sqrt
from ge_engine_cpu.language._kernel import Kernel
from ge_engine_cpu.language._plan import Plan, kernel_for
from ge_engine_cpu.language._tensor import Lanes, Tensor

__all__ = [
    "Kernel",
    "Lanes",
    "Plan",
    "Tensor",
    "Val",
    "Variable",
    "any_lane",
    "exp",
    "floor",
    "kernel_for",
    "maximum",
    "minimum",
    "reduce_lanes",
    "select",
    "sqrt",
]
