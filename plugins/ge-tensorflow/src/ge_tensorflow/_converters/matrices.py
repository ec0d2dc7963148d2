"""Products, diagonals and bands."""

import numpy as np

from ge.graph import Dim, dims
from ge.ops import Term
from ge_tensorflow._converters._common import direct, positions
from ge_tensorflow.conversion import Conversion, converter

direct("MatMul", transpose_x1="transpose_a", transpose_x2="transpose_b")
direct({"MatrixDeterminant": "OnnxDet"})


@converter("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_product(c: Conversion) -> Term:
    x, y = (operand.astype(c.attrs.get("Tout", operand.dtype)) for operand in c.inputs)
    flags = {"adj_x1": c.attrs.get("adj_x", False), "adj_x2": c.attrs.get("adj_y", False)}
    if x.dtype.kind == "c" and any(flags.values()):
        raise NotImplementedError("it takes the adjoint of complex numbers")
    return c.main(c.type.replace("V3", "V2"), x, y, **flags).astype(x.dtype)


@converter("Einsum")
def einsum(c: Conversion) -> Term:
    return c.main("Einsum", c.inputs, equation=c.attrs["equation"], N=len(c.inputs))


@converter("Cross")
def cross(c: Conversion) -> Term:
    def turned(x: Term, by: int) -> Term:
        return c.GatherV2(x, np.roll([0, 1, 2], -by), -1)

    x, y = c.inputs
    return turned(x, 1) * turned(y, 2) - turned(x, 2) * turned(y, 1)


def _offsets(c: Conversion, rows: Dim, columns: Dim) -> Term:
    """How far above the diagonal each place of a matrix lies."""
    return positions(c, columns) - positions(c, rows)[:, None]


def _check_main_diagonal(c: Conversion, port: int) -> None:
    if c.type[-2:] in ("V2", "V3") and c.known(c.input(port)).any():
        raise NotImplementedError("k names another diagonal than the main one")


@converter("MatrixBandPart")
def band(c: Conversion) -> Term:
    offsets = _offsets(c, *c.x.shape[-2:])
    below, above = (limit.astype(np.int64) for limit in c.inputs[1:])
    inside = ((below < 0) | (-offsets <= below)) & ((above < 0) | (offsets <= above))
    return c.main("SelectV2", inside, c.x, 0)


@converter("Diag")
def diagonal_tensor(c: Conversion) -> Term:
    x = c.x
    square = c.SelectV2(_offsets(c, x.size, x.size) == 0, x.reshape(x.size), 0)
    return square.reshape(*x.shape, *x.shape)


@converter("DiagPart")
def diagonal_of_tensor(c: Conversion) -> Term:
    shape = c.x.shape[: c.x.rank // 2]
    count = dims.product(shape)
    flat = c.x.reshape(count * count)
    return c.GatherV2(flat, positions(c, count) * (count + 1), 0).reshape(*shape)


@converter("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def diagonal_matrices(c: Conversion) -> Term:
    _check_main_diagonal(c, 1)
    x, *options = c.inputs
    length = x.shape[-1]
    if any(c.known(size).item() not in (-1, length) for size in options[1:3]):
        raise NotImplementedError("its matrices are not square")
    filler = options[3] if options else 0
    return c.main("SelectV2", _offsets(c, length, length) == 0, x[..., None], filler)


@converter("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def diagonals_of_matrices(c: Conversion) -> Term:
    _check_main_diagonal(c, 1)
    *batch, rows, columns = c.x.shape
    places = positions(c, dims.minimum(rows, columns)) * (columns + 1)
    return c.main("GatherV2", c.x.reshape(*batch, rows * columns), places, -1)


@converter("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diagonals(c: Conversion) -> Term:
    _check_main_diagonal(c, 2)
    diagonals, (rows, columns) = c.input(1), c.x.shape[-2:]
    by_row = c.GatherV2(diagonals, c.Minimum(positions(c, rows), diagonals.shape[-1] - 1), -1)
    return c.main("SelectV2", _offsets(c, rows, columns) == 0, by_row[..., None], c.x)
