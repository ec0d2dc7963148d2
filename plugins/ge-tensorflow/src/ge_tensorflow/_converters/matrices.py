"""Products, diagonals and bands."""

from typing import Any, NamedTuple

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


class _Band(NamedTuple):
    """The diagonals `low` to `high` of a matrix. They are stored as rows, the highest first."""

    low: int
    high: int
    alignment: str
    """To which side the shorter ones are moved: first those above the main one, then the others."""

    @classmethod
    def of(cls, c: Conversion, port: int) -> "_Band":
        k = c.known(c.input(port)).ravel().tolist() if c.type[-2:] in ("V2", "V3") else [0]
        if len(k) not in (1, 2) or k[0] > k[-1]:
            raise ValueError(f"k is {k}, not one diagonal, or the lowest and the highest")
        alignment = c.attrs.get("align", "RIGHT_LEFT") if c.type.endswith("V3") else "LEFT_LEFT"
        return cls(k[0], k[-1], alignment)

    def longest(self, rows: Dim, columns: Dim) -> Dim:
        return dims.minimum(rows + min(self.high, 0), columns - max(self.low, 0))

    def start(self, c: Conversion, offsets: Term, rows: Dim, columns: Dim) -> Term:
        """Where the diagonals at these offsets start within their rows."""
        lengths = c.Minimum(c.Minimum(offsets, 0) + rows, -c.Maximum(offsets, 0) + columns)
        above, below = (np.int64(side == "RIGHT") for side in self.alignment.split("_"))
        return (-lengths + self.longest(rows, columns)) * c.SelectV2(offsets > 0, above, below)

    def placed(self, c: Conversion, stored: Term, rows: Dim, columns: Dim, filler: Any) -> Term:
        """Matrices with these diagonals, and `filler` elsewhere."""
        offsets, length = _offsets(c, rows, columns), stored.shape[-1]
        inside = (offsets >= self.low) & (offsets <= self.high)
        along = c.Minimum(positions(c, columns), positions(c, rows)[:, None])
        places = (self.high - offsets) * length + along + self.start(c, offsets, rows, columns)
        if self.low < self.high:
            stored = stored.reshape(*stored.shape[:-2], stored.shape[-2] * length)
        entries = c.GatherV2(stored, c.SelectV2(inside, places, 0), -1)
        return c.main("SelectV2", inside, entries, filler)


@converter("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def diagonal_matrices(c: Conversion) -> Term:
    """A size of -1 is the least that holds the diagonals; if both are, the matrices are square."""
    band, (x, *options) = _Band.of(c, 1), c.inputs
    rows, columns = [c.known(size).item() for size in options[1:3]] or [-1, -1]
    least = x.shape[-1] - min(band.high, 0), x.shape[-1] + max(band.low, 0)
    if rows == columns == -1:
        rows = columns = x.shape[-1] + max(-band.high, band.low, 0)
    rows, columns = (own if n == -1 else n for n, own in zip((rows, columns), least, strict=True))
    return band.placed(c, x, rows, columns, options[3] if options else 0)


@converter("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diagonals(c: Conversion) -> Term:
    rows, columns = c.x.shape[-2:]
    return _Band.of(c, 2).placed(c, c.input(1), rows, columns, c.x)


@converter("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def diagonals_of_matrices(c: Conversion) -> Term:
    band, (*batch, rows, columns) = _Band.of(c, 1), c.x.shape
    is_one, count = band.low == band.high, band.high - band.low + 1
    offsets = c.term(band.low) if is_one else band.high - positions(c, count)[:, None]
    along = positions(c, band.longest(rows, columns)) - band.start(c, offsets, rows, columns)
    row, column = along - c.Minimum(offsets, 0), along + c.Maximum(offsets, 0)
    inside = (along >= 0) & (row < rows) & (column < columns)
    places = c.SelectV2(inside, row * columns + column, 0)
    entries = c.GatherV2(c.x.reshape(*batch, rows * columns), places, -1)
    return entries if is_one else c.main("SelectV2", inside, entries, c.input(2))
