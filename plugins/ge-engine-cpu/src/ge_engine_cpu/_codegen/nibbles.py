"""int4 and uint4. An array has one in the low bits of each byte; registers hold them as bytes."""

from ge.graph import DType, dtype_named
from ge_engine_cpu._codegen.values import I8, U8, Val

I4, U4 = dtype_named("int4"), dtype_named("uint4")
NIBBLES = {I4: I8, U4: U8}
"""Each type, and that of its registers."""


def low_nibble(byte: Val, dtype: DType) -> Val:
    """The number in the low bits of a uint8."""
    return (byte << 4).to(NIBBLES[dtype]) >> 4
