"""float16 and bfloat16 exist only in memory; registers hold them as float32.

Where the CPU has no instruction for a conversion, it takes integer operations, because the loader
has no compiler-rt to call.
"""

import numpy as np

from ge.graph import DataType, DType, to_dtype
from ge_engine_cpu._codegen.nibbles import NIBBLES
from ge_engine_cpu._codegen.values import F32, U16, U32, Val, llvm_type, minimum, select

F16, BF16 = np.dtype(np.float16), to_dtype(DataType.DT_BF16)

_REBIAS = (127 - 15) << 23  # from float16's exponent to float32's
_INFINITY = 0x7F800000


def in_registers(dtype: DType) -> DType:
    return F32 if dtype in (F16, BF16) else NIBBLES.get(dtype, dtype)


def between_operators(dtype: DType) -> DType:
    """The type in which an operator's result is kept for the next.

    float16 stays float32, as on ONNX Runtime's CPU: models that are sound there would otherwise
    overflow, as a sum of squares soon does. bfloat16 has float32's range, and is rounded.
    """
    return F32 if dtype == F16 else dtype


def widen(bits: Val, dtype: DType) -> Val:
    """The float32 that 16 stored bits stand for."""
    f = bits.f
    if dtype == F16 and (f.target.has("f16c") or f.target.has("neon")):
        half = "half" if bits.lanes == 1 else f"<{bits.lanes} x half>"
        stored = f.pure(f"bitcast {bits} to {half}", U16).text
        return f.pure(f"fpext {half} {stored} to {llvm_type(F32, bits.lanes)}", F32, bits.lanes)
    wide = bits.to(U32)
    if dtype == BF16:
        return (wide << 16).bits_as(F32)
    magnitude = wide & 0x7FFF
    normal = (magnitude << 13) + select(magnitude >= 0x7C00, 2 * _REBIAS, _REBIAS).to(U32)
    subnormal = (magnitude.to(F32) * 2.0**-24).bits_as(U32)
    return (select(magnitude < 0x400, subnormal, normal) | (wide & 0x8000) << 16).bits_as(F32)


def narrow(value: Val, dtype: DType) -> Val:
    """The 16 bits nearest to a float32, ties to even."""
    bits = value.bits_as(U32)
    if dtype == BF16:
        return select(value.differs(value), 0x7FC0, _round_off(bits, 16)).to(U16)
    magnitude = bits & 0x7FFFFFFF
    normal = minimum(_round_off(magnitude - _REBIAS, 13), 0x7C00)
    # Adding 0.5 leaves units of 2**-24 in the low bits, rounded by the hardware.
    subnormal = (abs(value) + 0.5).bits_as(U32) - 0x3F000000
    finite = select(magnitude < _REBIAS + (1 << 23), subnormal, normal)
    return (select(magnitude > _INFINITY, 0x7E00, finite) | (bits >> 16) & 0x8000).to(U16)


def convert(value: Val, dtype: DType) -> Val:
    """`value` as `dtype` would hold it."""
    if dtype in (F16, BF16):
        return widen(narrow(value.to(F32), dtype), dtype)
    return value.to(dtype)


def _round_off(bits: Val, count: int) -> Val:
    return (bits + ((1 << count - 1) - 1) + ((bits >> count) & 1)) >> count
