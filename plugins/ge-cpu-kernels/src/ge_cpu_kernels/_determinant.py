"""Determinants, by Gaussian elimination with partial pivoting."""

import numpy as np

from ge.graph import dims
from ge.ops import library
from ge_engine_cpu.language import Kernel, Plan, Tensor, kernel_for, select

_LARGEST = 64  # beyond this, the host's blocked LAPACK routine is faster


@kernel_for(library.OnnxDet)
def determinant(op: library.OnnxDet, plan: Plan) -> Tensor:
    count, size = dims.product(op.y.shape), op.x.shape[-1]
    if isinstance(size, int) and size > _LARGEST:
        raise NotImplementedError("the host is faster for matrices this large")
    x, y = plan.input(op.x).reshaped([count, size, size]), plan.empty(np.float64, [count])

    @plan.kernel(cycles=x.size * size)
    def eliminate(k: Kernel) -> None:
        matrix = k.scratch(np.float64, [size, size])
        for (number,) in k.parallel(count):
            for row in k.range(size):
                for column in k.range(size):
                    matrix[row, column] = x[number, row, column]
            product = k.variable(1.0, np.float64)
            for step in k.range(size):
                best = k.variable(step)
                for row in k.range(size, start=step):
                    is_larger = abs(matrix[row, step]) > abs(matrix[best.value, step])
                    best.value = select(is_larger, row, best.value)
                for column in k.range(size, start=step):
                    upper, lower = matrix[step, column], matrix[best.value, column]
                    matrix[step, column], matrix[best.value, column] = lower, upper
                pivot = matrix[step, step]
                product.value *= select(best.value.equals(step), pivot, -pivot)
                for row in k.range(size, start=step + 1):
                    factor = select(pivot.equals(0), 0, matrix[row, step] / pivot)
                    for column in k.range(size, start=step + 1):
                        matrix[row, column] -= factor * matrix[step, column]
            y[number] = product.value

    return y.reshaped(op.y.shape)
