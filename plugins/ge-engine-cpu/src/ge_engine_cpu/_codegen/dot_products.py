"""The CPUs' matrix instructions, one record each.

All of them multiply neighbouring narrow elements and add each group of products into one wider
lane. To use a new one, add its record here, and its feature to the extras in `_target.py`.
"""

from dataclasses import dataclass

from ge.graph import DType
from ge_engine_cpu._codegen.narrow_floats import BF16
from ge_engine_cpu._codegen.values import F32, I8, I16, I32, U8, Val, llvm_type
from ge_engine_cpu._target import Target


@dataclass(frozen=True)
class DotProduct:
    """An instruction that multiplies `left` by `right` elements, on a CPU with `feature`."""

    feature: str
    lanes: int  # of float32 in its registers
    left: DType
    right: DType
    result: DType
    intrinsic: str
    accumulates: bool = True  # whether it takes the running total as its first operand

    def add(self, total: Val, left: Val, right: Val) -> Val:
        """`total` plus the products. The operands may have any type of the register's width."""
        if self.accumulates:
            operands: list[Val | str] = [total, *self._operands(left, right)]
            return total.f.call(self.intrinsic, operands, total.dtype, total.lanes)
        products = self.products(left, right)
        return total + products if products.dtype == total.dtype else add_pairs(total, products)

    def products(self, left: Val, right: Val) -> Val:
        """The result of an instruction that does not accumulate."""
        lanes = 4 * self.lanes // self.result.itemsize
        return left.f.call(self.intrinsic, self._operands(left, right), self.result, lanes)

    def _operands(self, *values: Val) -> list[Val | str]:
        count = 4 * self.lanes // self.left.itemsize
        packed = f"<{count} x bfloat>" if self.left == BF16 else llvm_type(self.left, count)
        return [f"{packed} {x.f.pure(f'bitcast {x} to {packed}', I32).text}" for x in values]


DOT_PRODUCTS = (
    DotProduct("avx512vnni", 16, U8, I8, I32, "llvm.x86.avx512.vpdpbusd.512"),
    DotProduct("avxvnni", 8, U8, I8, I32, "llvm.x86.avx512.vpdpbusd.256"),
    DotProduct("dotprod", 4, I8, I8, I32, "llvm.aarch64.neon.sdot.v4i32.v16i8"),
    DotProduct("avx512bf16", 16, BF16, BF16, F32, "llvm.x86.avx512bf16.dpbf16ps.512"),
    DotProduct("avx512bw", 16, I16, I16, I32, "llvm.x86.avx512.pmaddw.d.512", accumulates=False),
    DotProduct("avx2", 8, I16, I16, I32, "llvm.x86.avx2.pmadd.wd", accumulates=False),
    DotProduct("sse2", 4, I16, I16, I32, "llvm.x86.sse2.pmadd.wd", accumulates=False),
    # These saturate unless one side has fewer than 8 bits; see `_kernels/saturation.py`.
    DotProduct("avx512bw", 16, U8, I8, I16, "llvm.x86.avx512.pmaddubs.w.512", accumulates=False),
    DotProduct("avx2", 8, U8, I8, I16, "llvm.x86.avx2.pmadd.ub.sw", accumulates=False),
)


def dot_product(target: Target, left: DType, result: DType | None = None) -> DotProduct | None:
    """The target's instruction for this left operand, into 32-bit lanes or into `result`."""
    for record in DOT_PRODUCTS:
        fits = record.result.itemsize == 4 if result is None else record.result == result
        if (
            fits
            and (record.left, record.lanes) == (left, target.lanes)
            and target.has(record.feature)
        ):
            return record
    return None


def add_pairs(total: Val, narrow: Val, factor: int = 1) -> Val:
    """To each int32 of `total`, add two neighbouring int16 of `narrow`, times `factor`."""
    instruction = dot_product(total.f.target, I16)
    assert instruction is not None
    return instruction.add(total, narrow, total.f.constant(factor, I16, narrow.lanes))
