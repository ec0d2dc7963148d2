"""The operands of a `BlockProduct`, and the QDQ form of one: `MatMul(x, DequantizeLinear(w))`."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ge import ops
from ge.graph import Array, Value, dims
from ge.hooks import WeightLayout
from ge.ops import axis_of, library
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.nibbles import NIBBLES
from ge_engine_cpu._codegen.values import F32, I8, U8
from ge_engine_cpu._kernels.block_product import BlockProduct
from ge_engine_cpu._lowering.context import Lowering, rearranged
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.formulas import Number
from ge_engine_cpu._tensors.views import View


@dataclass(frozen=True)
class BlockedWeights:
    """A matrix of constants with a scale for each block of each column."""

    op: library.OnnxDequantizeLinear
    depth_axis: int
    block_size: int

    @classmethod
    def of(cls, value: Value) -> BlockedWeights | None:
        """What `value` is dequantised from, if the block kernel can read that."""
        if value.node.type != library.OnnxDequantizeLinear.__name__:
            return None
        op = ops.bind(value.node)
        assert isinstance(op, library.OnnxDequantizeLinear)
        x, known = op.x, all(given.is_constant for given in filter(None, op.node.inputs))
        if not known or x.rank != 2 or 0 in x.shape or in_registers(value.dtype) != F32:
            return None
        zero = op.zero_point
        if zero and (zero.dtype, zero.shape) != (x.dtype, op.scale.shape):
            return None
        if in_registers(x.dtype) not in (I8, U8) or in_registers(op.scale.dtype) != F32:
            return None
        if op.scale.rank == 0 or not -2 <= op.axis < 2:
            return None
        axis, shape = axis_of(op.axis, 2), [*op.known(x).shape]
        if op.block_size:
            shape[axis] = -(-shape[axis] // op.block_size)
            fits = op.block_size % 16 == 0 and op.scale.shape == tuple(shape)
            return cls(op, axis, op.block_size) if fits else None
        fits = x.dtype in NIBBLES and op.scale.shape == (shape[axis],)  # a column is one block
        return cls(op, 1 - axis, -(-shape[1 - axis] // 16) * 16) if fits else None

    def dequantized(self) -> View:
        """For any other reader. It is computed, at compile time, only if there is one."""
        node, y = self.op.node, self.op.y

        def read() -> Array:
            return ops.NodeEvaluator(node)([value and value.constant for value in node.inputs])[0]

        return View.over(Fixed(y.dtype, dims.product(y.shape), read), y.shape)

    def product(self, lowering: Lowering, left: Value) -> View:
        """`left` times the matrix, in float32."""
        op, lanes, axes = self.op, lowering.target.lanes, [self.depth_axis, 1 - self.depth_axis]
        weights = lowering.view(op.x).permuted(axes)
        depth, columns = (op.known(op.x).shape[axis] for axis in axes)
        blocks, panels = -(-depth // self.block_size), -(-columns // lanes)
        bits = 4 if op.x.dtype in NIBBLES else 8
        words, rows = self.block_size * bits // 32, dims.product(left.shape[:-1])
        layout = (
            WeightLayout()
            .pad(blocks * self.block_size, panels * lanes)
            .reshape(blocks * words, 32 // bits, panels, lanes)
            .transpose(2, 0, 3, 1)
        )
        stored = rearranged(weights, layout.pack() if bits == 4 else layout, op.x.dtype)

        def by_column(table: View) -> View:
            table = table.permuted(axes[::-1]) if table.rank == 2 else table
            return column_panels(table, columns, [blocks], 1, lanes)

        x = lowering.reshaped(lowering.view(left), (rows, depth))
        zeros = self._zeros(bits)
        step = BlockProduct(
            out=View.temporary(F32, (rows, columns)),
            x=in_blocks(lowering, x, self.block_size),
            weights=View.over(replace(stored, dtype=U8), (panels, blocks, words, 4 * lanes)),
            scales=by_column(lowering.view(op.scale)),
            zeros=zeros and by_column(zeros),
            bits=bits,
            signed=in_registers(op.x.dtype) == I8,
        )
        return View.over(lowering.add(step).buffer, (*left.shape[:-1], columns))

    def _zeros(self, bits: int) -> View | None:
        """The zero points as the kernel counts, from the lowest integer; None if in the middle."""
        op, middle = self.op, 2 ** (bits - 1)
        shape = op.known(op.scale).shape
        points = op.known(op.zero_point).astype(int) if op.zero_point else np.zeros(shape, int)
        points += middle if in_registers(op.x.dtype) == I8 else 0
        if (points == middle).all():
            return None
        table = points.astype(U8)
        return View.over(Fixed(U8, math.prod(shape), lambda: table), shape)


def in_blocks(lowering: Lowering, x: View, size: int) -> View:
    """A matrix as contiguous float32 [row, block, element], with zeros to fill the last block."""
    blocks = dims.ceil_div(x.shape[1], size)
    if (spare := blocks * size - x.shape[1]) != 0:
        x = lowering.padded(x, [(0, 0), (0, spare)], Number(0, x.dtype), [0, 1])
    x = x if x.is_contiguous_along(1) and x.dtype == F32 else lowering.copy(x, dtype=F32)
    return x.split(1, blocks, size)


def column_panels(table: View, columns: int, depth: list[int], group: int, lanes: int) -> View:
    """A table with a row for each column, as [panel, *depth, lane * group]."""
    panels, steps = -(-columns // lanes), math.prod(depth)
    layout = (
        WeightLayout()
        .reshape(columns, steps, group)
        .pad(panels * lanes, steps, group)
        .reshape(panels, lanes, steps, group)
        .transpose(0, 2, 1, 3)
    )
    return View.over(rearranged(table, layout, table.dtype), (panels, *depth, lanes * group))
