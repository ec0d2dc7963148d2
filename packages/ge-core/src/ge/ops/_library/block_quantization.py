"""Products with weights that are quantised in blocks, as ONNX Runtime's quantisers write them."""

import numpy as np

from ge.graph import Dims, dims
from ge.ops import (
    FLOATS,
    INTEGERS,
    REALS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)


@operator
class OnnxMatMulNBits(Operator):
    """`x` [..., K] times a matrix [K, N] of which each column is quantised in blocks.

    `weight` has the bytes [N, block, ...], low bits first. `scales` and `zero_points` have an entry
    for each block: the zero points are floats, or packed like the weights, or by default the middle
    of the range. `g_idx` names each row's block where they are not neighbours. At `accuracy_level`
    4, each block of `x` is first rounded to int8, with its largest magnitude at 127.
    """

    published = False
    widens = True

    x = Input(FLOATS)
    weight = Input(INTEGERS)
    scales = Input(like=x)
    zero_points = OptionalInput(REALS)
    g_idx = OptionalInput(INTEGERS)
    bias = OptionalInput(like=x)
    K = Attr(int)
    N = Attr(int)
    block_size = Attr(int)
    bits = Attr(int, default=4, choices=(2, 4, 8))
    accuracy_level = Attr(int, default=0)
    y = Output(like=x)

    @property
    def blocks(self) -> int:
        """In each column."""
        return -(-self.K // self.block_size)

    @property
    def rounds_activations(self) -> bool:
        """As on ONNX Runtime, only where the weights are integers in plain blocks."""
        whole_zeros = self.zero_points is None or self.zero_points.dtype == np.uint8
        return self.accuracy_level == 4 and whole_zeros and self.g_idx is None

    def infer(self) -> Dims:
        if self.block_size < 1 or self.block_size * self.bits % 8 or self.weight.dtype != np.uint8:
            raise ValueError("weight must be uint8, with a whole number of bytes in each block")
        packed = self.zero_points is not None and self.zero_points.dtype == np.uint8
        entries = {
            self.weight: self.blocks * self.block_size * self.bits // 8,
            self.scales: self.blocks,
            self.zero_points: -(-self.blocks * self.bits // 8) if packed else self.blocks,
            self.bias: 1,
        }
        for value, count in entries.items():
            if value is not None:
                what = f"{value} does not fit K, N and block_size"
                self.same(dims.product(value.shape), self.N * count, what)
        *rows, depth = self.x.shape
        self.same(depth, self.K, "the last axis of x must be K")
        return (*rows, self.N)

    def expand(
        self,
        op: Builder,
        x: Term,
        weight: Term,
        scales: Term,
        zero_points: Term | None,
        g_idx: Term | None,
        bias: Term | None,
    ) -> Term:
        def unpacked(data: Term) -> Term:
            fields = op.RightShift(
                data.reshape(self.N, -1, 1), np.arange(0, 8, self.bits, dtype=np.uint8)
            )
            return op.BitwiseAnd(fields, 2**self.bits - 1).astype(x.dtype).reshape(self.N, -1)

        scales = scales.reshape(self.N, self.blocks)
        if zero_points is None:
            zeros = op.constant(2 ** (self.bits - 1), x.dtype).broadcast_to(*scales.shape)
        elif zero_points.dtype == np.uint8:
            zeros = unpacked(zero_points)[:, : self.blocks]
        else:
            zeros = zero_points.astype(x.dtype).reshape(*scales.shape)
        if g_idx is None:
            steps = unpacked(weight).reshape(self.N, self.blocks, self.block_size)
            matrix = ((steps - zeros[..., None]) * scales[..., None]).reshape(self.N, -1)
        else:
            zeros, scales = (op.GatherV2(table, g_idx[: self.K], 1) for table in (zeros, scales))
            matrix = (unpacked(weight)[:, : self.K] - zeros) * scales
        x = self._rounded(op, x) if self.rounds_activations else x
        return op.BatchMatMulV2(x, matrix[:, : self.K], bias, adj_x2=True)

    def _rounded(self, op: Builder, x: Term) -> Term:
        rows, depth = x.shape[:-1], self.blocks * self.block_size
        padded = op.Pad(x, [[0, 0]] * len(rows) + [[0, depth - self.K]])
        blocks = padded.reshape(*rows, self.blocks, self.block_size)
        peaks = abs(blocks).max(-1, keepdims=True)
        steps = op.Rint(blocks * op.SelectV2(peaks > 2.0**-120, 127 / peaks, 0))
        return (steps * (peaks / 127)).reshape(*rows, depth)[..., : self.K]
