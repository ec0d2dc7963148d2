"""Matrix products."""

from ge.graph import Value, is_float
from ge.onnx_plugin.conversion import Conversion, converter


@converter("MatMul")
def matmul(c: Conversion) -> Value:
    return c.main("BatchMatMulV2", c.x, c.input(1))


@converter("Gemm")
def gemm(c: Conversion) -> Value:
    a, b, alpha, beta = c.x, c.input(1), c.attrs["alpha"], c.attrs["beta"]
    flip_a, flip_b = bool(c.attrs["transA"]), bool(c.attrs["transB"])
    addend = c.optional(2) if beta != 0 else None
    if not is_float(a.dtype) and (alpha % 1 or beta % 1):
        raise NotImplementedError("a fractional factor on integers")
    bias = addend if addend and (alpha, beta) == (1, 1) and addend.rank == 1 else None
    if c.opset < 29 or a.rank == 2:
        y = c.main("MatMulV2", a, b, bias, transpose_x1=flip_a, transpose_x2=flip_b)
    else:
        y = c.main("BatchMatMulV2", a, b, bias, adj_x1=flip_a and a.rank > 1, adj_x2=flip_b)
    if alpha != 1:
        y = c.op("Mul", y, alpha)
    if addend and not bias:
        y = c.op("Add", y, addend if beta == 1 else c.op("Mul", addend, beta))
    return y


@converter("Einsum")
def einsum(c: Conversion) -> Value:
    return c.main("Einsum", c.inputs, equation=c.attrs["equation"], N=len(c.inputs))


@converter("Det")
def determinant(c: Conversion) -> Value:
    return c.main("OnnxDet", c.x)
