"""Products with block-quantised weights: their panels, and the rounding of the activations."""

import numpy as np

from ge.graph import Array, dims
from ge.ops import library
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F32, I8, U8, Val
from ge_engine_cpu._kernels.block_product import BlockProduct, QuantizeBlocks
from ge_engine_cpu._kernels.block_tiles import byte_product
from ge_engine_cpu._lowering.blocked_weights import column_panels, in_blocks
from ge_engine_cpu._lowering.context import Lowering, Unsupported, elements, is_fixed
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.formulas import Formula, Load, apply
from ge_engine_cpu._tensors.views import View


@lowers(library.OnnxMatMulNBits)
def _block_product(lowering: Lowering, op: library.OnnxMatMulNBits) -> View:
    weights, scales = lowering.view(op.weight), lowering.view(op.scales)
    zeros = None if op.zero_points is None else lowering.view(op.zero_points)
    if not all(is_fixed(view) for view in (weights, scales, zeros) if view is not None):
        raise Unsupported("its weights are not constants")
    if op.g_idx is not None or op.block_size % 16 or in_registers(op.x.dtype) != F32 or not op.K:
        raise Unsupported("the kernel takes blocks of 16 or more neighbours, in float32")
    if op.rounds_activations and byte_product(lowering.target) is None:
        raise Unsupported("this CPU has no instruction for products of bytes")
    lanes, rows = lowering.target.lanes, dims.product(op.x.shape[:-1])
    x, factors = _activations(lowering, op, lowering.reshaped(lowering.view(op.x), (rows, op.K)))
    if zeros is not None and zeros.dtype == U8:
        zeros = _unpacked_zeros(op, zeros)
    sums = BlockProduct(
        out=View.temporary(F32, (rows, op.N)),
        x=x,
        factors=factors,
        weights=column_panels(weights, op.N, [op.blocks, op.block_size * op.bits // 32], 4, lanes),
        scales=column_panels(scales, op.N, [op.blocks], 1, lanes),
        zeros=zeros and column_panels(zeros, op.N, [op.blocks], 1, lanes),
        bits=op.bits,
    )
    y: Formula = Load(View.over(lowering.add(sums).buffer, op.y.shape))
    if op.bias is not None:
        y = apply(Val.__add__, y, lowering.formula(op.bias, op.y.shape))
    return lowering.compute(y, op.y.dtype, op.y.shape)


def _activations(
    lowering: Lowering, op: library.OnnxMatMulNBits, x: View
) -> tuple[View, View | None]:
    """`x` as [row, block, element], and its factors if it is rounded. Products of one `x` share."""
    key = ("blocks", x, op.block_size, op.bits, op.rounds_activations)
    if key not in lowering.shared:
        x, factors = in_blocks(lowering, x, op.block_size), None
        if op.rounds_activations:
            out, factors = View.temporary(I8, x.shape), View.temporary(F32, (*x.shape[:2], 3))
            x = lowering.add(QuantizeBlocks(out=out, x=x, factors=factors, bits=op.bits))
        lowering.shared[key] = x, factors
    return lowering.shared[key]


def _unpacked_zeros(op: library.OnnxMatMulNBits, packed: View) -> View:
    """A byte for each block."""

    def read() -> Array:
        fields = elements(packed).reshape(op.N, -1, 1) >> np.arange(0, 8, op.bits, dtype=U8)
        return (fields & 2**op.bits - 1).reshape(op.N, -1)[:, : op.blocks]

    return View.over(Fixed(U8, op.N * op.blocks, read), (op.N, op.blocks))
